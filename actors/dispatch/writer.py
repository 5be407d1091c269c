"""Gathers the changes that one transaction makes to deliveries, and writes them together."""

import logging
from collections import Counter
from contextlib import suppress
from datetime import datetime

from config import with_fields
from db.changes import change_log
from db.content import splits
from db.core import catalog
from db.core.connection import Conn
from db.core.writes import Write, write
from db.delivery import deliveries, digests, facts, fallback
from db.monitoring import tallies
from db.steps import stored_steps
from domain.delivery.fallback import could_not_reach, may_fall_back
from domain.delivery.lifecycle import Delivery, item_after_batch
from domain.states import Reason, State

log = logging.getLogger("tellwell.worker")


class Ledger:
    def __init__(self, conn: Conn, sender: str, now: datetime) -> None:
        self._conn, self._sender, self._now = conn, sender, now
        self._unsaved: dict[int, Delivery] = {}
        self._stored: dict[int, State] = {}
        self.changes = 0
        self.counts: Counter[tallies.Key] = Counter()

    def put(self, delivery: Delivery) -> None:
        self._unsaved[delivery.id] = delivery
        self.changes += 1

    def latest(self, delivery: Delivery) -> Delivery:
        """`delivery` is as this transaction has read and locked it."""
        self._stored.setdefault(delivery.id, delivery.state)
        return self._unsaved.get(delivery.id, delivery)

    def save(self, *others: Write | None) -> None:
        """With all that follows when a delivery ends, wherever that was decided. `others` go with the first write."""
        if not self._unsaved:
            write(self._conn, *others, self._counted())
        while self._unsaved:
            changed, self._unsaved = list(self._unsaved.values()), {}
            finished = [each for each in changed if not each.state.is_open]
            news = self._in_a_new_state([each for each in finished if each.purpose.policy.has_event])
            write(self._conn, deliveries.saving(changed), *others)
            others = ()
            self._follow_up(finished)
            write(self._conn, change_log.noting_endings(news, self._now) if news else None, self._counted())

    def _follow_up(self, finished: list[Delivery]) -> None:
        if sent_in_parts := [each.id for each in finished if each.state is State.SENT and each.parts_total > 1]:
            splits.discard(self._conn, sent_in_parts)
        if late := [each.id for each in finished if each.state is State.SENT and each.followed_by]:
            fallback.call_off(self._conn, late)
        self._fall_back(
            [each.id for each in finished if each.fallback and each.inbox_id and could_not_reach(each.reason)]
        )
        if unreached := {each.event_id for each in finished if each.event_id and each.state is not State.SENT}:
            stored_steps.check_steps_of(self._conn, unreached)
        for each in finished:
            if each.purpose.policy.carries_items:
                self._settle_items(each)
            if each.finished_at == self._now:
                _log_ending(each)
                self._count_ending(each)

    def _counted(self) -> Write | None:
        counts, self.counts = self.counts, Counter()
        return tallies.adding(self._sender, counts) if counts else None

    def _in_a_new_state(self, unsaved: list[Delivery]) -> list[int]:
        """A late report can touch a delivery that has ended, and leave its state as it was."""
        stored, self._stored = self._stored, {}
        if unread := [each.id for each in unsaved if each.id not in stored]:
            stored |= deliveries.states(self._conn, unread)
        return [each.id for each in unsaved if each.state != stored.get(each.id)]

    def _settle_items(self, carrier: Delivery) -> None:
        for item in deliveries.load(self._conn, digests.items(self._conn, carrier.id, [State.PENDING])).values():
            self.put(item_after_batch(item, carrier, self._now))

    def _fall_back(self, ids: list[int]) -> None:
        if not ids or not (senders := fallback.next_senders(self._conn, ids)):
            return
        kinds = catalog.read_kinds(self._conn)
        going = {}
        for each in facts.read(self._conn, senders):
            # A recipient whose settings cannot be read may have said no, and must not keep the others from the record.
            with suppress(ValueError, LookupError, TypeError):
                if each.delivery.followed_by is None and may_fall_back(each.facts(kinds), self._now):
                    going[each.delivery.id] = senders[each.delivery.id]
        fallback.hand_over(self._conn, going, self._now)

    def _count_ending(self, delivery: Delivery) -> None:
        if not delivery.purpose.policy.follows_person:
            return
        self.counts[tallies.DELIVERIES, delivery.state, delivery.reason] += 1
        if delivery.state is State.SENT:
            delay = max((self._now - max(delivery.due_at, delivery.created_at)).total_seconds(), 0)
            bound = next(bound for bound in tallies.DELAY_BOUNDS if delay <= bound)
            self.counts[tallies.DELAYS, str(bound), ""] += 1
            self.counts[tallies.DELAY_MS, "", ""] += round(delay * 1000)


def _log_ending(delivery: Delivery) -> None:
    gave_up = delivery.state in (State.FAILED, State.UNCERTAIN) or delivery.reason is Reason.DEADLINE_BEFORE_RETRY
    level = logging.WARNING if gave_up else logging.DEBUG
    if log.isEnabledFor(level):
        fields = with_fields(
            notification=delivery.inbox_id or delivery.id,
            sender=delivery.sender,
            state=delivery.state,
            reason=delivery.reason,
            attempts=delivery.attempts,
            last_error=delivery.last_error,
        )
        log.log(level, "Gave up on a delivery" if gave_up else "A delivery ended", extra=fields)
