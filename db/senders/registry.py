"""Each sender's row, through which all workers share its pace and its holds, and the lock on it."""

import logging
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from config import with_fields
from db.core.connection import LONGEST_FREEZE, Conn, Row, column, one, scalar, to_json
from db.core.writes import Write
from domain.senders.holds import Flood, Hold, Holds, hold_of
from domain.senders.pace import Pace, Rates
from domain.senders.routes import TELEGRAM, Route
from domain.states import Reason

log = logging.getLogger("tellwell.senders")

# Advisory, because locking a row would make even a round that finds nothing wait for the disk.
_LOCK = 0x7E11_D15A
HOLDING_OFF_ERASURE = f"pg_advisory_xact_lock_shared({_LOCK})"
_LANES = {False: "free", True: "paid"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_HOLD_COLUMNS = tuple(field.name for field in fields(Holds))

# A queue changes size faster than its statistics do, and one scan of it costs more than a batch.
BY_INDEX_ONLY = """
    set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
    set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
    set_config('enable_material', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true),
    set_config('jit', 'off', true)
"""
# The timeout frees the lock of a frozen worker.
_WHILE_LOCKED = f"set_config('idle_in_transaction_session_timeout', '{LONGEST_FREEZE}', true), {BY_INDEX_ONLY}"
_TAKE = (
    f"SELECT {_WHILE_LOCKED}, pg_advisory_xact_lock({_LOCK}, hashtext(%s)) FROM pg_advisory_xact_lock_shared({_LOCK})"
)
_TRY_TO_TAKE = f"""
    SELECT pg_try_advisory_xact_lock_shared({_LOCK}) AND pg_try_advisory_xact_lock({_LOCK}, hashtext(%s)),
           {_WHILE_LOCKED}
"""


class Busy(Exception):
    """Another transaction has the sender's lock."""


class Unchecked(Busy):
    """The database may have been restored, so nothing is decided until a worker has looked into that."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Locked:
    """A sender as the holder of its lock finds it."""

    name: str
    # None for a name that no worker has registered.
    channel: str | None
    # Whether events can go by it. They cannot by a bridge's bot.
    is_route: bool
    now: datetime
    # The monotonic clock, from just before `now` was read.
    began: float
    stored_paces: dict[str, Any]
    holds: Holds
    # Of all its credentials on record.
    fingerprints: Collection[str]
    # When each was refused, by fingerprint.
    refused_tokens: Mapping[str, datetime]
    paused_at: datetime | None

    def pace(self, *, paid: bool) -> Pace:
        if _LANES[paid] not in self.stored_paces:
            return Pace()
        next_slot, recent = self.stored_paces[_LANES[paid]]
        return Pace(_moment(next_slot), tuple((_moment(at), count) for at, count in recent))

    def hold(self, fingerprint: str | None, *, despite_pause: bool = False) -> Hold | None:
        refused_at, paused_at = self.refused_tokens.get(fingerprint or ""), None if despite_pause else self.paused_at
        channel = self.channel or TELEGRAM
        return hold_of(self.holds, self.now, channel=channel, paused_at=paused_at, token_refused_at=refused_at)


def lock(conn: Conn, name: str, *, wait: bool = True) -> Locked:
    """Begins every transaction that changes one of the sender's deliveries, so no two of them interleave."""
    if wait:
        conn.execute(_TAKE, [name])
    elif not scalar(conn, _TRY_TO_TAKE, [name]):
        raise Busy
    began = time.monotonic()
    # A statement of its own, so that the time and the credentials are read after any wait for the lock.
    row = one(
        conn,
        """
        SELECT s.*, pause.paused_at, tellwell.now() AS now, tellwell.replan_if_grown(), tellwell.is_unchecked(),
               (SELECT lanes FROM tellwell.paces WHERE sender = s.name) AS paces,
               (SELECT json_object_agg(fingerprint, refused_at) FROM tellwell.credentials
                 WHERE sender = s.name) AS refused
          FROM tellwell.sending_pause AS pause LEFT JOIN tellwell.senders AS s ON s.name = %s AND NOT s.is_removed
        """,
        [name],
    )
    if row["is_unchecked"] and not wait:
        raise Unchecked
    tokens = row["refused"] or {}
    return Locked(
        name=name,
        channel=row["channel"],
        is_route=bool(row["is_route"]),
        now=row["now"],
        began=began,
        stored_paces=row["paces"] or {},
        holds=holds_of(row) if row["channel"] else Holds(),
        refused_tokens={each: datetime.fromisoformat(at) for each, at in tokens.items() if at},
        fingerprints=tokens.keys(),
        paused_at=row["paused_at"],
    )


def lock_all(conn: Conn) -> None:
    """For the few changes that concern every sender. All of them wait, so the transaction must be brief."""
    conn.execute(f"SELECT {_WHILE_LOCKED} FROM pg_advisory_xact_lock({_LOCK})")


def hold_off_erasure(conn: Conn) -> datetime:
    """For a brief transaction that makes notifications, which an erasure would otherwise miss. Returns the time."""
    query = f"SELECT tellwell.now(), {_WHILE_LOCKED} FROM {HOLDING_OFF_ERASURE}"
    at: datetime = scalar(conn, query)
    return at


def register(conn: Conn, routes: Iterable[Route]) -> None:
    """From then on an event may name them."""
    conn.execute(
        """
        INSERT INTO tellwell.senders (name, channel)
        SELECT * FROM json_to_recordset(%s::json) AS new (name text, channel text)
         WHERE NOT EXISTS (SELECT FROM tellwell.senders AS old
                            WHERE (old.name, old.channel) = (new.name, new.channel) AND NOT old.is_removed)
         ORDER BY name
            ON CONFLICT (name) DO UPDATE SET channel = excluded.channel, is_removed = false
        """,
        [to_json(list(routes))],
    )


def register_unrouted(conn: Conn, name: str) -> None:
    """For a bot that no event can name."""
    query = "INSERT INTO tellwell.senders (name, channel, is_route) VALUES (%s, %s, false) ON CONFLICT DO NOTHING"
    conn.execute(query, [name, TELEGRAM])


def note_rates(conn: Conn, name: str, rates: Rates) -> None:
    """For the estimates of when an event will be done, and of what resuming will send."""
    conn.execute(
        """
        UPDATE tellwell.senders
           SET per_second = %(bot_per_second)s, paid_per_second = %(paid_per_second)s,
               chat_per_second = %(chat_per_second)s, group_per_minute = %(group_per_minute)s
         WHERE name = %(name)s
        """,
        asdict(rates) | {"name": name},
    )


def noted_rates(conn: Conn, name: str) -> Rates:
    """Those of the worker that started last. What no worker has noted has its default."""
    query = """
        SELECT per_second AS bot_per_second, paid_per_second, chat_per_second, group_per_minute
          FROM tellwell.senders WHERE name = %s
    """
    noted = conn.execute(query, [name]).fetchone() or {}
    return Rates(**{rate: value for rate, value in noted.items() if value is not None})


def bots(conn: Conn) -> list[str]:
    return column(conn, "SELECT name FROM tellwell.routes WHERE channel = 'telegram' ORDER BY name")


def saving_paces(name: str, paces: Mapping[bool, Pace], now: datetime) -> Write:
    stored = {
        _LANES[paid]: [_number(pace.next_slot), [(_number(at), count) for at, count in pace.recent]]
        for paid, pace in paces.items()
        if pace.next_slot is not None
    }
    query = """
        INSERT INTO tellwell.paces (sender, lanes, last_request_at) VALUES (%s, %s::json, %s)
            ON CONFLICT (sender) DO UPDATE SET lanes = excluded.lanes, last_request_at = excluded.last_request_at
    """
    return Write(query, [name, to_json(stored), now])


def note_end_of_hold(conn: Conn, name: str, now: datetime) -> None:
    """The probe counts as a request, or the queue that the hold left would look stalled until the next one."""
    query = """
        INSERT INTO tellwell.paces (sender, lanes, last_request_at) VALUES (%s, '{}', %s)
            ON CONFLICT (sender) DO UPDATE SET last_request_at = excluded.last_request_at
    """
    conn.execute(query, [name, now])


def holds_of(row: Row) -> Holds:
    floods = tuple(
        Flood(str(each["chat_id"]), datetime.fromisoformat(each["at"]), datetime.fromisoformat(each["until"]))
        for each in row["floods"]
    )
    return Holds(floods=floods, **{name: row[name] for name in _HOLD_COLUMNS if name != "floods"})


def change_holds(conn: Conn, sender: Locked, holds: Holds) -> Locked:
    """Returns the sender as it now is."""
    if holds == sender.holds:
        return sender
    save_holds(conn, sender.name, holds)
    hold, earlier = (hold_of(each, sender.now, channel=sender.channel or TELEGRAM) for each in (holds, sender.holds))
    # A failing sender rests after each trial, and that is no news.
    if hold and (earlier is None or hold.reason is not earlier.reason) and not sender.holds.is_failing:
        cause = holds.refusal if hold.reason is Reason.ACCOUNT_REFUSED else holds.failure
        log.warning("Holding a sender", extra=with_fields(sender=sender.name, reason=hold.reason, cause=cause))
    return replace(sender, holds=holds)


def save_holds(conn: Conn, name: str, holds: Holds) -> None:
    conn.execute(
        f"""
        UPDATE tellwell.senders AS s SET {", ".join(f"{each} = new.{each}" for each in _HOLD_COLUMNS)}
          FROM json_populate_record(NULL::tellwell.senders, %s::json) AS new WHERE s.name = %s
        """,
        [to_json(asdict(holds)), name],
    )


def _number(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def _moment(number: int) -> datetime:
    return _EPOCH + number * _MICROSECOND
