"""The checks before every attempt."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from domain.content.kinds import Kind, OutsideHours, Unlinked
from domain.delivery.facts import Endpoint, Facts, Person
from domain.delivery.lifecycle import Delivery
from domain.messages.revisions import revision
from domain.recipients.hours import next_time_of_day
from domain.senders.channels import channel_of
from domain.states import EXPIRES, Preference, Purpose, Reason

# What waits must have this long left afterwards, for the queue that forms at a round hour and for three retries.
TIME_TO_GO = timedelta(minutes=15)
_A_MOMENT = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class Send:
    endpoint: Endpoint
    silent: bool = False


@dataclass(frozen=True, slots=True)
class Wait:
    reason: Reason
    until: datetime


@dataclass(frozen=True, slots=True)
class JoinDigest:
    """For one that is an item already, of any carrier, it means that it stays one."""

    not_before: datetime | None = None


@dataclass(frozen=True, slots=True)
class Stop:
    """Suppress, expire or fail: the reason says which."""

    reason: Reason


Decision = Send | Wait | JoinDigest | Stop


def decide(facts: Facts, now: datetime) -> Decision:
    delivery, kind, endpoint = facts.delivery, facts.kind, facts.endpoint
    if kind is None:
        return Stop(Reason.UNKNOWN_KIND)
    if reason := over_for_good(facts, now):
        never_linked = endpoint is None and delivery.reason is Reason.AWAITING_LINK and reason in EXPIRES
        return Stop(Reason.UNLINKED if never_linked else reason)
    if delivery.last_error == Reason.RESTORED and not kind.retry_uncertain:
        return Stop(Reason.RESTORED)
    # All that follows can change back, so it counts only once the delivery is due.
    if now < delivery.not_before:
        return Wait(Reason.RETRY_SCHEDULED if delivery.attempts else Reason.SCHEDULED, delivery.not_before)
    # A message that is partly in the chat is finished.
    if facts.event_paused and delivery.purpose.policy.has_event and not delivery.parts_sent:
        return Wait(Reason.EVENT_PAUSED, delivery.deadline)
    if delivery.purpose.policy.has_event and (held := _held_by_alert(facts, now)):
        return held
    if delivery.purpose is Purpose.DIGEST and delivery.attempts == 0:
        due = digest_time(facts.person, begun_at=delivery.due_at, now=now)
        if now < due:
            return Wait(Reason.SCHEDULED, due)
    if endpoint is None:
        is_awaited = kind.unlinked is Unlinked.WAIT and channel_of(delivery.channel).has_bots
        return Wait(Reason.AWAITING_LINK, delivery.deadline) if is_awaited else Stop(Reason.UNLINKED)
    if delivery.purpose.policy.defers_to_items:
        return Send(endpoint)
    if reason := _unwelcome(facts, kind, endpoint):
        return Stop(reason)
    if delivery.digest_id is not None:
        return JoinDigest()
    if not facts.heeds_settings:
        return Send(endpoint)
    postponed = _postponed(facts, kind, now)
    if postponed and _would_expire(facts, postponed, now):
        return Send(endpoint, silent=True)
    return postponed or Send(
        endpoint, silent=facts.person.preference is Preference.SILENT or facts.person.is_snoozing(now)
    )


def can_wait(delivery: Delivery, until: datetime) -> bool:
    """Whether it could still be sent after waiting that long for a person's hours or digest."""
    return delivery.deadline - until >= TIME_TO_GO


def is_listable(facts: Facts) -> bool:
    """A list has only words. And once part of a message is in the chat, a list would announce it a second time."""
    has_more = facts.has_attachments or facts.may_carry_files or facts.has_choices or facts.replaces
    # A storm's message has its alerts' buttons, and they can do without their links.
    has_more = has_more or facts.has_options or (facts.has_links and facts.alert is None)
    return facts.delivery.purpose.policy.can_be_listed and not (has_more or facts.delivery.parts_sent)


def digest_time(person: Person, *, begun_at: datetime, now: datetime) -> datetime:
    """When a digest goes out: at the person's chosen time, or else when their hours are next open."""
    if person.digest_at is None:
        return person.opens_at(now)
    # A time chosen today that has already gone by means tomorrow, not at once.
    since = max(begun_at, person.schedule_changed_at or begun_at)
    return next_time_of_day(person.digest_at, person.zone, since)


def over_for_good(facts: Facts, now: datetime) -> Reason | None:
    if facts.delivery.purpose is Purpose.REVISION:
        if revision(facts, facts.sent, now) is None:
            return Reason.NOTHING_LEFT
    elif facts.was_pressed:
        # On a channel without choices, this is the fallback of a message that has arrived elsewhere.
        return Reason.ALREADY_ANSWERED if channel_of(facts.delivery.channel).shows_choices else Reason.ALREADY_SENT
    elif facts.answer is not None:
        return Reason.ALREADY_ANSWERED
    elif facts.alert and facts.alert.resolved_at and not facts.alert.tells_resolution:
        return Reason.ALERT_RESOLVED
    elif facts.withdrawn:
        return Reason.WITHDRAWN
    elif facts.superseded:
        return Reason.SUPERSEDED
    elif facts.sent_otherwise:
        return Reason.ALREADY_SENT
    elif facts.action_deadline is not None and now >= facts.action_deadline:
        return Reason.ACTION_EXPIRED
    return Reason.DEADLINE_PASSED if now >= facts.delivery.deadline else None


def is_still_on_offer(facts: Facts, now: datetime) -> bool:
    """Whether the person could still act on it. That can outlast the time in which it was worth sending."""
    return facts.action_available and over_for_good(facts, now) in (None, Reason.DEADLINE_PASSED)


def objection(facts: Facts, kind: Kind) -> Reason | None:
    """Why it should not go, even to a person who can be reached."""
    person = facts.person
    if not person.permitted:
        return Reason.NOT_PERMITTED
    if not person.eligible:
        return Reason.INELIGIBLE
    if not facts.action_available:
        return Reason.ACTION_UNAVAILABLE
    if facts.left_audience:
        return Reason.LEFT_AUDIENCE
    if facts.delivery.kind in person.muted:
        return Reason.MUTED
    if person.preference is Preference.OFF:
        return Reason.PREFERENCE_OFF
    if kind.obeys_ignored_organizers and facts.organizer in person.ignored_organizers:
        return Reason.ORGANIZER_IGNORED
    return None


def _held_by_alert(facts: Facts, now: datetime) -> Wait | Stop | None:
    alert, firing = facts.alert, facts.reply_target
    if alert is None:
        return None
    if alert.tells_resolution and firing:
        # Its request may be out. If not, the resolution is about to end it.
        if firing.is_open:
            return Wait(Reason.BEHIND_EARLIER, now + _A_MOMENT)
        return None if firing.may_have_arrived else Stop(Reason.NEVER_TOLD)
    if alert.is_follow_up and alert.acknowledged_by is not None:
        return Stop(Reason.ALERT_ACKNOWLEDGED)
    return Wait(Reason.ALERT_SILENCED, max(alert.silenced_until, now + _A_MOMENT)) if alert.silenced_until else None


def _unwelcome(facts: Facts, kind: Kind, endpoint: Endpoint) -> Reason | None:
    delivery, policy = facts.delivery, facts.delivery.purpose.policy
    if not policy.follows_person:
        return Reason.PAUSED if endpoint.paused else None
    if policy.tries_paused_chat:
        return objection(facts, kind) if facts.heeds_settings else None
    if not facts.person.permitted:
        return Reason.NOT_PERMITTED
    if endpoint.paused:
        return Reason.PAUSED
    sendable_from = delivery.retried_at or delivery.due_at
    if kind.unlinked is Unlinked.WAIT:
        sendable_from = max(sendable_from, facts.linked_at or sendable_from)
    missed = policy.drops_backlog and endpoint.resumed_at is not None and sendable_from < endpoint.resumed_at
    return Reason.MISSED_WHILE_PAUSED if missed else objection(facts, kind)


def _postponed(facts: Facts, kind: Kind, now: datetime) -> Wait | JoinDigest | None:
    delivery, person = facts.delivery, facts.person
    if delivery.purpose is Purpose.DIGEST:
        # A chosen time may lie outside the person's hours, and its parts and retries follow it there.
        return _until_open(person, now) if person.digest_at is None else None
    if kind.outside_hours is OutsideHours.SEND:
        return None
    if kind.outside_hours is OutsideHours.DIGEST and is_listable(facts):
        alone = person.digest_at is None and person.opens_at(now) == now
        return None if alone else JoinDigest()
    return _until_open(person, now)


def _would_expire(facts: Facts, postponed: Wait | JoinDigest, now: datetime) -> bool:
    delivery = facts.delivery
    # A digest that is put off lets go of the items that cannot wait for it, and only then do they decide again.
    if delivery.purpose is Purpose.DIGEST:
        return False
    if isinstance(postponed, Wait):
        return not can_wait(delivery, postponed.until)
    since = max(delivery.due_at, facts.published_at or delivery.created_at)
    goes_at = digest_time(facts.person, begun_at=since, now=now)
    return now < goes_at and not can_wait(delivery, goes_at)


def _until_open(person: Person, now: datetime) -> Wait | None:
    opening = person.opens_at(now)
    reason = Reason.SNOOZED if opening == person.snoozed_until else Reason.OUTSIDE_HOURS
    return Wait(reason, opening) if now < opening else None
