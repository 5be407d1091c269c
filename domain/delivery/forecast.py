"""Plays a sender's queue through, with the checks and the paces that a worker would apply."""

import heapq
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from domain.delivery.decision import Send, Stop, decide
from domain.delivery.facts import Facts
from domain.senders.channels import channel_of
from domain.senders.pace import Pace, Rates
from domain.states import Reason

# An address, and a topic there.
Topic = tuple[str, int | None]


@dataclass(frozen=True, slots=True)
class Goes:
    at: datetime


@dataclass(frozen=True, slots=True)
class Refused:
    """It is tried, at a topic that refused the last message."""

    reason: Reason


@dataclass(frozen=True, slots=True)
class Waits:
    """For the person's hours, a digest or its event."""


Fate = Goes | Refused | Waits | Stop


def forecast(
    queue: Sequence[Facts], rates: Rates, start: datetime, *, shut: Mapping[Topic, Reason], answer_in: timedelta
) -> dict[int, Fate]:
    """By the id of each delivery. `queue` is in the order of turns."""
    fates: dict[int, Fate] = {}
    at = start
    lines: dict[str | None, deque[int]] = defaultdict(deque)
    for place, facts in enumerate(queue):
        lines[_address(facts)].append(place)
    # Of each endpoint's line only the first counts: it rests until the endpoint is free, and is then ready.
    resting = sorted((_free_at(queue[line[0]]) or at, line[0]) for line in lines.values())
    ready: list[int] = []
    paces = {False: Pace(), True: Pace()}
    recent: dict[str | None, list[datetime] | None] = {}
    while resting or ready:
        at = at if ready else max(at, resting[0][0])
        while resting and resting[0][0] <= at:
            heapq.heappush(ready, heapq.heappop(resting)[1])
        facts = queue[ready[0]]
        paid = facts.kind is not None and facts.kind.paid_broadcast and channel_of(facts.delivery.channel).has_paid_lane
        rate = rates.per_second(paid=paid)
        if (slot := paces[paid].free_at(rate, at)) > at:
            # Something more urgent may be ready by then.
            at = slot
            continue
        heapq.heappop(ready)
        fate, address = _fate(facts, at, shut), _address(facts)
        fates[facts.delivery.id] = fate
        if isinstance(fate, Goes | Refused):
            paces[paid] = paces[paid].spend(1, rate, at)
        line = lines[address]
        line.popleft()
        if line:
            # An endpoint's pause begins with the answer, and a refusal takes nothing from its pace.
            free_at = at + answer_in if isinstance(fate, Goes | Refused) else at
            if facts.endpoint and isinstance(fate, Goes):
                before = recent.get(address) or facts.endpoint.recent
                free_at, recent[address] = rates.after_request(facts.endpoint.address, before, 1, free_at)
            heapq.heappush(resting, (free_at, line[0]))
    return fates


def _address(facts: Facts) -> str | None:
    return facts.endpoint.address if facts.endpoint else None


def _free_at(facts: Facts) -> datetime | None:
    return facts.endpoint.ready_at if facts.endpoint else None


def _fate(facts: Facts, at: datetime, shut: Mapping[Topic, Reason]) -> Fate:
    decision = decide(facts, at)
    if isinstance(decision, Send):
        refusal = shut.get((decision.endpoint.address, decision.endpoint.thread_id))
        return Refused(refusal) if refusal else Goes(at)
    return decision if isinstance(decision, Stop) else Waits()
