"""Lists of notifications, and their attempts."""

from collections.abc import Collection

from db import calls
from db.calls import Json
from db.connection import Conn
from domain.states import State

UNDELIVERED = (State.FAILED, State.UNCERTAIN)


def page(conn: Conn, states: Collection[State], *, cursor: str | None = None, limit: int = 100) -> Json:
    """Newest first. Replies to commands and edits are no notifications, and are left out."""
    return calls.call(
        conn,
        """
        WITH asked AS (SELECT tellwell.page_start(%s, size) AS before, size FROM (SELECT %s::integer) AS s (size))
        SELECT tellwell.page(ARRAY(
            SELECT tellwell.status_of(newest.delivery) FROM (
                SELECT found.* FROM unnest(%s::text[]) AS wanted (state) CROSS JOIN LATERAL (
                    SELECT d.notification_id AS id, d AS delivery FROM tellwell.deliveries AS d
                     WHERE d.state = wanted.state AND d.notification_id < asked.before AND d.listed
                     ORDER BY d.notification_id DESC LIMIT asked.size + 1) AS found
                 ORDER BY id DESC LIMIT asked.size + 1) AS newest
             ORDER BY id DESC), asked.size)
          FROM asked
        """,
        calls.storable(cursor, "cursor"),
        limit,
        [state.value for state in states],
    )


def attempts(conn: Conn, notification_id: int) -> list[Json]:
    calls.get_notification(conn, notification_id)
    return conn.execute(
        """
        SELECT number, channel, provider, outcome, error, tellwell.iso(started_at) AS started_at,
               tellwell.iso(completed_at) AS completed_at, elapsed_ms, parts_confirmed
          FROM tellwell.attempts WHERE delivery_id = ANY (tellwell.deliveries_of(%s)) ORDER BY delivery_id, number
        """,
        [notification_id],
    ).fetchall()
