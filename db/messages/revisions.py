"""Finds sent messages that may no longer be true, and queues the deliveries that revise them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from db.core.connection import Conn, to_json
from db.messages import sent_messages
from domain.messages.revisions import WORTH_TRYING_FOR
from domain.messages.sent import SentMessage
from domain.states import PAUSES_CHAT, Operation, Reason


@dataclass(slots=True)
class Order:
    message_of: int
    part: int
    priority: int
    tries: int
    # What it would do now. That is decided again when it goes.
    operation: Operation = Operation.EDIT


def take_due(conn: Conn, sender: str, now: datetime, limit: int) -> list[SentMessage]:
    """The sent messages that are due for a check. The caller must check each in this transaction."""
    rows = conn.execute(
        f"""
        WITH due AS (
            SELECT m.*, e.action_deadline, {sent_messages.ALERTS}
              FROM (SELECT * FROM tellwell.sent_messages WHERE sender = %(sender)s AND check_at <= %(now)s
                     ORDER BY check_at LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED) AS m
              JOIN tellwell.deliveries AS d ON d.id = m.delivery_id
              LEFT JOIN tellwell.events AS e ON e.id = d.event_id
        ), rearmed AS (
            -- A closed action can reopen before the edit goes out, and then still has its deadline ahead.
            UPDATE tellwell.sent_messages AS m
               SET check_at = CASE WHEN due.has_button AND due.action_deadline > %(now)s THEN due.action_deadline END
              FROM due WHERE (m.delivery_id, m.part) = (due.delivery_id, due.part)
        ), prunable AS (
            UPDATE tellwell.deliveries SET kept = false WHERE id = ANY (ARRAY(SELECT delivery_id FROM due)) AND kept
        )
        SELECT * FROM due
        """,
        {"sender": sender, "now": now, "limit": limit},
    )
    return [sent_messages.from_row(row) for row in rows]


def queue(conn: Conn, orders: Collection[Order], now: datetime) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.deliveries AS waiting (
               operation, purpose, kind, priority, max_attempts, message_of, message_part, inbox_id, event_id,
               recipient_id, channel, sender, address, thread_id, plain, as_documents, left_out, files_of,
               created_at, due_at, not_before, check_at, deadline)
        SELECT new.operation, 'revision', 'revision', new.priority, tries, d.id, m.part, inbox_id, event_id,
               recipient_id, channel, m.sender, m.address, m.thread_id, plain, as_documents, left_out, files_of,
               %(now)s, %(now)s, %(now)s, %(now)s, %(deadline)s
          FROM json_to_recordset(%(orders)s::json)
               AS new (message_of bigint, part integer, priority smallint, tries int, operation text)
         -- OFFSET 0 keeps these index lookups. A button press runs without the planner settings that come with a
         -- sender's lock.
         CROSS JOIN LATERAL (SELECT * FROM tellwell.sent_messages
                              WHERE (delivery_id, part) = (new.message_of, new.part) OFFSET 0) AS m
         CROSS JOIN LATERAL (SELECT * FROM tellwell.deliveries WHERE id = m.delivery_id OFFSET 0) AS d
            ON CONFLICT (message_of, message_part)
         WHERE purpose = 'revision' AND state = 'pending' AND attempts = 0 AND retried_at IS NULL AND priority > 0
            DO UPDATE SET priority = excluded.priority, max_attempts = excluded.max_attempts,
                          deadline = excluded.deadline
         WHERE excluded.priority < waiting.priority
        """,
        {"orders": to_json(orders), "now": now, "deadline": now + WORTH_TRYING_FOR},
    )


def look_again(conn: Conn, sender: str, address: str, now: datetime) -> None:
    """Schedules a new check of the messages whose revision was given up while the bot had no access to the chat."""
    conn.execute(
        """
        WITH missed AS (
            DELETE FROM tellwell.deliveries AS revision USING tellwell.inbox AS i
             WHERE i.recipient_id = ANY (ARRAY(SELECT tellwell.recipients_at(%(sender)s, %(address)s)))
               AND revision.inbox_id = i.id AND revision.sender = %(sender)s AND revision.purpose = 'revision'
               AND revision.finished_at IS NOT NULL AND revision.reason = ANY (%(reasons)s)
            RETURNING revision.message_of
        )
        UPDATE tellwell.sent_messages SET check_at = %(now)s
         WHERE delivery_id = ANY (ARRAY(SELECT message_of FROM missed))
        """,
        {"sender": sender, "address": address, "now": now, "reasons": [*map(str, (Reason.PAUSED, *PAUSES_CHAT))]},
    )
