"""Follows a chat from another address to its id: from its name, or from the group that became this supergroup."""

from datetime import datetime

from db.changes import change_log
from db.core.connection import Conn, scalar
from db.senders import endpoints, registry


def learn_name(conn: Conn, bot: str, name: str, chat_id: str) -> None:
    """For a chat that an update shows to have this name, so that what happens there counts for the name too."""
    if not _should_take_name(conn, bot, name, chat_id):
        return
    now = registry.lock(conn, bot).now
    was_paused = _is_paused(conn, bot, name)
    migrate(conn, bot, name, chat_id, now)
    if was_paused and not _is_paused(conn, bot, name):
        change_log.note_at(conn, bot, name, "recipient.returned")


def _is_paused(conn: Conn, bot: str, name: str) -> bool:
    endpoint = endpoints.current(conn, bot, name)
    return endpoint is not None and endpoint["paused_at"] is not None


def _should_take_name(conn: Conn, bot: str, name: str, chat_id: str) -> bool:
    """A name can change hands.

    So it is tied to a chat only once it has been written to, or to honour a /stop or a /snooze, and it then stays
    with that chat for as long as the bot may write there.
    """
    return bool(
        scalar(
            conn,
            """
            SELECT CASE WHEN named.address IS NULL THEN chat.preference = 'off' OR chat.snoozed_until > tellwell.now()
                        ELSE named.migrated_to IS DISTINCT FROM %(id)s
                             AND (holder.address IS NULL OR holder.paused_at IS NOT NULL) END
              FROM (SELECT) AS one
              LEFT JOIN tellwell.endpoints AS chat ON chat.address = %(id)s AND chat.sender = %(bot)s
              LEFT JOIN tellwell.endpoints AS named ON named.address = %(name)s AND named.sender = %(bot)s
              LEFT JOIN tellwell.endpoints AS holder ON holder.address = named.migrated_to AND holder.sender = %(bot)s
            """,
            {"bot": bot, "name": name, "id": chat_id},
        )
    )


def migrate(conn: Conn, bot: str, old_id: str, new_id: str, now: datetime) -> None:
    """The old id keeps working wherever an application still uses it. The caller holds the bot's lock."""
    ids = {"bot": bot, "old": old_id, "new": new_id, "now": now}
    moved = conn.execute(
        """
        INSERT INTO tellwell.endpoints AS e (sender, address, migrated_to) VALUES (%(bot)s, %(old)s, %(new)s)
            ON CONFLICT (address, sender) DO UPDATE SET migrated_to = %(new)s
         WHERE e.migrated_to IS DISTINCT FROM %(new)s
        """,
        ids,
    )
    if moved.rowcount:
        conn.execute(
            """
            INSERT INTO tellwell.endpoints AS e (sender, address, preference, snoozed_until, ready_at)
            SELECT sender, %(new)s, preference, snoozed_until, CASE WHEN lease IS NULL THEN ready_at END
              FROM tellwell.endpoints WHERE address = %(old)s AND sender = %(bot)s
                ON CONFLICT (address, sender) DO UPDATE
               SET preference = CASE excluded.preference WHEN 'off' THEN 'off' ELSE e.preference END,
                   snoozed_until = greatest(e.snoozed_until, excluded.snoozed_until),
                   ready_at = greatest(e.ready_at, excluded.ready_at)
            """,
            ids,
        )
    conn.execute(
        """
        UPDATE tellwell.deliveries SET waits_on = NULL, check_at = not_before
         WHERE waits_on = %(old)s AND sender = %(bot)s
        """,
        ids,
    )
    # Open deliveries move to the new id, since the parts already sent move with the group's history. They keep their
    # place in the chat's order.
    conn.execute(
        """
        UPDATE tellwell.deliveries SET address = %(new)s
         WHERE listed AND id = ANY (ARRAY(
               SELECT id FROM tellwell.deliveries WHERE state = 'pending' AND address = %(old)s AND sender = %(bot)s
                UNION ALL
               SELECT id FROM tellwell.deliveries WHERE state = 'sending' AND address = %(old)s AND sender = %(bot)s))
        """,
        ids,
    )
    # A recipient that an application has locked is skipped, and still reached through `migrated_to`.
    conn.execute(
        """
        WITH moved AS (
            UPDATE tellwell.addresses SET address = %(new)s
             WHERE sender = %(bot)s AND address = %(old)s AND recipient_id IN (
                   SELECT r.id FROM tellwell.addresses AS a JOIN tellwell.recipients AS r ON r.id = a.recipient_id
                    WHERE a.address = %(old)s AND a.sender = %(bot)s FOR NO KEY UPDATE OF r SKIP LOCKED)
            RETURNING recipient_id
        )
        INSERT INTO tellwell.recipient_changes (recipient_id, at, actor, changes)
        SELECT recipient_id, %(now)s, 'telegram',
               tellwell.change_of('chat_id', %(old)s::text::jsonb, %(new)s::text::jsonb, %(bot)s)
          FROM moved
        RETURNING tellwell.note_recipient_changed(recipient_id, changes, actor)
        """,
        ids,
    )
