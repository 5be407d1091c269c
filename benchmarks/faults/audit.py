"""Compares the receivers' logs with the database. The rules are restated here, and not taken from the service.

Each violation begins with the sender that it concerns.
"""

import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise

from benchmarks.faults.evidence import Evidence, Leg, leg_of
from benchmarks.faults.receivers import SECRET_WORD
from db.connection import Row

_LADDER = (30, 120, 600, 3600, 21600)
_SENDER_REFUSED = ("token_refused", "account_refused")
_AT_ONCE = ("formatting_refused", "button_refused", "chat_migrated", *_SENDER_REFUSED)
_ENDED = ("sent", "failed", "expired", "suppressed", "uncertain")
_SHUT_OUT = ("blocked", "paused", "missed_while_paused")
_OUT_OF_REACH = (
    *("unlinked", "blocked", "paused", "sender_held", "attempts_exhausted", "deadline_before_retry"),
    *("malformed_request", "mail_refused"),
)
# The one built-in kind that prefers a doubt to a duplicate.
_NEVER_TWICE = "feed"


def violations(evidence: Evidence) -> dict[str, list[str]]:
    return {check.__name__: list(check(evidence)) for check in _CHECKS}


def every_notification_has_one_record_and_ends(evidence: Evidence) -> Iterator[str]:
    for key, recipient in evidence.notes.published | evidence.records.keys():
        rows, senders = evidence.records.get((key, recipient), []), evidence.notes.events[key].senders
        if (
            (key, recipient) not in evidence.notes.published
            or len({row["record"] for row in rows}) != 1
            or tuple(row["sender"] for row in rows) != senders[: len(rows)]
            or any(row["state"] not in _ENDED for row in rows)
        ):
            yield f"{Leg(senders[0], key, recipient)}: {[(row['sender'], row['state']) for row in rows]}"


def whatever_is_sent_arrived(evidence: Evidence) -> Iterator[str]:
    for leg, row in evidence.deliveries():
        if missing := set(range(1, row["parts_sent"] + 1)) - evidence.arrivals.get(leg, {}).keys():
            yield f"{leg}: parts {sorted(missing)} are confirmed and never arrived"


def whatever_arrived_is_confirmed_or_uncertain(evidence: Evidence) -> Iterator[str]:
    for leg, parts in evidence.arrivals.items():
        row = evidence.delivery(leg)
        if row is None:
            yield f"{leg}: it arrived, and is not on record"
        # A fallback can be uncertain for what it inherited, which says nothing of its own requests.
        elif max(parts) > row["parts_sent"] and not (row["state"] == "uncertain" and evidence.doubts(row)):
            yield f"{leg}: part {max(parts)} arrived, and it is {row['state']}"


def every_duplicate_follows_an_uncertain_attempt(evidence: Evidence) -> Iterator[str]:
    for leg, row in evidence.deliveries():
        repeats = sorted(at for times in evidence.arrivals.get(leg, {}).values() for at in times[1:])
        doubts = sorted(each["started_at"].timestamp() for each in evidence.doubts(row))
        # The two clocks are moved one after the other, and agree to well within a second otherwise.
        if len(repeats) > len(doubts) or any(at + 1 < doubt for at, doubt in zip(repeats, doubts, strict=False)):
            yield f"{leg}: {len(repeats)} duplicates after {len(doubts)} uncertain attempts"
        elif repeats and not (row["doubts"] and _status_admits_a_doubt(evidence, leg)):
            yield f"{leg}: its status does not tell of its duplicate"


def there_is_no_seventh_attempt(evidence: Evidence) -> Iterator[str]:
    for attempts in evidence.attempts.values():
        if (count := sum(map(_counts, attempts))) > 6:
            yield f"{leg_of(attempts[0])}: {count} attempts are on record"
    for leg, parts in evidence.requests.items():
        if (count := max(map(len, parts.values()))) > 6:
            yield f"{leg}: its receiver was offered it {count} times"


def no_retry_comes_early(evidence: Evidence) -> Iterator[str]:
    for attempts in evidence.attempts.values():
        used = 0
        for before, after in pairwise(attempts):
            used += _counts(before)
            error = _timely_error(before)
            asked = re.search(r"retry after (\d+)", error)
            rung = _LADDER[min(used, len(_LADDER)) - 1]
            wait = 0 if error.startswith(_AT_ONCE) else max(rung, int(asked[1]) if asked else 0)
            if after["started_at"] < (before["lapsed_at"] or before["completed_at"]) + timedelta(seconds=wait):
                yield f"{leg_of(after)}: attempt {after['number']} did not wait {wait} s"


def no_attempt_begins_after_the_deadline(evidence: Evidence) -> Iterator[str]:
    for attempt in evidence.every_attempt():
        deadline = attempt["deadline"]
        if attempt["purpose"] == "notification":
            deadline = min(deadline, evidence.notes.events[attempt["key"]].deadline)
        if attempt["started_at"] >= deadline:
            yield f"{leg_of(attempt)}: attempt {attempt['number']} began {attempt['started_at'] - deadline} late"


def no_attempt_begins_once_it_is_forbidden(evidence: Evidence) -> Iterator[str]:
    for attempt in evidence.every_attempt():
        # A revision retires the button of a message that is already there, and alerts nobody.
        if attempt["purpose"] != "revision" and evidence.is_banned(attempt, attempt["started_at"]):
            what = f"attempt {attempt['number']} of its {attempt['purpose']}"
            yield f"{leg_of(attempt)}: {what} began at {attempt['started_at']}"


def no_token_or_password_is_in_a_log_or_diagnostic(evidence: Evidence) -> Iterator[str]:
    for sender, secret in evidence.notes.secrets:
        # What comes before a token's colon is the bot's id, which is public.
        if any(secret.rpartition(":")[2] in text for text in evidence.diagnostics.values()):
            yield f"{sender}: found its secret"


def no_message_text_is_in_a_log_or_diagnostic(evidence: Evidence) -> Iterator[str]:
    for place, text in evidence.diagnostics.items():
        if SECRET_WORD in text:
            yield f"any sender: found message text in {place}"


def every_message_comes_from_a_sender_that_its_event_named(evidence: Evidence) -> Iterator[str]:
    for leg in evidence.arrivals.keys() | evidence.requests.keys():
        if leg.sender not in (named := evidence.notes.events[leg.key].senders):
            yield f"{leg}: the event named {' and '.join(named)}"


def only_a_bot_that_was_blocked_is_paused(evidence: Evidence) -> Iterator[str]:
    for leg, row in evidence.deliveries():
        if row["reason"] in _SHUT_OUT and (leg.sender, leg.recipient) not in evidence.notes.blocked:
            yield f"{leg}: it ended as {row['reason']}"


def whoever_is_out_of_reach_gets_the_fallback(evidence: Evidence) -> Iterator[str]:
    for rows in evidence.records.values():
        row, event = rows[0], evidence.notes.events[rows[0]["key"]]
        if len(rows) > 1 or len(event.senders) == 1 or row["reason"] not in _OUT_OF_REACH:
            continue
        there, at = (event.senders[1], row["recipient"]), row["finished_at"]
        # The facts are read a little after `at`, so a ban that began just then may have counted.
        said_no = any(ban.since - timedelta(seconds=1) < at for ban in evidence.bans_on(row))
        may_have_it = event.kind == _NEVER_TWICE and (row["parts_sent"] or evidence.doubts(row))
        is_reachable = there in evidence.notes.linked and there not in evidence.notes.blocked
        if is_reachable and at < event.deadline and not said_no and not may_have_it:
            yield f"{leg_of(row)}: it ended as {row['reason']}, and nothing followed"


def no_fallback_follows_a_confirmed_send(evidence: Evidence) -> Iterator[str]:
    for first, fallback in evidence.fallbacks():
        # A frozen worker's confirmation can come after the fallback was made. It must then make no further attempt.
        moments = [fallback["created_at"], *(each["started_at"] for each in evidence.attempts.get(fallback["id"], []))]
        if first["state"] == "sent" and first["finished_at"] <= max(moments):
            yield f"{leg_of(fallback)}: {first['sender']} had sent it at {first['finished_at']}"


def no_fallback_is_for_someone_who_said_no(evidence: Evidence) -> Iterator[str]:
    for first, fallback in evidence.fallbacks():
        if any(evidence.is_banned(each, fallback["created_at"]) for each in (first, fallback)):
            yield f"{leg_of(fallback)}: it was made at {fallback['created_at']}"


def both_channels_have_it_only_where_the_record_admits_a_doubt(evidence: Evidence) -> Iterator[str]:
    for first, fallback in evidence.fallbacks():
        leg, parts = leg_of(fallback), evidence.arrivals.get(leg_of(first))
        if not parts or leg not in evidence.arrivals:
            continue
        # No doubt about it: the record says which parts of a long message came before the rest failed.
        is_known_fragment = first["state"] != "sent" and max(parts) <= first["parts_sent"]
        if evidence.notes.events[leg.key].kind == _NEVER_TWICE:
            yield f"{leg}: its kind allows no duplicate, and {first['sender']} had brought it"
        elif not is_known_fragment and not (evidence.doubts(first) and _status_admits_a_doubt(evidence, leg)):
            yield f"{leg}: {first['sender']} brought it too, and its status tells of no doubt"


def _status_admits_a_doubt(evidence: Evidence, leg: Leg) -> bool:
    return any(row["speaks"] and row["doubts"] for row in evidence.records[leg.key, leg.recipient])


def _timely_error(attempt: Row) -> str:
    """An answer that came after the lease had lapsed schedules nothing, and excuses nothing."""
    return "" if attempt["lapsed_at"] else attempt["error"] or ""


def _counts(attempt: Row) -> bool:
    return not _timely_error(attempt).startswith(_SENDER_REFUSED)


_CHECKS = (
    every_notification_has_one_record_and_ends,
    whatever_is_sent_arrived,
    whatever_arrived_is_confirmed_or_uncertain,
    every_duplicate_follows_an_uncertain_attempt,
    there_is_no_seventh_attempt,
    no_retry_comes_early,
    no_attempt_begins_after_the_deadline,
    no_attempt_begins_once_it_is_forbidden,
    no_token_or_password_is_in_a_log_or_diagnostic,
    no_message_text_is_in_a_log_or_diagnostic,
    every_message_comes_from_a_sender_that_its_event_named,
    only_a_bot_that_was_blocked_is_paused,
    whoever_is_out_of_reach_gets_the_fallback,
    no_fallback_follows_a_confirmed_send,
    no_fallback_is_for_someone_who_said_no,
    both_channels_have_it_only_where_the_record_admits_a_doubt,
)
