"""What a run leaves behind: the application's notes, the receivers' logs, the database and the processes' logs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from benchmarks.faults.receivers import SENDERS, Receivers, Seen
from benchmarks.faults.workload import MARKER, Ban, Notes, Workload
from db.connection import Conn, Row, column

# An event's key and a recipient.
Pair = tuple[str, str]
_PART = re.compile(r"\((\d+)/\d+\)$", re.MULTILINE)
# Where message text belongs.
_CONTENT_TABLES = ("events", "inbox_texts", "splits")


class Leg(NamedTuple):
    """One notification by one sender."""

    sender: str
    key: str
    recipient: str

    def __str__(self) -> str:
        return f"{self.sender}: event {self.key} to {self.recipient}"


# By part: when each copy came.
Copies = dict[int, list[float]]


@dataclass(frozen=True, slots=True)
class Evidence:
    notes: Notes
    # The deliveries behind each inbox record, oldest first. `speaks` marks the one that its status describes.
    records: dict[Pair, list[Row]]
    attempts: dict[int, list[Row]]
    arrivals: dict[Leg, Copies]
    # Refused ones too.
    requests: dict[Leg, Copies]
    # By recipient or event.
    bans: dict[str | None, list[Ban]]
    # By the name of the log or table.
    diagnostics: dict[str, str]

    def deliveries(self) -> Iterator[tuple[Leg, Row]]:
        return ((leg_of(row), row) for rows in self.records.values() for row in rows if row["id"] is not None)

    def delivery(self, leg: Leg) -> Row | None:
        return next((row for row in self.records.get(leg[1:], []) if row["sender"] == leg.sender), None)

    def fallbacks(self) -> Iterator[tuple[Row, Row]]:
        """Each with the delivery that it follows, which comes first."""
        return ((rows[0], row) for rows in self.records.values() for row in rows[1:])

    def every_attempt(self) -> Iterator[Row]:
        return (each for rows in self.attempts.values() for each in rows)

    def doubts(self, delivery: Row) -> list[Row]:
        """The uncertain attempts that could have carried it: its own, and its digest's."""
        carriers = self.attempts.get(delivery["id"], []) + self.attempts.get(delivery["digest_id"], [])
        return [each for each in carriers if was_uncertain(each)]

    def bans_on(self, row: Row) -> list[Ban]:
        return self.bans.get(row["recipient"], []) + self.bans.get(row["key"], [])

    def is_banned(self, row: Row, at: datetime) -> bool:
        return any(row["sender"] in ban.senders and ban.since < at < ban.until for ban in self.bans_on(row))


def leg_of(row: Row) -> Leg:
    return Leg(row["sender"], row["key"], row["recipient"])


def was_uncertain(attempt: Row) -> bool:
    return attempt["outcome"] == "uncertain" or attempt["lapsed_at"] is not None


def gather(conn: Conn, receivers: Receivers, workload: Workload, logs: dict[str, str]) -> Evidence:
    records, attempts, bans = defaultdict(list), defaultdict(list), defaultdict(list)
    for row in conn.execute(
        """
        SELECT e.key, i.recipient_id AS recipient, i.id AS record, d.*, d.id = tellwell.latest_delivery(i.id) AS speaks
          FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id
          LEFT JOIN tellwell.deliveries AS d ON d.inbox_id = i.id AND d.purpose = 'notification'
         ORDER BY d.id
        """
    ):
        records[row["key"], row["recipient"]].append(row)
    for row in conn.execute(
        """
        SELECT a.*, d.sender, d.deadline, d.purpose, d.recipient_id AS recipient, e.key FROM tellwell.attempts AS a
          JOIN tellwell.deliveries AS d ON d.id = a.delivery_id LEFT JOIN tellwell.events AS e ON e.id = d.event_id
         ORDER BY number
        """
    ):
        attempts[row["delivery_id"]].append(row)
    for ban in workload.notes.bans:
        bans[ban.recipient or ban.event].append(ban)
    tables = set(column(conn, "SELECT tablename FROM pg_tables WHERE schemaname = 'tellwell'")) - {*_CONTENT_TABLES}
    stored = {name: "\n".join(column(conn, f"SELECT t::text FROM tellwell.{name} AS t")) for name in tables}
    arrivals, requests = _by_leg(receivers.arrived(workload.people)), _by_leg(receivers.tried())
    return Evidence(workload.notes, dict(records), dict(attempts), arrivals, requests, dict(bans), logs | stored)


def _by_leg(messages: Iterable[Seen]) -> dict[Leg, Copies]:
    found: dict[Leg, Copies] = {}
    for message in messages:
        part = _PART.search(message.text)
        for key in set(MARKER.findall(message.text)):
            copies = found.setdefault(Leg(message.sender, key, message.recipient), {})
            copies.setdefault(int(part[1]) if part else 1, []).append(message.at)
    return found


def figures(evidence: Evidence) -> dict[str, int]:
    attempts, arrivals = list(evidence.every_attempt()), evidence.arrivals
    fallbacks = list(evidence.fallbacks())
    return {
        "notifications": len(evidence.notes.published),
        **Counter(f"ended {row['state']}" for _, row in evidence.deliveries() if row["speaks"]),
        **{f"arrived by {sender}": sum(leg.sender == sender for leg in arrivals) for sender in SENDERS},
        "arrived by both channels": sum(count > 1 for count in Counter(leg[1:] for leg in arrivals).values()),
        "fallbacks": len(fallbacks),
        **Counter(f"fallbacks after {first['reason']}" for first, _ in fallbacks),
        "attempts": len(attempts),
        "attempts that were uncertain": sum(map(was_uncertain, attempts)),
        "leases lapsed": sum(each["lapsed_at"] is not None for each in attempts),
        "lapsed and then confirmed": sum(
            each["lapsed_at"] is not None and each["outcome"] == "sent" for each in attempts
        ),
        "duplicates": sum(len(times) - 1 for parts in arrivals.values() for times in parts.values()),
    }
