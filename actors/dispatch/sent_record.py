"""Keeps the record of what stands in a chat in step with what each request did there."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from actors.dispatch.wire import Report
from db.core.connection import Conn
from db.delivery.attempts import Unreported
from db.messages import sent_messages
from db.messages.sent_messages import Part
from domain.delivery.lifecycle import Delivery
from domain.messages.revisions import after_pin, after_request
from domain.messages.sent import STRAGGLER_TIME, Notice, Presence, form_after_edit, form_of
from domain.states import Operation, Outcome, Purpose, Reason


def note_request(
    conn: Conn, attempt: Unreported, items: Sequence[Delivery], report: Report, now: datetime
) -> list[Part]:
    """Returns the messages that are to be added to the record."""
    delivery, message = attempt.delivery, report.message
    # Only a lapsed lease is reported without its message, and then the delivery has not moved on.
    operation = delivery.operation if message is None else message.operation
    if operation is Operation.SEND:
        if attempt.part == 0 and attempt.parts_total > 1 and report.result.outcome is Outcome.SENT:
            sent_messages.keep_copies_elsewhere(conn, delivery.id, attempt.address)
        return _posted(attempt, items, report, now)
    if delivery.purpose is Purpose.REPLY:
        return []
    if not attempt.lapsed:
        return _changed(conn, attempt, operation, report, now)
    if report.result.outcome is not Outcome.FAILED:
        _doubt_the_newest(conn, delivery, now)
    return []


def _posted(attempt: Unreported, items: Sequence[Delivery], report: Report, now: datetime) -> list[Part]:
    delivery, result = attempt.delivery, report.result
    if result.outcome is not Outcome.SENT or result.message_id is None:
        return []
    shows = report.message.shows if report.message else None
    own = Part(
        delivery_id=delivery.id,
        part=attempt.part,
        address=attempt.address if result.chat_id is None else str(result.chat_id),
        thread_id=None if result.reason is Reason.TOPIC_IGNORED else attempt.thread_id,
        message_id=result.message_id,
        album=[message_id for message_id, _ in result.posted] if len(result.posted) > 1 else None,
        form=form_of(report.message) if report.message else None,
        event_id=delivery.event_id if attempt.part + 1 == attempt.parts_total else None,
        # A change that came while the request was out found no message to look at.
        check_at=now if shows or (delivery.event_id and (attempt.touched or attempt.lapsed)) else None,
        shows=shows,
    )
    return [
        own,
        *(replace(own, delivery_id=item.id, part=0, is_own=False, shows=None, check_at=None) for item in items),
    ]


def _changed(conn: Conn, attempt: Unreported, operation: Operation, report: Report, now: datetime) -> list[Part]:
    delivery, result = attempt.delivery, report.result
    old = sent_messages.edited_by(conn, delivery.id)
    if old is None:
        return []
    if operation is Operation.PIN:
        sent_messages.save(conn, after_pin(old, result))
        return []
    if not delivery.purpose.policy.follows_person or result.outcome is Outcome.FAILED:
        tried = form_of(report.message) if report.message else None
        after = after_request(old, operation, result, report.request.notice if report.request else None, tried=tried)
        # A new version is tried again by itself. A revision has ended, so the sweep must queue another.
        goes_again = after.form is not old.form and not delivery.purpose.policy.follows_person
        # The edit may have taken the turn of a pin.
        check_at = now if goes_again or (old.to_pin and result.outcome is Outcome.SENT) else None
        if report.message and report.message.shows and result.outcome is Outcome.SENT:
            # Its alerts may have changed back while the request was out, and an edit in doubt may land after this one.
            is_settled = old.notice is not Notice.UNKNOWN
            after = replace(after, shows=report.message.shows if is_settled else None)
            check_at = now if is_settled else now + STRAGGLER_TIME
        sent_messages.save(conn, after, check_at=check_at)
        return []
    # A new version owns the message from the moment that it may show, so that no edit for the old one follows.
    follows_a_doubt = old.notice is Notice.UNKNOWN and old.delivery_id != delivery.id
    if old.delivery_id != delivery.id:
        is_certain = result.outcome is Outcome.SENT
        sent_messages.save(conn, replace(old, state=Presence.REPLACED, notice=None if is_certain else Notice.UNKNOWN))
    repeat_at = now + STRAGGLER_TIME if follows_a_doubt and result.outcome is Outcome.SENT else None
    new = Part(
        delivery_id=delivery.id,
        address=old.address,
        thread_id=old.thread_id,
        message_id=old.message_id,
        form=form_after_edit(old.form, report.message, is_confirmed=result.outcome is Outcome.SENT),
        notice=Notice.UNKNOWN if follows_a_doubt or result.outcome is Outcome.UNCERTAIN else None,
        event_id=delivery.event_id,
        check_at=now if attempt.touched else repeat_at,
    )
    return [new]


def _doubt_the_newest(conn: Conn, delivery: Delivery, now: datetime) -> None:
    """An edit whose worker was held up may have landed on top of whatever came after it."""
    newest = sent_messages.edited_by(conn, delivery.id)
    if newest is not None and newest.state is Presence.REPLACED:
        newest = sent_messages.last_of_series(conn, delivery.sender, delivery.inbox_id)
    if newest is not None and (newest.delivery_id != delivery.id or not delivery.purpose.policy.follows_person):
        sent_messages.save(conn, replace(newest, notice=Notice.UNKNOWN), check_at=now)
