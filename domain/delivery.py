"""A delivery and all of its transitions."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from domain.states import CONFIRMS, MAY_HAVE_ARRIVED, PERMANENT, Outcome, Purpose, Reason, State, unconfirmed_state

RETRY_DELAYS = tuple(timedelta(seconds=seconds) for seconds in (30, 120, 600, 3600, 21600))
MAX_ATTEMPTS = len(RETRY_DELAYS) + 1
_RESENT_PLAIN = frozenset({Reason.FORMATTING_REFUSED, Reason.BUTTON_REFUSED})
# After a refused token it is the hold on the bot that makes the delivery wait.
_NO_DELAY = _RESENT_PLAIN | {Reason.CHAT_MIGRATED, Reason.TOKEN_REFUSED}


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery:
    id: int
    purpose: Purpose = Purpose.NOTIFICATION
    event_id: int | None = None
    recipient_id: str | None = None
    kind: str
    channel: str = "telegram"
    created_at: datetime
    due_at: datetime
    deadline: datetime

    state: State = State.PENDING
    reason: Reason = Reason.QUEUED
    # No attempt starts before this.
    not_before: datetime
    # When a worker next looks at it. None while something else will wake it: its chat, or its digest.
    check_at: datetime | None = None
    waits_on_chat: int | None = None
    digest_id: int | None = None
    on_wire: bool = False
    attempts: int = 0
    max_attempts: int = MAX_ATTEMPTS
    # How many attempts may have arrived, apart from the one whose confirmation counts.
    doubts: int = 0
    plain: bool = False
    parts_sent: int = 0
    parts_total: int = 1
    chat_id: int | None = None
    thread_id: int | None = None
    message_id: int | None = None
    last_error: str | None = None
    retried_at: datetime | None = None
    finished_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """What one request met. `detail` is safe to store: it holds no token, message text or URL."""

    reason: Reason
    detail: str = ""
    retry_after: timedelta = timedelta(0)
    new_chat_id: int | None = None
    message_id: int | None = None
    # The fingerprint of a refused token, which may have been replaced while the request was out.
    credential: str | None = None

    @property
    def outcome(self) -> Outcome:
        if self.reason in CONFIRMS:
            return Outcome.SENT
        return Outcome.UNCERTAIN if self.reason in MAY_HAVE_ARRIVED else Outcome.FAILED

    @property
    def error(self) -> str | None:
        if self.reason in CONFIRMS:
            return None
        return f"{self.reason}: {self.detail}" if self.detail else str(self.reason)


def waiting(delivery: Delivery, reason: Reason, *, until: datetime | None) -> Delivery:
    return replace(delivery, reason=reason, check_at=until, waits_on_chat=None)


def waiting_on_chat(delivery: Delivery, chat_id: int) -> Delivery:
    return replace(delivery, reason=Reason.CHAT_BUSY, check_at=None, waits_on_chat=chat_id)


def in_digest(delivery: Delivery, digest_id: int) -> Delivery:
    return replace(waiting(delivery, Reason.AWAITING_DIGEST, until=None), digest_id=digest_id)


def on_wire(delivery: Delivery, *, chat_id: int, thread_id: int | None) -> Delivery:
    return replace(
        delivery,
        reason=Reason.IN_FLIGHT,
        check_at=None,
        waits_on_chat=None,
        state=State.SENDING,
        on_wire=True,
        chat_id=chat_id,
        thread_id=thread_id,
    )


def started(delivery: Delivery, *, chat_id: int, thread_id: int | None, part: int, total: int) -> Delivery:
    """A request is about to leave. The next part of a message belongs to the attempt that is still open."""
    return replace(
        on_wire(delivery, chat_id=chat_id, thread_id=thread_id),
        attempts=delivery.attempts + (delivery.state is State.PENDING),
        parts_sent=part,
        parts_total=total,
    )


def ended(delivery: Delivery, reason: Reason, now: datetime, *, error: str | None = None) -> Delivery:
    return replace(
        waiting(delivery, reason, until=None),
        state=unconfirmed_state(reason, doubts=delivery.doubts),
        on_wire=False,
        last_error=error or delivery.last_error,
        finished_at=now,
    )


def sent(delivery: Delivery, now: datetime, *, message_id: int | None) -> Delivery:
    return replace(
        delivery,
        reason=Reason.CONFIRMED,
        check_at=None,
        waits_on_chat=None,
        state=State.SENT,
        on_wire=False,
        parts_sent=delivery.parts_total,
        message_id=message_id,
        last_error=None,
        finished_at=now,
    )


def after_result(delivery: Delivery, result: Result, now: datetime, *, retry_uncertain: bool) -> Delivery:
    """The answer to the request that is on the wire."""
    if result.outcome is Outcome.SENT:
        if delivery.parts_sent + 1 == delivery.parts_total:
            return sent(delivery, now, message_id=result.message_id)
        next_part = waiting(delivery, Reason.BETWEEN_PARTS, until=delivery.not_before)
        return replace(next_part, on_wire=False, parts_sent=delivery.parts_sent + 1)

    uncertain = result.outcome is Outcome.UNCERTAIN
    failed = replace(delivery, on_wire=False, doubts=delivery.doubts + uncertain, last_error=result.error)
    if result.reason in PERMANENT or (result.reason in _RESENT_PLAIN and delivery.plain):
        return ended(failed, result.reason, now)
    if uncertain and not retry_uncertain:
        return ended(failed, Reason.NOT_REPEATED, now)
    failed = replace(failed, plain=delivery.plain or result.reason in _RESENT_PLAIN)
    if delivery.attempts >= delivery.max_attempts:
        return ended(failed, Reason.ATTEMPTS_EXHAUSTED, now)
    due = now + retry_delay(delivery.attempts, result)
    if due >= delivery.deadline:
        return ended(failed, Reason.DEADLINE_BEFORE_RETRY, now)
    # With no delay it keeps its place, ahead of what was queued for the chat after it.
    turn = delivery.not_before if due == now else due
    return replace(waiting(failed, Reason.RETRY_SCHEDULED, until=turn), state=State.PENDING, not_before=turn)


def retry_delay(attempt: int, result: Result) -> timedelta:
    if result.reason in _NO_DELAY:
        return timedelta(0)
    return max(RETRY_DELAYS[attempt - 1], result.retry_after)


def after_late_result(delivery: Delivery, result: Result, now: datetime, *, part: int, total: int) -> Delivery:
    """An answer that came after its lease had lapsed. It can settle a doubt, but schedules nothing."""
    if result.outcome is Outcome.UNCERTAIN:
        return delivery
    settled = replace(delivery, doubts=max(delivery.doubts - 1, 0))
    if result.outcome is Outcome.SENT:
        if part + 1 == total and delivery.state is not State.SENT:
            return sent(settled, now, message_id=result.message_id)
        if (part, total) != (delivery.parts_sent, delivery.parts_total) or delivery.on_wire:
            # It has been sent again meanwhile, and the doubt is all that tells of the second copy.
            return delivery
        settled = replace(settled, parts_sent=part + 1)
    if settled.state is State.UNCERTAIN:
        return replace(settled, state=unconfirmed_state(settled.reason, doubts=settled.doubts))
    return settled


def after_needless_attempt(delivery: Delivery, result: Result) -> Delivery:
    """An earlier attempt's confirmation came in while this one was out, so this one may be a duplicate."""
    return replace(delivery, doubts=delivery.doubts + (result.outcome is not Outcome.FAILED))


def item_after_result(item: Delivery, result: Result, now: datetime) -> Delivery:
    """An item whose digest has just been answered."""
    if not item.on_wire:
        return after_needless_attempt(item, result)
    if result.outcome is Outcome.SENT:
        return sent(item, now, message_id=result.message_id)
    return replace(
        item,
        state=State.PENDING,
        reason=Reason.AWAITING_DIGEST,
        on_wire=False,
        doubts=item.doubts + (result.outcome is Outcome.UNCERTAIN),
    )


def retried_by_hand(delivery: Delivery, now: datetime) -> Delivery:
    """It gets what is left of its attempts, or one more if none is left."""
    reopened = replace(delivery, state=State.PENDING, last_error=None, retried_at=now, finished_at=None)
    if delivery.digest_id is not None:
        return in_digest(reopened, delivery.digest_id)
    return replace(
        waiting(reopened, Reason.MANUAL_RETRY, until=now),
        not_before=now,
        max_attempts=max(delivery.max_attempts, delivery.attempts + 1),
    )
