"""Records what requests met, and what follows from it for deliveries, endpoints and the sender."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count

from actors.dispatch.sent_record import note_request
from actors.dispatch.uploads import Uploads
from actors.dispatch.wire import Report
from actors.dispatch.writer import Ledger
from config import with_fields
from db.core.connection import Conn
from db.delivery import attempts, caps, deliveries
from db.delivery.attempts import Unreported
from db.gateway import provisional_ids
from db.messages import sent_messages
from db.monitoring import tallies
from db.senders import chats, credentials, endpoints, registry
from db.senders.registry import Locked
from domain.delivery import Result
from domain.delivery import lifecycle as rules
from domain.delivery.lifecycle import Delivery
from domain.delivery.limits import may_have_arrived
from domain.gateway.call import Relay
from domain.senders.channels import channel_of
from domain.senders.pace import Rates
from domain.senders.routes import TELEGRAM
from domain.states import PAUSES_CHAT, REFUSES_ATTACHMENT, Outcome, Reason, State

log = logging.getLogger("tellwell.worker")


def record(conn: Conn, sender: Locked, reports: Sequence[Report], rates: Rates) -> Locked:
    """Safe to repeat: a report whose lease has been handed in changes nothing.

    The caller holds the sender's lock, and gets back the holds as they now are.
    """
    now, holds = sender.now, sender.holds
    ledger, uploads = Ledger(conn, sender.name, now), Uploads(conn, sender.name, now)
    open_attempts = attempts.unreported(conn, {report.delivery_id for report in reports})
    completions, bookings, refusals, parts, names = [], [], [], [], {}
    real_ids: list[provisional_ids.Confirmed] = []
    not_arrived: list[int] = []
    for report in reports:
        attempt, result, request = open_attempts.pop(report.lease, None), report.result, report.request
        if attempt is None:
            continue
        outcome, items = result.outcome, _items(conn, attempt)
        delivery = _advanced(ledger.latest(attempt.delivery), attempt, report, now)
        ledger.put(delivery)
        for item in items:
            ledger.put(_item_advanced(ledger.latest(item), attempt, result, now))
        parts += note_request(conn, attempt, items, report, now)
        if report.message and report.message.attachments and channel_of(sender.channel or TELEGRAM).uploads_files:
            uploads.end(report.message.attachments, result)
        if request and request.message.relay:
            real_ids += _real_ids(attempt, request.message.relay, result)
            if (taken_over := request.message.relay.takes_over) and result.message_id and not attempt.part:
                provisional_ids.move(conn, taken_over, attempt.address, result.message_id)
        if request and request.endpoint.paused and outcome is Outcome.SENT:
            _resume(conn, sender.name, attempt, request.message.relay, now)
        if result.chat_id is not None:
            names[attempt.address] = str(result.chat_id)
        completions.append(_completion(attempt, report, delivery))
        if not attempt.lapsed and completions[-1].outcome is not Outcome.STARTED:
            ledger.counts[tallies.ATTEMPTS, outcome, result.reason] += 1
        # A refused request takes nothing from the endpoint's pace.
        weight = 0 if outcome is Outcome.FAILED else request.message.weight_in_chat if request else 1
        ready_at, recent = rates.after_request(attempt.address, request.endpoint.recent if request else (), weight, now)
        bookings.append(endpoints.Booking(attempt.address, attempt.lease, ready_at, recent if request else None))
        holds = holds.after(result, chat_id=attempt.address, now=now, asked_at=request.asked_at if request else None)
        if outcome is Outcome.FAILED:
            refusals.append((attempt, report))
            not_arrived += [each.id for each in items or [delivery] if not may_have_arrived(ledger.latest(each))]
    if not completions:
        return sender
    posted = sent_messages.adding(sender.name, parts) if parts else None
    found = provisional_ids.confirming(real_ids) if real_ids else None
    uncounted = caps.releasing(not_arrived) if not_arrived else None
    ledger.save(posted, found, uncounted, attempts.completing(completions, now), endpoints.releasing(bookings))
    for name, chat_id in names.items():
        chats.migrate(conn, sender.name, name, chat_id, now)
        endpoints.resume(conn, sender.name, chat_id, now)
    refused = dict(sender.refused_tokens)
    for attempt, report in refusals:
        _act_on_refusal(conn, sender.name, attempt, report.result, now)
        token, asked_at = report.result.credential, report.request.asked_at if report.request else now
        if token and token not in refused and _refuse_token(conn, sender.name, token, asked_at, now):
            refused[token] = now
    if holds.failures > sender.holds.failures and holds.unreachable_since is None:
        credentials.want_probe(conn, sender.name)
    return replace(registry.change_holds(conn, sender, holds), refused_tokens=refused)


def _real_ids(attempt: Unreported, call: Relay, result: Result) -> list[provisional_ids.Confirmed]:
    chat = str(result.chat_id or attempt.address) if call.is_own_send else None
    return [
        (delivery_id, place, chat, message_id if call.traits.posts else None, file_id)
        for delivery_id in attempt.digest_items or [attempt.delivery.id]
        for place, (message_id, file_id) in zip(call.places or count(), result.posted, strict=False)
    ]


def _resume(conn: Conn, sender: str, attempt: Unreported, call: Relay | None, now: datetime) -> None:
    """For a call of the gateway that has arrived in a paused chat."""
    endpoint = (
        endpoints.current(conn, sender, attempt.address) if call and call.traits.posts and call.is_own_send else None
    )
    # Unless it has been paused since the request left.
    if endpoint and endpoint["paused_at"] and endpoint["access_epoch"] == attempt.access_epoch:
        endpoints.resume(conn, sender, attempt.address, now)


def _advanced(delivery: Delivery, attempt: Unreported, report: Report, now: datetime) -> Delivery:
    result = report.result
    if attempt.lapsed:
        return rules.after_late_result(delivery, result, now, part=attempt.part, total=attempt.parts_total)
    if not delivery.on_wire:
        return rules.after_needless_attempt(delivery, result)
    if result.reason in REFUSES_ATTACHMENT and report.message and report.message.media:
        delivery = rules.after_refused_attachment(delivery, report.message.media, result.reason, result.culprit)
    return rules.after_result(
        delivery, result, now, retry_uncertain=attempt.retry_uncertain, delays=attempt.retry_delays
    )


def _items(conn: Conn, attempt: Unreported) -> list[Delivery]:
    return list(deliveries.load(conn, attempt.digest_items).values()) if attempt.digest_items else []


def _item_advanced(item: Delivery, attempt: Unreported, result: Result, now: datetime) -> Delivery:
    if attempt.lapsed:
        return rules.after_late_result(item, result, now, part=0, total=1)
    return rules.item_after_result(item, result, now, carrier=attempt.delivery.purpose)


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


def _refuse_token(conn: Conn, sender: str, fingerprint: str, asked_at: datetime, now: datetime) -> bool:
    if is_news := credentials.refuse(conn, fingerprint, now, asked_at=asked_at):
        log.error(
            "Telegram refused the bot's token. It sends nothing until that is accepted again or replaced.",
            extra=with_fields(sender=sender, fingerprint=fingerprint),
        )
    return is_news
