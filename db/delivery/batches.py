"""Batch windows, and the deliveries that carry what a window or a backlog has gathered."""

from collections.abc import Collection, Mapping
from datetime import datetime

from db.core.connection import Conn, column, id_array, scalar, to_json
from db.core.writes import Write
from domain.delivery.lifecycle import Delivery
from domain.delivery.limits import Window
from domain.states import Purpose

# Within one sender: a recipient, a kind and a batch key.
Key = tuple[str, str, str]


def windows_of(conn: Conn, ids: Collection[int]) -> dict[int, tuple[Key, Window | None]]:
    """The window that each of these notifications' deliveries would open or join."""
    rows = conn.execute(
        """
        SELECT d.id, d.recipient_id, d.kind, d.batch_key, w.closes_at, (
                   SELECT id FROM tellwell.deliveries
                    WHERE id = w.batch_id AND state = 'pending' AND attempts = 0 AND retried_at IS NULL) AS batch_id
          FROM unnest(%s::bigint[]) AS wanted (id)
         CROSS JOIN LATERAL (
               SELECT id, recipient_id, kind, sender,
                      CASE WHEN kind = ANY (ARRAY(SELECT name FROM tellwell.kinds WHERE join_backlog)) THEN ''
                           ELSE coalesce((SELECT batch_key FROM tellwell.events WHERE id = event_id), '')
                      END AS batch_key
                 FROM tellwell.deliveries WHERE id = wanted.id OFFSET 0) AS d
          LEFT JOIN LATERAL (
               SELECT * FROM tellwell.batch_windows
                WHERE (recipient_id, kind, sender, batch_key) = (d.recipient_id, d.kind, d.sender, d.batch_key)
               OFFSET 0) AS w ON true
        """,
        [id_array(ids)],
    )
    return {
        row["id"]: (
            (row["recipient_id"], row["kind"], row["batch_key"]),
            row["closes_at"] and Window(row["closes_at"], row["batch_id"]),
        )
        for row in rows
    }


def saving(sender: str, windows: Mapping[Key, Window]) -> Write:
    query = """
        INSERT INTO tellwell.batch_windows (recipient_id, kind, batch_key, sender, closes_at, batch_id)
        SELECT new ->> 0, new ->> 1, new ->> 2, %s, (new ->> 3)::timestamptz, (new ->> 4)::bigint
          FROM json_array_elements(%s::json) AS new
            ON CONFLICT (recipient_id, kind, sender, batch_key)
            DO UPDATE SET closes_at = excluded.closes_at, batch_id = excluded.batch_id
    """
    return Write(query, [sender, to_json([(*key, each.closes_at, each.batch_id) for key, each in windows.items()])])


def begin(
    conn: Conn, purpose: Purpose, first_id: int, *, created_at: datetime, due_at: datetime, deadline: datetime
) -> int:
    """A carrier with the kind and the priority of its first item.

    Its `fallback` only lets the sweep find it when its sender has been held for too long. It never falls back itself.
    """
    query = """
        INSERT INTO tellwell.deliveries (purpose, kind, priority, recipient_id, channel, sender, fallback, reason,
                                         created_at, due_at, not_before, check_at, deadline)
        SELECT %(purpose)s, kind, priority, recipient_id, channel, sender, fallback, 'scheduled',
               %(created_at)s, %(due_at)s, %(due_at)s, %(due_at)s, %(deadline)s
          FROM tellwell.deliveries WHERE id = %(first)s
        RETURNING id
    """
    times = {"created_at": created_at, "due_at": due_at, "deadline": deadline}
    batch_id: int = scalar(conn, query, times | {"purpose": purpose.value, "first": first_id})
    return batch_id


def make_room(conn: Conn, batch_id: int, item: Delivery, *, goes_by: datetime) -> bool:
    """The batch then lasts as long as this item too, and goes in time for it. False if it is no longer gathering."""
    query = """
        UPDATE tellwell.deliveries
           SET deadline = greatest(deadline, %(deadline)s), fallback = coalesce(fallback, %(fallback)s::text[]),
               due_at = least(due_at, %(by)s), not_before = least(not_before, %(by)s),
               check_at = CASE WHEN check_at IS NOT NULL AND %(by)s < not_before THEN %(by)s ELSE check_at END
         WHERE id = %(id)s AND state = 'pending' AND attempts = 0
    """
    params = {"id": batch_id, "deadline": item.deadline, "fallback": item.fallback, "by": goes_by}
    return conn.execute(query, params).rowcount == 1


def discard(conn: Conn, batch_id: int) -> None:
    """For one that was never tried, and is not needed. Its record would read as a message that was held back."""
    query = """
        WITH items AS (UPDATE tellwell.deliveries SET digest_id = NULL WHERE digest_id = %(id)s)
        DELETE FROM tellwell.deliveries WHERE id = %(id)s
    """
    conn.execute(query, {"id": batch_id})


def purpose_of(conn: Conn, carrier_id: int) -> Purpose:
    stored = scalar(conn, "SELECT purpose FROM tellwell.deliveries WHERE id = %s", [carrier_id])
    return Purpose(stored or Purpose.DIGEST)


def are_silent(conn: Conn, event_ids: Collection[int]) -> bool:
    query = "SELECT bool_and(silent) FROM tellwell.events WHERE id = ANY (%s::bigint[])"
    return bool(scalar(conn, query, [id_array(event_ids)]))


def waiting_behind(conn: Conn, first: Delivery, limit: int) -> list[int]:
    """The rest of the queue of the endpoint that it waits on, in order, up to the place of one that awaits a retry."""
    query = """
        SELECT id FROM (
            SELECT id, due_at, priority, not_before FROM tellwell.deliveries
             WHERE waits_on = %(address)s AND sender = %(sender)s AND id <> %(id)s
             ORDER BY priority, not_before, id LIMIT %(limit)s) AS queued
         WHERE ((due_at, id) < (
            SELECT due_at, id FROM tellwell.deliveries
             WHERE state = 'pending' AND address = %(address)s AND sender = %(sender)s AND check_at IS NOT NULL
               AND inbox_id IS NOT NULL AND purpose = 'notification' AND (due_at, id) > (%(due_at)s, %(id)s)
             ORDER BY due_at, id LIMIT 1)) IS NOT FALSE
         ORDER BY priority, not_before, id
    """
    own = {"id": first.id, "address": first.waits_on, "sender": first.sender, "due_at": first.due_at}
    return column(conn, query, own | {"limit": limit})
