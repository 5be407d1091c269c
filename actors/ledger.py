"""Gathers the changes that one transaction makes to deliveries, and writes them together."""

import logging
from collections import Counter
from datetime import datetime

from config import with_fields
from db import deliveries, digests, splits, tallies
from db.connection import Conn
from domain.delivery import Delivery
from domain.states import Purpose, Reason, State

log = logging.getLogger("tellwell.worker")


class Ledger:
    def __init__(self, conn: Conn, now: datetime) -> None:
        self._conn = conn
        self._now = now
        self._unsaved: dict[int, Delivery] = {}
        self.counts: Counter[tallies.Key] = Counter()

    def put(self, delivery: Delivery) -> None:
        self._unsaved[delivery.id] = delivery

    def latest(self, delivery: Delivery) -> Delivery:
        return self._unsaved.get(delivery.id, delivery)

    def save(self) -> None:
        changed, self._unsaved = list(self._unsaved.values()), {}
        if not changed:
            return
        deliveries.save(self._conn, changed)
        finished = [each for each in changed if not each.state.is_open]
        if ended_digests := [each for each in finished if each.purpose is Purpose.DIGEST]:
            digests.settle_items(self._conn, ended_digests, self._now)
        if sent_in_parts := [each.id for each in finished if each.state is State.SENT and each.parts_total > 1]:
            splits.discard(self._conn, sent_in_parts)
        for each in finished:
            if each.finished_at == self._now:
                _log_ending(each)
                self._count_ending(each)
        if self.counts:
            tallies.add(self._conn, self.counts)
            self.counts.clear()

    def _count_ending(self, delivery: Delivery) -> None:
        if delivery.purpose in (Purpose.REPLY, Purpose.BUTTON_REMOVAL):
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
            notification=delivery.id,
            state=delivery.state,
            reason=delivery.reason,
            attempts=delivery.attempts,
            last_error=delivery.last_error,
        )
        log.log(level, "Gave up on a delivery" if gave_up else "A delivery ended", extra=fields)
