"""Incidents are the history of the health model: a span for each problem that it has reported."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from domain.health.problem import TYPES, Problem
from domain.senders.channels import capitalized, channel_of
from domain.states import PERMANENT, Reason

OUTAGES = [name for name, each in TYPES.items() if each.is_outage]
# A delivery that ended or waits for one of these would have done so without any outage.
WHATEVER_THE_SERVICE = PERMANENT | {
    Reason.CANNOT_RENDER,
    Reason.UNKNOWN_KIND,
    Reason.OUTSIDE_HOURS,
    Reason.SNOOZED,
    Reason.ALERT_SILENCED,
    Reason.AWAITING_LINK,
    Reason.AWAITING_DIGEST,
    Reason.AWAITING_BATCH,
    Reason.EVENT_PAUSED,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Incident:
    cause: str
    sender: str | None
    started_at: datetime
    ended_at: datetime | None = None

    def covers(self, moment: datetime) -> bool:
        return self.started_at <= moment and (self.ended_at is None or moment <= self.ended_at)


def in_words(cause: str, channel: str) -> str:
    """In the past tense, and without a full stop."""
    return capitalized((TYPES[cause].past or cause).format(server=channel_of(channel).words.server))


def reconcile(
    ongoing: Collection[Incident], found: Sequence[Problem], now: datetime
) -> tuple[list[Incident], list[Incident]]:
    """Those that begin, and those that are over."""
    present = {(each.name, each.sender): each for each in found if each.type.past}
    known = {(each.cause, each.sender) for each in ongoing}
    begun = [
        Incident(cause=cause, sender=sender, started_at=min(problem.since or now, now))
        for (cause, sender), problem in present.items()
        if (cause, sender) not in known
    ]
    return begun, [each for each in ongoing if (each.cause, each.sender) not in present]


def to_blame(met: Sequence[Incident], moment: datetime) -> Incident | None:
    """The outage that stood in a delivery's way at the moment that decided it. A stall is only a symptom."""
    standing = [each for each in met if each.cause in OUTAGES and each.covers(moment)]
    return min(standing, key=lambda each: (each.cause == "queue_stalled", each.started_at), default=None)
