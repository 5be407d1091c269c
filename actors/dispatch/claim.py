"""Starts attempts for what is due, as far as the pace and the holds allow. All of it is one transaction."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from actors.dispatch import backlog
from actors.dispatch.checks import Screening
from actors.dispatch.limits import CapIsLocked, Limits
from actors.dispatch.listing import finish, is_needless, next_listing
from actors.dispatch.live_check import Question
from actors.dispatch.setup import Setup
from actors.dispatch.uploads import Uploads
from actors.dispatch.wire import Request
from actors.render.preparer import Prepared, Preparer
from actors.render.relayed_calls import Needless, NotYet
from actors.render.renderer import Texts, TooSlow
from db.core.connection import Conn
from db.delivery import attempts
from db.delivery.facts import Candidate
from db.delivery.queue import recalls_due
from db.senders import endpoints, registry
from domain.content.attachments import time_to_carry
from domain.delivery import lifecycle as rules
from domain.delivery.decision import Send, is_listable
from domain.delivery.facts import Endpoint, Facts
from domain.delivery.limits import Window
from domain.delivery.order import wait_behind
from domain.senders import trials
from domain.senders.holds import TRIAL_LASTS
from domain.senders.pace import Budget
from domain.senders.routes import Envelope
from domain.states import Operation, Purpose, Reason

# Other workers wait for the transaction, and the facts in it age, so it leaves the rest for the next one.
_LONGEST_SECONDS = 0.2
# How long an endpoint's other messages let a live check keep its place in their order.
_CHECK_HEAD_START = timedelta(seconds=1)
_LOOK_AT_AN_UPLOAD_AFTER = timedelta(seconds=1)
# So that the sweep finds a lapsed lease, and schedules the retry, before a later message can pass it.
_BOOKED_BEYOND_THE_LEASE = timedelta(seconds=3)


@dataclass(slots=True)
class Claim:
    requests: list[Request] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    # How many were dealt with in another way than by a request.
    set_aside: int = 0
    # How many were left in the queue because their text is too long to render here, and what renders the first.
    passed_over: int = 0
    slow_text: Callable[[Conn], None] | None = None
    # Seconds from the claim's beginning until looking again can find more. None leaves that to the sweep and to nudges.
    again_in: float | None = None


def claim(conn: Conn, setup: Setup, sender: registry.Locked, *, slots: int, look_further: int) -> Claim:
    """Starts no more than can go on the wire at once. The caller holds the sender's lock."""
    now = sender.now
    fingerprint = setup.sender.credential.fingerprint
    # A token that is not on record is that of a bot which has just been removed.
    if sender.hold(fingerprint, despite_pause=setup.recalls_in_a_pause) or fingerprint not in sender.fingerprints:
        return Claim()
    if trials_since := sender.holds.trials_since:
        if (resting_until := sender.holds.resting_until) and now < resting_until:
            return Claim(again_in=(resting_until - now).total_seconds())
        if attempts.is_any_out(conn, sender.name, since=max(trials_since, now - TRIAL_LASTS)):
            return Claim()
        slots, look_further = 1, trials.CANDIDATES
    lanes = (False, True) if setup.has_paid_lane else (False,)
    budget = Budget({paid: sender.pace(paid=paid) for paid in lanes}, setup.sender.rates, now, slots=slots)
    if not budget.most:
        return Claim(again_in=budget.free_in())
    most = budget.most + look_further
    ids = recalls_due(conn, sender.name, most) if sender.paused_at else setup.queue(conn, sender.name, now, most)
    if not ids:
        ready = endpoints.next_ready(conn, sender.name, now)
        return Claim(again_in=None if ready is None else (ready - now).total_seconds())
    made = _Claiming(conn, setup, sender, budget).run(ids)
    if len(made.requests) == len(ids) < budget.most:
        # Nothing else is due. A round at once would find nothing, and be in the way of a quick answer.
        made.again_in = 0.015
    elif made.requests or made.set_aside:
        made.again_in = budget.free_in()
    else:
        # The next row is waiting for its own pace, a live check's turn or its text.
        made.again_in = 0.1 if made.passed_over else 0.015
    return made


class _Claiming:
    def __init__(self, conn: Conn, setup: Setup, sender: registry.Locked, budget: Budget) -> None:
        self._conn, self._setup, self._sender, self._budget, self._now = conn, setup, sender, budget, sender.now
        self._channel = setup.sender.channel
        self._screening = Screening(conn, sender, setup.catalog.kinds)
        self._ledger = self._screening.ledger
        self._limits = Limits(self._screening, sender.name, setup.catalog.kinds)
        self._uploads = Uploads(conn, sender.name, sender.now)
        self._made = Claim()
        self._bookings: dict[str, endpoints.Booking] = {}
        # Endpoints whose next message is not ready yet. What comes after it there must not pass it.
        self._awaiting_text: set[str] = set()
        # Endpoints whose first in line has been dealt with. The queue has not shown who else waits there.
        self._with_a_line: set[str] = set()
        # The next row has to stay at the head of the queue: there is no room to send it, or to ask about it.
        self._is_full = False
        # A carrier changes its items, whose rows as this claim first read them are then out of date.
        self._carriers_seen: set[int] = set()
        self._items_seen: set[int] = set()

    def run(self, ids: Sequence[int]) -> Claim:
        candidates = self._screening.take(ids)
        self._limits.expect(candidates)
        if self._sender.holds.trials_since:
            candidates = self._fittest_first(candidates)
        events = [each.delivery.event_id for each in candidates[: self._budget.most] if each.delivery.event_id]
        texts = Texts(self._setup.renderer, self._conn, events)
        self._preparer = Preparer(self._setup.catalog, texts, max_parts=self._setup.sender.max_parts)
        stop_at = time.monotonic() + _LONGEST_SECONDS
        for candidate in candidates:
            delivery = candidate.delivery
            if delivery.digest_id not in self._carriers_seen and delivery.id not in self._items_seen:
                self._screening.alone(candidate, self._take)
            if delivery.waits_on:
                self._with_a_line.add(delivery.waits_on)
            if delivery.purpose.policy.carries_items:
                self._carriers_seen.add(delivery.id)
            if self._is_full or time.monotonic() > stop_at:
                break
        self._made.set_aside = self._ledger.changes + self._made.set_aside - len(self._made.requests)
        started = [each.attempt for each in self._made.requests]
        paces = self._budget.paces(leaving_in=timedelta(seconds=time.monotonic() - self._sender.began))
        self._screening.save(
            registry.saving_paces(self._sender.name, paces, self._now) if started else None,
            endpoints.booking(self._sender.name, list(self._bookings.values())) if self._bookings else None,
            attempts.starting(started, self._now) if started else None,
            *self._limits.writes(),
        )
        return self._made

    def _fittest_first(self, candidates: list[Candidate]) -> list[Candidate]:
        """For a trial. An endpoint's messages share the rank of its first, and so keep their order."""
        since = self._sender.holds.failing_since or self._sender.holds.refused_since or self._now
        ranks: dict[str | None, trials.Fitness] = {}

        def rank(candidate: Candidate) -> trials.Fitness:
            try:
                facts = self._screening.facts(candidate)
            except (ValueError, LookupError, TypeError):
                # Its turn will end it, with the cause.
                return False, trials.UNTRIED, False
            fitness = trials.fitness(facts, since, has_verdict=candidate.verdict(self._now) is not None)
            return ranks.setdefault(facts.endpoint.address if facts.endpoint else None, fitness)

        return sorted(candidates, key=rank)

    def _take(self, candidate: Candidate) -> None:
        cleared = self._screening.screen(candidate)
        if cleared is None:
            return
        facts, send = cleared
        endpoint, kind = send.endpoint, facts.kind
        if kind and (kind.cap or kind.batch) and self._is_held_back(candidate, facts, endpoint):
            return
        is_resting = endpoint.ready_at is not None and self._now < endpoint.ready_at
        would_pass = endpoint.address in self._with_a_line and kind is not None and kind.ordered
        if endpoint.address in self._bookings or is_resting or would_pass:
            self._screening.wait_on(facts, endpoint)
        elif until := self._behind_earlier(facts):
            self._ledger.put(rules.waiting_in_line(facts.delivery, endpoint.address, endpoint.thread_id, until=until))
        elif endpoint.address in self._awaiting_text and facts.kind and facts.kind.ordered:
            self._made.passed_over += 1
        elif self._needs_asking(candidate):
            self._ask(facts, endpoint, [candidate])
        elif not self._screening.stop_if_declined(candidate, facts):
            self._send(candidate, facts, send)

    def _is_held_back(self, candidate: Candidate, facts: Facts, endpoint: Endpoint) -> bool:
        try:
            return self._limits.holds_back(candidate, facts)
        except CapIsLocked:
            self._pass_over(endpoint)
            return True

    def _pass_over(self, endpoint: Endpoint) -> None:
        self._awaiting_text.add(endpoint.address)
        self._made.passed_over += 1

    def _behind_earlier(self, facts: Facts) -> datetime | None:
        goes_at, since = facts.earlier_goes_at, facts.earlier_failing_since
        return goes_at and wait_behind(facts.delivery, goes_at, self._now, failing_since=since)

    def _send(self, candidate: Candidate, facts: Facts, send: Send) -> None:
        paid = facts.kind is not None and facts.kind.paid_broadcast and self._setup.has_paid_lane
        if not self._budget.allows(paid=paid):
            self._is_full = True
            return
        try:
            if facts.delivery.purpose.policy.carries_items:
                self._send_items(facts, send)
            elif facts.delivery.waits_on and (carrier := self._gather_backlog(candidate, facts, send.endpoint)):
                self._screening.alone(carrier, lambda it: self._send(it, self._screening.facts(it), send))
            elif prepared := self._prepare(candidate, facts, send):
                self._start_if_room(facts, send.endpoint, prepared, paid=paid)
        except NotYet as earlier:
            self._put_in_line(facts, send.endpoint, earlier.until)
        except Needless as needless:
            self._screening.stop(facts, needless.reason)
        except CapIsLocked:
            self._pass_over(send.endpoint)
        except TooSlow as slow:
            self._pass_over(send.endpoint)
            self._made.slow_text = self._made.slow_text or slow.render

    def _prepare(self, candidate: Candidate, facts: Facts, send: Send) -> Prepared | None:
        """None while another request is uploading one of its files."""
        prepared = self._preparer.prepare(self._conn, candidate, facts, send, self._now)
        delivery, album, endpoint = prepared.delivery, prepared.message.attachments, send.endpoint
        if not album or not self._channel.uploads_files:
            return prepared
        if refusal := self._uploads.refused(album):
            spared = rules.after_refused_attachment(delivery, album, *refusal)
            return self._prepare(candidate, replace(facts, delivery=spared), send)
        if self._uploads.are_busy(album):
            self._put_in_line(facts, endpoint, self._now + _LOOK_AT_AN_UPLOAD_AFTER, Reason.AWAITING_UPLOAD)
            return None
        return replace(prepared, message=replace(prepared.message, attachments=self._uploads.with_ids(album)))

    def _put_in_line(self, facts: Facts, at: Endpoint, until: datetime, reason: Reason = Reason.BEHIND_EARLIER) -> None:
        self._ledger.put(rules.waiting_in_line(facts.delivery, at.address, at.thread_id, until=until, reason=reason))
        self._awaiting_text.add(at.address)

    def _gather_backlog(self, first: Candidate, facts: Facts, endpoint: Endpoint) -> Candidate | None:
        if not (facts.kind and facts.kind.join_backlog):
            return None
        interval = self._setup.sender.rates.chat_interval(endpoint.address)
        return backlog.gather(self._screening, self._limits, self._preparer, first, facts, interval=interval)

    def _send_items(self, carrier: Facts, send: Send) -> None:
        listing, endpoint = next_listing(self._screening, self._limits, carrier, send), send.endpoint
        self._items_seen.update(each.delivery.id for each in listing.candidates)
        if is_needless(carrier.delivery, listing):
            finish(self._screening, carrier, listing)
            self._made.set_aside += 1
            for lone in listing.candidates:
                self._limits.set_window(lone.delivery, Window(closes_at=self._now))
                self._screening.alone(replace(lone, delivery=rules.out_of_batch(lone.delivery)), self._take)
        # All are asked together, so that all the answers hold at one moment.
        elif any(map(self._needs_asking, listing.candidates)):
            self._ask(carrier, endpoint, listing.candidates)
        elif listing.items:
            send = replace(send, silent=listing.silent)
            items = list(zip(listing.candidates, listing.items, strict=True))
            prepared = self._preparer.carrying(self._conn, carrier, send, items, more=listing.more)
            self._start(replace(carrier, kind=listing.items[0].kind), endpoint, prepared, paid=False)

    def _count(self, facts: Facts, prepared: Prepared) -> None:
        """Against its kind's cap, and as the message that opens a window. A digest is neither."""
        delivery = prepared.delivery
        if delivery.purpose is Purpose.DIGEST:
            return
        for each in prepared.items or [delivery]:
            self._limits.count(each)
        if not delivery.attempts and prepared.items:
            self._limits.open_window(prepared.items[0], facts.kind, batch_id=delivery.id)
        elif not delivery.attempts and is_listable(facts):
            self._limits.open_window(delivery, facts.kind, batch_id=None)

    def _needs_asking(self, candidate: Candidate) -> bool:
        is_checked = self._setup.checker is not None and candidate.delivery.purpose.policy.has_event
        return is_checked and candidate.verdict(self._now) is None

    def _ask(self, facts: Facts, endpoint: Endpoint, about: Sequence[Candidate]) -> None:
        checker = self._setup.checker
        if checker is None or not checker.take_turn(self._now, requests=len(about)):
            self._is_full = True
            return
        question = Question(
            delivery_id=facts.delivery.id,
            about={each.delivery.id: each.description() for each in about},
            address=endpoint.address,
            lease=secrets.randbits(63),
            answer_by=self._now + checker.timeout,
        )
        # Should this worker die, another asks again.
        ask_again_at = question.answer_by + _CHECK_HEAD_START
        if facts.kind and facts.kind.ordered:
            self._put_in_line(facts, endpoint, ask_again_at, Reason.AWAITING_CHECK)
        else:
            self._ledger.put(rules.waiting(facts.delivery, Reason.AWAITING_CHECK, until=ask_again_at))
        self._book(endpoint, question.lease, self._now + _CHECK_HEAD_START)
        self._made.questions.append(question)

    def _book(self, endpoint: Endpoint, lease: int | None, until: datetime) -> None:
        self._bookings[endpoint.address] = endpoints.Booking(endpoint.address, lease, until)

    def _start_if_room(self, facts: Facts, endpoint: Endpoint, prepared: Prepared, *, paid: bool) -> None:
        """A group that is ready for one message may not be for an album."""
        room_at = self._setup.sender.rates.room_at(endpoint.recent, prepared.message.weight_in_chat, self._now)
        if room_at > self._now:
            self._book(endpoint, None, room_at)
            self._screening.wait_on(facts, endpoint)
        else:
            self._start(facts, endpoint, prepared, paid=paid and prepared.delivery.operation is Operation.SEND)

    def _start(self, facts: Facts, endpoint: Endpoint, prepared: Prepared, *, paid: bool) -> None:
        delivery, address, thread_id = prepared.delivery, endpoint.address, endpoint.thread_id
        album, weight = prepared.message.attachments, prepared.message.weight if self._channel.uploads_files else 1
        if not self._budget.allows(paid=paid, weight=weight):
            self._is_full = True
            return
        started = rules.started(
            delivery, address=address, thread_id=thread_id, part=prepared.part, total=prepared.total
        )
        attempt = attempts.Start(
            delivery_id=delivery.id,
            number=started.attempts,
            channel=delivery.channel,
            provider=self._setup.sender.transport.provider,
            worker=self._setup.worker,
            address=address,
            thread_id=thread_id,
            lease=secrets.randbits(63),
            lease_until=self._now + self._setup.sender.lease + time_to_carry(prepared.message.uploads),
            access_epoch=endpoint.access_epoch,
            part=prepared.part,
            parts_total=prepared.total,
            digest_items=tuple(item.id for item in prepared.items) or None,
        )
        carried = prepared.items or (delivery,)
        envelope = Envelope(
            address=address,
            thread_id=thread_id,
            delivery_id=delivery.id,
            part=prepared.part,
            notification_id=carried[0].inbox_id,
        )
        useful_for = (min(attempt.lease_until, *(each.deadline for each in carried)) - self._now).total_seconds()
        message = replace(prepared.message, paid=True) if paid else prepared.message
        self._budget.spend(paid=paid, weight=weight)
        for item in prepared.items:
            self._ledger.put(rules.carried(item, address=address, thread_id=thread_id))
        self._ledger.put(started)
        if prepared.items or (facts.kind and (facts.kind.cap or facts.kind.batch)):
            self._count(facts, prepared)
        if self._channel.uploads_files:
            self._uploads.begin(album, until=attempt.lease_until)
        self._book(endpoint, attempt.lease, attempt.lease_until + _BOOKED_BEYOND_THE_LEASE)
        stale_at = self._sender.began + useful_for
        self._made.requests.append(Request(attempt, envelope, message, self._now, stale_at, prepared.notice, endpoint))
