"""One claim's view of caps and batch windows. It reads and writes nothing for a kind that has neither."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from actors.dispatch.checks import Screening
from db.core.writes import Write
from db.delivery import batches, caps
from db.delivery.facts import Candidate
from domain.content.kinds import Cap, Kind
from domain.delivery import lifecycle as rules
from domain.delivery.decision import JoinDigest, Stop
from domain.delivery.facts import Facts
from domain.delivery.lifecycle import Delivery
from domain.delivery.limits import JoinBatch, Window, over_cap, within_window
from domain.gateway.call import relay_from_json
from domain.states import Operation, Purpose, Reason


class CapIsLocked(Exception):
    """Another sender is deciding on the same person's cap, and will have committed in a moment."""


class Limits:
    def __init__(self, screening: Screening, sender: str, kinds: Mapping[str, Kind]) -> None:
        self._screening, self._sender, self._kinds = screening, sender, kinds
        self._conn, self._now = screening.conn, screening.now
        # The first that needs a read has it made for all of these.
        self._expected: list[Candidate] = []
        self._uses: dict[caps.Key, dict[int, datetime] | None] = {}
        self._keys: dict[int, batches.Key] = {}
        self._windows: dict[batches.Key, Window | None] = {}
        self._new_uses: dict[int, caps.Use] = {}
        self._new_windows: dict[batches.Key, Window] = {}

    def expect(self, candidates: Iterable[Candidate]) -> None:
        self._expected += candidates

    def holds_back(self, candidate: Candidate, facts: Facts) -> bool:
        """If so, it has ended or joined others. Raises CapIsLocked."""
        delivery, kind = facts.delivery, facts.kind
        if refusal := self.over_cap(candidate, facts):
            self.refuse(facts, refusal)
            return True
        if kind and kind.batch and (join := within_window(facts, self.window(delivery), self._now)):
            self._join(facts, join)
            return True
        return False

    def over_cap(self, candidate: Candidate, facts: Facts, beside: Iterable[Facts] = ()) -> JoinDigest | Stop | None:
        """`beside` are those that are to go in the same message."""
        delivery = facts.delivery
        if (cap := self._cap(delivery)) is None:
            return None
        if delivery.purpose is Purpose.GATEWAY_CALL and not relay_from_json(candidate.payload).traits.posts:
            return None
        planned = {each.delivery.inbox_id or 0: self._now + cap.period for each in beside}
        return over_cap(facts, cap, self._uses_of(delivery) | planned, self._now)

    def refuse(self, facts: Facts, refusal: JoinDigest | Stop) -> None:
        if isinstance(refusal, Stop):
            self._screening.stop(facts, refusal.reason)
        else:
            self._screening.join_digest(facts, refusal)

    def window(self, delivery: Delivery) -> Window | None:
        return self._windows[self._key(delivery)]

    def set_window(self, delivery: Delivery, window: Window) -> None:
        key = self._key(delivery)
        self._windows[key] = self._new_windows[key] = window

    def count(self, delivery: Delivery) -> None:
        """For a notification that leaves in a request, other than a digest's."""
        is_an_edit_by_a_caller = delivery.purpose is Purpose.GATEWAY_CALL and delivery.operation is not Operation.SEND
        if (cap := self._cap(delivery)) is None or is_an_edit_by_a_caller:
            return
        (recipient, kind), notification, until = _person(delivery), delivery.inbox_id or 0, self._now + cap.period
        if (uses := self._uses.get((recipient, kind))) is not None:
            uses[notification] = until
        self._new_uses[delivery.id] = caps.Use(
            delivery_id=delivery.id, notification_id=notification, recipient_id=recipient, kind=kind, counts_until=until
        )

    def open_window(self, first: Delivery, kind: Kind | None, *, batch_id: int | None) -> None:
        """For a first attempt, of a notification or of the batch that begins with it."""
        if length := kind and kind.batch:
            old = self.window(first)
            gathering = old.batch_id if old and old.batch_id != batch_id else None
            self.set_window(first, Window(self._now + length, gathering))

    def writes(self) -> list[Write | None]:
        return [
            caps.using(list(self._new_uses.values())) if self._new_uses else None,
            batches.saving(self._sender, self._new_windows) if self._new_windows else None,
        ]

    def _join(self, facts: Facts, join: JoinBatch) -> None:
        delivery, window = facts.delivery, self.window(facts.delivery)
        assert window is not None
        batch_id = window.batch_id
        if batch_id is None or not batches.make_room(self._conn, batch_id, delivery, goes_by=join.goes_by):
            times = {"created_at": self._now, "due_at": join.goes_by, "deadline": delivery.deadline}
            batch_id = batches.begin(self._conn, Purpose.BATCH, delivery.id, **times)
            self.set_window(delivery, replace(window, batch_id=batch_id))
        self._screening.ledger.put(rules.in_batch(delivery, batch_id, Purpose.BATCH))
        self._screening.note(facts, Reason.AWAITING_BATCH)

    def _cap(self, delivery: Delivery) -> Cap | None:
        kind = self._kinds.get(delivery.kind)
        return kind.cap if kind and delivery.purpose.policy.has_event else None

    def _uses_of(self, delivery: Delivery) -> dict[int, datetime]:
        if (key := _person(delivery)) not in self._uses:
            wanted = {key, *(_person(each.delivery) for each in self._expected if self._cap(each.delivery))}
            wanted -= self._uses.keys()
            self._uses |= dict.fromkeys(wanted) | caps.lock_and_read(self._conn, wanted, self._now)
        if (uses := self._uses[key]) is None:
            raise CapIsLocked
        return uses

    def _key(self, delivery: Delivery) -> batches.Key:
        if delivery.id not in self._keys:
            others = {each.delivery.id for each in self._expected if each.delivery.kind == delivery.kind}
            found = batches.windows_of(self._conn, {delivery.id, *others} - self._keys.keys())
            for each, (key, window) in found.items():
                self._keys[each] = key
                self._windows.setdefault(key, window)
        return self._keys[delivery.id]


def _person(delivery: Delivery) -> caps.Key:
    return delivery.recipient_id or "", delivery.kind
