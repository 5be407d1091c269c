"""Digests and the items that belong to them."""

from collections.abc import Collection
from datetime import datetime

from db.connection import Conn, column, id_array, scalar, to_json
from domain.delivery import Delivery
from domain.states import Reason, State, unconfirmed_state


def gathering(conn: Conn, item_id: int, now: datetime) -> int:
    """The digest that the item's recipient is gathering, begun if there is none."""
    # It is the least urgent, so that all items which are due have joined it by the time it goes.
    digest_id: int = scalar(
        conn,
        """
        INSERT INTO tellwell.deliveries AS digest (purpose, kind, priority, recipient_id, channel, reason,
                                                   created_at, due_at, not_before, check_at, deadline)
        SELECT 'digest', 'digest', 8, recipient_id, channel, 'scheduled',
               %(now)s, greatest(due_at, created_at), %(now)s, %(now)s, deadline
          FROM tellwell.deliveries WHERE id = %(item)s
            ON CONFLICT (recipient_id, channel)
         WHERE purpose = 'digest' AND state = 'pending' AND attempts = 0 AND retried_at IS NULL
            DO UPDATE SET deadline = greatest(digest.deadline, excluded.deadline)
        RETURNING id
        """,
        {"item": item_id, "now": now},
    )
    return digest_id


def items(conn: Conn, digest_id: int, states: Collection[State], limit: int | None = None) -> list[int]:
    query = "SELECT id FROM tellwell.deliveries WHERE digest_id = %s AND state = ANY (%s) ORDER BY id LIMIT %s"
    return column(conn, query, [digest_id, [state.value for state in states], limit])


def settle_items(conn: Conn, digests: Collection[Delivery], now: datetime) -> None:
    """What is left of a digest that has ended shares its fate."""
    # An item that a finished digest never carried was not announced, so it starts afresh.
    done = [each.id for each in digests if each.reason in (Reason.CONFIRMED, Reason.NOTHING_LEFT)]
    conn.execute(
        """
        UPDATE tellwell.deliveries SET digest_id = NULL, reason = 'queued', check_at = not_before
         WHERE digest_id = ANY (%s::bigint[]) AND state = 'pending'
        """,
        [id_array(done)],
    )
    fates = [
        {
            "id": each.id,
            "state": unconfirmed_state(each.reason, doubts=0),
            "reason": each.reason,
            "error": each.last_error,
        }
        for each in digests
        if each.id not in done
    ]
    conn.execute(
        """
        UPDATE tellwell.deliveries AS item
           SET state = CASE WHEN item.doubts > 0 THEN 'uncertain' ELSE fate.state END, reason = fate.reason,
               last_error = fate.error, check_at = NULL, finished_at = %s
          FROM json_to_recordset(%s::json) AS fate (id bigint, state text, reason text, error text)
         WHERE item.digest_id = fate.id AND item.state = 'pending'
        """,
        [now, to_json(fates)],
    )
