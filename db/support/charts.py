"""Outcomes and delay over time. Both read only the index `deliveries_ended`."""

from datetime import datetime, timedelta

from db.connection import Conn, Row

# A bar with more deliveries than this takes its delays from an even sample of about this size.
DELAY_SAMPLE = 2000


def outcomes(conn: Conn, until: datetime, *, step: timedelta, steps: int) -> list[Row]:
    """`start`, `state` and `count` for each step, of which the last is the one that holds `until`."""
    return conn.execute(
        """
        SELECT start, wanted.state, (
                   SELECT count(*) FROM tellwell.deliveries
                    WHERE finished_at IS NOT NULL AND listed
                      AND state = wanted.state AND finished_at >= start AND finished_at < start + %(step)s)
          FROM date_bin(%(step)s, %(until)s::timestamptz, '2000-01-01 00:00Z') AS last,
               generate_series(last - %(step)s * (%(steps)s - 1), last, %(step)s) AS start,
               unnest('{sent,uncertain,failed,expired,suppressed}'::text[]) AS wanted (state)
         ORDER BY start
        """,
        {"until": until, "step": step, "steps": steps},
        prepare=False,
    ).fetchall()


def delays(conn: Conn, counted: list[Row], *, step: timedelta) -> list[Row]:
    """Seconds from falling due to being confirmed. Kinds that wait for a person's hours are late on purpose."""
    sent = [row for row in counted if row["state"] == "sent" and row["count"]]
    return conn.execute(
        """
        SELECT start, delay[1] AS median, delay[2] AS slow
          FROM unnest(%(starts)s::timestamptz[], %(strides)s::integer[]) AS bar (start, stride) CROSS JOIN LATERAL (
               SELECT percentile_cont('{0.5,0.95}'::float8[]) WITHIN GROUP (
                          ORDER BY date_part('epoch', finished_at - greatest(due_at, created_at))) AS delay
                 FROM tellwell.deliveries
                WHERE finished_at IS NOT NULL AND listed
                  AND state = 'sent' AND finished_at >= start AND finished_at < start + %(step)s
                  AND hashint8(id) %% stride = 0
                  AND kind = ANY (ARRAY(SELECT name FROM tellwell.kinds WHERE outside_hours = 'send'))) AS found
         WHERE delay IS NOT NULL ORDER BY start
        """,
        {
            "starts": [row["start"] for row in sent],
            "strides": [1 + (row["count"] - 1) // DELAY_SAMPLE for row in sent],
            "step": step,
        },
        prepare=False,
    ).fetchall()
