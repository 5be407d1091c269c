"""Counts, from the database, how much of the run's load used the features beyond a plain event for listed people."""

from db.core.connection import Conn, Row

LEAST_PERCENT = 20

# A notification counts once, for the first of these that it used.
_QUERY = """
    SELECT CASE WHEN e.key LIKE '%@%' THEN 'a schedule'
                WHEN s.local_time IS NOT NULL THEN 'a local time'
                WHEN e.step > 0 THEN 'a follow-up'
                WHEN i.by_audience THEN 'an audience'
                WHEN e.alert_id IS NOT NULL THEN 'an alert'
                WHEN e.key LIKE 'tool:%' THEN 'another tool''s format'
                WHEN e.key_name IN (SELECT name FROM tellwell.keys) THEN 'a key'
                WHEN k.batch_seconds IS NOT NULL THEN 'a kind with a batch'
                WHEN k.cap IS NOT NULL THEN 'a kind with a cap'
                WHEN e.pin THEN 'a pin'
                WHEN e.links IS NOT NULL THEN 'links'
                WHEN e.attachments -> 0 ->> 'type' IN ('video', 'animation', 'audio', 'voice') THEN 'video or sound'
           END AS feature, sum(i.count)::bigint AS count
      FROM (SELECT event_id, by_audience, count(*) FROM tellwell.inbox GROUP BY 1, 2) AS i
      JOIN tellwell.events AS e ON e.id = i.event_id
      LEFT JOIN tellwell.kinds AS k ON k.name = e.kind LEFT JOIN tellwell.steps AS s ON s.event_id = e.id
     GROUP BY 1
"""
PERCENT = "percent of the notifications used one of the features"


def figures(conn: Conn) -> dict[str, int]:
    rows: list[Row] = conn.execute(_QUERY).fetchall()
    used = {f"notifications with {row['feature']}": row["count"] for row in rows if row["feature"]}
    total = sum(row["count"] for row in rows)
    return used | {"notifications on record": total, PERCENT: 100 * sum(used.values()) // total}
