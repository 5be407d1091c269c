"""What no message announces: lapsed leases, changes by applications, passed deadlines, long holds, stale messages.

None of it makes a request or depends on the settings of the process, so it goes on during a hold.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from actors.dispatch.checks import Screening
from actors.dispatch.outcomes import record
from actors.dispatch.wire import Report
from actors.dispatch.writer import Ledger
from db.core import catalog
from db.core.connection import Conn
from db.delivery import attempts, deliveries, facts, fallback, rechecks
from db.delivery.facts import Candidate
from db.delivery.queue import Queue, due, recalls_due
from db.messages import revisions, sent_messages
from db.senders import endpoints, registry
from domain.delivery import Result
from domain.delivery.fallback import gives_up_before, may_fall_back
from domain.delivery.lifecycle import after_press
from domain.messages.revisions import revision, urgency
from domain.senders.channels import channel_of
from domain.senders.pace import Rates
from domain.senders.routes import TELEGRAM
from domain.states import Reason, State

_BATCH = 500
# Enough for any ordinary second. A larger heap is worked off over several, with claims in between.
_MOST_ROUNDS = 10
# When to look again at a message that was pressed while its request is still out.
_AFTER_THE_REQUEST = timedelta(seconds=5)

# Each says how many rows it took, of at most _BATCH.
_Chore = Callable[[Conn, registry.Locked], int]


def sweep(conn: Conn, name: str, *, rates: Rates, fingerprint: str) -> bool:
    """True if something can be sent now."""
    give_up = partial(_give_up_on_held, fingerprint=fingerprint)
    sender = _work_off(conn, name, partial(_lapse_leases, rates=rates), *_CHORES, give_up)
    if sender.hold(fingerprint, despite_pause=True):
        return False
    return bool(recalls_due(conn, name, 1) if sender.paused_at else due(conn, name, sender.now, 1))


def sweep_unserved(conn: Conn, name: str, queue: Queue) -> None:
    """For a sender that no running worker has. What is for a bot waits for it, and anything else fails."""

    def fail_what_is_due(conn: Conn, sender: registry.Locked) -> int:
        if sender.is_route and channel_of(sender.channel or TELEGRAM).has_bots:
            return 0
        return _screen(conn, replace(sender, channel=None), queue(conn, name, sender.now, _BATCH))

    with suppress(registry.Busy):
        _work_off(conn, name, partial(_lapse_leases, rates=Rates()), *_CHORES, fail_what_is_due)


def _work_off(conn: Conn, name: str, *chores: _Chore) -> registry.Locked:
    for _ in range(_MOST_ROUNDS):
        with conn.transaction():
            sender = registry.lock(conn, name, wait=False)
            most = max(chore(conn, sender) for chore in chores)
            endpoints.forget_emptied(conn, name, sender.now)
        if most < _BATCH:
            break
    return sender


def _screen(conn: Conn, sender: registry.Locked, ids: Sequence[int]) -> int:
    if ids:
        screening = Screening(conn, sender, catalog.read_kinds(conn))
        for candidate in screening.take(ids):
            screening.alone(candidate, screening.screen)
        screening.save()
    return len(ids)


def _lapse_leases(conn: Conn, sender: registry.Locked, rates: Rates) -> int:
    lapsed = attempts.lapsed(conn, sender.name, sender.now, _BATCH)
    if lapsed:
        record(conn, sender, [Report(each, lease, Result(Reason.LEASE_LAPSED)) for each, lease in lapsed], rates)
    return len(lapsed)


def _give_up_on_held(conn: Conn, sender: registry.Locked, fingerprint: str) -> int:
    """Ends those that have waited long enough and have another channel. The ledger then hands them over."""
    until = gives_up_before(sender.hold(fingerprint), sender.now)
    ids = fallback.held_too_long(conn, sender.name, sender.now, deadlines_until=until, limit=_BATCH) if until else []
    if not ids:
        return 0
    screening, reachable = Screening(conn, sender, catalog.read_kinds(conn)), fallback.next_senders(conn, ids)
    staying: list[int] = []

    def give_up(candidate: Candidate) -> None:
        if candidate.delivery.purpose.policy.carries_items:
            # That lets go of its items, and each is then judged by its own channels.
            screening.stop(screening.facts(candidate), Reason.NOTHING_LEFT)
        # One that has not been tried may be waiting for the person's hours, and not for the sender.
        elif candidate.delivery.attempts or screening.screen(candidate):
            known = screening.facts(candidate)
            if candidate.delivery.id in reachable and may_fall_back(known, sender.now):
                screening.stop(known, Reason.SENDER_HELD)
            else:
                staying.append(candidate.delivery.id)

    for candidate in screening.take(ids):
        screening.alone(candidate, give_up)
    screening.save()
    fallback.let_outwait_hold(conn, staying)
    return len(ids)


def _queue_revisions(conn: Conn, sender: registry.Locked) -> int:
    stale = revisions.take_due(conn, sender.name, sender.now, _BATCH)
    if not stale:
        return 0
    kinds, ledger, orders = catalog.read_kinds(conn), Ledger(conn, sender.name, sender.now), []
    originals = {each.delivery.id: each for each in facts.read(conn, {sent.delivery_id for sent in stale})}
    for sent in stale:
        # A recipient whose settings cannot be read must not stop the sweep.
        with suppress(ValueError, LookupError, TypeError):
            known = originals[sent.delivery_id].facts(kinds)
            if known.was_pressed and known.delivery.on_wire:
                sent_messages.save(conn, sent, check_at=sender.now + _AFTER_THE_REQUEST)
            elif known.was_pressed and known.delivery.state is not State.SENT:
                ledger.put(after_press(known.delivery, sender.now))
            if wanted := revision(known, sent, sender.now):
                orders.append(revisions.Order(sent.delivery_id, sent.part, *urgency(known, wanted), wanted.operation))
    ledger.save()
    revisions.queue(conn, orders, sender.now)
    return len(stale)


_CHORES: tuple[_Chore, ...] = (
    lambda conn, sender: rechecks.apply(conn, sender.name, sender.now, _BATCH),
    lambda conn, sender: _screen(conn, sender, rechecks.take_touched(conn, sender.name, _BATCH)),
    lambda conn, sender: _screen(conn, sender, deliveries.past_deadline(conn, sender.name, sender.now, _BATCH)),
    _queue_revisions,
)
