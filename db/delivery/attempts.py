"""Attempt rows: committed before a request leaves, and completed when its outcome is known."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from functools import lru_cache
from operator import attrgetter

from db.core.connection import Conn, id_array, scalar, shared_and_own, to_json
from db.core.writes import Write
from db.delivery import deliveries
from domain.content.kinds import RETRY_DELAYS
from domain.delivery.lifecycle import Delivery
from domain.states import Outcome


@dataclass(slots=True, kw_only=True)
class Start:
    delivery_id: int
    number: int
    channel: str
    provider: str
    worker: str
    address: str
    thread_id: int | None
    lease: int
    lease_until: datetime
    access_epoch: int
    part: int
    parts_total: int
    digest_items: tuple[int, ...] | None


@dataclass(slots=True, kw_only=True)
class Unreported:
    """An attempt whose worker has not yet said how its latest request went."""

    delivery: Delivery
    number: int
    lease: int
    lapsed: bool
    address: str
    thread_id: int | None
    access_epoch: int
    part: int
    parts_total: int
    digest_items: list[int]
    retry_uncertain: bool
    retry_delays: Sequence[timedelta]
    # The application has changed something about it since the request left.
    touched: bool


@dataclass(slots=True, kw_only=True)
class Completion:
    delivery_id: int
    number: int
    outcome: Outcome
    error: str | None
    elapsed_ms: int | None
    confirmed: bool
    # False when the sweep speaks for a silent worker, whose own word may still come.
    reported: bool


_STARTED = tuple(field.name for field in fields(Start))
_started_values = attrgetter(*_STARTED)


def starting(starts: Collection[Start], now: datetime) -> Write:
    """The next part of a message renews the lease of the attempt that is already open."""
    return Write(
        """
        INSERT INTO tellwell.attempts (delivery_id, number, channel, provider, worker, started_at, address, thread_id,
                                       lease, lease_until, access_epoch, part, parts_total, digest_items)
        SELECT delivery_id, number, channel, provider, worker, %s, address, thread_id,
               lease, lease_until, access_epoch, part, parts_total, digest_items
          FROM json_populate_recordset(json_populate_record(NULL::tellwell.attempts, %s::json), %s::json)
            ON CONFLICT (delivery_id, number) DO UPDATE
           SET address = excluded.address, thread_id = excluded.thread_id, lease = excluded.lease,
               lease_until = excluded.lease_until, access_epoch = excluded.access_epoch, part = excluded.part,
               worker = excluded.worker, parts_total = excluded.parts_total, digest_items = excluded.digest_items
        """,
        [now, *shared_and_own(_STARTED, map(_started_values, starts))],
    )


def unreported(conn: Conn, delivery_ids: Collection[int]) -> dict[int, Unreported]:
    """By lease."""
    rows = conn.execute(
        f"""
        SELECT {deliveries.COLUMNS}, a.number, a.lease, a.outcome <> 'started' AS lapsed, a.address AS to_address,
               a.thread_id AS to_thread, a.access_epoch, a.part, a.parts_total AS of_parts, a.digest_items, d.touched,
               CASE WHEN a.digest_items IS NULL THEN k.retry_uncertain ELSE (
                   SELECT bool_and(retry_uncertain) FROM tellwell.deliveries AS item
                     JOIN tellwell.kinds ON name = item.kind WHERE item.id = ANY (a.digest_items))
               END IS NOT FALSE AS retry_uncertain, k.retry_seconds::text
          FROM tellwell.deliveries AS d
          JOIN tellwell.attempts AS a ON a.delivery_id = d.id AND a.lease IS NOT NULL
          LEFT JOIN tellwell.kinds AS k ON k.name = d.kind
         WHERE d.id = ANY (%s::bigint[])
           FOR NO KEY UPDATE OF d
        """,
        [id_array(delivery_ids)],
    ).fetchall()
    return {
        row["lease"]: Unreported(
            delivery=deliveries.from_row(row),
            number=row["number"],
            lease=row["lease"],
            lapsed=row["lapsed"],
            address=row["to_address"],
            thread_id=row["to_thread"],
            access_epoch=row["access_epoch"],
            part=row["part"],
            parts_total=row["of_parts"],
            digest_items=row["digest_items"] or [],
            retry_uncertain=row["retry_uncertain"],
            retry_delays=_delays(row["retry_seconds"]),
            touched=row["touched"],
        )
        for row in rows
    }


@lru_cache(maxsize=64)
def _delays(seconds: str | None) -> tuple[timedelta, ...]:
    """None for Tellwell's own messages, which have no kind."""
    if seconds is None:
        return RETRY_DELAYS
    return tuple(timedelta(seconds=int(each)) for each in seconds.strip("{}").split(",") if each)


def completing(completions: Collection[Completion], now: datetime) -> Write:
    return Write(
        """
        UPDATE tellwell.attempts AS a
           SET outcome = new.outcome, error = new.error, lease_until = NULL,
               lease = CASE WHEN NOT new.reported THEN a.lease END,
               completed_at = CASE WHEN new.outcome <> 'started' THEN %s END,
               lapsed_at = CASE WHEN new.reported THEN a.lapsed_at ELSE %s END,
               elapsed_ms = coalesce(a.elapsed_ms + new.elapsed_ms, new.elapsed_ms, a.elapsed_ms),
               parts_confirmed = a.parts_confirmed + new.confirmed::integer
          FROM json_to_recordset(%s::json) AS new (delivery_id bigint, number integer, outcome text, error text,
                                                   elapsed_ms integer, confirmed boolean, reported boolean)
         WHERE a.delivery_id = new.delivery_id AND a.number = new.number
        """,
        [now, now, to_json(completions)],
    )


def lapsed(conn: Conn, sender: str, now: datetime, limit: int) -> list[tuple[int, int]]:
    """The delivery and the lease of each attempt whose lease has run out."""
    query = """
        SELECT delivery_id, lease FROM tellwell.attempts
         WHERE lease_until <= %s AND (SELECT sender FROM tellwell.deliveries WHERE id = delivery_id) = %s LIMIT %s
    """
    return [(row["delivery_id"], row["lease"]) for row in conn.execute(query, [now, sender, limit]).fetchall()]


def is_any_out(conn: Conn, sender: str, *, since: datetime | None = None) -> bool:
    """Whether a request of an attempt that began since then awaits its answer."""
    query = """
        SELECT true FROM tellwell.attempts
         WHERE lease_until IS NOT NULL AND started_at >= coalesce(%s::timestamptz, '-infinity')
           AND (SELECT sender FROM tellwell.deliveries WHERE id = delivery_id) = %s LIMIT 1
    """
    return bool(scalar(conn, query, [since, sender]))
