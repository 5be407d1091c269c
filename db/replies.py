"""Queues what a bot says by itself: answers to commands, and the greeting for someone who is back."""

from datetime import datetime, timedelta

from db import broker
from db.connection import Conn, scalar, to_json
from domain.delivery import MAX_ATTEMPTS
from domain.message import Message, message_to_json
from domain.states import Operation, Purpose

_REPLY_TRIES = 3
_REPLY_LASTS = timedelta(hours=1)
_WELCOME_LASTS = timedelta(hours=24)

_QUEUE = """
    INSERT INTO tellwell.deliveries (operation, purpose, kind, sender, priority, created_at, due_at, not_before,
                                     check_at, deadline, payload, max_attempts, recipient_id, address, thread_id)
    VALUES (%(operation)s, %(purpose)s, %(purpose)s, %(bot)s, 0, %(now)s, %(now)s, %(now)s, %(now)s, %(deadline)s,
            %(payload)s::jsonb, %(tries)s, %(recipient)s, %(address)s, %(thread_id)s)
"""
_IS_ALREADY_WAITING = """
    SELECT state = 'pending' AND payload = %(payload)s::jsonb FROM tellwell.deliveries
     WHERE (recipient_id = %(recipient)s OR (recipient_id IS NULL AND %(recipient)s::text IS NULL))
       AND inbox_id IS NULL AND purpose = 'reply' AND address = %(address)s AND sender = %(bot)s
     ORDER BY id DESC LIMIT 1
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
        "payload": to_json(message_to_json(message)),
        # A menu's edit that came late would undo the screens shown since.
        "tries": 1 if is_edit else _REPLY_TRIES,
        "recipient": recipient,
        "address": str(chat_id),
        "thread_id": thread_id,
    }
    # A hundred forwarded messages need one answer, and not a hundred ahead of the person's reminders.
    if not scalar(conn, _IS_ALREADY_WAITING, reply):
        conn.execute(_QUEUE, reply)
        broker.nudge(conn, bot)


def queue_welcome(conn: Conn, bot: str, recipient: str, inbox_url: str, now: datetime) -> None:
    welcome = {
        "operation": Operation.SEND.value,
        "purpose": Purpose.WELCOME_BACK.value,
        "bot": bot,
        "now": now,
        "deadline": now + _WELCOME_LASTS,
        "payload": to_json({"url": inbox_url}),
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
