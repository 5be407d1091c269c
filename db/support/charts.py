"""Outcomes and delay over time. Both read only the index `deliveries_ended`."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from db.core.connection import Conn, Row, column

# A bar with more deliveries than this takes its delays from an even sample of about this size.
DELAY_SAMPLE = 2000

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
    """`start`, `stop`, `state` and `count` for each bar, from exactly `steps` steps before `until`.

    Bars begin at round times, so the first is cut short, and the last is the one that holds `until`.
    """
    return conn.execute(
        f"""
        SELECT start, stop, wanted.state,
               (SELECT count(*) FROM tellwell.deliveries WHERE state = wanted.state AND {_IN_THE_BAR})
          FROM generate_series(date_bin(%(step)s, %(since)s::timestamptz, '2000-01-01 00:00Z'), %(until)s, %(step)s)
                   AS round,
               LATERAL (SELECT greatest(round, %(since)s), round + %(step)s) AS bar (start, stop),
               unnest('{{sent,uncertain,failed,expired,suppressed}}'::text[]) AS wanted (state)
         ORDER BY start
        """,
        {"since": until - step * steps, "until": until, "step": step, **asdict(only)},
        prepare=False,
    ).fetchall()


def delays(conn: Conn, counted: list[Row], *, only: Only = _ALL) -> list[Row]:
    """Seconds from falling due to being confirmed. Kinds that wait for hours or a link are late on purpose."""
    sent = [row for row in counted if row["state"] == "sent" and row["count"]]
    return conn.execute(
        f"""
        SELECT start, stop, delay[1] AS median, delay[2] AS slow
          FROM unnest(%(starts)s::timestamptz[], %(stops)s::timestamptz[], %(strides)s::integer[])
               AS bar (start, stop, stride) CROSS JOIN LATERAL (
               SELECT percentile_cont('{{0.5,0.95}}'::float8[]) WITHIN GROUP (
                          ORDER BY date_part('epoch', finished_at - greatest(due_at, created_at))) AS delay
                 FROM tellwell.deliveries
                WHERE state = 'sent' AND {_IN_THE_BAR} AND hashint8(id) %% stride = 0
                  AND kind = ANY (ARRAY(SELECT name FROM tellwell.kinds
                                         WHERE outside_hours = 'send' AND unlinked = 'skip'))) AS found
         WHERE delay IS NOT NULL ORDER BY start
        """,
        {
            "starts": [row["start"] for row in sent],
            "stops": [row["stop"] for row in sent],
            "strides": [1 + (row["count"] - 1) // DELAY_SAMPLE for row in sent],
            **asdict(only),
        },
        prepare=False,
    ).fetchall()
