"""What the console shows beside the health model: the queue by cause, and updates that were set aside."""

from datetime import datetime

from db.core.connection import Conn, Row, scalar
from db.support.paging import SIZE, Cursor, Page, id_before, page_of
from db.support.reading import without_jit


def last_set_aside_at(conn: Conn) -> datetime | None:
    at: datetime | None = scalar(conn, "SELECT max(received_at) FROM tellwell.updates WHERE state = 'set_aside'")
    return at


def set_aside(conn: Conn, after: Cursor | None = None) -> Page:
    """Without their payloads, which hold what people typed."""
    query = """
        SELECT id, update_id, type, chat_id, received_at, error FROM tellwell.updates
         WHERE state = 'set_aside' AND id < %s ORDER BY id DESC LIMIT %s
    """
    return page_of(conn.execute(query, [id_before(after), SIZE + 1]).fetchall(), "id")


def waiting(conn: Conn, now: datetime) -> list[Row]:
    """Open deliveries by sender and reason, with the holds worked in as `tellwell.standing_of` does."""
    return without_jit(
        conn,
        """
        WITH holds AS MATERIALIZED (
            SELECT s.name, hold.reason FROM tellwell.senders AS s, tellwell.hold_of(s, %(now)s) AS hold
        )
        SELECT CASE WHEN state = 'sending' THEN d.reason
                    WHEN is_paused THEN 'event_paused'
                    WHEN e.held_until > %(now)s THEN 'chat_held'
                    WHEN holds.reason IS NOT NULL AND coalesce(is_due, e.ready_at <= %(now)s) THEN holds.reason
                    ELSE d.reason END AS reason,
               d.sender, d.channel, sum(count)::bigint AS count, min(d.deadline) AS first_deadline
          -- Counted before anything is looked up, since a broadcast's deliveries are all alike.
          FROM (SELECT state, reason, sender, channel, waits_on, check_at <= %(now)s AS is_due,
                       CASE WHEN purpose = 'notification' AND parts_sent = 0 THEN event_id END AS event_id,
                       count(*), min(deadline) AS deadline
                  FROM tellwell.deliveries WHERE state IN ('pending', 'sending') AND listed
                 GROUP BY 1, 2, 3, 4, 5, 6, 7) AS d
         CROSS JOIN LATERAL (SELECT (SELECT paused_at IS NOT NULL FROM tellwell.events WHERE id = d.event_id))
               AS event (is_paused)
          LEFT JOIN holds ON holds.name = d.sender
          LEFT JOIN LATERAL (SELECT held_until, ready_at FROM tellwell.endpoints
                              WHERE address = d.waits_on AND sender = d.sender OFFSET 0) AS e ON true
         GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2
        """,
        {"now": now},
    )
