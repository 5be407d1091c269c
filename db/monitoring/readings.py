"""Each sender's running totals, minute by minute, from which its recent pace and failures are worked out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from db.core.connection import Conn, to_json
from db.monitoring import tallies
from domain.health.sending import failures_among
from domain.states import CONFIRMS, State

_KEPT = timedelta(days=2)


@dataclass(frozen=True, slots=True)
class Totals:
    confirmed: int = 0
    failures: int = 0


def take(conn: Conn, now: datetime) -> None:
    query = """
        INSERT INTO tellwell.readings
        SELECT name, date_trunc('minute', %s), coalesce(confirmed, 0), coalesce(failures, 0) FROM tellwell.routes
          LEFT JOIN json_to_recordset(%s::json) AS totals (name text, confirmed bigint, failures bigint) USING (name)
            ON CONFLICT DO NOTHING
    """
    conn.execute(query, [now, to_json([{"name": name, **asdict(each)} for name, each in _totals(conn).items()])])
    conn.execute("DELETE FROM tellwell.readings WHERE minute < %s", [now - _KEPT])


def since(conn: Conn, moment: datetime) -> dict[str, Totals]:
    """What each sender has done from the first whole minute after that."""
    query = """
        SELECT first.* FROM tellwell.senders AS s, LATERAL (
            SELECT * FROM tellwell.readings WHERE sender = s.name AND minute > %s ORDER BY minute LIMIT 1) AS first
    """
    firsts, totals = conn.execute(query, [moment]).fetchall(), _totals(conn)
    return {
        (name := row["sender"]): Totals(
            totals[name].confirmed - row["confirmed"], totals[name].failures - row["failures"]
        )
        for row in firsts
    }


def by_minute(conn: Conn, senders: Sequence[str], moment: datetime) -> dict[str, dict[datetime, int]]:
    """Each sender's confirmed attempts in each minute since then that had any. The last is still under way."""
    query = """
        SELECT name, minute, count FROM unnest(%s::text[], %s::bigint[]) AS totals (name, total), LATERAL (
            SELECT minute, coalesce(lead(confirmed) OVER (ORDER BY minute), total) - confirmed AS count
              FROM tellwell.readings WHERE sender = name COLLATE "C" AND minute >= %s) AS counted
         WHERE count <> 0
    """
    totals = _totals(conn)
    found: dict[str, dict[datetime, int]] = {name: {} for name in senders}
    for row in conn.execute(query, [list(senders), [totals[name].confirmed for name in senders], moment]):
        found[row["name"]][row["minute"]] = row["count"]
    return found


def _totals(conn: Conn) -> defaultdict[str, Totals]:
    attempts, failed = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    query = "SELECT * FROM tellwell.tallies WHERE name = %s OR (name, outcome) = (%s, %s)"
    for row in conn.execute(query, [tallies.ATTEMPTS, tallies.DELIVERIES, State.FAILED.value]):
        (attempts if row["name"] == tallies.ATTEMPTS else failed)[row["sender"]][row["reason"]] += row["count"]
    totals = defaultdict[str, Totals](Totals)
    for name in {*attempts, *failed}:
        confirmed = sum(attempts[name][reason] for reason in CONFIRMS)
        totals[name] = Totals(confirmed, failures_among(attempts[name], failed[name]))
    return totals
