"""Deletes old records in small batches. Keys, signatures and inbox records stay, so nothing is sent twice."""

from datetime import timedelta

from db import changes, files, gateway, inbox_texts, incidents
from db.bridge import pruning as bridge
from db.connection import Conn, now, scalar

# Telegram keeps an update for a day, so none that is older can be given again.
_UPDATES_KEPT = timedelta(days=3)


def prune(conn: Conn, retention: timedelta, *, batch: int = 1000) -> bool:
    """One batch of each kind of record. True if more may be left."""
    at = now(conn)
    limits = {"before": at - retention, "now": at, "updates_before": at - _UPDATES_KEPT, "batch": batch}
    counts = [scalar(conn, query, limits) for query in (_DELIVERIES, _UPDATES, _LINKS)]
    counts += [each.prune(conn, at - retention, batch) for each in (bridge, changes, files, inbox_texts, incidents)]
    return int(max(gateway.prune(conn, at, batch), *counts)) >= batch


# A feed's record is read from its deliveries, and a button that still works has an edit ahead of it.
# Those rows stay, and lose only their details.
_DELIVERIES = """
    WITH old AS (
        SELECT id, inbox_id,
               EXISTS (SELECT FROM tellwell.sent_messages WHERE delivery_id = d.id AND check_at IS NOT NULL)
               OR EXISTS (SELECT FROM tellwell.feed_signatures AS s WHERE s.notification_id = d.notification_id
                             AND d.purpose = 'notification') AS needed
          FROM tellwell.deliveries AS d
         WHERE finished_at < %(before)s AND NOT kept
           -- An edit or a fallback that is still open needs what came before it. Fenced off, or each batch
           -- reads the whole table for the open ones.
           AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE inbox_id = d.inbox_id AND finished_at IS NULL OFFSET 0)
         ORDER BY finished_at LIMIT %(batch)s FOR UPDATE SKIP LOCKED
    ), gone AS (
        DELETE FROM tellwell.deliveries WHERE id = ANY (ARRAY(SELECT id FROM old WHERE NOT needed))
    ), staying AS (
        UPDATE tellwell.deliveries SET kept = true WHERE id = ANY (ARRAY(SELECT id FROM old WHERE needed))
    ), names AS (
        UPDATE tellwell.answers SET actor_name = NULL
         WHERE notification_id = ANY (ARRAY(SELECT inbox_id FROM old)) AND actor_name IS NOT NULL
    ), attempts AS (
        DELETE FROM tellwell.attempts WHERE delivery_id = ANY (ARRAY(SELECT id FROM old WHERE needed))
    ), decisions AS (
        DELETE FROM tellwell.decisions WHERE delivery_id = ANY (ARRAY(SELECT id FROM old WHERE needed))
    )
    SELECT count(*) FROM old
"""
_UPDATES = """
    WITH gone AS (
        DELETE FROM tellwell.updates WHERE id IN (
            SELECT id FROM tellwell.updates
             WHERE (state = 'handled' AND received_at < %(updates_before)s)
                OR (state = 'set_aside' AND received_at < least(%(before)s, %(updates_before)s))
             LIMIT %(batch)s FOR UPDATE SKIP LOCKED)
        RETURNING 1
    )
    SELECT count(*) FROM gone
"""
_LINKS = """
    WITH gone AS (
        DELETE FROM tellwell.links WHERE token_hash IN (
            SELECT token_hash FROM tellwell.links WHERE expires_at < %(now)s LIMIT %(batch)s FOR UPDATE SKIP LOCKED)
        RETURNING 1
    )
    SELECT count(*) FROM gone
"""
