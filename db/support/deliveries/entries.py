"""A notification as a line in a list."""

from collections.abc import Sequence

from db.core.connection import Conn, Row, id_array
from db.support.paging import Page, page_of
from domain.delivery.explanations import as_it_was
from domain.states import Reason


def read(conn: Conn, ids: Sequence[int]) -> list[Row]:
    """In the order given, each by its own id or by a delivery's. `state` is null once the delivery is pruned."""
    rows = conn.execute(
        """
        SELECT coalesce(i.id, d.id) AS id, d.id AS delivery_id, d.channel, d.sender,
               coalesce(d.purpose = 'notification' AND d.id <> d.inbox_id, false) AS fell_back,
               coalesce(i.recipient_id, d.recipient_id) AS recipient, coalesce(e.kind, d.kind) AS kind,
               e.key AS event_key, coalesce(d.due_at, i.due_at, e.due_at) AS due_at, d.state,
               status ->> 'reason' AS reason, status ->> 'explanation' AS explanation,
               status ->> 'recall' AS recall, d.operation,
               d.attempts, d.last_error, d.finished_at, d.retried_at,
               EXISTS (SELECT FROM tellwell.answers WHERE notification_id = i.id) AS is_answered,
               review.actor AS reviewed_by, review.note
          FROM unnest(%s::bigint[]) WITH ORDINALITY AS wanted (id, place)
          LEFT JOIN tellwell.deliveries AS d
            ON d.id = tellwell.latest_delivery(wanted.id) AND (d.listed OR d.purpose = 'notification')
          LEFT JOIN tellwell.inbox AS i ON i.id = coalesce(d.inbox_id, wanted.id)
          LEFT JOIN tellwell.events AS e ON e.id = i.event_id
          LEFT JOIN LATERAL (SELECT tellwell.status_of(d) WHERE d.id IS NOT NULL OFFSET 0) AS shown (status) ON true
          LEFT JOIN tellwell.reviews AS review ON review.delivery_id = d.id AND review.attempts = d.attempts
         WHERE i.id IS NOT NULL OR d.id IS NOT NULL
         ORDER BY wanted.place
        """,
        [id_array(ids)],
    ).fetchall()
    for row in rows:
        if row["finished_at"] and row["explanation"]:
            row["explanation"] = as_it_was(row["explanation"], Reason(row["reason"]), row["channel"])
    return rows


def page(conn: Conn, keys: list[Row], *key: str) -> Page:
    found = page_of(keys, *key)
    return Page(read(conn, [row["id"] for row in found.rows]), found.next)
