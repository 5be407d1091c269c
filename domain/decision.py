"""The checks before every attempt."""

from dataclasses import dataclass
from datetime import datetime

from domain.facts import Chat, Facts, Person
from domain.hours import is_open, next_opening, next_time_of_day
from domain.kinds import Kind, OutsideHours
from domain.states import Preference, Purpose, Reason


@dataclass(frozen=True, slots=True)
class Send:
    chat: Chat
    silent: bool = False


@dataclass(frozen=True, slots=True)
class Wait:
    reason: Reason
    until: datetime


@dataclass(frozen=True, slots=True)
class JoinDigest:
    pass


@dataclass(frozen=True, slots=True)
class Stop:
    """Suppress, expire or fail: the reason says which."""

    reason: Reason


Decision = Send | Wait | JoinDigest | Stop


def decide(facts: Facts, now: datetime) -> Decision:
    delivery, kind, chat = facts.delivery, facts.kind, facts.chat
    if kind is None:
        return Stop(Reason.UNKNOWN_KIND)
    if reason := _over_for_good(facts, now):
        return Stop(reason)
    # All that follows can change back, so it counts only once the delivery is due.
    if now < delivery.not_before:
        return Wait(Reason.RETRY_SCHEDULED if delivery.attempts else Reason.SCHEDULED, delivery.not_before)
    if delivery.purpose is Purpose.DIGEST and delivery.attempts == 0:
        due = digest_time(facts.person, begun_at=delivery.due_at, now=now)
        if now < due:
            return Wait(Reason.SCHEDULED, due)
    if chat is None:
        return Stop(Reason.UNLINKED)
    if reason := _unwelcome(facts, kind, chat):
        return Stop(reason)
    return _postponed(facts, kind, now) or Send(chat, silent=facts.person.preference is Preference.SILENT)


def why_button_is_dead(facts: Facts, now: datetime) -> str | None:
    if facts.withdrawn:
        return "withdrawn"
    if not facts.action_available:
        return "closed"
    return "lapsed" if _action_expired(facts, now) else None


def digest_time(person: Person, *, begun_at: datetime, now: datetime) -> datetime:
    """When a digest goes out: at the person's chosen time, or else when their hours are next open."""
    if person.digest_at is None:
        return next_opening(person.hours, person.zone, now)
    # A time chosen today that has already gone by means tomorrow, not at once.
    since = max(begun_at, person.schedule_changed_at or begun_at)
    return next_time_of_day(person.digest_at, person.zone, since)


def _action_expired(facts: Facts, now: datetime) -> bool:
    return facts.action_deadline is not None and now >= facts.action_deadline


def _over_for_good(facts: Facts, now: datetime) -> Reason | None:
    if facts.delivery.purpose is Purpose.BUTTON_REMOVAL:
        if not why_button_is_dead(facts, now):
            return Reason.NOTHING_LEFT
    elif facts.withdrawn:
        return Reason.WITHDRAWN
    elif facts.superseded:
        return Reason.SUPERSEDED
    elif _action_expired(facts, now):
        return Reason.ACTION_EXPIRED
    return Reason.DEADLINE_PASSED if now >= facts.delivery.deadline else None


def _unwelcome(facts: Facts, kind: Kind, chat: Chat) -> Reason | None:
    delivery, person = facts.delivery, facts.person
    # An answer to a command and an edit notify nobody, so no preference stands in their way.
    if delivery.purpose in (Purpose.REPLY, Purpose.BUTTON_REMOVAL):
        return Reason.PAUSED if chat.paused else None
    # A digest is no backlog itself: each of its items is judged by when it fell due.
    missed = (
        delivery.purpose is not Purpose.DIGEST
        and chat.resumed_at is not None
        and (delivery.retried_at or delivery.due_at) < chat.resumed_at
    )
    objections = (
        (not person.permitted, Reason.NOT_PERMITTED),
        (chat.paused, Reason.PAUSED),
        (missed, Reason.MISSED_WHILE_PAUSED),
        (not person.eligible, Reason.INELIGIBLE),
        (not facts.action_available, Reason.ACTION_UNAVAILABLE),
        (delivery.kind in person.muted, Reason.MUTED),
        (person.preference is Preference.OFF, Reason.PREFERENCE_OFF),
        (
            kind.obeys_ignored_organizers and facts.organizer in person.ignored_organizers,
            Reason.ORGANIZER_IGNORED,
        ),
    )
    return next((reason for holds, reason in objections if holds), None)


def _postponed(facts: Facts, kind: Kind, now: datetime) -> Wait | JoinDigest | None:
    delivery, person = facts.delivery, facts.person
    if delivery.purpose is Purpose.DIGEST:
        # A chosen time may lie outside the person's hours, and its parts and retries follow it there.
        return _until_open(person, now) if person.digest_at is None else None
    if delivery.digest_id is not None:
        return JoinDigest()
    if kind.outside_hours is OutsideHours.SEND:
        return None
    # Once part of it is in the chat, a digest would announce it a second time.
    if kind.outside_hours is OutsideHours.DIGEST and not delivery.parts_sent:
        alone = person.digest_at is None and is_open(person.hours, person.zone, now)
        return None if alone else JoinDigest()
    return _until_open(person, now)


def _until_open(person: Person, now: datetime) -> Wait | None:
    opening = next_opening(person.hours, person.zone, now)
    return Wait(Reason.OUTSIDE_HOURS, opening) if now < opening else None
