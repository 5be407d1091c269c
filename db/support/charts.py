"""Outcomes and delay over time. Both read only the indexes `deliveries_ended` and `deliveries_sampled`."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from db.core.connection import Conn, Row, column
from db.support.reading import without_jit

# A bar with more deliveries than this takes its delays from an even sample of about this size.
DELAY_SAMPLE = 2000
# Once about this many were sent in the period, each bar with at least ESTIMATED_BAR of them is estimated.
ESTIMATED_PERIOD, ESTIMATED_BAR = 100_000, 6400

_ONE_IN = 32
# The condition of the index `deliveries_sampled`.
_SAMPLED = f"state = 'sent' AND hashint8(id) %% {_ONE_IN} = 0"

_IN_THE_BAR = """
    finished_at IS NOT NULL AND listed AND finished_at >= start AND finished_at < stop
    AND (%(sender)s::text IS NULL OR sender = %(sender)s) AND (%(kind)s::text IS NULL OR kind = %(kind)s)
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Only:
    sender: str | None = None
    kind: str | None = None


_ALL = Only()


def senders(conn: Conn) -> list[Row]:
    query = "SELECT name, channel FROM tellwell.routes ORDER BY name <> 'default', channel <> 'telegram', name"
    return conn.execute(query).fetchall()


def kinds(conn: Conn) -> list[str]:
    return column(conn, "SELECT name FROM tellwell.kinds UNION VALUES ('digest'), ('welcome_back') ORDER BY 1")


def outcomes(conn: Conn, until: datetime, *, step: timedelta, steps: int, only: Only = _ALL) -> list[Row]:
    """`start`, `stop`, `state`, `count` and `is_estimate` for each bar, from exactly `steps` steps before `until`.

    Bars begin at round times, so the first is cut short, and the last is the one that holds `until`. Only what was
    sent is ever estimated.
    """
    limits = {"period": ESTIMATED_PERIOD, "bar": ESTIMATED_BAR}
    return without_jit(
        conn,
        f"""
        WITH bars AS MATERIALIZED (
            SELECT start, stop,
                   (SELECT count(*) * {_ONE_IN} FROM tellwell.deliveries WHERE {_SAMPLED} AND {_IN_THE_BAR}) AS about
              FROM generate_series(date_bin(%(step)s, %(since)s::timestamptz, '2000-01-01 00:00Z'), %(until)s, %(step)s)
                       AS round,
                   LATERAL (SELECT greatest(round, %(since)s), round + %(step)s) AS bar (start, stop)
        )
        SELECT start, stop, wanted.state, is_estimate, CASE WHEN is_estimate THEN about ELSE (
                   SELECT count(*) FROM tellwell.deliveries WHERE state = wanted.state AND {_IN_THE_BAR}) END AS count
          FROM bars, unnest('{{sent,uncertain,failed,expired,suppressed}}'::text[]) AS wanted (state),
               LATERAL (SELECT wanted.state = 'sent' AND about >= %(bar)s
                               AND (SELECT sum(about) FROM bars) >= %(period)s) AS judged (is_estimate)
         ORDER BY start
        """,
        {"since": until - step * steps, "until": until, "step": step, **limits, **asdict(only)},
    )


def delays(conn: Conn, counted: list[Row], *, only: Only = _ALL) -> list[Row]:
    """Seconds from falling due to being confirmed. Kinds that wait for hours or a link are late on purpose."""
    sent = [row for row in counted if row["state"] == "sent" and row["count"]]
    measured = f"""
        SELECT date_part('epoch', finished_at - greatest(due_at, created_at)) AS seconds FROM tellwell.deliveries
         WHERE {_IN_THE_BAR}
           AND kind = ANY (ARRAY(SELECT name FROM tellwell.kinds WHERE outside_hours = 'send' AND unlinked = 'skip'))
    """
    return without_jit(
        conn,
        f"""
        SELECT start, stop, delay[1] AS median, delay[2] AS slow
          FROM unnest(%(starts)s::timestamptz[], %(stops)s::timestamptz[], %(strides)s::integer[])
               AS bar (start, stop, stride) CROSS JOIN LATERAL (
               SELECT percentile_cont('{{0.5,0.95}}'::float8[]) WITHIN GROUP (ORDER BY seconds) AS delay
                 FROM ({measured} AND stride = {_ONE_IN} AND {_SAMPLED}
                        UNION ALL
                       {measured} AND stride <> {_ONE_IN} AND state = 'sent' AND hashint8(id) %% stride = 0) AS each
               ) AS found
         WHERE delay IS NOT NULL ORDER BY start
        """,
        {
            "starts": [row["start"] for row in sent],
            "stops": [row["stop"] for row in sent],
            "strides": [_ONE_IN if row["is_estimate"] else 1 + (row["count"] - 1) // DELAY_SAMPLE for row in sent],
            **asdict(only),
        },
    )
