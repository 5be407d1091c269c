"""Chats: whether the bot can write to one, and when it next may."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from db.connection import Conn, id_array, scalar, to_json
from domain.states import PAUSES_CHAT, Reason


@dataclass(frozen=True, slots=True)
class Turn:
    chat_id: int
    lease: int
    ready_at: datetime


def _json(turns: Iterable[Turn]) -> str:
    return to_json([{"id": turn.chat_id, "lease": turn.lease, "ready_at": turn.ready_at} for turn in turns])


def occupy(conn: Conn, turns: Iterable[Turn]) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.chats (id, lease, ready_at)
        SELECT * FROM json_to_recordset(%s::json) AS new (id bigint, lease bigint, ready_at timestamptz)
            ON CONFLICT (id) DO UPDATE SET lease = excluded.lease, ready_at = excluded.ready_at
        """,
        [_json(turns)],
    )


def release(conn: Conn, turns: Iterable[Turn]) -> None:
    """A late report must not free a chat that another request has occupied since."""
    conn.execute(
        """
        UPDATE tellwell.chats AS chat SET lease = NULL, ready_at = greatest(new.ready_at, chat.held_until)
          FROM json_to_recordset(%s::json) AS new (id bigint, lease bigint, ready_at timestamptz)
         WHERE chat.id = new.id AND chat.lease = new.lease
        """,
        [_json(turns)],
    )


def hold(conn: Conn, chat_id: int, until: datetime) -> None:
    conn.execute(
        """
        UPDATE tellwell.chats
           SET held_until = greatest(held_until, %(until)s), ready_at = greatest(ready_at, %(until)s)
         WHERE id = %(id)s
        """,
        {"id": chat_id, "until": until},
    )


def note_waiting(conn: Conn, chat_ids: Collection[int]) -> None:
    """Bring `has_waiting` up to date for chats that deliveries have begun or ceased to wait on."""
    conn.execute(
        """
        UPDATE tellwell.chats AS chat SET has_waiting = NOT has_waiting
         WHERE id = ANY (%s::bigint[])
           AND has_waiting <> EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on_chat = chat.id)
        """,
        [id_array(chat_ids)],
    )


def forget_emptied(conn: Conn, now: datetime) -> None:
    """For chats whose waiting deliveries were woken by a change, or erased."""
    conn.execute(
        """
        UPDATE tellwell.chats AS chat SET has_waiting = false
         WHERE has_waiting AND ready_at <= %s
           AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on_chat = chat.id)
        """,
        [now],
    )


def next_ready(conn: Conn, now: datetime) -> datetime | None:
    at: datetime | None = scalar(
        conn, "SELECT min(ready_at) FROM tellwell.chats WHERE has_waiting AND ready_at > %s", [now]
    )
    return at


def pause(conn: Conn, chat_id: int, reason: Reason, now: datetime, *, seen_epoch: int | None = None) -> None:
    """Pause the chat, unless its access has changed since `seen_epoch`."""
    # A slow 403 can land after the person has unblocked the bot; the epoch makes it lose.
    conn.execute(
        """
        INSERT INTO tellwell.chats AS chat (id, paused_at, pause_reason, access_epoch)
        VALUES (%(id)s, %(now)s, %(reason)s, 1)
            ON CONFLICT (id) DO UPDATE
           SET paused_at = coalesce(chat.paused_at, %(now)s), pause_reason = %(reason)s,
               access_epoch = chat.access_epoch + 1
         WHERE chat.access_epoch = coalesce(%(seen_epoch)s, chat.access_epoch)
        """,
        {"id": chat_id, "now": now, "reason": reason.value, "seen_epoch": seen_epoch},
    )


def resume(conn: Conn, chat_id: int, now: datetime) -> bool:
    """Record that the bot can write to the chat. True if it was paused."""
    conn.execute("INSERT INTO tellwell.chats (id) VALUES (%s) ON CONFLICT DO NOTHING", [chat_id])
    was_paused: bool = scalar(
        conn, "SELECT paused_at IS NOT NULL FROM tellwell.chats WHERE id = %s FOR NO KEY UPDATE", [chat_id]
    )
    conn.execute(
        """
        UPDATE tellwell.chats
           SET resumed_at = CASE WHEN paused_at IS NULL THEN resumed_at ELSE %s END,
               paused_at = NULL, pause_reason = NULL, access_epoch = access_epoch + 1
         WHERE id = %s
        """,
        [now, chat_id],
    )
    if was_paused:
        _look_at_buttons_again(conn, chat_id, now)
    return was_paused


def _look_at_buttons_again(conn: Conn, chat_id: int, now: datetime) -> None:
    """Those that died while the bot could not edit anything there."""
    conn.execute(
        """
        WITH missed AS (
            DELETE FROM tellwell.deliveries AS edit USING tellwell.recipients AS r, tellwell.inbox AS i
             WHERE r.chat_id = %s AND i.recipient_id = r.id AND edit.inbox_id = i.id
               AND edit.purpose = 'button_removal' AND edit.finished_at IS NOT NULL AND edit.reason = ANY (%s)
            RETURNING edit.inbox_id
        )
        UPDATE tellwell.deliveries SET button_check_at = %s WHERE id = ANY (ARRAY(SELECT inbox_id FROM missed))
        """,
        [chat_id, [reason.value for reason in (Reason.PAUSED, *PAUSES_CHAT)], now],
    )


def migrate(conn: Conn, old_id: int, new_id: int, now: datetime) -> None:
    """A group has become a supergroup. The old id keeps working wherever an application still uses it."""
    ids = {"old": old_id, "new": new_id, "now": now}
    moved = conn.execute(
        """
        INSERT INTO tellwell.chats AS chat (id, migrated_to) VALUES (%(old)s, %(new)s)
            ON CONFLICT (id) DO UPDATE SET migrated_to = %(new)s WHERE chat.migrated_to IS DISTINCT FROM %(new)s
        """,
        ids,
    )
    if moved.rowcount:
        conn.execute(
            """
            INSERT INTO tellwell.chats (id, preference)
            SELECT %(new)s, preference FROM tellwell.chats WHERE id = %(old)s
                ON CONFLICT (id) DO UPDATE SET preference = 'off' WHERE excluded.preference = 'off'
            """,
            ids,
        )
    conn.execute(
        "UPDATE tellwell.deliveries SET waits_on_chat = NULL, check_at = not_before WHERE waits_on_chat = %(old)s", ids
    )
    # The parts that have arrived move with the group's history.
    conn.execute(
        """
        UPDATE tellwell.deliveries SET chat_id = %(new)s
         WHERE state IN ('pending', 'sending') AND chat_id = %(old)s AND parts_total > 1
        """,
        ids,
    )
    # A recipient that an application has locked is skipped, and still reached through `migrated_to`.
    conn.execute(
        """
        WITH moved AS (
            UPDATE tellwell.recipients SET chat_id = %(new)s WHERE id IN (
                SELECT id FROM tellwell.recipients WHERE chat_id = %(old)s AND NOT is_address
                   FOR NO KEY UPDATE SKIP LOCKED)
            RETURNING id
        )
        INSERT INTO tellwell.recipient_changes (recipient_id, at, actor, changes)
        SELECT id, %(now)s, 'telegram',
               jsonb_build_object('chat_id', jsonb_build_object('from', %(old)s::bigint, 'to', %(new)s::bigint))
          FROM moved
        """,
        ids,
    )
