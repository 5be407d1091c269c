"""Digests and the items that belong to them."""

from collections.abc import Collection
from datetime import datetime

from db.core.connection import Conn, column, scalar
from domain.states import State


def gathering(conn: Conn, item_id: int, now: datetime, *, not_before: datetime) -> int:
    """The digest that the item's recipient is gathering, begun if there is none."""
    # A digest has the lowest priority, so that every item that is due joins it before it is sent. Its due time counts
    # from when its first item was published, so an item that falls back at the digest's hour does not wait another day.
    digest_id: int = scalar(
        conn,
        """
        INSERT INTO tellwell.deliveries AS digest (purpose, kind, priority, recipient_id, channel, sender, reason,
                                                   created_at, due_at, not_before, check_at, deadline)
        SELECT 'digest', 'digest', 8, recipient_id, channel, sender, 'scheduled',
               %(now)s, greatest(due_at, (SELECT published_at FROM tellwell.events WHERE id = event_id)),
               %(not_before)s, %(not_before)s, deadline
          FROM tellwell.deliveries WHERE id = %(item)s
            ON CONFLICT (recipient_id, sender)
         WHERE purpose = 'digest' AND state = 'pending' AND attempts = 0 AND retried_at IS NULL
            DO UPDATE SET deadline = greatest(digest.deadline, excluded.deadline),
                          due_at = least(digest.due_at, excluded.due_at),
                          not_before = least(digest.not_before, excluded.not_before),
                          check_at = CASE WHEN digest.check_at > %(now)s AND (excluded.due_at < digest.due_at
                                                                             OR excluded.not_before < digest.not_before)
                                          THEN %(now)s ELSE digest.check_at END
        RETURNING id
        """,
        {"item": item_id, "now": now, "not_before": not_before},
    )
    return digest_id


def items(conn: Conn, digest_id: int, states: Collection[State], limit: int | None = None) -> list[int]:
    """The items of any carrier in these states, without those that have fallen back to another channel."""
    query = """
        SELECT id FROM tellwell.deliveries
         WHERE digest_id = %s AND state = ANY (%s) AND followed_by IS NULL ORDER BY id LIMIT %s
    """
    return column(conn, query, [digest_id, [state.value for state in states], limit])
