"""The queue: which deliveries are due, and storing what has become of them."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import datetime, timedelta
from typing import LiteralString

from db.connection import Conn, Row, column, id_array, scalar, to_json
from domain.delivery import Delivery
from domain.states import Purpose, Reason, State

_NAMES = tuple(field.name for field in fields(Delivery))
COLUMNS: LiteralString = ", ".join(f"d.{name}" for name in _NAMES)
_CHANGING = _NAMES[_NAMES.index("state") :]
_SAVE = f"""
    UPDATE tellwell.deliveries AS d SET {", ".join(f"{name} = new.{name}" for name in _CHANGING)}
      FROM json_populate_recordset(NULL::tellwell.deliveries, %s::json) AS new
     WHERE d.id = new.id
"""


def from_row(row: Row) -> Delivery:
    values = {name: row[name] for name in _NAMES}
    values.update(purpose=Purpose(row["purpose"]), state=State(row["state"]), reason=Reason(row["reason"]))
    return Delivery(**values)


def load(conn: Conn, ids: Collection[int]) -> dict[int, Delivery]:
    query = f"SELECT {COLUMNS} FROM tellwell.deliveries AS d WHERE id = ANY (%s::bigint[]) FOR NO KEY UPDATE"
    return {row["id"]: from_row(row) for row in conn.execute(query, [id_array(ids)]).fetchall()}


def save(conn: Conn, deliveries: Collection[Delivery]) -> None:
    rows = [{name: getattr(each, name) for name in ("id", *_CHANGING)} for each in deliveries]
    conn.execute(_SAVE, [to_json(rows)])


def due(conn: Conn, now: datetime, limit: int) -> list[int]:
    """By priority, then age. Of all that wait on one chat, only the first counts, once the chat is ready."""
    return column(
        conn,
        """
        SELECT id FROM (
            (SELECT d.* FROM generate_series(0, 9) AS level CROSS JOIN LATERAL (
                 SELECT id, priority, not_before FROM tellwell.deliveries
                  WHERE priority = level AND check_at <= %(now)s ORDER BY check_at, id LIMIT %(limit)s) AS d)
            UNION ALL
            (SELECT d.* FROM tellwell.chats AS chat CROSS JOIN LATERAL (
                 SELECT id, priority, not_before FROM tellwell.deliveries
                  WHERE waits_on_chat = chat.id ORDER BY priority, not_before, id LIMIT 1) AS d
              WHERE chat.has_waiting AND chat.ready_at <= %(now)s)
        ) AS candidates ORDER BY priority, not_before, id LIMIT %(limit)s
        """,
        {"now": now, "limit": limit},
    )


def due_among(conn: Conn, ids: Collection[int], now: datetime) -> list[int]:
    return column(
        conn,
        """
        SELECT d.id FROM tellwell.deliveries AS d LEFT JOIN tellwell.chats AS chat ON chat.id = d.waits_on_chat
         WHERE d.id = ANY (%s::bigint[]) AND coalesce(d.check_at, chat.ready_at) <= %s
         ORDER BY priority, not_before, d.id
        """,
        [id_array(ids), now],
    )


def hopeless(conn: Conn, now: datetime, *, channels: Sequence[str], limit: int) -> list[int]:
    """Those that can end without a request, and so need not wait for a hold to lift."""
    return column(
        conn,
        """
        (SELECT id FROM tellwell.deliveries
          WHERE finished_at IS NULL AND NOT on_wire AND deadline <= %(now)s ORDER BY deadline LIMIT %(limit)s)
        UNION
        (SELECT id FROM tellwell.deliveries
          WHERE check_at <= %(now)s AND channel <> 'telegram' AND channel <> ALL (%(channels)s) LIMIT %(limit)s)
        """,
        {"now": now, "channels": list(channels), "limit": limit},
    )


def enqueue(
    conn: Conn,
    purpose: Purpose,
    now: datetime,
    *,
    priority: int,
    lifetime: timedelta,
    payload: object,
    max_attempts: int,
    recipient_id: str | None = None,
    chat_id: int | None = None,
    thread_id: int | None = None,
) -> None:
    """Queue one of Tellwell's own messages."""
    conn.execute(
        """
        INSERT INTO tellwell.deliveries (purpose, kind, priority, created_at, due_at, not_before, check_at,
                                         deadline, payload, max_attempts, recipient_id, chat_id, thread_id)
        VALUES (%(purpose)s, %(purpose)s, %(priority)s, %(now)s, %(now)s, %(now)s, %(now)s, %(deadline)s,
                %(payload)s::jsonb, %(max_attempts)s, %(recipient_id)s, %(chat_id)s, %(thread_id)s)
        """,
        {
            "purpose": purpose.value,
            "priority": priority,
            "now": now,
            "deadline": now + lifetime,
            "payload": to_json(payload),
            "max_attempts": max_attempts,
            "recipient_id": recipient_id,
            "chat_id": chat_id,
            "thread_id": thread_id,
        },
    )


def is_last_waiting_reply(conn: Conn, recipient_id: str | None, chat_id: int, payload: object) -> bool:
    query = """
        SELECT state = 'pending' AND payload = %(payload)s::jsonb FROM tellwell.deliveries
         WHERE (recipient_id = %(recipient)s OR (recipient_id IS NULL AND %(recipient)s::text IS NULL))
           AND inbox_id IS NULL AND purpose = 'reply' AND chat_id = %(chat)s ORDER BY id DESC LIMIT 1
    """
    return bool(scalar(conn, query, {"payload": to_json(payload), "recipient": recipient_id, "chat": chat_id}))


def apply_rechecks(conn: Conn, now: datetime, limit: int) -> int:
    """Put before a worker whatever committed changes have touched. Returns how many changes there were."""
    changes: int = scalar(
        conn,
        """
        WITH asked AS (
            DELETE FROM tellwell.rechecks WHERE id IN (SELECT id FROM tellwell.rechecks ORDER BY id LIMIT %(limit)s)
            RETURNING *
        ), people AS (
            SELECT DISTINCT recipient_id FROM asked
        ), voided AS (
            SELECT event_id FROM asked
             UNION SELECT e.id FROM asked JOIN tellwell.events AS e USING (action_id)
        ), touched AS (
            SELECT id, bool_or(void) AS void, bool_or(reschedule) AS reschedule FROM (
                SELECT i.id, false AS void, true AS reschedule
                  FROM people JOIN tellwell.inbox AS i USING (recipient_id)
                UNION ALL
                SELECT d.id, false, true FROM people JOIN tellwell.deliveries AS d USING (recipient_id)
                 WHERE d.inbox_id IS NULL
                UNION ALL
                SELECT i.id, true, false FROM voided JOIN tellwell.inbox AS i USING (event_id)
                UNION ALL
                SELECT older.id, false, false FROM asked
                  JOIN tellwell.inbox AS newer ON newer.event_id = asked.superseding_event_id
                 CROSS JOIN LATERAL (
                       -- Each record wakes the one that it replaces, which has woken the one before it.
                       SELECT id FROM tellwell.inbox
                        WHERE recipient_id = newer.recipient_id AND series = newer.series
                          AND (occurred_at, id) < (newer.occurred_at, newer.id)
                        ORDER BY occurred_at DESC, id DESC LIMIT 1) AS older
            ) AS causes GROUP BY id
        ), woken AS (
            UPDATE tellwell.deliveries AS d
               SET check_at = CASE WHEN d.finished_at IS NULL AND NOT d.on_wire
                                   THEN least(d.not_before, %(now)s) END,
                   waits_on_chat = NULL,
                   button_check_at = CASE WHEN touched.void THEN %(now)s ELSE d.button_check_at END
              FROM touched
             WHERE d.id = touched.id
               AND (touched.void OR (d.finished_at IS NULL AND NOT (touched.reschedule AND d.digest_id IS NOT NULL)))
        )
        SELECT count(*) FROM asked
        """,
        {"now": now, "limit": limit},
    )
    return changes
