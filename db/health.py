"""Reads the state of the service as a whole."""

from db import updates, workers
from db.connection import Conn, one
from domain.health import Snapshot
from domain.states import Reason, State


def snapshot(conn: Conn) -> Snapshot:
    row = one(
        conn,
        """
        SELECT clock.now, hold.reason AS hold, poller.polled_at,
               coalesce(poller.gave_up, poller.error,
                        CASE WHEN poller.holder IS NULL AND polled_at IS NOT NULL THEN 'it was stopped' END)
                   AS poller_trouble,
               EXISTS (SELECT FROM tellwell.current_credential WHERE refused_at IS NOT NULL) AS token_is_refused,
               (SELECT last_request_at FROM tellwell.dispatch),
               (SELECT min(since) FROM (
                    SELECT head.since FROM generate_series(0, 9) AS level CROSS JOIN LATERAL (
                        SELECT greatest(check_at, created_at) AS since FROM tellwell.deliveries
                         WHERE priority = level AND check_at <= clock.now ORDER BY check_at LIMIT 1) AS head
                    UNION ALL
                    SELECT min(ready_at) FROM tellwell.chats WHERE has_waiting AND ready_at <= clock.now
               ) AS heads) AS due_since,
               (SELECT min(greatest(not_before, created_at)) FROM tellwell.deliveries
                 WHERE state = 'pending' AND reason IN ('awaiting_check', 'check_unanswered')
                   AND last_error LIKE 'check_unanswered%') AS unanswered_checks_since
          FROM tellwell.now() AS clock (now) CROSS JOIN tellwell.bot_hold AS hold
          LEFT JOIN tellwell.pollers AS poller ON poller.bot_id = (SELECT bot_id FROM tellwell.current_credential)
        """,
    )
    row["hold"] = row["hold"] and Reason(row["hold"])
    return Snapshot(
        **row,
        workers=workers.alive(conn),
        poller_is_silent=row["polled_at"] is None or row["now"] - row["polled_at"] > updates.SILENT_FOR,
    )


def open_deliveries(conn: Conn) -> dict[tuple[State, Reason], int]:
    query = """
        SELECT state, reason, count(*) FROM tellwell.deliveries WHERE state IN ('pending', 'sending') GROUP BY 1, 2
    """
    return {(State(row["state"]), Reason(row["reason"])): row["count"] for row in conn.execute(query).fetchall()}
