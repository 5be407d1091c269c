"""What a run leaves behind for each recipient: the application's notes, the receivers' logs and the database."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product
from typing import NamedTuple

from benchmarks.faults.stage.deployment import Deployment
from benchmarks.faults.stage.receivers import CALLERS_CHATS, SENDERS, TOOLS_CHATS, Logs, Seen, recipient_at
from benchmarks.faults.traffic.notes import MARKER, Ban, Notes
from db.core.connection import Conn, Row

# An event's key and a recipient.
Pair = tuple[str, str]
_PART = re.compile(r"\((\d+)/\d+\)$", re.MULTILINE)
# The recipients are audited in this many shares, so that only one share's rows are in memory at a time.
_SHARES = 20
# The gateway and a schedule make up their events' keys. The run's own is in the text.
_KEY = """
    CASE WHEN e.kind = 'gateway' THEN (
        SELECT substring(payload::text FROM %(marker)s) FROM tellwell.deliveries WHERE id = d.inbox_id)
         WHEN e.key ~ '^[0-9]+$' THEN e.key ELSE substring(e.data::text FROM %(marker)s) END
"""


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
    """About a share of the recipients."""

    notes: Notes
    published: set[Pair]
    # The deliveries behind each inbox record, oldest first. `speaks` marks the one that its status describes.
    records: dict[Pair, list[Row]]
    attempts: dict[int, list[Row]]
    # By recipient: each message and edit, in its receiver's order.
    shown: dict[str, list[Seen]]
    arrivals: dict[Leg, Copies]
    # Refused ones too.
    requests: dict[Leg, Copies]
    # By recipient or event.
    bans: dict[str | None, list[Ban]]
    # The type of the last change that the webhook took for each notification, by the key that Tellwell has.
    posted_endings: dict[Pair, str]
    webhook_types: frozenset[str]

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

    def is_banned(self, row: Row, at: datetime, through: datetime | None) -> bool:
        """A transaction reads its time first and the facts later, and may rightly act on a ban lifted in between.

        So `through` is the time of a later transaction, by which the facts had surely been read.
        """
        bans = (ban for ban in self.bans_on(row) if row["sender"] in ban.senders)
        return any(ban.since < at and (through or at) < ban.until for ban in bans)

    def story(self, key: str, recipient: str) -> Iterator[str]:
        """All that is known of one notification, in lines."""
        yield f"published as {self.notes.events[key]}"
        for row in self.records.get((key, recipient), []):
            yield f"delivery {_fields(row)}"
            for each in self.attempts.get(row["id"], []) + self.attempts.get(row["digest_id"], []):
                yield f"  attempt {_fields(each)}"
        for sender, (verb, seen) in product(SENDERS, (("was offered", self.requests), ("took", self.arrivals))):
            for part, times in seen.get(Leg(sender, key, recipient), {}).items():
                yield f"{sender} {verb} part {part} at {[str(datetime.fromtimestamp(at, UTC)) for at in times]}"
        for ban in self.bans_on({"key": key, "recipient": recipient}):
            yield f"forbidden for {ban.senders} from {ban.since} until {ban.until}"


def _fields(row: Row) -> str:
    return " ".join(f"{name}={value}" for name, value in row.items() if value is not None)


def leg_of(row: Row) -> Leg:
    return Leg(row["sender"], row["key"], row["recipient"])


def was_uncertain(attempt: Row) -> bool:
    return attempt["outcome"] == "uncertain" or attempt["lapsed_at"] is not None


def gather(at: Deployment, notes: Notes, people: list[int]) -> Iterator[Evidence]:
    logs, chats, bans = Logs(at.receivers), [*people, *CALLERS_CHATS, *TOOLS_CHATS], defaultdict(list)
    for ban in notes.bans:
        bans[ban.recipient or ban.event].append(ban)
    endings = {
        (change.key, change.recipient): change.type
        for change in at.webhook.taken.values()
        if change.key and change.type.startswith("notification.")
    }
    for share in (chats[start::_SHARES] for start in range(_SHARES)):
        recipients = [recipient_at(chat) for chat in share]
        shown = {recipient_at(chat): list(logs.arrived(chat)) for chat in share}
        yield Evidence(
            notes=notes,
            published={(key, recipient) for recipient in recipients for key in notes.published.get(recipient, ())},
            records=_records(at.conn, recipients),
            attempts=_attempts(at.conn, recipients),
            shown=shown,
            arrivals=_by_leg(each for messages in shown.values() for each in messages),
            requests=_by_leg(each for chat in share for each in logs.tried(chat)),
            bans=dict(bans),
            posted_endings=endings,
            webhook_types=at.webhook_types,
        )


def _records(conn: Conn, recipients: list[str]) -> dict[Pair, list[Row]]:
    query = f"""
        SELECT {_KEY} AS key, e.key AS stored_key, i.recipient_id AS recipient, i.id AS record, d.id, d.sender, d.state,
               d.reason, d.doubts, d.parts_sent, d.parts_total, d.digest_id, d.created_at, d.finished_at,
               d.left_out, p.id AS provisional_id, p.message_id AS real_id,
               d.id = tellwell.latest_delivery(i.id) AS speaks,
               CASE WHEN d.doubts > 0 OR d.id <> i.id OR d.followed_by IS NOT NULL
                    THEN tellwell.status_of(d) ->> 'explanation' LIKE '%%may%%have arrived%%' END AS admits_a_doubt
          FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id
          LEFT JOIN tellwell.deliveries AS d ON d.inbox_id = i.id AND d.purpose = 'notification'
          LEFT JOIN tellwell.provisional_ids AS p ON p.delivery_id = d.id
         WHERE i.recipient_id = ANY (%(recipients)s) ORDER BY d.id
    """
    records = defaultdict(list)
    for row in conn.execute(query, {"marker": MARKER.pattern, "recipients": recipients}, prepare=False):
        records[row["key"], row["recipient"]].append(row)
    return dict(records)


def _attempts(conn: Conn, recipients: list[str]) -> dict[int, list[Row]]:
    # What a bot says of its own accord can be for no recipient. It is audited with the first share.
    query = f"""
        SELECT a.delivery_id, a.number, a.outcome, a.error, a.started_at, a.completed_at, a.lapsed_at,
               d.sender, d.deadline, d.purpose, d.kind, d.recipient_id AS recipient, {_KEY} AS key
          FROM tellwell.attempts AS a
          JOIN tellwell.deliveries AS d ON d.id = a.delivery_id LEFT JOIN tellwell.events AS e ON e.id = d.event_id
         WHERE coalesce(d.recipient_id, 'p1') = ANY (%(recipients)s) ORDER BY number
    """
    attempts = defaultdict(list)
    for row in conn.execute(query, {"marker": MARKER.pattern, "recipients": recipients}, prepare=False):
        attempts[row["delivery_id"]].append(row)
    return dict(attempts)


def _by_leg(messages: Iterable[Seen]) -> dict[Leg, Copies]:
    found: dict[Leg, Copies] = {}
    for message in messages:
        part = _PART.search(message.text)
        for key in set(MARKER.findall(message.text)):
            leg = Leg(message.sender, key, message.recipient)
            # An edit can bring a new version, but makes no second copy of anything.
            if not (message.is_edit and leg in found):
                found.setdefault(leg, {}).setdefault(int(part[1]) if part else 1, []).append(message.at)
    return found


def figures(evidence: Evidence) -> dict[str, int]:
    attempts, arrivals = list(evidence.every_attempt()), evidence.arrivals
    fallbacks, shown = list(evidence.fallbacks()), [each for all_ in evidence.shown.values() for each in all_]
    return {
        "arrived with a file": sum(each.has_file and not each.is_edit for each in shown),
        **Counter(
            f"arrived from the format of {format}"
            for leg in arrivals
            if (format := evidence.notes.events[leg.key].format)
        ),
        "edits that arrived": sum(each.is_edit for each in shown),
        **Counter(f"ended {row['state']}" for _, row in evidence.deliveries() if row["speaks"]),
        **{f"arrived by {sender}": sum(leg.sender == sender for leg in arrivals) for sender in SENDERS},
        "arrived by both channels": sum(count > 1 for count in Counter(leg[1:] for leg in arrivals).values()),
        "fallbacks": len(fallbacks),
        **Counter(f"fallbacks after {first['reason']}" for first, _ in fallbacks),
        "attempts": len(attempts),
        "attempts that were uncertain": sum(map(was_uncertain, attempts)),
        "attempts decided as a ban was lifted": sum(
            evidence.is_banned(each, each["started_at"], None)
            and not evidence.is_banned(each, each["started_at"], each["completed_at"])
            for each in attempts
            if each["purpose"] != "revision"
        ),
        "leases lapsed": sum(each["lapsed_at"] is not None for each in attempts),
        "lapsed and then confirmed": sum(
            each["lapsed_at"] is not None and each["outcome"] == "sent" for each in attempts
        ),
        "duplicates": sum(len(times) - 1 for parts in arrivals.values() for times in parts.values()),
    }
