"""Erases a person."""

import time

import psycopg

from db import calls, dispatch
from db.connection import Conn, column, id_array
from db.history import audit

_TRIES = 8


def erase(conn: Conn, recipient: str, *, actor: str) -> None:
    """Their settings, history, inbox and deliveries go, and the content of events that only they had."""
    for _ in range(_TRIES):
        try:
            return _erase(conn, recipient, actor)
        except psycopg.errors.LockNotAvailable:
            time.sleep(0.25)
    raise calls.Refusal("id", "an open transaction is using this recipient. Repeat the request", 503)


def _erase(conn: Conn, recipient: str, actor: str) -> None:
    with conn.transaction():
        dispatch.lock(conn)
        # All delivery waits for this transaction, so it waits for no application's.
        conn.execute("SET LOCAL lock_timeout = '50ms'")
        chat_id = calls.get_recipient(conn, recipient)["chat_id"]
        conn.execute("SELECT FROM tellwell.recipients WHERE id = %s FOR UPDATE", [recipient])
        events = column(conn, "SELECT event_id FROM tellwell.inbox WHERE recipient_id = %s", [recipient])
        # Audit rows stay as the record of what staff did, without the notes that may speak of the person.
        conn.execute(
            """
            UPDATE tellwell.audit SET detail = '{}' WHERE delivery_id IN (
                SELECT id FROM tellwell.inbox WHERE recipient_id = %(id)s
                 UNION ALL
                SELECT id FROM tellwell.deliveries WHERE recipient_id = %(id)s AND inbox_id IS NULL)
            """,
            {"id": recipient},
        )
        conn.execute("DELETE FROM tellwell.deliveries WHERE recipient_id = %s AND inbox_id IS NULL", [recipient])
        conn.execute("DELETE FROM tellwell.recipients WHERE id = %s", [recipient])
        # The key and the hash stay, so that a repeated publish still sends nothing.
        conn.execute(
            """
            UPDATE tellwell.events AS e
               SET data = '{}', organizer = NULL, series = NULL, action_url = NULL, action_label = NULL
             WHERE id = ANY (%s::bigint[]) AND NOT EXISTS (SELECT FROM tellwell.inbox WHERE event_id = e.id)
            """,
            [id_array(events)],
        )
        # A chat that said /stop keeps that one fact, or the next message to its address would go through.
        conn.execute(
            """
            DELETE FROM tellwell.chats AS chat
             WHERE id = %s AND preference = 'normal' AND NOT has_waiting
               AND (held_until > tellwell.now()) IS NOT TRUE
               AND NOT EXISTS (SELECT FROM tellwell.recipients WHERE chat_id = chat.id)
            """,
            [chat_id],
        )
        conn.execute("DELETE FROM tellwell.updates WHERE chat_id = %s AND state = 'set_aside'", [chat_id])
        # What they chose in a private chat was audited under their Telegram id, which is the chat's.
        query = "UPDATE tellwell.audit SET actor = 'telegram', detail = '{}' WHERE actor = 'telegram:' || %s::bigint"
        conn.execute(query, [chat_id])
        audit(conn, actor, "erase_recipient")
