"""Finds sent messages whose button has died, and queues the edit that removes it."""

from datetime import datetime, timedelta

from db.connection import Conn, scalar

_TRIES = 3
_WORTH_TRYING_FOR = timedelta(hours=24)


def queue_removals(conn: Conn, now: datetime, limit: int) -> int:
    """Returns how many messages were looked at."""
    looked_at: int = scalar(
        conn,
        """
        WITH due AS (
            SELECT d.*, e.action_deadline,
                   e.action_url IS NOT NULL AND d.digest_id IS NULL AND d.message_id IS NOT NULL AND (
                       i.withdrawn_at IS NOT NULL OR a.available IS FALSE OR e.action_deadline <= %(now)s) AS dead
              FROM (SELECT * FROM tellwell.deliveries WHERE state = 'sent' AND button_check_at <= %(now)s
                     ORDER BY button_check_at LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED) AS d
              JOIN tellwell.inbox AS i ON i.id = d.inbox_id
              JOIN tellwell.events AS e ON e.id = d.event_id
              LEFT JOIN tellwell.actions AS a ON a.id = e.action_id
        ), queued AS (
            INSERT INTO tellwell.deliveries (purpose, kind, priority, max_attempts, inbox_id, event_id,
                                             recipient_id, channel, chat_id, thread_id, plain, payload,
                                             created_at, due_at, not_before, check_at, deadline)
            SELECT 'button_removal', 'button_removal', 9, %(tries)s, inbox_id, event_id,
                   recipient_id, channel, chat_id, thread_id, plain,
                   jsonb_build_object('of', id, 'message_id', message_id, 'parts', parts_total),
                   %(now)s, %(now)s, %(now)s, %(now)s, %(deadline)s
              FROM due WHERE dead
                ON CONFLICT DO NOTHING
        ), rearmed AS (
            -- A closed action can reopen before the edit goes out, and then still has its deadline ahead.
            UPDATE tellwell.deliveries AS d
               SET button_check_at = CASE WHEN due.action_deadline > %(now)s THEN due.action_deadline END,
                   kept = false
              FROM due WHERE d.id = due.id
        )
        SELECT count(*) FROM due
        """,
        {"now": now, "limit": limit, "tries": _TRIES, "deadline": now + _WORTH_TRYING_FOR},
    )
    return looked_at
