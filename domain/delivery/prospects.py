"""What would become of an event for many people, by the checks that a worker would make for each of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from domain.delivery import fallback, limits
from domain.delivery.decision import Decision, JoinDigest, Send, Stop, Wait, decide
from domain.delivery.facts import Facts
from domain.states import Reason


class Way(Enum):
    AT_ONCE = auto()
    LATER = auto()
    BY_FALLBACK = auto()
    IF_THEY_LINK = auto()
    NEVER = auto()


@dataclass(frozen=True, slots=True)
class Prospect:
    way: Way
    reason: Reason | None = None


def prospect(facts: Facts, uses: limits.Uses, *, due_at: datetime, now: datetime, has_fallback: bool) -> Prospect:
    """`facts` are those of a delivery that is due now, and it is judged as if it were due at `due_at`."""
    delivery, at = facts.delivery, max(due_at, now)
    deadline = delivery.deadline + (due_at - delivery.due_at)
    facts = replace(facts, delivery=replace(delivery, due_at=due_at, not_before=due_at, deadline=deadline))
    decision: Decision = decide(facts, at)
    if isinstance(decision, Send) and facts.kind and facts.kind.cap:
        decision = limits.over_cap(facts, facts.kind.cap, uses, at) or decision
    match decision:
        case Send():
            return Prospect(Way.AT_ONCE)
        case Wait(reason):
            return Prospect(Way.IF_THEY_LINK if reason is Reason.AWAITING_LINK else Way.LATER, reason)
        case JoinDigest():
            return Prospect(Way.LATER, Reason.AWAITING_DIGEST)
        case Stop(reason):
            falls_back = has_fallback and fallback.could_not_reach(reason) and fallback.may_fall_back(facts, at)
            return Prospect(Way.BY_FALLBACK if falls_back else Way.NEVER, reason)


def scaled(sample: Sequence[Prospect], total: int) -> Counter[Prospect]:
    """The counts add up to `total`. What rounding leaves over goes to the largest."""
    found = Counter(sample)
    counts = Counter({each: count * total // len(sample) for each, count in found.items()})
    for each, _ in found.most_common(1):
        counts[each] += total - counts.total()
    return counts
