"""Deletes old records in small batches. Keys, signatures and inbox records stay, so nothing is sent twice."""

from datetime import datetime, timedelta

from db.changes import change_log
from db.content import files
from db.core.connection import Conn, now, scalar
from db.gateway import stored_calls
from db.replies import answering
from domain.bridge.waiting import OFFERED_FOR
from domain.health.dead_keys import REMEMBERED_FOR

# Handled updates are kept to recognise repeats. Telegram keeps an update for a day, so no older one comes again.
_UPDATES_KEPT = timedelta(days=3)


def prune(conn: Conn, retention: timedelta, *, content: timedelta | None = None, batch: int = 1000) -> bool:
    """One batch of each kind of record. True if more may be left. Without `content`, inbox entries stay whole."""
    at = now(conn)
    before = at - retention
    # An event that no inbox shows loses its content at whichever limit comes first: that of records, or that of
    # content.
    unshown_before = before if content is None else max(before, at - content)
    limits = {
        "before": before,
        "unshown_before": unshown_before,
        "now": at,
        "updates_before": at - _UPDATES_KEPT,
        "offered_before": at - OFFERED_FOR,
        "refused_before": at - REMEMBERED_FOR,
        "batch": batch,
    }
    counts = [scalar(conn, _CONTENT, [False, unshown_before, batch]), answering.close_answered(conn, batch)]
    if content is not None:
        counts.append(_prune_shown(conn, at - content, batch))
    counts += [scalar(conn, query, limits) for query in (_DELIVERIES, _OWN_WORDS)]
    counts += [conn.execute(_DELETE.format(*each), limits).rowcount for each in _EXPIRED]
    counts += [each.prune(conn, before, batch) for each in (change_log, files)]
    return int(max(stored_calls.prune(conn, at, batch), *counts)) >= batch


def _prune_shown(conn: Conn, before: datetime, batch: int) -> int:
    looked_at: int = scalar(conn, _CONTENT, [True, before, batch])
    # Files are pruned only after the last batch of events. Before that, each batch would scan the files of all
    # remaining events.
    return looked_at if looked_at >= batch else files.prune_unused(conn, before, batch)


_CONTENT = "SELECT tellwell.prune_content(%s, %s, %s::integer)"
# Two sorts of delivery stay, and lose only their details: those that a feed's record is read from, and those whose
# button still works and so will need an edit.
_DELIVERIES = """
    WITH old AS (
        SELECT id, inbox_id, state, reason, channel,
               purpose = 'notification' AND NOT sent_otherwise AND (followed_by IS NULL OR state = 'sent') AS speaks,
               EXISTS (SELECT FROM tellwell.sent_messages WHERE delivery_id = d.id AND check_at IS NOT NULL)
               OR EXISTS (SELECT FROM tellwell.feed_signatures AS s WHERE s.notification_id = d.notification_id
                             AND d.purpose = 'notification') AS needed
          FROM tellwell.deliveries AS d
         WHERE finished_at < %(before)s AND NOT kept
           -- An open edit or fallback needs the notification's earlier deliveries. OFFSET 0 keeps this an index lookup.
           -- Without it, each batch scans the table for open deliveries.
           AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE inbox_id = d.inbox_id AND finished_at IS NULL OFFSET 0)
         ORDER BY finished_at LIMIT %(batch)s FOR UPDATE SKIP LOCKED
    ), gone AS (
        DELETE FROM tellwell.deliveries WHERE id = ANY (ARRAY(SELECT id FROM old WHERE NOT needed))
    ), outcomes AS (
        INSERT INTO tellwell.pruned_outcomes
        SELECT inbox_id, state, reason, channel FROM old WHERE speaks AND NOT needed ON CONFLICT DO NOTHING
    ), notes AS (
        -- Erasure finds an audit row through its delivery, or else through its inbox record.
        UPDATE tellwell.audit AS a
           SET delivery_id = coalesce(old.inbox_id, old.id),
               detail = CASE WHEN old.inbox_id IS NULL THEN '{}' ELSE detail END
          FROM old
         WHERE a.delivery_id = old.id
           AND a.delivery_id = ANY (ARRAY(SELECT id FROM old WHERE NOT needed AND id IS DISTINCT FROM inbox_id))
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
# A reply or a greeting can quote the inbox, so its text is deleted once it can no longer be sent.
_OWN_WORDS = """
    WITH emptied AS (
        UPDATE tellwell.deliveries SET payload = NULL WHERE id = ANY (ARRAY(
            SELECT id FROM tellwell.deliveries
             WHERE inbox_id IS NULL AND payload IS NOT NULL AND deadline < %(now)s AND finished_at IS NOT NULL
             ORDER BY deadline LIMIT %(batch)s FOR UPDATE SKIP LOCKED))
        RETURNING id
    ), pieces AS (
        DELETE FROM tellwell.splits WHERE delivery_id = ANY (ARRAY(SELECT id FROM emptied))
    )
    SELECT count(*) FROM emptied
"""
_THREAD_IS_UNUSED = """used_at < %(before)s AND NOT EXISTS (
    SELECT FROM tellwell.bridge_chats
     WHERE (bot_id, chat_id, topic, thread) = (t.bot_id, t.chat_id, coalesce(t.topic, topic), t.thread))"""
_PROMPT_IS_UNCHOSEN = "coalesce(queued_at, held_at) < %(offered_before)s AND coalesce(queued_at < %(before)s, true)"
_SUBJECT_IS_GONE = """subject IS NOT NULL AND subject NOT IN (
    SELECT key FROM tellwell.bridge_turns UNION ALL SELECT key FROM tellwell.bridge_held_prompts)"""
# A backlog that is being joined needs its window for a little longer.
_WINDOW_IS_OVER = """closes_at < %(now)s - interval '5 minutes' AND NOT EXISTS (
    SELECT FROM tellwell.deliveries WHERE id = t.batch_id AND finished_at IS NULL OFFSET 0) ORDER BY closes_at"""
# An open alert goes too, once its tool has not spoken of it for as long as records are kept.
_ALERT_IS_OVER = """reported_at < %(before)s AND NOT EXISTS (
    SELECT FROM tellwell.events WHERE alert_id = t.id AND deadline > %(now)s OFFSET 0) ORDER BY reported_at"""
# Plain deletions: each one's table, key and condition.
_EXPIRED = (
    ("updates", "id", "state = 'handled' AND received_at < %(updates_before)s ORDER BY received_at"),
    ("updates", "id", "state = 'set_aside' AND received_at < least(%(unshown_before)s, %(updates_before)s)"),
    ("received_messages", "id", "at < %(unshown_before)s ORDER BY at"),
    ("links", "token_hash", "expires_at < %(now)s"),
    ("incidents", "id", "ended_at < %(before)s"),
    ("announcement_drafts", "author", "saved_at < %(unshown_before)s"),
    ("dead_keys", "fingerprint", "last_at < %(refused_before)s"),
    ("cap_uses", "delivery_id", "counts_until < %(now)s ORDER BY counts_until"),
    ("alerts", "id", _ALERT_IS_OVER),
    ("batch_windows", "ctid", _WINDOW_IS_OVER),
    # The bridge deletes its commands and turns itself, as they finish.
    ("bridge_failures", "id", "at < %(before)s ORDER BY at"),
    ("bridge_threads", "id", _THREAD_IS_UNUSED),
    ("bridge_held_prompts", "key", _PROMPT_IS_UNCHOSEN),
    ("sent_messages", "ctid", _SUBJECT_IS_GONE),
)
_DELETE = """
    DELETE FROM tellwell.{0} WHERE {1} = ANY (ARRAY(
        SELECT {1} FROM tellwell.{0} AS t WHERE {2} LIMIT %(batch)s FOR UPDATE SKIP LOCKED))
"""
