"""What stands in a chat: each confirmed part of a delivery, and whether its button still leads anywhere."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from db.connection import Conn, Row, scalar, to_json
from domain.states import PAUSES_CHAT, Reason

_TRIES = 3
_WORTH_TRYING_FOR = timedelta(hours=24)


@dataclass(slots=True)
class Part:
    delivery_id: int
    part: int
    address: str
    thread_id: int | None
    message_id: int
    # On the last part of a notification, which is where its action's button is.
    inbox_id: int | None


def add(conn: Conn, sender: str, parts: Collection[Part], now: datetime) -> None:
    """Of two copies in one chat, the first that was confirmed stays on record."""
    conn.execute(
        """
        INSERT INTO tellwell.sent_messages AS old
        SELECT DISTINCT ON (delivery_id, part)
               delivery_id, part, %(sender)s, address, thread_id, message_id, e.id IS NOT NULL,
               CASE WHEN e.id IS NULL THEN NULL
                    WHEN tellwell.action_status(
                             i.withdrawn_at IS NOT NULL,
                             (SELECT available FROM tellwell.actions WHERE id = e.action_id),
                             e.action_deadline, %(now)s) = 'available' THEN e.action_deadline
                    ELSE %(now)s END
          FROM json_to_recordset(%(parts)s::json) AS new (
                   delivery_id bigint, part integer, address text, thread_id integer, message_id bigint,
                   inbox_id bigint)
          LEFT JOIN tellwell.inbox AS i ON i.id = new.inbox_id
          LEFT JOIN tellwell.events AS e ON e.id = i.event_id AND e.action_url IS NOT NULL
            ON CONFLICT (delivery_id, part) DO UPDATE
           SET (address, thread_id, message_id, has_button, button_check_at) = (
                   excluded.address, excluded.thread_id, excluded.message_id, excluded.has_button,
                   excluded.button_check_at)
         WHERE old.address <> excluded.address OR old.has_button <> excluded.has_button
        """,
        {"sender": sender, "parts": to_json(parts), "now": now},
    )


def with_button(conn: Conn, delivery_id: int | None) -> Row | None:
    """The `part` and `message_id` that have the delivery's button."""
    query = "SELECT part, message_id FROM tellwell.sent_messages WHERE delivery_id = %s AND has_button"
    return conn.execute(query, [delivery_id]).fetchone()


def queue_button_removals(conn: Conn, sender: str, now: datetime, limit: int) -> int:
    """Queues an edit for each button that has died. Returns how many messages were looked at."""
    looked_at: int = scalar(
        conn,
        """
        WITH due AS (
            SELECT m.*, d.inbox_id, d.event_id, d.recipient_id, d.channel, d.plain, e.action_deadline,
                   tellwell.action_status(i.withdrawn_at IS NOT NULL, a.available, e.action_deadline, %(now)s) AS status
              FROM (SELECT * FROM tellwell.sent_messages WHERE sender = %(sender)s AND button_check_at <= %(now)s
                     ORDER BY button_check_at LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED) AS m
              JOIN tellwell.deliveries AS d ON d.id = m.delivery_id
              JOIN tellwell.inbox AS i ON i.id = d.inbox_id
              JOIN tellwell.events AS e ON e.id = d.event_id
              LEFT JOIN tellwell.actions AS a ON a.id = e.action_id
        ), queued AS (
            INSERT INTO tellwell.deliveries (operation, purpose, kind, priority, max_attempts, message_of, inbox_id,
                                             event_id, recipient_id, channel, sender, address, thread_id, plain,
                                             created_at, due_at, not_before, check_at, deadline)
            SELECT 'edit', 'button_removal', 'button_removal', 9, %(tries)s, delivery_id, inbox_id,
                   event_id, recipient_id, channel, sender, address, thread_id, plain,
                   %(now)s, %(now)s, %(now)s, %(now)s, %(deadline)s
              FROM due WHERE status <> 'available'
                ON CONFLICT DO NOTHING
        ), rearmed AS (
            -- A closed action can reopen before the edit goes out, and then still has its deadline ahead.
            UPDATE tellwell.sent_messages AS m
               SET button_check_at = CASE WHEN due.action_deadline > %(now)s THEN due.action_deadline END
              FROM due WHERE (m.delivery_id, m.part) = (due.delivery_id, due.part)
        ), prunable AS (
            UPDATE tellwell.deliveries AS d SET kept = false FROM due WHERE d.id = due.delivery_id AND d.kept
        )
        SELECT count(*) FROM due
        """,
        {"sender": sender, "now": now, "limit": limit, "tries": _TRIES, "deadline": now + _WORTH_TRYING_FOR},
    )
    return looked_at


def look_at_buttons_again(conn: Conn, sender: str, address: str, now: datetime) -> None:
    """Those that died while the bot could not edit anything there."""
    conn.execute(
        """
        WITH missed AS (
            DELETE FROM tellwell.deliveries AS edit USING tellwell.inbox AS i
             WHERE i.recipient_id = ANY (ARRAY(SELECT tellwell.recipients_at(%(sender)s, %(address)s)))
               AND edit.inbox_id = i.id AND edit.sender = %(sender)s AND edit.purpose = 'button_removal'
               AND edit.finished_at IS NOT NULL AND edit.reason = ANY (%(reasons)s)
            RETURNING edit.message_of
        )
        UPDATE tellwell.sent_messages SET button_check_at = %(now)s
         WHERE delivery_id = ANY (ARRAY(SELECT message_of FROM missed)) AND has_button
        """,
        {"sender": sender, "address": address, "now": now, "reasons": [*map(str, (Reason.PAUSED, *PAUSES_CHAT))]},
    )
