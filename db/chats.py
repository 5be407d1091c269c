"""Follows a Telegram group to its new id when it becomes a supergroup."""

from datetime import datetime

from db import endpoints
from db.connection import Conn

Turn = endpoints.Booking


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
            INSERT INTO tellwell.endpoints (sender, address, preference)
            SELECT sender, %(new)s, preference FROM tellwell.endpoints WHERE address = %(old)s AND sender = %(bot)s
                ON CONFLICT (address, sender) DO UPDATE SET preference = 'off' WHERE excluded.preference = 'off'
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
    # The parts that have arrived move with the group's history, and a place in its order moves with them.
    conn.execute(
        """
        UPDATE tellwell.deliveries SET address = %(new)s
         WHERE state IN ('pending', 'sending') AND address = %(old)s AND sender = %(bot)s AND listed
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
