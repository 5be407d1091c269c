"""Compares the sandbox's log with the database. The rules are restated here, and not taken from the service."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

from benchmarks.faults.workload import MARKER, SECRET_WORD, Notes, Workload
from db.connection import Conn, Row, column
from sandbox import Sandbox

Pair = tuple[str, str]
_LADDER = (30, 120, 600, 3600, 21600)
_AT_ONCE = ("formatting_refused", "button_refused", "chat_migrated", "token_refused")
_ENDED = ("sent", "failed", "expired", "suppressed", "uncertain")
_PART = re.compile(r"\((\d+)/\d+\)$", re.MULTILINE)
# Where message text belongs.
_CONTENT_TABLES = ("events", "splits")


@dataclass(frozen=True, slots=True)
class Evidence:
    notes: Notes
    # By event and recipient: the delivery behind each inbox record.
    records: dict[Pair, list[Row]]
    attempts: dict[int, list[Row]]
    # By event and recipient, then by part: when each copy arrived.
    arrivals: dict[Pair, dict[int, list[float]]]
    diagnostics: list[str]

    def deliveries(self) -> Iterator[tuple[Pair, Row, list[Row]]]:
        """Each with the attempts that could have carried it: its own, and its digest's."""
        for pair, rows in self.records.items():
            for row in rows:
                yield pair, row, self.attempts[row["id"]] + self.attempts[row["digest_id"]]


def gather(conn: Conn, telegram: Sandbox, workload: Workload, logs: list[str]) -> Evidence:
    records, attempts = defaultdict(list), defaultdict(list)
    for row in conn.execute(
        """
        SELECT e.key, i.recipient_id AS recipient, d.* FROM tellwell.inbox AS i
          JOIN tellwell.events AS e ON e.id = i.event_id LEFT JOIN tellwell.deliveries AS d ON d.id = i.id
        """
    ):
        records[row["key"], row["recipient"]].append(row)
    for row in conn.execute(
        """
        SELECT a.*, d.deadline, d.purpose, d.recipient_id, e.key FROM tellwell.attempts AS a
          JOIN tellwell.deliveries AS d ON d.id = a.delivery_id LEFT JOIN tellwell.events AS e ON e.id = d.event_id
         ORDER BY number
        """
    ):
        attempts[row["delivery_id"]].append(row)
    arrivals: dict[Pair, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for chat in workload.chats:
        for message in telegram.messages(chat):
            part = _PART.search(message.text)
            for key in set(MARKER.findall(message.text)):
                arrivals[key, f"p{chat}"][int(part[1]) if part else 1].append(message.at)
    tables = set(column(conn, "SELECT tablename FROM pg_tables WHERE schemaname = 'tellwell'")) - {*_CONTENT_TABLES}
    stored = ["\n".join(column(conn, f"SELECT t::text FROM tellwell.{name} AS t")) for name in tables]
    return Evidence(workload.notes, records, attempts, arrivals, logs + stored)


def figures(evidence: Evidence) -> dict[str, int]:
    attempts = [each for rows in evidence.attempts.values() for each in rows]
    return {
        "notifications": len(evidence.notes.published),
        **Counter(f"ended {row['state']}" for _, row, _ in evidence.deliveries()),
        "attempts": len(attempts),
        "attempts that were uncertain": sum(map(_was_uncertain, attempts)),
        "leases lapsed": sum(each["lapsed_at"] is not None for each in attempts),
        "lapsed and then confirmed": sum(
            each["lapsed_at"] is not None and each["outcome"] == "sent" for each in attempts
        ),
        "duplicates": sum(len(times) - 1 for parts in evidence.arrivals.values() for times in parts.values()),
    }


def violations(evidence: Evidence) -> dict[str, list[str]]:
    return {check.__name__: list(check(evidence)) for check in _CHECKS}


def every_notification_has_one_record_and_ends(evidence: Evidence) -> Iterator[str]:
    for pair in evidence.notes.published | evidence.records.keys():
        states = [row["state"] for row in evidence.records.get(pair, [])]
        if pair not in evidence.notes.published or len(states) != 1 or states[0] not in _ENDED:
            yield f"{pair}: {states}"


def whatever_is_sent_arrived(evidence: Evidence) -> Iterator[str]:
    for pair, row, _ in evidence.deliveries():
        if missing := set(range(1, row["parts_sent"] + 1)) - evidence.arrivals.get(pair, {}).keys():
            yield f"{row['id']}: parts {sorted(missing)} are confirmed and never arrived"


def whatever_arrived_is_confirmed_or_uncertain(evidence: Evidence) -> Iterator[str]:
    for pair, parts in evidence.arrivals.items():
        for row in evidence.records.get(pair) or [{"id": pair, "state": "not on record", "parts_sent": 0}]:
            if row["state"] != "uncertain" and max(parts) > row["parts_sent"]:
                yield f"{row['id']}: part {max(parts)} arrived, and it is {row['state']}"


def every_duplicate_follows_an_uncertain_attempt(evidence: Evidence) -> Iterator[str]:
    for pair, row, attempts in evidence.deliveries():
        repeats = sorted(at for times in evidence.arrivals.get(pair, {}).values() for at in times[1:])
        doubts = sorted(each["started_at"].timestamp() for each in attempts if _was_uncertain(each))
        # The two clocks are moved one after the other, and agree to well within a second otherwise.
        if len(repeats) > len(doubts) or any(at + 1 < doubt for at, doubt in zip(repeats, doubts, strict=False)):
            yield f"{row['id']}: {len(repeats)} duplicates after {len(doubts)} uncertain attempts"
        elif repeats and not row["doubts"]:
            yield f"{row['id']}: its status does not tell of its duplicate"


def there_is_no_seventh_attempt(evidence: Evidence) -> Iterator[str]:
    return (f"{delivery}: {len(rows)} attempts" for delivery, rows in evidence.attempts.items() if len(rows) > 6)


def no_retry_comes_early(evidence: Evidence) -> Iterator[str]:
    for delivery, attempts in evidence.attempts.items():
        for before, after in pairwise(attempts[:6]):
            error = "" if before["lapsed_at"] else before["error"] or ""
            asked = re.search(r"retry after (\d+)", error)
            wait = (
                0 if error.startswith(_AT_ONCE) else max(_LADDER[before["number"] - 1], int(asked[1]) if asked else 0)
            )
            if after["started_at"] < (before["lapsed_at"] or before["completed_at"]) + timedelta(seconds=wait):
                yield f"{delivery}: attempt {after['number']} did not wait {wait} s"


def no_attempt_begins_once_it_is_forbidden(evidence: Evidence) -> Iterator[str]:
    bans = defaultdict(list)
    for ban in evidence.notes.bans:
        bans[ban.recipient or ban.event].append(ban)
    for attempt in (each for rows in evidence.attempts.values() for each in rows):
        at = attempt["started_at"]
        applying = (
            bans[attempt["recipient_id"]] + bans[attempt["key"]] if attempt["purpose"] != "button_removal" else []
        )
        if at >= attempt["deadline"] or any(ban.since < at < ban.until for ban in applying):
            yield f"{attempt['delivery_id']}: attempt {attempt['number']} began at {at}"


def no_token_or_text_is_in_a_log_or_diagnostic(evidence: Evidence) -> Iterator[str]:
    secrets = {"message text": [SECRET_WORD], "a token": [token.partition(":")[2] for token in evidence.notes.tokens]}
    for what, values in secrets.items():
        if any(value in text for value in values for text in evidence.diagnostics):
            yield f"found {what}"


def _was_uncertain(attempt: Row) -> bool:
    return attempt["outcome"] == "uncertain" or attempt["lapsed_at"] is not None


_CHECKS = (
    every_notification_has_one_record_and_ends,
    whatever_is_sent_arrived,
    whatever_arrived_is_confirmed_or_uncertain,
    every_duplicate_follows_an_uncertain_attempt,
    there_is_no_seventh_attempt,
    no_retry_comes_early,
    no_attempt_begins_once_it_is_forbidden,
    no_token_or_text_is_in_a_log_or_diagnostic,
)
