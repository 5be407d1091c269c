"""Puts deliveries to the checks, and writes what follows for those that are not to be sent now."""

import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

import psycopg

from actors.dispatch.writer import Ledger
from actors.render.renderer import CannotRender
from config import diagnostic, with_fields
from db.core.connection import Conn
from db.core.writes import Write, write
from db.delivery import attempts, batches, deliveries, digests, history
from db.delivery import facts as stored_facts
from db.delivery.facts import Candidate
from db.senders import endpoints
from db.senders.registry import Locked
from domain.content.kinds import Kind
from domain.delivery import Result
from domain.delivery import lifecycle as rules
from domain.delivery.decision import JoinDigest, Send, Stop, Wait, can_wait, decide
from domain.delivery.facts import Endpoint, Facts
from domain.delivery.lifecycle import Delivery
from domain.states import Outcome, Purpose, Reason, State

log = logging.getLogger("tellwell.worker")

_AWAITED = {Reason.AWAITING_DIGEST: Purpose.DIGEST, Reason.AWAITING_BATCH: Purpose.BATCH}


class Screening:
    """One transaction's decisions. The caller holds the sender's lock, and calls `save` at the end."""

    def __init__(self, conn: Conn, sender: Locked, kinds: Mapping[str, Kind]) -> None:
        self.conn, self.now = conn, sender.now
        self.ledger = Ledger(conn, sender.name, sender.now)
        self._sender, self._kinds = sender, kinds
        self._cut_short: list[attempts.Completion] = []
        self._notes: list[history.Note] = []
        self._queues: set[str] = set()

    def take(self, ids: Sequence[int]) -> list[Candidate]:
        found = [each for each in stored_facts.claim(self.conn, ids) if each.delivery.state.is_open]
        self._queues.update(each.delivery.waits_on for each in found if each.delivery.waits_on is not None)
        return found

    def alone(self, candidate: Candidate, work: Callable[[Candidate], object]) -> None:
        """A row that makes the code raise fails alone."""
        try:
            work(candidate)
        except psycopg.Error:
            raise
        except CannotRender as error:
            self.end(candidate.delivery, error.failure)
        except Exception as error:
            log.exception("Could not prepare a delivery", extra=with_fields(notification=candidate.delivery.id))
            self.end(candidate.delivery, Result(Reason.INTERNAL_ERROR, diagnostic(error)))

    def facts(self, candidate: Candidate) -> Facts:
        return candidate.facts(self._kinds)

    def screen(self, candidate: Candidate) -> tuple[Facts, Send] | None:
        """None unless it may be sent now."""
        delivery = candidate.delivery
        if delivery.channel != self._sender.channel:
            self.end(
                delivery, Result(Reason.NO_SENDER, f"no sender is registered for the channel {delivery.channel!r}")
            )
            history.audit(self.conn, "worker", "no_sender", delivery_id=delivery.id, channel=delivery.channel)
            return None
        facts = self.facts(candidate)
        match decide(facts, self.now):
            case Send() as send:
                return facts, send
            case Stop(Reason.ALREADY_ANSWERED) if delivery.doubts and facts.was_pressed:
                self.ledger.put(rules.after_press(delivery, self.now))
            case Stop(reason):
                self.stop(facts, reason)
            case Wait(reason, until):
                self.ledger.put(rules.waiting(delivery, reason, until=until))
                if reason in (Reason.EVENT_PAUSED, Reason.AWAITING_LINK):
                    if delivery.reason is not reason:
                        self.note(facts, reason)
                elif until != delivery.not_before:
                    self.note(facts, reason, until)
                    if delivery.purpose is Purpose.DIGEST:
                        self._release_expiring(facts, goes_at=until)
            case JoinDigest() as join if delivery.digest_id is None:
                self.join_digest(facts, join)
            case JoinDigest() if delivery.digest_id is not None:
                purpose = _AWAITED.get(delivery.reason) or batches.purpose_of(self.conn, delivery.digest_id)
                self.ledger.put(rules.in_batch(delivery, delivery.digest_id, purpose))
        return None

    def join_digest(self, facts: Facts, join: JoinDigest) -> None:
        digest_id = digests.gathering(self.conn, facts.delivery.id, self.now, not_before=join.not_before or self.now)
        self.ledger.put(rules.in_batch(facts.delivery, digest_id, Purpose.DIGEST))
        self.note(facts, Reason.AWAITING_DIGEST)

    def stop_if_declined(self, candidate: Candidate, facts: Facts) -> bool:
        verdict = candidate.verdict(self.now)
        if verdict is None or verdict.send:
            return False
        self.end(facts.delivery, Result(Reason.APPLICATION_DECLINED, verdict.reason or ""))
        self.note(facts, Reason.APPLICATION_DECLINED)
        return True

    def wait_on(self, facts: Facts, endpoint: Endpoint) -> None:
        self.ledger.put(rules.waiting_on_endpoint(facts.delivery, endpoint.address))
        self._queues.add(endpoint.address)
        if endpoint.held_until is not None and self.now < endpoint.held_until:
            self.note(facts, Reason.CHAT_HELD, endpoint.held_until)

    def stop(self, facts: Facts, reason: Reason) -> None:
        self._end(facts.delivery, reason, None)
        self.note(facts, reason)

    def end(self, delivery: Delivery, failure: Result) -> None:
        self._end(delivery, failure.reason, failure.error)

    def note(self, facts: Facts, reason: Reason, until: datetime | None = None) -> None:
        self._notes.append(history.Note(facts, reason, until))

    def close_attempt(self, delivery: Delivery, result: Result) -> None:
        """For a delivery that ends between two of its parts."""
        if delivery.state is State.SENDING:
            self._cut_short.append(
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

    def save(self, *others: Write | None) -> None:
        self.ledger.save(*others)
        if self._cut_short:
            write(self.conn, attempts.completing(self._cut_short, self.now))
        if self._notes:
            history.note_decisions(self.conn, self._notes, self.now)
        if self._queues:
            endpoints.note_waiting(self.conn, self._sender.name, self._queues)

    def _release_expiring(self, digest: Facts, *, goes_at: datetime) -> None:
        """Items that would expire before their digest goes leave it, and each is then decided on by itself."""
        # Items join a digest through the database, so it is brought up to date first.
        self.ledger.save()
        items = deliveries.load(self.conn, digests.items(self.conn, digest.delivery.id, [State.PENDING])).values()
        leaving = [each for each in items if not can_wait(each, goes_at)]
        for item in leaving:
            self.ledger.put(rules.out_of_batch(item))
        if 0 < len(leaving) == len(items):
            self.stop(digest, Reason.NOTHING_LEFT)

    def _end(self, delivery: Delivery, reason: Reason, error: str | None) -> None:
        self.ledger.put(rules.ended(delivery, reason, self.now, error=error))
        self.close_attempt(
            delivery, Result(reason, f"stopped after part {delivery.parts_sent} of {delivery.parts_total}")
        )
