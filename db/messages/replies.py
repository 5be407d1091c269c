"""Queues what a bot says by itself: answers to commands, and the greeting for someone who is back."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime, timedelta

from db.core import broker
from db.core.connection import Conn, scalar, to_json
from domain.delivery.lifecycle import MAX_ATTEMPTS
from domain.messages.message import Message, message_from_json
from domain.states import Operation, Purpose

_REPLY_TRIES = 3
_REPLY_LASTS = timedelta(hours=1)
_WELCOME_LASTS = timedelta(hours=24)
_JUST_SAID = timedelta(minutes=10)

_QUEUE = """
    INSERT INTO tellwell.deliveries (operation, purpose, kind, sender, priority, created_at, due_at, not_before,
                                     check_at, deadline, payload, max_attempts, recipient_id, address, thread_id)
    VALUES (%(operation)s, %(purpose)s, %(purpose)s, %(bot)s, 0, %(now)s, %(now)s, %(now)s, %(now)s, %(deadline)s,
            %(payload)s::jsonb, %(tries)s, %(recipient)s, %(address)s, %(thread_id)s)
"""
_LATEST = """
    SELECT state, payload, deadline, created_at FROM tellwell.deliveries
     WHERE (recipient_id = %(recipient)s OR (recipient_id IS NULL AND %(recipient)s::text IS NULL))
       AND inbox_id IS NULL AND purpose = 'reply' AND address = %(address)s AND sender = %(bot)s
     ORDER BY id DESC LIMIT 1
"""
_IS_ALREADY_WAITING = f"SELECT state = 'pending' AND payload = %(payload)s::jsonb FROM ({_LATEST}) AS latest"
_REDRAW = """
    UPDATE tellwell.deliveries SET payload = %(payload)s::jsonb
     WHERE id = ANY (ARRAY(
           SELECT id FROM tellwell.deliveries WHERE state = 'pending' AND address = %(address)s AND sender = %(bot)s
            UNION ALL
           SELECT id FROM tellwell.deliveries WHERE state = 'sending' AND address = %(address)s AND sender = %(bot)s))
       AND purpose = 'reply' AND payload -> 'edits' = %(payload)s::jsonb -> 'edits'
"""


def queue_reply(
    conn: Conn, bot: str, message: Message, now: datetime, *, chat_id: int, thread_id: int | None, recipient: str | None
) -> None:
    is_edit = message.edits is not None
    reply = {
        "operation": (Operation.EDIT if is_edit else Operation.SEND).value,
        "purpose": Purpose.REPLY.value,
        "bot": bot,
        "now": now,
        "deadline": now + _REPLY_LASTS,
        "payload": to_json(asdict(message)),
        "tries": MAX_ATTEMPTS if is_edit else _REPLY_TRIES,
        "recipient": recipient,
        "address": str(chat_id),
        "thread_id": thread_id,
    }
    # An identical reply that is still queued is enough. Otherwise a hundred forwarded messages would put a hundred
    # replies ahead of the person's reminders.
    if scalar(conn, _IS_ALREADY_WAITING, reply):
        return
    if is_edit:
        # Earlier edits of this message get the new content too, or their retry would bring back an old menu.
        conn.execute(_REDRAW, reply)
    conn.execute(_QUEUE, reply)
    broker.nudge(conn, bot)


def latest(conn: Conn, bot: str, now: datetime, *, chat_id: int, recipient: str | None) -> Message | None:
    """What the bot last answered in the chat, unless that was long ago."""
    query = f"SELECT payload FROM ({_LATEST}) AS latest WHERE deadline > %(now)s"
    payload = scalar(conn, query, {"bot": bot, "address": str(chat_id), "recipient": recipient, "now": now})
    return message_from_json(payload) if payload else None


def just_said(conn: Conn, bot: str, now: datetime, *, chat_id: int, recipient: str | None) -> Message | None:
    """The bot's last answer in the chat, if it is recent and has not failed."""
    query = f"""
        SELECT payload FROM ({_LATEST}) AS latest
         WHERE created_at > %(since)s AND state IN ('pending', 'sending', 'sent')
    """
    wanted = {"bot": bot, "address": str(chat_id), "recipient": recipient, "since": now - _JUST_SAID}
    payload = scalar(conn, query, wanted)
    return message_from_json(payload) if payload else None


def queue_welcome(conn: Conn, bot: str, recipient: str, payload: Mapping[str, object], now: datetime) -> None:
    welcome = {
        "operation": Operation.SEND.value,
        "purpose": Purpose.WELCOME_BACK.value,
        "bot": bot,
        "now": now,
        "deadline": now + _WELCOME_LASTS,
        "payload": to_json(payload),
        "tries": MAX_ATTEMPTS,
        "recipient": recipient,
        "address": None,
        "thread_id": None,
    }
    conn.execute(_QUEUE, welcome)
    broker.nudge(conn, bot)


def was_just_welcomed(conn: Conn, bot: str, recipients: list[str], now: datetime) -> bool:
    query = """
        SELECT true FROM tellwell.deliveries
         WHERE recipient_id = ANY (%s) AND inbox_id IS NULL AND purpose = 'welcome_back' AND sender = %s
           AND created_at > %s - interval '1 minute'
    """
    return bool(scalar(conn, query, [recipients, bot, now]))
