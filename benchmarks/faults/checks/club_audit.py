"""Checks what became of the club's events. As in audit.py, the rules are restated here."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from benchmarks.faults.stage.deployment import Deployment
from benchmarks.faults.stage.receivers import BOTS
from benchmarks.faults.traffic.club import KEY, MEMBERS, TRAVELLERS, Club, member
from db.core.connection import Row, scalar

_CAP, _CAP_PERIOD = 3, timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class _Record:
    club: Club
    # By key and recipient: their notifications' deliveries, and in how many messages the key arrived.
    deliveries: dict[tuple[str, str], list[Row]]
    copies: Counter[tuple[str, str]]


def violations(at: Deployment, club: Club) -> dict[str, list[str]]:
    query = """
        SELECT e.key, e.step, i.recipient_id AS recipient, i.id AS record, i.due_at, d.state, d.reason, d.doubts,
               ARRAY(SELECT started_at FROM tellwell.attempts WHERE delivery_id = d.id ORDER BY number) AS attempts
          FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id
          JOIN tellwell.deliveries AS d ON d.inbox_id = i.id AND d.purpose = 'notification'
         WHERE i.recipient_id = ANY (%s)
    """
    deliveries = defaultdict(list)
    for row in at.conn.execute(query, [[*map(member, MEMBERS)]]):
        deliveries[row["key"], row["recipient"]].append(row)
    copies = Counter(
        (key, member(chat))
        for bot in BOTS
        for chat in MEMBERS
        for seen in at.receivers.in_chat(bot, chat)
        if not seen.is_edit
        for key in KEY.findall(seen.text)
    )
    record = _Record(club, deliveries, copies)
    return {check.__name__: [f"club: {each}" for each in check(record)] for check in _CHECKS}


def every_item_is_in_exactly_one_message_or_has_a_reason(record: _Record) -> Iterator[str]:
    for key, recipient in _published(record, "club-comment"):
        rows, copies = record.deliveries[key, recipient], record.copies[key, recipient]
        sent, doubts = sum(row["state"] == "sent" for row in rows), sum(row["doubts"] for row in rows)
        if (
            not rows
            or any(row["state"] in ("pending", "sending") for row in rows)
            or not sent <= copies <= sent + doubts
        ):
            yield f"{key} reached {recipient} {copies} times, and is {[(row['state'], row['doubts']) for row in rows]}"


def a_cap_is_never_passed(record: _Record) -> Iterator[str]:
    """A retry or a frozen worker can bring one late, so each counts at the start of its last attempt."""
    times: dict[str, list[datetime]] = defaultdict(list)
    for key, recipient in _published(record, "club-promotion"):
        if record.copies[key, recipient]:
            times[recipient].append(max(at for row in record.deliveries[key, recipient] for at in row["attempts"]))
    return over_the_cap(times)


def over_the_cap(times: dict[str, list[datetime]]) -> Iterator[str]:
    for recipient, own in times.items():
        own.sort()
        for first, last in zip(own, own[_CAP:], strict=False):
            if last - first < _CAP_PERIOD:
                yield f"{recipient} got {_CAP + 1} promotions from {first} to {last}"


def no_step_is_decided_after_an_answer_that_ends_it(record: _Record) -> Iterator[str]:
    for (key, recipient), rows in record.deliveries.items():
        for who in (recipient, None):
            if (answered_by := record.club.answered_by.get((key, who))) is not None:
                for row in (row for row in rows if any(at > answered_by for at in row["attempts"])):
                    yield f"step {row['step']} of {key} was tried for {recipient} after an answer at {answered_by}"


def every_member_of_an_audience_is_notified_once(record: _Record) -> Iterator[str]:
    for key, recipient in _published(record, "club-message"):
        if [row["state"] in ("pending", "sending") for row in record.deliveries[key, recipient]] != [False]:
            yield f"{key} is {[row['state'] for row in record.deliveries[key, recipient]]} for {recipient}"


def no_occurrence_is_doubled(record: _Record) -> Iterator[str]:
    """One for everyone is known by its moment, and one in each person's zone by its reading of their clock."""
    seen = Counter(
        (recipient, row["due_at"] if key.startswith("minutely@") else key.partition("~")[0])
        for (key, recipient), rows in record.deliveries.items()
        for row in rows
        if "@" in key
    )
    yield from (f"{recipient} has {count} for {time}" for (recipient, time), count in seen.items() if count > 1)


def no_occurrence_is_lost_within_its_lifetime(record: _Record) -> Iterator[str]:
    """Whenever the workers had caught up, everyone had the latest one, or one that came while they caught up."""
    for at, zones in record.club.quiet:
        for chat in TRAVELLERS:
            hourly = (at.astimezone(ZoneInfo(zones[chat])) - timedelta(minutes=10)).replace(minute=10)
            for name, latest, step in (("minutely", at, timedelta(minutes=1)), ("hourly", hourly, timedelta(hours=1))):
                keys = [f"{name}@{each:%Y-%m-%dT%H:%M}" for each in (latest, latest + step)]
                assert record.club.schedules_since is not None
                is_owed = latest.replace(second=0, microsecond=0) > record.club.schedules_since
                if is_owed and not any((key, member(chat)) in record.deliveries for key in keys):
                    yield f"{member(chat)} had not got {keys[0]} at {at}"


def _published(record: _Record, start: str) -> Iterator[tuple[str, str]]:
    return (
        (key, member(chat)) for key, chats in record.club.published.items() if key.startswith(start) for chat in chats
    )


def figures(at: Deployment) -> dict[str, int]:
    counted = {
        "items sent in a batch": "deliveries WHERE kind = 'comment' AND digest_id IS NOT NULL AND state = 'sent'",
        "promotions over their cap": "deliveries WHERE reason = 'over_cap'",
        "follow-ups that started": "steps WHERE number > 0 AND started_at IS NOT NULL",
        "follow-ups that an answer stopped": "steps WHERE outcome = 'action_unavailable'",
        "occurrences published": "events WHERE key LIKE '%@%'",
    }
    return {name: scalar(at.conn, f"SELECT count(*) FROM tellwell.{rows}") for name, rows in counted.items()}


_CHECKS = (
    every_item_is_in_exactly_one_message_or_has_a_reason,
    a_cap_is_never_passed,
    no_step_is_decided_after_an_answer_that_ends_it,
    every_member_of_an_audience_is_notified_once,
    no_occurrence_is_doubled,
    no_occurrence_is_lost_within_its_lifetime,
)
