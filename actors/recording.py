"""Records what requests met, and what follows from it for deliveries, chats and the bot."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from actors.ledger import Ledger
from config import with_fields
from db import attempts, chats, credentials, deliveries, dispatch, tallies
from db.attempts import Unreported
from db.connection import Conn
from domain import delivery as rules
from domain.delivery import Delivery, Result
from domain.pace import Holds, Rates
from domain.states import PAUSES_CHAT, Outcome, Reason, State

log = logging.getLogger("tellwell.worker")


@dataclass(frozen=True, slots=True)
class Report:
    delivery_id: int
    lease: int
    result: Result
    elapsed_ms: int | None = None


def record(conn: Conn, shared: dispatch.Shared, reports: Sequence[Report], rates: Rates) -> dispatch.Shared:
    """Safe to repeat: a report whose lease has been handed in changes nothing.

    The caller holds the lock, and gets back the holds as they now are.
    """
    now, holds = shared.now, shared.holds
    ledger = Ledger(conn, now)
    open_attempts = attempts.unreported(conn, {report.delivery_id for report in reports})
    completions, turns, refusals = [], [], []
    for report in reports:
        attempt, result = open_attempts.pop(report.lease, None), report.result
        if attempt is None:
            continue
        delivery = _advanced(ledger.latest(attempt.delivery), attempt, result, now)
        ledger.put(delivery)
        for item in _items(conn, attempt):
            ledger.put(_item_advanced(ledger.latest(item), attempt, result, now))
        completions.append(_completion(attempt, report, delivery))
        if not attempt.lapsed and completions[-1].outcome is not Outcome.STARTED:
            ledger.counts[tallies.ATTEMPTS, result.outcome, result.reason] += 1
        # A refused request takes nothing from the chat's pace.
        pause = timedelta(0) if result.outcome is Outcome.FAILED else rates.chat_interval(attempt.chat_id)
        turns.append(chats.Turn(attempt.chat_id, attempt.lease, now + pause))
        holds = holds.after(result, chat_id=attempt.chat_id, now=now)
        if result.outcome is Outcome.FAILED:
            refusals.append((attempt, result))
    if not completions:
        return shared
    ledger.save()
    attempts.complete(conn, completions, now)
    chats.release(conn, turns)
    for attempt, result in refusals:
        _heed(conn, attempt, result, now)
    if holds != shared.holds:
        _save_holds(conn, shared.holds, holds, now)
    refused = [result.credential for _, result in refusals if result.credential]
    return replace(shared, holds=holds, refused_tokens=shared.refused_tokens + refused)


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


def _heed(conn: Conn, attempt: Unreported, result: Result, now: datetime) -> None:
    if result.reason in PAUSES_CHAT:
        chats.pause(conn, attempt.chat_id, result.reason, now, seen_epoch=attempt.access_epoch)
    elif result.reason is Reason.RATE_LIMITED:
        chats.hold(conn, attempt.chat_id, now + result.retry_after)
    elif result.new_chat_id is not None and result.new_chat_id != attempt.chat_id:
        chats.migrate(conn, attempt.chat_id, result.new_chat_id, now)
    elif result.credential is not None and credentials.refuse(conn, result.credential, now):
        log.error(
            "Telegram refused the bot's token. Nothing is sent until it is accepted again or replaced.",
            extra=with_fields(fingerprint=result.credential),
        )


def _save_holds(conn: Conn, before: Holds, after: Holds, now: datetime) -> None:
    dispatch.save_holds(conn, after)
    if (reason := after.reason(now)) and reason != before.reason(now):
        log.warning("Holding all sending", extra=with_fields(reason=reason))
