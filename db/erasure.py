"""Erases a person."""

import time
from collections.abc import Sequence

import psycopg

from db import calls, changes, files, inbox_texts, senders
from db.connection import Conn, column, id_array, to_json
from db.history import audit

_TRIES = 8
# All that is kept of an erased recipient. It answers whether a given id was erased, and cannot be read back.
_MARK = """
    sha256((SELECT value FROM tellwell.secrets WHERE name = 'signing') || convert_to('erased:' || given.id, 'UTF8'))
"""


def erase(conn: Conn, recipient: str, *, actor: str) -> None:
    """Their settings, history, inbox, deliveries and changes go, and the content of events that only they had."""
    calls.storable(recipient, "id")
    for _ in range(_TRIES):
        try:
            return _erase(conn, recipient, actor)
        except psycopg.errors.LockNotAvailable:
            time.sleep(0.25)
    raise calls.Refusal("id", "an open transaction is using this recipient. Repeat the request", 503)


def erased_among(conn: Conn, recipients: Sequence[str]) -> set[str]:
    """Those whom the application has not given any setting since."""
    query = f"""
        SELECT id FROM json_array_elements_text(%s::json) AS given (id)
         WHERE EXISTS (SELECT FROM tellwell.erased)
           AND CASE WHEN EXISTS (SELECT FROM tellwell.erased WHERE mark = {_MARK} OFFSET 0)
                    THEN NOT EXISTS (SELECT FROM tellwell.recipient_changes WHERE recipient_id = given.id OFFSET 0) END
    """
    return set(column(conn, query, [to_json(recipients)]))


def _erase(conn: Conn, recipient: str, actor: str) -> None:
    who = {"id": recipient}
    with conn.transaction():
        senders.lock_all(conn)
        # All delivery waits for this transaction, so it waits for no application's.
        conn.execute("SET LOCAL lock_timeout = '50ms'")
        conn.execute("SELECT FROM tellwell.recipients WHERE id = %(id)s FOR UPDATE", who)
        endpoints = calls.get_recipient(conn, recipient)["endpoints"]
        # Audit rows stay as the record of what staff did, without the notes that may speak of the person.
        conn.execute(
            """
            UPDATE tellwell.audit SET detail = '{}' WHERE delivery_id IN (
                SELECT unnest(tellwell.deliveries_of(id)) FROM tellwell.inbox WHERE recipient_id = %(id)s
                 UNION ALL
                SELECT id FROM tellwell.deliveries WHERE recipient_id = %(id)s AND inbox_id IS NULL)
            """,
            who,
        )
        conn.execute("DELETE FROM tellwell.deliveries WHERE recipient_id = %(id)s AND inbox_id IS NULL", who)
        for table in ("feed_signatures", "rechecks", "early_withdrawals"):
            conn.execute(f"DELETE FROM tellwell.{table} WHERE recipient_id = %(id)s", who)
        changes.erase(conn, recipient)
        events = column(conn, "DELETE FROM tellwell.inbox WHERE recipient_id = %(id)s RETURNING event_id", who)
        conn.execute("DELETE FROM tellwell.recipients WHERE id = %(id)s", who)
        query = (
            f"INSERT INTO tellwell.erased SELECT {_MARK} FROM (VALUES (%(id)s)) AS given (id) ON CONFLICT DO NOTHING"
        )
        conn.execute(query, who)
        _empty_events(conn, events)
        inbox_texts.erase(conn, recipient, events)
        for endpoint in endpoints:
            _forget_endpoint(conn, endpoint)
        if recipient.startswith("chat:@"):
            _forget_name(conn, recipient.split(":")[1].lower())
        audit(conn, actor, "erase_recipient")


def _empty_events(conn: Conn, ids: list[int]) -> None:
    """Those that nobody has any more. The key and the hash stay, so that a repeated publish still sends nothing."""
    query = """
        SELECT id FROM tellwell.events AS e
         WHERE id = ANY (%s::bigint[]) AND NOT EXISTS (SELECT FROM tellwell.inbox WHERE event_id = e.id)
    """
    unheard = column(conn, query, [id_array(ids)])
    files.detach(conn, unheard)
    conn.execute(
        """
        UPDATE tellwell.events
           SET data = '{}', organizer = NULL, series = NULL, action_url = NULL, action_label = NULL, attachments = NULL,
               choices = NULL, translations = NULL, action_translations = NULL
         WHERE id = ANY (%s::bigint[])
        """,
        [id_array(unheard)],
    )


def _forget_name(conn: Conn, name: str) -> None:
    """The next message to it goes to whichever chat has the name then, unless the one that had it said /stop."""
    query = """
        DELETE FROM tellwell.endpoints AS e WHERE address = %s AND NOT EXISTS (
            SELECT FROM tellwell.endpoints WHERE address = e.migrated_to AND sender = e.sender AND preference = 'off')
           AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on = e.address AND sender = e.sender)
    """
    conn.execute(query, [name])


def _forget_endpoint(conn: Conn, endpoint: calls.Json) -> None:
    # A chat that said /stop keeps that one fact, or the next message to its chat: address would go through.
    conn.execute(
        """
        DELETE FROM tellwell.endpoints AS e USING tellwell.senders AS s
         WHERE e.address = %(address)s AND e.sender = s.name AND s.addressed_by = %(sender)s
           AND (e.preference = 'normal' OR s.channel <> 'telegram') AND (e.held_until > tellwell.now()) IS NOT TRUE
           AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on = e.address AND sender = e.sender)
           AND NOT EXISTS (SELECT FROM tellwell.recipients_at(%(sender)s, %(address)s))
        """,
        endpoint,
    )
    query = """
        DELETE FROM tellwell.incidents WHERE address = %(address)s AND sender = %(sender)s
           AND NOT EXISTS (SELECT FROM tellwell.recipients_at(%(sender)s, %(address)s))
    """
    conn.execute(query, endpoint)
    conn.execute("DELETE FROM tellwell.updates WHERE chat_id::text = %(address)s AND state = 'set_aside'", endpoint)
    # What they chose in a private chat was audited under their Telegram id, which is the chat's.
    query = "UPDATE tellwell.audit SET actor = 'telegram', detail = '{}' WHERE actor = 'telegram:' || %(address)s"
    conn.execute(query, endpoint)
    # And so was what they pressed in a group.
    query = """
        UPDATE tellwell.answers AS a SET actor = 'telegram', actor_name = NULL FROM tellwell.inbox AS i
         WHERE a.actor = 'telegram:' || %(address)s AND i.id = a.notification_id RETURNING i.recipient_id
    """
    changes.forget_actor(conn, f"telegram:{endpoint['address']}", among=column(conn, query, endpoint))
