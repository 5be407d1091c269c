"""The one row through which all workers share a pace and the holds on the bot."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from db.connection import LONGEST_FREEZE, Conn, one, to_json
from domain.pace import Flood, Holds, Pace
from domain.states import Reason

# Advisory, because locking a row would make even a turn that finds nothing wait for the disk.
_LOCK = 0x7E11_D15A
_LANES = {False: "free", True: "paid"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Shared:
    now: datetime
    # The monotonic clock, from just before `now` was read.
    began: float
    stored_paces: dict[str, Any]
    holds: Holds
    refused_tokens: list[str]
    paused: bool

    def pace(self, *, paid: bool) -> Pace:
        if _LANES[paid] not in self.stored_paces:
            return Pace()
        next_slot, recent = self.stored_paces[_LANES[paid]]
        return Pace(_moment(next_slot), tuple((_moment(at), count) for at, count in recent))

    def hold(self, fingerprint: str) -> Reason | None:
        if self.paused:
            return Reason.SENDING_PAUSED
        return Reason.TOKEN_REFUSED if fingerprint in self.refused_tokens else self.holds.reason(self.now)


def lock(conn: Conn) -> Shared:
    """Begins every transaction that changes a delivery's state, so no two of them interleave."""
    # The timeout frees the lock of a frozen worker. The planner is tied to index lookups because
    # a queue changes size faster than its statistics do, and one scan of it costs more than a batch.
    conn.execute(
        """
        SELECT set_config('idle_in_transaction_session_timeout', %s, true), set_config('jit', 'off', true),
               set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
               set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
               set_config('plan_cache_mode', 'force_generic_plan', true)
          FROM pg_advisory_xact_lock(%s)
        """,
        [LONGEST_FREEZE, _LOCK],
    )
    began = time.monotonic()
    # A statement of its own, so that the time and the credentials are read after any wait for the lock.
    row = one(
        conn,
        """
        SELECT *, tellwell.now() AS now,
               ARRAY(SELECT fingerprint FROM tellwell.credentials WHERE refused_at IS NOT NULL) AS refused
          FROM tellwell.dispatch
        """,
    )
    floods = tuple(
        Flood(each["chat_id"], datetime.fromisoformat(each["at"]), datetime.fromisoformat(each["until"]))
        for each in row["floods"]
    )
    return Shared(
        row["now"],
        began,
        row["paces"],
        Holds(
            floods=floods,
            held_until=row["held_until"],
            connect_failures=row["connect_failures"],
            connect_failed_at=row["connect_failed_at"],
            unreachable_since=row["unreachable_since"],
        ),
        row["refused"],
        row["paused_at"] is not None,
    )


def save_paces(conn: Conn, paces: Mapping[bool, Pace], now: datetime) -> None:
    stored = {
        _LANES[paid]: [_number(pace.next_slot), [(_number(at), count) for at, count in pace.recent]]
        for paid, pace in paces.items()
        if pace.next_slot is not None
    }
    conn.execute("UPDATE tellwell.dispatch SET paces = %s::json, last_request_at = %s", [to_json(stored), now])


def _number(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def _moment(number: int) -> datetime:
    return _EPOCH + number * _MICROSECOND


def save_holds(conn: Conn, holds: Holds) -> None:
    fields = asdict(holds)
    conn.execute(
        """
        UPDATE tellwell.dispatch
           SET floods = %(floods)s::jsonb, held_until = %(held_until)s, connect_failures = %(connect_failures)s,
               connect_failed_at = %(connect_failed_at)s, unreachable_since = %(unreachable_since)s
        """,
        fields | {"floods": to_json(fields["floods"])},
    )
