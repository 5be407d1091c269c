"""Compares the receivers' logs with the database. The rules are restated here, and not taken from the service.

Each violation begins with the sender that it concerns.
"""

import re
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import combinations
from zoneinfo import ZoneInfo

from benchmarks.faults.checks.club_audit import over_the_cap
from benchmarks.faults.checks.evidence import Evidence, Leg, leg_of
from benchmarks.faults.checks.outcome import Outcome, public_part_removed
from benchmarks.faults.checks.webhook_audit import every_change_is_posted_in_order
from benchmarks.faults.stage.disasters import RESUMES_WITHIN
from benchmarks.faults.stage.receivers import SECRET_WORD
from benchmarks.faults.traffic.notes import FOR_EVER, MARKER
from benchmarks.faults.traffic.people import zone_of
from db.core.connection import Row

_LADDER, _GATEWAYS_LADDER = (30, 120, 600, 3600, 21600), (2, 30, 120, 900, 7200)
_SENDER_REFUSED = ("token_refused", "account_refused")
_FILE_REFUSED = ("photo_refused", "attachment_refused", "file_id_refused")
_AT_ONCE = ("formatting_refused", "button_refused", "chat_migrated", *_FILE_REFUSED, *_SENDER_REFUSED)
_ENDED = ("sent", "failed", "expired", "suppressed", "uncertain")
_GIVEN_UP = ("failed", "uncertain", "expired")
_SHUT_OUT = ("blocked", "paused", "missed_while_paused")
_OUT_OF_REACH = (
    *("unlinked", "blocked", "paused", "sender_held", "attempts_exhausted", "deadline_before_retry"),
    *("malformed_request", "mail_refused"),
)
# The one built-in kind that prefers a doubt to a duplicate.
_NEVER_TWICE = "feed"
_ORDERED = ("message", "feed", "gateway")
_LONGEST_WAIT_IN_LINE = timedelta(minutes=3)
# So many of a check's violations in each share come with all that is known of their notification.
_STORIES = 2
_LEG = re.compile(r"event (\d+) to ([\w:]*\d)")
CHECK_RAISED = "the check itself"


def of_a_share(evidence: Evidence) -> dict[str, list[str]]:
    found = {check.__name__: findings(partial(check, evidence)) for check in _CHECKS}
    for each in found.values():
        for place, violation in enumerate(each[:_STORIES]):
            if leg := _LEG.search(violation):
                each[place] = "\n".join([violation, *evidence.story(*leg.groups())])
    return found


def of_the_whole(outcome: Outcome) -> dict[str, list[str]]:
    return {check.__name__: findings(partial(check, outcome)) for check in _CHECKS_OF_THE_WHOLE}


def findings(check: Callable[[], Iterable[str]]) -> list[str]:
    """A check that raises has failed, and must not cost a long run the results of the others."""
    try:
        return list(check())
    except Exception:
        return [f"{CHECK_RAISED}: {traceback.format_exc()}"]


def every_notification_has_one_record_and_ends(evidence: Evidence) -> Iterator[str]:
    for key, recipient in evidence.published | evidence.records.keys():
        rows, event = evidence.records.get((key, recipient), []), evidence.notes.events[key]
        senders = event.senders
        if (
            ((key, recipient) not in evidence.published and not event.is_a_request)
            or len({row["record"] for row in rows}) != 1
            or tuple(row["sender"] for row in rows) != senders[: len(rows)]
            or any(row["state"] not in _ENDED for row in rows)
        ):
            yield f"{Leg(senders[0], key, recipient)}: {[(row['sender'], row['state']) for row in rows]}"


def whatever_is_sent_arrived(evidence: Evidence) -> Iterator[str]:
    for leg, row in evidence.deliveries():
        if missing := set(range(1, row["parts_sent"] + 1)) - evidence.arrivals.get(leg, {}).keys():
            yield f"{leg}: parts {sorted(missing)} are confirmed and never arrived"
        elif row["state"] == "sent" and evidence.notes.events[leg.key].has_file and not row["left_out"]:
            copies = (each for each in evidence.shown[leg.recipient] if leg.key in MARKER.findall(each.text))
            if not any(each.has_file for each in copies if each.sender == leg.sender):
                yield f"{leg}: its file never arrived, and the record does not say so"


def whatever_arrived_is_confirmed_or_uncertain(evidence: Evidence) -> Iterator[str]:
    for leg, parts in evidence.arrivals.items():
        row = evidence.delivery(leg)
        if row is None:
            yield f"{leg}: it arrived, and is not on record"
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
        for made, after in enumerate(attempts[1:], 1):
            if after["started_at"] < (due := _retry_due(attempts[:made])):
                yield f"{leg_of(after)}: attempt {after['number']} began {due - after['started_at']} early"


def no_attempt_begins_after_the_deadline(evidence: Evidence) -> Iterator[str]:
    for attempt in evidence.every_attempt():
        deadline = attempt["deadline"]
        if attempt["purpose"] == "notification":
            deadline = min(deadline, evidence.notes.events[attempt["key"]].deadline)
        if attempt["started_at"] >= deadline:
            yield f"{leg_of(attempt)}: attempt {attempt['number']} began {attempt['started_at'] - deadline} late"


def no_attempt_begins_once_it_is_forbidden(evidence: Evidence) -> Iterator[str]:
    for attempt in evidence.every_attempt():
        began, ended = attempt["started_at"], attempt["completed_at"]
        # A revision retires the button of a message that is already there, and alerts nobody.
        if attempt["purpose"] != "revision" and evidence.is_banned(attempt, began, ended):
            what = f"attempt {attempt['number']} of its {attempt['purpose']}"
            yield f"{leg_of(attempt)}: {what} ran from {began} to {ended}, under {evidence.bans_on(attempt)}"


def no_token_or_password_is_in_a_log_or_diagnostic(outcome: Outcome) -> Iterator[str]:
    for sender, secret in outcome.notes.secrets:
        if any(public_part_removed(secret) in text for text in outcome.diagnostics.values()):
            yield f"{sender}: found its secret"


def no_message_text_is_in_a_log_or_diagnostic(outcome: Outcome) -> Iterator[str]:
    for place, text in outcome.diagnostics.items():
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
        is_taken = evidence.notes.pressed_at.get(event.contest or "", FOR_EVER) - timedelta(seconds=1) < at
        if is_reachable and at < event.deadline and not is_taken and not said_no and not may_have_it:
            yield f"{leg_of(row)}: it ended as {row['reason']}, and nothing followed"


def no_fallback_follows_a_confirmed_send(evidence: Evidence) -> Iterator[str]:
    for first, fallback in evidence.fallbacks():
        # A frozen worker's confirmation can come after the fallback was made. It must then make no further attempt.
        moments = [fallback["created_at"], *(each["started_at"] for each in evidence.attempts.get(fallback["id"], []))]
        is_whole = len(evidence.arrivals.get(leg_of(first), ())) >= first["parts_total"]
        if first["state"] == "sent" and first["finished_at"] <= max(moments):
            yield f"{leg_of(fallback)}: {first['sender']} had sent it at {first['finished_at']}"
        elif is_whole and leg_of(fallback) in evidence.requests and not evidence.doubts(first):
            yield f"{leg_of(fallback)}: {first['sender']} had brought all of it, and was told so"


def no_fallback_is_for_someone_who_said_no(evidence: Evidence) -> Iterator[str]:
    for first, fallback in evidence.fallbacks():
        attempts = evidence.attempts.get(fallback["id"])
        next_seen = attempts[0]["started_at"] if attempts else fallback["finished_at"]
        if any(evidence.is_banned(each, fallback["created_at"], next_seen) for each in (first, fallback)):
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


def a_closing_choice_has_one_winner(outcome: Outcome) -> Iterator[str]:
    accounts = (outcome.told_they_won, outcome.posted_winners, outcome.recorded_winners)
    for action in sorted(set[str]().union(*accounts)):
        told, posted, recorded = (each.get(action, set()) for each in accounts)
        # The winner may have blocked the bot before it could tell them.
        if len(recorded) != 1 or posted != recorded or not told <= recorded:
            yield f"any sender: {action} went to {told} by the chats, {posted} by the webhook, {recorded} on record"


def no_older_version_stays_over_a_newer(evidence: Evidence) -> Iterator[str]:
    for recipient, shown in evidence.shown.items():
        newest: dict[tuple[str, str], int] = {}
        versions = defaultdict(list)
        for each in shown:
            for key in MARKER.findall(each.text):
                if (series := evidence.notes.events[key].series) is None:
                    continue
                leg, latest = Leg(each.sender, key, recipient), newest.get((each.sender, series), 0)
                row = evidence.delivery(leg)
                # A request that was given up on can still be carried out, at any time.
                if int(key) < latest and not (row and evidence.doubts(row)):
                    yield f"{leg}: it came after event {latest}, with no uncertain attempt"
                newest[each.sender, series] = max(latest, int(key))
                versions[each.sender, each.message_id].append(int(key))
        for (sender, _), keys in versions.items():
            if keys[-1] != max(keys):
                yield f"{Leg(sender, str(keys[-1]), recipient)}: it stays over event {max(keys)}"


def order_is_kept(evidence: Evidence) -> Iterator[str]:
    lines = defaultdict(list)
    for leg in evidence.arrivals:
        event = evidence.notes.events[leg.key]
        # A fallback joins its line only when it is made.
        if event.kind in _ORDERED and leg.sender == event.senders[0] and leg[1:] in evidence.published:
            lines[leg.sender, leg.recipient].append(leg)
    for line in lines.values():
        line.sort(key=lambda leg: int(leg.key))
        begun = {leg: min(times[0] for times in evidence.arrivals[leg].values()) for leg in line}
        whole = {leg: max(times[0] for times in evidence.arrivals[leg].values()) for leg in line}
        for earlier, later in combinations(line, 2):
            if begun[later] < whole[earlier] and not _may_be_passed(evidence, earlier, at=begun[later]):
                yield f"{later}: it passed event {earlier.key}"


def _may_be_passed(evidence: Evidence, leg: Leg, *, at: float) -> bool:
    """It has failed, and its retry lies more than 3 minutes after its first attempt or will never come."""
    row = evidence.delivery(leg)
    attempts = evidence.attempts.get(row["id"], []) if row else []
    # The receivers' clock is moved first, so it is never behind the database's.
    made = [each for each in attempts if each["started_at"].timestamp() <= at]
    if not made:
        return False
    # Given up as uncertain, it can still come from a worker that was frozen.
    if made[-1]["lapsed_at"] and evidence.notes.events[leg.key].kind == _NEVER_TWICE:
        return True
    limit = made[0]["started_at"] + _LONGEST_WAIT_IN_LINE
    failed = (count for count, each in enumerate(made, 1) if each["lapsed_at"] or each["outcome"] != "sent")
    return any(_retry_due(made[:count]) > limit for count in failed)


def the_webhook_heard_how_each_notification_ended(evidence: Evidence) -> Iterator[str]:
    for leg, row in evidence.deliveries():
        ending, heard = f"notification.{row['state']}", evidence.posted_endings.get((row["stored_key"], leg.recipient))
        if row["speaks"] and ending in evidence.webhook_types and heard != ending:
            yield f"{leg}: it is {row['state']}, and the last that the webhook heard is {heard}"


def every_ok_from_the_gateway_is_accounted_for(evidence: Evidence) -> Iterator[str]:
    for recipient, shown in evidence.shown.items():
        texts = {(each.sender, each.message_id): each.text for each in shown}
        for ok in evidence.notes.oks.get(recipient, ()):
            leg = Leg(ok.sender, ok.key, recipient)
            row = evidence.delivery(leg)
            if row is None or row["record"] != ok.notification:
                yield f"{leg}: notification {ok.notification} is not its record"
                continue
            is_provisional = ok.message_id == row["provisional_id"]
            real_id = row["real_id"] if is_provisional else ok.message_id
            is_there = ok.key in MARKER.findall(texts.get((ok.sender, real_id), ""))
            if not is_there and (row["state"] == "sent" or not is_provisional):
                yield f"{leg}: it is not message {ok.message_id} of the chat"
            elif leg not in evidence.arrivals and not (row["state"] in _GIVEN_UP and leg in evidence.requests):
                yield f"{leg}: it never arrived, and is {row['state']}"


def no_alert_or_request_that_got_a_2xx_is_lost(evidence: Evidence) -> Iterator[str]:
    for key, recipient in evidence.published:
        if (event := evidence.notes.events[key]).format:
            row = evidence.delivery(leg := Leg(event.senders[0], key, recipient))
            if row is None:
                yield f"{leg}: {event.format} was told that it is stored, and it is not"
            elif leg not in evidence.arrivals and not (row["state"] in _GIVEN_UP and leg in evidence.requests):
                yield f"{leg}: it never arrived, and is {row['state']}"


def nothing_is_offered_before_its_time(evidence: Evidence) -> Iterator[str]:
    for leg, parts in evidence.requests.items():
        if due := evidence.notes.events[leg.key].not_before:
            due = due if due.tzinfo else due.replace(tzinfo=ZoneInfo(zone_of(int(leg.recipient[1:])) or "UTC"))
            # The two clocks agree to well within a second.
            if (early := due.timestamp() - min(map(min, parts.values()))) > 1:
                yield f"{leg}: it came {early:.0f} s before {due}"


def a_cap_is_never_passed(evidence: Evidence) -> Iterator[str]:
    times = defaultdict(list)
    for leg, row in evidence.deliveries():
        if evidence.notes.events[leg.key].kind == "promotion" and leg in evidence.arrivals:
            times[leg.recipient].append(max(each["started_at"] for each in evidence.attempts[row["id"]]))
    return (f"any sender: {each}" for each in over_the_cap(times))


def no_fault_is_taken_for_a_restore(outcome: Outcome) -> Iterator[str]:
    """No fault of the run loses a commit, and taking one for a restore would put what waits in doubt."""
    for each in outcome.restores:
        yield f"any sender: an incident says that the record from {each['started_at']} to {each['ended_at']} was lost"


def sending_resumes_soon_after_each_fault(outcome: Outcome) -> Iterator[str]:
    for each in outcome.notes.recoveries:
        if each.seconds > RESUMES_WITHIN:
            yield f"{each.sender}: nothing new arrived within {RESUMES_WITHIN} s of one of the {each.fault}"


def what_waited_arrives_soon_after_each_fault(outcome: Outcome) -> Iterator[str]:
    for each in outcome.notes.waits:
        if each.seconds > RESUMES_WITHIN:
            yield f"{each.sender}: what waited had not arrived {RESUMES_WITHIN} s after one of the {each.fault}"


def _retry_due(made: list[Row]) -> datetime:
    last, error = made[-1], _timely_error(made[-1])
    asked = re.search(r"retry after (\d+)", error)
    ladder = _GATEWAYS_LADDER if last["kind"] in ("gateway", "alert") else _LADDER
    rung = ladder[min(sum(map(_counts, made)), len(ladder)) - 1]
    wait = 0 if error.startswith(_AT_ONCE) else max(rung, int(asked[1]) if asked else 0)
    ended_at: datetime = last["lapsed_at"] or last["completed_at"]
    return ended_at + timedelta(seconds=wait)


def _status_admits_a_doubt(evidence: Evidence, leg: Leg) -> bool:
    return any(row["speaks"] and row["admits_a_doubt"] for row in evidence.records[leg.key, leg.recipient])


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
    every_message_comes_from_a_sender_that_its_event_named,
    only_a_bot_that_was_blocked_is_paused,
    whoever_is_out_of_reach_gets_the_fallback,
    no_fallback_follows_a_confirmed_send,
    no_fallback_is_for_someone_who_said_no,
    both_channels_have_it_only_where_the_record_admits_a_doubt,
    no_older_version_stays_over_a_newer,
    order_is_kept,
    the_webhook_heard_how_each_notification_ended,
    every_ok_from_the_gateway_is_accounted_for,
    no_alert_or_request_that_got_a_2xx_is_lost,
    nothing_is_offered_before_its_time,
    a_cap_is_never_passed,
)
_CHECKS_OF_THE_WHOLE = (
    no_token_or_password_is_in_a_log_or_diagnostic,
    no_message_text_is_in_a_log_or_diagnostic,
    a_closing_choice_has_one_winner,
    every_change_is_posted_in_order,
    no_fault_is_taken_for_a_restore,
    sending_resumes_soon_after_each_fault,
    what_waited_arrives_soon_after_each_fault,
)
