"""Records what requests met, and what follows from it for deliveries, endpoints and the sender."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from actors.ledger import Ledger
from config import with_fields
from db import attempts, chats, credentials, deliveries, endpoints, senders, sent_messages, tallies
from db.attempts import Unreported
from db.connection import Conn
from db.senders import Locked
from domain import delivery as rules
from domain.delivery import Delivery, Result
from domain.pace import Rates
from domain.states import PAUSES_CHAT, Operation, Outcome, Reason, State

log = logging.getLogger("tellwell.worker")


@dataclass(slots=True)
class Report:
    delivery_id: int
    lease: int
    result: Result
    elapsed_ms: int | None = None


def record(conn: Conn, sender: Locked, reports: Sequence[Report], rates: Rates) -> Locked:
    """Safe to repeat: a report whose lease has been handed in changes nothing.

    The caller holds the sender's lock, and gets back the holds as they now are.
    """
    now, holds = sender.now, sender.holds
    ledger = Ledger(conn, sender.name, now)
    open_attempts = attempts.unreported(conn, {report.delivery_id for report in reports})
    completions, bookings, refusals, parts = [], [], [], []
    for report in reports:
        attempt, result = open_attempts.pop(report.lease, None), report.result
        if attempt is None:
            continue
        outcome, items = result.outcome, _items(conn, attempt)
        delivery = _advanced(ledger.latest(attempt.delivery), attempt, result, now)
        ledger.put(delivery)
        for item in items:
            ledger.put(_item_advanced(ledger.latest(item), attempt, result, now))
        parts += _sent_parts(attempt, items, result)
        completions.append(_completion(attempt, report, delivery))
        if not attempt.lapsed and completions[-1].outcome is not Outcome.STARTED:
            ledger.counts[tallies.ATTEMPTS, outcome, result.reason] += 1
        # A refused request takes nothing from the endpoint's pace.
        pause = timedelta(0) if outcome is Outcome.FAILED else rates.chat_interval(attempt.address)
        bookings.append(endpoints.Booking(attempt.address, attempt.lease, now + pause))
        holds = holds.after(result, chat_id=attempt.address, now=now)
        if outcome is Outcome.FAILED:
            refusals.append((attempt, result))
    if not completions:
        return sender
    if parts:
        sent_messages.add(conn, sender.name, parts, now)
    ledger.save()
    attempts.complete(conn, completions, now)
    endpoints.release(conn, bookings)
    for attempt, result in refusals:
        _act_on_refusal(conn, sender.name, attempt, result, now)
    refused = {result.credential: now for _, result in refusals if result.credential}
    recorded = replace(sender, holds=holds, refused_tokens={**refused, **sender.refused_tokens})
    if holds != sender.holds:
        _save_holds(conn, sender, recorded)
    return recorded


def _sent_parts(attempt: Unreported, items: Sequence[Delivery], result: Result) -> list[sent_messages.Part]:
    delivery, message_id = attempt.delivery, result.message_id
    if result.outcome is not Outcome.SENT or message_id is None or delivery.operation is not Operation.SEND:
        return []
    where = (attempt.address, None if result.reason is Reason.TOPIC_IGNORED else attempt.thread_id, message_id)
    is_last = attempt.part + 1 == attempt.parts_total
    own = sent_messages.Part(delivery.id, attempt.part, *where, delivery.inbox_id if is_last else None)
    return [own, *(sent_messages.Part(item.id, 0, *where, None) for item in items)]


def _advanced(delivery: Delivery, attempt: Unreported, result: Result, now: datetime) -> Delivery:
    if attempt.lapsed:
        return rules.after_late_result(delivery, result, now, part=attempt.part, total=attempt.parts_total)
    if not delivery.on_wire:
        return rules.after_needless_attempt(delivery, result)
    return rules.after_result(delivery, result, now, retry_uncertain=attempt.retry_uncertain)


def _items(conn: Conn, attempt: Unreported) -> list[Delivery]:
    return list(deliveries.load(conn, attempt.digest_items).values()) if attempt.digest_items else []


def _item_advanced(item: Delivery, attempt: Unreported, result: Result, now: datetime) -> Delivery:
    if attempt.lapsed:
        return rules.after_late_result(item, result, now, part=0, total=1)
    return rules.item_after_result(item, result, now)


def _completion(attempt: Unreported, report: Report, delivery: Delivery) -> attempts.Completion:
    result = report.result
    outcome, error = result.outcome, result.error
    if outcome is Outcome.SENT and attempt.part + 1 < attempt.parts_total:
        if delivery.state is State.SENDING and not attempt.lapsed:
            outcome = Outcome.STARTED
        else:
            where = f"stopped after part {attempt.part + 1} of {attempt.parts_total}"
            outcome, error = Outcome.FAILED, Result(Reason.LEASE_LAPSED, where).error
    return attempts.Completion(
        delivery_id=delivery.id,
        number=attempt.number,
        outcome=outcome,
        error=error,
        elapsed_ms=report.elapsed_ms,
        confirmed=result.outcome is Outcome.SENT,
        reported=result.reason is not Reason.LEASE_LAPSED,
    )


def _act_on_refusal(conn: Conn, sender: str, attempt: Unreported, result: Result, now: datetime) -> None:
    if result.reason in PAUSES_CHAT:
        endpoints.pause(conn, sender, attempt.address, result.reason, now, seen_epoch=attempt.access_epoch)
    elif result.reason is Reason.RATE_LIMITED:
        endpoints.hold(conn, sender, attempt.address, now + result.retry_after)
    elif result.new_chat_id is not None and str(result.new_chat_id) != attempt.address:
        chats.migrate(conn, sender, attempt.address, str(result.new_chat_id), now)
    elif result.credential is not None and credentials.refuse(conn, result.credential, now):
        log.error(
            "Telegram refused the bot's token. It sends nothing until that is accepted again or replaced.",
            extra=with_fields(sender=sender, fingerprint=result.credential),
        )


def _save_holds(conn: Conn, before: Locked, after: Locked) -> None:
    senders.save_holds(conn, after.name, after.holds)
    hold, earlier = after.hold(None), before.hold(None)
    if hold and (earlier is None or hold.reason is not earlier.reason):
        cause = after.holds.refusal if hold.reason is Reason.ACCOUNT_REFUSED else None
        log.warning("Holding a sender", extra=with_fields(sender=after.name, reason=hold.reason, cause=cause))
