"""Carries applications' committed changes to the deliveries and sent messages that they touch."""

from datetime import datetime

from db.connection import Conn, column, scalar


def apply(conn: Conn, sender: str, now: datetime, limit: int) -> int:
    """Marks them as touched, and puts them before a worker. Returns how many changes there were."""
    changes: int = scalar(
        conn,
        """
        WITH asked AS (
            DELETE FROM tellwell.rechecks WHERE id IN (
                SELECT id FROM tellwell.rechecks WHERE sender = %(sender)s ORDER BY id LIMIT %(limit)s)
            RETURNING *
        ), people AS (
            SELECT DISTINCT recipient_id FROM asked
        ), voided AS (
            SELECT event_id FROM asked
             UNION SELECT e.id FROM asked JOIN tellwell.events AS e USING (action_id)
        ), records AS (
            SELECT i.id, false AS void, true AS reschedule FROM people JOIN tellwell.inbox AS i USING (recipient_id)
             UNION ALL
            SELECT i.id, true, false FROM voided JOIN tellwell.inbox AS i USING (event_id)
             UNION ALL
            SELECT older.id, false, false FROM asked
              JOIN tellwell.inbox AS newer ON newer.event_id = asked.superseding_event_id
             CROSS JOIN LATERAL (
                   -- Each record wakes the one that it replaces, which has woken the one before it.
                   (SELECT id FROM tellwell.inbox
                     WHERE recipient_id = newer.recipient_id AND series = newer.series
                       AND (version_at, id) < (newer.version_at, newer.id)
                     ORDER BY version_at DESC, id DESC LIMIT 1)
                    UNION ALL
                   SELECT newer.id WHERE tellwell.is_superseded(newer)) AS older
        ), touched AS (
            SELECT id, bool_or(void) AS void, bool_or(reschedule) AS reschedule FROM (
                SELECT d.id, void, reschedule FROM records JOIN tellwell.deliveries AS d ON d.inbox_id = records.id
                 WHERE d.sender = %(sender)s
                 UNION ALL
                SELECT d.id, false, true FROM people JOIN tellwell.deliveries AS d USING (recipient_id)
                 WHERE d.inbox_id IS NULL AND d.sender = %(sender)s
            ) AS causes GROUP BY id
        ), woken AS (
            UPDATE tellwell.deliveries AS d
               SET touched = true, outwaits_hold = false, waits_on = NULL,
                   check_at = CASE WHEN NOT d.on_wire THEN least(d.not_before, %(now)s) END
              FROM touched
             WHERE d.id = touched.id AND d.finished_at IS NULL
               AND (touched.void OR NOT (touched.reschedule AND d.digest_id IS NOT NULL))
        ), buttons AS (
            UPDATE tellwell.sent_messages AS m SET button_check_at = %(now)s
              FROM touched WHERE m.delivery_id = touched.id AND touched.void AND m.has_button
        )
        SELECT count(*) FROM asked
        """,
        {"sender": sender, "now": now, "limit": limit},
    )
    return changes


def take_touched(conn: Conn, sender: str, limit: int) -> list[int]:
    """The caller decides on them again, in this transaction. One that is on the wire keeps its mark until later."""
    return column(
        conn,
        """
        UPDATE tellwell.deliveries SET touched = false WHERE id = ANY (ARRAY(
            SELECT id FROM tellwell.deliveries WHERE sender = %s AND touched AND NOT on_wire LIMIT %s))
        RETURNING id
        """,
        [sender, limit],
    )
