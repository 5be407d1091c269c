"""What has just failed, by cause. Most of it is still being retried, and so is on no list of what has ended."""

from datetime import datetime

from db.core.connection import Conn, Row
from db.support.reading import without_jit


def by_cause(conn: Conn, since: datetime) -> list[Row]:
    """Also counts the deliveries that failed before any attempt. `example` is a notification, if one is among them."""
    # No index has attempts by time. But their deliveries are open and have an address, or have ended since.
    query = """
        WITH touched AS (
            SELECT id FROM tellwell.deliveries WHERE state = 'pending' AND address IS NOT NULL AND attempts > 0
             UNION SELECT id FROM tellwell.deliveries WHERE state = 'sending'
             UNION SELECT id FROM tellwell.deliveries WHERE finished_at >= %(since)s AND NOT kept
             UNION SELECT id FROM tellwell.deliveries
                    WHERE finished_at >= %(since)s AND listed
                      AND state = ANY ('{sent,failed,uncertain,expired,suppressed}')
        )
        SELECT split_part(error, ':', 1) AS reason, d.sender, d.channel, count(*), max(at) AS latest,
               count(DISTINCT d.id) FILTER (WHERE d.finished_at IS NULL) AS still_open,
               (array_agg(error ORDER BY at DESC))[1] AS last_error,
               max(d.notification_id) FILTER (WHERE d.listed OR d.inbox_id IS NOT NULL) AS example
          FROM tellwell.deliveries AS d CROSS JOIN LATERAL (
               SELECT error, completed_at FROM tellwell.attempts
                WHERE delivery_id = d.id AND outcome IN ('failed', 'uncertain')
                UNION ALL
               SELECT coalesce(d.last_error, d.reason), d.finished_at WHERE d.state = 'failed' AND d.attempts = 0
          ) AS failure (error, at)
         WHERE d.id = ANY (ARRAY(SELECT id FROM touched)) AND (d.state <> 'sent' OR d.attempts > 1)
           AND d.digest_id IS NULL AND at >= %(since)s AND error IS NOT NULL
         GROUP BY 1, 2, 3 ORDER BY count(*) DESC, 1, 2 LIMIT 100
    """
    return without_jit(conn, query, {"since": since})
