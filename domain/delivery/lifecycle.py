"""A delivery and all of its transitions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from domain.content.attachments import Album, blamed
from domain.content.kinds import RETRY_DELAYS
from domain.delivery import Result
from domain.delivery.transitions import Trigger, moved
from domain.senders.routes import DEFAULT_BOT, TELEGRAM
from domain.states import (
    PERMANENT,
    REFUSES_ATTACHMENT,
    REFUSES_SENDER,
    Operation,
    Outcome,
    Purpose,
    Reason,
    State,
    unconfirmed_state,
)

MAX_ATTEMPTS = len(RETRY_DELAYS) + 1
_RESENT_PLAIN = frozenset({Reason.FORMATTING_REFUSED, Reason.BUTTON_REFUSED})
_OF_THE_CONTENT = _RESENT_PLAIN | {Reason.MALFORMED_REQUEST, Reason.CANNOT_RENDER}
# After a refusal of the sender it is the hold that makes the delivery wait.
_NO_DELAY = REFUSES_SENDER | _RESENT_PLAIN | REFUSES_ATTACHMENT
_NO_DELAY |= {Reason.CHAT_MIGRATED, Reason.MESSAGE_GONE, Reason.TOO_OLD_TO_DELETE, Reason.SERVER_TOO_OLD}


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """One operation at one endpoint. The fields from `state` on are those that change."""

    id: int
    purpose: Purpose = Purpose.NOTIFICATION
    inbox_id: int | None = None
    event_id: int | None = None
    recipient_id: str | None = None
    kind: str
    channel: str = TELEGRAM
    sender: str = DEFAULT_BOT
    # The senders that may take over, in order.
    fallback: list[str] | None = None
    # The delivery that it fell back to.
    followed_by: int | None = None
    created_at: datetime
    due_at: datetime
    deadline: datetime

    state: State = State.PENDING
    reason: Reason = Reason.QUEUED
    # That of its latest request, and for an edit or a deletion, the delivery whose sent message that concerns.
    operation: Operation = Operation.SEND
    message_of: int | None = None
    # No attempt starts before this.
    not_before: datetime
    # When a worker next looks at it. None while something else will wake it: its endpoint, or its carrier.
    check_at: datetime | None = None
    waits_on: str | None = None
    # Its carrier: a digest, a batch or a backlog.
    digest_id: int | None = None
    on_wire: bool = False
    attempts: int = 0
    # Attempts that met a refusal of the sender, which is no fault of this delivery.
    excused: int = 0
    max_attempts: int = MAX_ATTEMPTS
    # How many attempts may have arrived, apart from the one whose confirmation counts.
    doubts: int = 0
    plain: bool = False
    # The places of the event's files that go as documents, and of its attachments that do not go.
    as_documents: list[int] | None = None
    left_out: list[int] | None = None
    parts_sent: int = 0
    parts_total: int = 1
    address: str | None = None
    thread_id: int | None = None
    last_error: str | None = None
    retried_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def attempts_used(self) -> int:
        return self.attempts - self.excused


def restored(fields: dict[str, Any]) -> Delivery:
    """It takes over a value for every field. A frozen dataclass's own constructor would show in the send rate."""
    delivery = object.__new__(Delivery)
    object.__setattr__(delivery, "__dict__", fields)
    return delivery


def _changed(delivery: Delivery, **changes: Any) -> Delivery:
    return restored(vars(delivery) | changes)


def waiting(delivery: Delivery, reason: Reason, *, until: datetime | None) -> Delivery:
    return _changed(delivery, reason=reason, check_at=until, waits_on=None)


def waiting_on_endpoint(delivery: Delivery, address: str) -> Delivery:
    return _changed(delivery, reason=Reason.CHAT_BUSY, check_at=None, waits_on=address)


def waiting_in_line(
    delivery: Delivery, address: str, thread_id: int | None, *, until: datetime, reason: Reason = Reason.BEHIND_EARLIER
) -> Delivery:
    """With its address on record, later ones find it and keep behind it in turn."""
    parts_sent = delivery.parts_sent if address == delivery.address else 0
    behind = waiting(delivery, reason, until=until)
    return _changed(behind, address=address, thread_id=thread_id, parts_sent=parts_sent)


def in_batch(delivery: Delivery, carrier_id: int, purpose: Purpose) -> Delivery:
    """`purpose` is the carrier's."""
    return _changed(waiting(delivery, _awaiting(purpose), until=None), digest_id=carrier_id)


def out_of_batch(item: Delivery) -> Delivery:
    """It has its own place in the queue again."""
    return _changed(waiting(item, Reason.QUEUED, until=item.not_before), digest_id=None)


def _awaiting(carrier: Purpose) -> Reason:
    return Reason.AWAITING_DIGEST if carrier is Purpose.DIGEST else Reason.AWAITING_BATCH


def operating(delivery: Delivery, operation: Operation, *, on: int | None) -> Delivery:
    is_same = (delivery.operation, delivery.message_of) == (operation, on)
    return delivery if is_same else _changed(delivery, operation=operation, message_of=on)


def without(delivery: Delivery, places: Sequence[int]) -> Delivery:
    return _changed(delivery, left_out=sorted({*(delivery.left_out or ()), *places})) if places else delivery


def after_refused_attachment(delivery: Delivery, album: Album, reason: Reason, culprit: int | None) -> Delivery:
    """A photo, a video or a sound is tried as a document, and an id as an upload. What else is refused is left out."""
    refused = blamed(album, culprit)
    if reason is Reason.FILE_ID_REFUSED:
        return delivery
    if reason is Reason.PHOTO_REFUSED and refused[0].type.can_go_as_document:
        return _changed(delivery, as_documents=sorted({*(delivery.as_documents or ()), *(e.place for e in refused)}))
    # A chat that forbids one of an album forbids them all.
    return without(delivery, [each.place for each in (album if reason is Reason.MEDIA_FORBIDDEN else refused)])


def must_save_the_text(delivery: Delivery) -> bool:
    """When attachments keep being refused one by one, the last attempt goes without those that are left."""
    is_last = delivery.state is State.PENDING and delivery.attempts_used + 1 >= delivery.max_attempts
    return is_last and (delivery.last_error or "").partition(":")[0] in REFUSES_ATTACHMENT


def started(delivery: Delivery, *, address: str, thread_id: int | None, part: int, total: int) -> Delivery:
    """A request is about to leave. The next part of a message belongs to the attempt that is still open."""
    return _changed(
        delivery,
        state=moved(delivery.state, Trigger.START, State.SENDING),
        reason=Reason.IN_FLIGHT,
        check_at=None,
        waits_on=None,
        on_wire=True,
        address=address,
        thread_id=thread_id,
        attempts=delivery.attempts + (delivery.state is State.PENDING),
        parts_sent=part,
        parts_total=total,
    )


def carried(item: Delivery, *, address: str, thread_id: int | None) -> Delivery:
    """An item leaves in a request of its carrier, whose attempt that is."""
    return _changed(started(item, address=address, thread_id=thread_id, part=0, total=1), attempts=item.attempts)


def ended(delivery: Delivery, reason: Reason, now: datetime, *, error: str | None = None) -> Delivery:
    return _changed(
        waiting(delivery, reason, until=None),
        state=moved(delivery.state, Trigger.END, unconfirmed_state(reason, doubts=delivery.doubts)),
        on_wire=False,
        last_error=error or delivery.last_error,
        finished_at=now,
    )


def sent(
    delivery: Delivery, now: datetime, *, reason: Reason = Reason.CONFIRMED, by: Trigger = Trigger.CONFIRM
) -> Delivery:
    return _changed(
        delivery,
        state=moved(delivery.state, by, State.SENT),
        reason=Reason.ATTACHMENT_MISSING if delivery.left_out and reason is Reason.CONFIRMED else reason,
        # However often an edit was applied, the chat has it once.
        doubts=delivery.doubts if delivery.operation is Operation.SEND else 0,
        check_at=None,
        waits_on=None,
        on_wire=False,
        parts_sent=delivery.parts_total,
        last_error=None,
        finished_at=now,
    )


def after_result(
    delivery: Delivery,
    result: Result,
    now: datetime,
    *,
    retry_uncertain: bool,
    delays: Sequence[timedelta] = RETRY_DELAYS,
) -> Delivery:
    """The answer to the request that is on the wire."""
    if result.outcome is Outcome.SENT:
        if delivery.parts_sent + 1 == delivery.parts_total:
            return sent(delivery, now, reason=result.reason)
        # After a retry it takes its first place again, or what has queued up behind it would come between its parts.
        place = min(delivery.not_before, delivery.due_at)
        next_part = waiting(delivery, Reason.BETWEEN_PARTS, until=place)
        return _changed(next_part, on_wire=False, not_before=place, parts_sent=delivery.parts_sent + 1)

    uncertain = result.outcome is Outcome.UNCERTAIN
    failed = _changed(
        delivery,
        on_wire=False,
        doubts=delivery.doubts + uncertain,
        excused=delivery.excused + (result.reason in REFUSES_SENDER),
        last_error=result.error,
    )
    # A new version goes as a new message when the one to edit is gone.
    is_edit_of_news = delivery.purpose.policy.follows_person and delivery.message_of is not None
    goes_anew = result.reason is Reason.MESSAGE_GONE and is_edit_of_news
    if (result.reason in PERMANENT and not goes_anew) or (result.reason in _RESENT_PLAIN and delivery.plain):
        return ended(failed, result.reason, now)
    if uncertain and not retry_uncertain and delivery.operation is Operation.SEND:
        return ended(failed, Reason.NOT_REPEATED, now)
    failed = _changed(failed, plain=delivery.plain or result.reason in _RESENT_PLAIN)
    is_at_once, used = result.reason in _NO_DELAY, failed.attempts_used
    if used >= delivery.max_attempts or (used > len(delays) and not is_at_once):
        return ended(failed, Reason.ATTEMPTS_EXHAUSTED, now)
    due = now if is_at_once else now + max(delays[used - 1], result.retry_after)
    if due >= delivery.deadline:
        return ended(failed, Reason.DEADLINE_BEFORE_RETRY, now)
    # With no delay it keeps its place, ahead of what was queued for the endpoint after it.
    # But what reads as a refused account may be its own trouble, and from there it would renew the hold for ever.
    keeps_place = due == now and result.reason is not Reason.ACCOUNT_REFUSED
    again_at = delivery.not_before if keeps_place else due
    return _changed(
        waiting(failed, Reason.RETRY_SCHEDULED, until=again_at),
        state=moved(delivery.state, Trigger.RETRY, State.PENDING),
        not_before=again_at,
    )


def after_late_result(delivery: Delivery, result: Result, now: datetime, *, part: int, total: int) -> Delivery:
    """An answer that came after its lease had lapsed. It can settle a doubt, but schedules nothing."""
    if result.outcome is Outcome.UNCERTAIN:
        return delivery
    settled = _changed(delivery, doubts=max(delivery.doubts - 1, 0))
    if result.outcome is Outcome.SENT:
        if part + 1 == total and delivery.state is not State.SENT:
            return sent(settled, now, reason=result.reason, by=Trigger.CONFIRM_LATE)
        if (part, total) != (delivery.parts_sent, delivery.parts_total) or delivery.on_wire:
            # It has been sent again meanwhile, and the doubt is all that tells of the second copy.
            return delivery
        settled = _changed(settled, parts_sent=part + 1)
    if settled.state is State.UNCERTAIN and not settled.doubts:
        certain = unconfirmed_state(settled.reason, doubts=0)
        return _changed(settled, state=moved(settled.state, Trigger.REFUSE_LATE, certain))
    return settled


def after_press(delivery: Delivery, now: datetime) -> Delivery:
    """Its buttons were pressed, and they are on its last part. That confirms an attempt that was in doubt."""
    if delivery.state is State.SENT or delivery.on_wire or not delivery.doubts:
        return delivery
    total = delivery.parts_total
    return after_late_result(delivery, Result(Reason.CONFIRMED_BY_PRESS), now, part=total - 1, total=total)


def after_needless_attempt(delivery: Delivery, result: Result) -> Delivery:
    """An earlier attempt's confirmation came in while this one was out, so this one may be a duplicate."""
    return _changed(delivery, doubts=delivery.doubts + (result.outcome is not Outcome.FAILED))


def item_after_result(item: Delivery, result: Result, now: datetime, *, carrier: Purpose) -> Delivery:
    """An item whose carrier has just been answered."""
    if not item.on_wire:
        return after_needless_attempt(item, result)
    if result.outcome is Outcome.SENT:
        return sent(item, now, reason=result.reason)
    return _changed(
        item,
        state=moved(item.state, Trigger.RETRY, State.PENDING),
        reason=_awaiting(carrier),
        on_wire=False,
        doubts=item.doubts + (result.outcome is Outcome.UNCERTAIN),
    )


def item_after_batch(item: Delivery, carrier: Delivery, now: datetime) -> Delivery:
    """An item that is still waiting when its carrier ends shares that fate, unless all that was carried went well."""
    if carrier.state is State.SENT or carrier.reason is Reason.NOTHING_LEFT:
        return out_of_batch(item)
    # It joined in the very transaction that found its carrier too old.
    if carrier.reason is Reason.DEADLINE_PASSED and carrier.deadline < item.deadline and now < item.deadline:
        return out_of_batch(item)
    if carrier.purpose is Purpose.BACKLOG and carrier.reason in _OF_THE_CONTENT and not item.doubts:
        # One text may be to blame, so each is tried alone.
        return _changed(out_of_batch(item), last_error=carrier.last_error or str(carrier.reason))
    return ended(item, carrier.reason, now, error=carrier.last_error)


def retried_by_hand(delivery: Delivery, now: datetime, *, carrier: Purpose = Purpose.DIGEST) -> Delivery:
    """It gets what is left of its attempts, or one more if none is left."""
    state = moved(delivery.state, Trigger.RETRY_BY_HAND, State.PENDING)
    reopened = _changed(delivery, state=state, last_error=None, retried_at=now, finished_at=None)
    if not (delivery.parts_sent or delivery.doubts):
        # The text was refused without its files too, so they may never have been the cause.
        reopened = _changed(reopened, left_out=None)
    if delivery.digest_id is not None:
        return in_batch(reopened, delivery.digest_id, carrier)
    return _changed(
        waiting(reopened, Reason.MANUAL_RETRY, until=now),
        not_before=now,
        max_attempts=max(delivery.max_attempts, delivery.attempts_used + 1),
    )
