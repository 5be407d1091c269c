"""Decides on each delivery of a claim, and writes what follows."""

import logging
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import psycopg

from actors.budget import Budget
from actors.ledger import Ledger
from actors.live_check import Question
from actors.preparing import Prepared, StillRendering
from actors.setup import Setup
from actors.wire import Request
from config import diagnostic, with_fields
from db import attempts, chats, digests, dispatch, history
from db import facts as stored_facts
from db.connection import Conn
from db.facts import Candidate
from domain import delivery as rules
from domain.decision import JoinDigest, Send, Stop, Wait, decide
from domain.delivery import Delivery, Result
from domain.facts import Chat, Facts
from domain.states import Outcome, Purpose, Reason, State
from domain.text.templates import TemplateError

log = logging.getLogger("tellwell.worker")

# Other workers wait for the transaction, and the facts in it age, so it leaves the rest for the next one.
_LONGEST_BATCH_SECONDS = 0.2
_ITEMS_IN_A_DIGEST_MESSAGE = 30
# How long a chat's other messages let a live check keep its place in their order.
_CHECK_HEAD_START = timedelta(seconds=1)


@dataclass
class _Unsaved:
    starts: list[attempts.Start] = field(default_factory=list)
    turns: list[chats.Turn] = field(default_factory=list)
    interrupted: list[attempts.Completion] = field(default_factory=list)
    notes: list[history.Note] = field(default_factory=list)
    queues: set[int] = field(default_factory=set)


class Batch:
    def __init__(self, conn: Conn, setup: Setup, shared: dispatch.Shared, budget: Budget | None) -> None:
        """Without a budget it only ends and postpones."""
        self._budget = budget
        self.requests: list[Request] = []
        self.questions: list[Question] = []
        self.set_aside = 0
        self._conn, self._setup, self._now = conn, setup, shared.now
        self._began = shared.began
        self._ledger = Ledger(conn, shared.now)
        self._unsaved = _Unsaved()
        self._occupied: set[int] = set()

    def run(self, ids: Sequence[int]) -> None:
        candidates = stored_facts.claim(self._conn, ids)
        if self._budget is not None:
            self._setup.preparer.read_ahead(self._conn, candidates[: self._budget.most])
        # A digest changes its items, whose rows as read here would then be out of date.
        digests_seen: set[int | None] = set()
        began = time.monotonic()
        for candidate in candidates:
            delivery = candidate.delivery
            if delivery.digest_id in digests_seen:
                continue
            if delivery.purpose is Purpose.DIGEST:
                digests_seen.add(delivery.id)
            if delivery.waits_on_chat is not None:
                self._unsaved.queues.add(delivery.waits_on_chat)
            started = len(self.requests)
            if not self._take_alone(candidate):
                break
            self.set_aside += len(self.requests) == started
            if time.monotonic() - began > _LONGEST_BATCH_SECONDS:
                break
        self._save()

    def _take_alone(self, candidate: Candidate) -> bool:
        """A row that makes the code raise fails alone."""
        try:
            return self._take(candidate)
        except psycopg.Error:
            raise
        except StillRendering:
            delivery = candidate.delivery
            self._ledger.put(rules.waiting(delivery, delivery.reason, until=self._now + timedelta(seconds=1)))
            return True
        except TemplateError as error:
            failure = Result(Reason.CANNOT_RENDER, str(error))
        except Exception as error:
            log.exception("Could not prepare a delivery", extra=with_fields(notification=candidate.delivery.id))
            failure = Result(Reason.INTERNAL_ERROR, diagnostic(error))
        self._end(candidate.delivery, failure.reason, failure.error)
        return True

    def _take(self, candidate: Candidate) -> bool:
        """False when it has to stay at the head of the queue: there is no room to send it, or to ask about it."""
        delivery = candidate.delivery
        if delivery.channel not in self._setup.senders:
            error = Result(Reason.NO_SENDER, f"no sender is registered for the channel {delivery.channel!r}").error
            self._end(delivery, Reason.NO_SENDER, error)
            history.audit(self._conn, "worker", "no_sender", delivery_id=delivery.id, channel=delivery.channel)
            return True
        facts = candidate.facts(self._setup.catalog.kinds)
        match decide(facts, self._now):
            case Stop(reason):
                self._stop(facts, reason)
            case Wait(reason, until):
                self._ledger.put(rules.waiting(delivery, reason, until=until))
                if until != delivery.not_before:
                    self._unsaved.notes.append(history.Note(facts, reason, until))
            case JoinDigest():
                self._join_digest(facts)
            case Send(chat) if self._is_busy(chat):
                self._wait_on_chat(facts, chat)
            case Send(chat) if self._needs_asking(candidate):
                return self._ask(delivery, chat, [candidate])
            case Send() if self._was_declined(candidate):
                self._decline(candidate, facts)
            case Send() if self._budget is None or not self._budget.allows(paid=_is_paid(facts)):
                return False
            case Send() as send if delivery.purpose is Purpose.DIGEST:
                return self._send_digest(facts, send)
            case Send(chat) as send:
                prepared = self._setup.preparer.prepare(self._conn, candidate, facts, send, self._now)
                self._start(facts, chat, prepared, delivery.deadline)
        return True

    def _is_busy(self, chat: Chat) -> bool:
        return chat.id in self._occupied or (chat.ready_at is not None and self._now < chat.ready_at)

    def _wait_on_chat(self, facts: Facts, chat: Chat) -> None:
        self._ledger.put(rules.waiting_on_chat(facts.delivery, chat.id))
        self._unsaved.queues.add(chat.id)
        if chat.held_until is not None and self._now < chat.held_until:
            self._unsaved.notes.append(history.Note(facts, Reason.CHAT_HELD, chat.held_until))

    def _needs_asking(self, candidate: Candidate) -> bool:
        is_checked = self._setup.checker is not None and candidate.delivery.purpose is Purpose.NOTIFICATION
        return is_checked and candidate.verdict(self._now) is None

    def _was_declined(self, candidate: Candidate) -> bool:
        verdict = candidate.verdict(self._now)
        return verdict is not None and not verdict.send

    def _decline(self, candidate: Candidate, facts: Facts) -> None:
        why = Result(Reason.APPLICATION_DECLINED, candidate.row["verdict_reason"] or "")
        self._stop(facts, why.reason, why.error)

    def _ask(self, delivery: Delivery, chat: Chat, about: Sequence[Candidate]) -> bool:
        checker = self._setup.checker
        if checker is None or self._budget is None or not checker.take_turn(self._now, requests=len(about)):
            return False
        question = Question(
            delivery_id=delivery.id,
            about=[each.description() for each in about],
            chat_id=chat.id,
            lease=secrets.randbits(63),
            answer_by=self._now + checker.timeout,
        )
        # Should this worker die, another asks again.
        self._ledger.put(rules.waiting(delivery, Reason.AWAITING_CHECK, until=question.answer_by + _CHECK_HEAD_START))
        self._occupy(chats.Turn(chat.id, question.lease, self._now + _CHECK_HEAD_START))
        self.questions.append(question)
        return True

    def _occupy(self, turn: chats.Turn) -> None:
        self._occupied.add(turn.chat_id)
        self._unsaved.turns.append(turn)

    def _stop(self, facts: Facts, reason: Reason, error: str | None = None) -> None:
        self._end(facts.delivery, reason, error)
        self._unsaved.notes.append(history.Note(facts, reason))

    def _end(self, delivery: Delivery, reason: Reason, error: str | None = None) -> None:
        self._ledger.put(rules.ended(delivery, reason, self._now, error=error))
        stopped = Result(reason, f"stopped after part {delivery.parts_sent} of {delivery.parts_total}")
        self._close_open_attempt(delivery, stopped)

    def _close_open_attempt(self, delivery: Delivery, result: Result) -> None:
        if delivery.state is State.SENDING:
            self._unsaved.interrupted.append(
                attempts.Completion(
                    delivery_id=delivery.id,
                    number=delivery.attempts,
                    outcome=Outcome.SENT if result.error is None else Outcome.FAILED,
                    error=result.error,
                    elapsed_ms=None,
                    confirmed=False,
                    reported=True,
                )
            )

    def _join_digest(self, facts: Facts) -> None:
        item = facts.delivery
        self._ledger.put(rules.in_digest(item, item.digest_id or digests.gathering(self._conn, item.id, self._now)))
        if item.digest_id is None:
            self._unsaved.notes.append(history.Note(facts, Reason.AWAITING_DIGEST))

    def _send_digest(self, facts: Facts, send: Send) -> bool:
        # Items join a digest and leave it through the database, so it is kept up to date around this.
        self._ledger.save()
        digest = facts.delivery
        ids = digests.items(self._conn, digest.id, [State.PENDING], _ITEMS_IN_A_DIGEST_MESSAGE + 1)
        more = len(ids) > _ITEMS_IN_A_DIGEST_MESSAGE
        fresh = self._still_fresh(ids[:_ITEMS_IN_A_DIGEST_MESSAGE])
        taken = True
        # All are asked together, so that all the answers hold at one moment.
        if any(self._needs_asking(candidate) for candidate, _ in fresh):
            taken = self._ask(digest, send.chat, [candidate for candidate, _ in fresh])
        elif items := [item for _, item in fresh]:
            prepared = self._setup.preparer.digest(self._conn, facts, send, items, more=more)
            carried = [item.delivery for item in items[: len(prepared.digest_items or ())]]
            for item in carried:
                self._ledger.put(rules.on_wire(item, chat_id=send.chat.id, thread_id=send.chat.thread_id))
            self._start(facts, send.chat, prepared, min(item.deadline for item in carried))
        elif not more and digest.parts_sent:
            self._ledger.put(rules.sent(replace(digest, parts_total=digest.parts_sent), self._now, message_id=None))
            self._close_open_attempt(digest, Result(Reason.CONFIRMED))
        elif not more:
            self._stop(facts, Reason.NOTHING_LEFT)
        self._ledger.save()
        return taken

    def _still_fresh(self, item_ids: Sequence[int]) -> list[tuple[Candidate, Facts]]:
        fresh = []
        for candidate in stored_facts.claim(self._conn, item_ids):
            facts = candidate.facts(self._setup.catalog.kinds)
            if isinstance(decision := decide(facts, self._now), Stop):
                self._stop(facts, decision.reason)
            elif self._was_declined(candidate):
                self._decline(candidate, facts)
            else:
                fresh.append((candidate, facts))
        return fresh

    def _start(self, facts: Facts, chat: Chat, prepared: Prepared, deadline: datetime) -> None:
        assert self._budget is not None
        delivery, paid = facts.delivery, _is_paid(facts)
        message = replace(prepared.message, paid=True) if paid else prepared.message
        started = rules.started(
            delivery, chat_id=chat.id, thread_id=chat.thread_id, part=prepared.part, total=prepared.total
        )
        attempt = attempts.Start(
            delivery_id=delivery.id,
            number=started.attempts,
            channel=delivery.channel,
            provider=self._setup.senders[delivery.channel].provider,
            worker=self._setup.name,
            chat_id=chat.id,
            thread_id=chat.thread_id,
            lease=secrets.randbits(63),
            lease_until=self._now + self._setup.lease,
            access_epoch=chat.access_epoch,
            part=prepared.part,
            parts_total=prepared.total,
            digest_items=prepared.digest_items,
        )
        useful_for = (min(attempt.lease_until, deadline) - self._now).total_seconds()
        self._budget.spend(paid=paid)
        self._ledger.put(started)
        self._occupy(chats.Turn(chat.id, attempt.lease, attempt.lease_until))
        self._unsaved.starts.append(attempt)
        self.requests.append(Request(attempt, message, self._began + useful_for, prepared.force_failure))

    def _save(self) -> None:
        conn, unsaved = self._conn, self._unsaved
        self._ledger.save()
        if unsaved.starts:
            attempts.start(conn, unsaved.starts, self._now)
        if unsaved.turns:
            chats.occupy(conn, unsaved.turns)
        if unsaved.interrupted:
            attempts.complete(conn, unsaved.interrupted, self._now)
        if unsaved.notes:
            history.note_decisions(conn, unsaved.notes, self._now)
        if unsaved.queues:
            chats.note_waiting(conn, unsaved.queues)


def _is_paid(facts: Facts) -> bool:
    return facts.kind is not None and facts.kind.paid_broadcast
