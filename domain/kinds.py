"""A kind's policy: how urgent it is, how long it stays useful, and what it may interrupt."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum


class CountedFrom(StrEnum):
    EVENT = "event"
    DUE = "due"


class OutsideHours(StrEnum):
    SEND = "send"
    WAIT = "wait"
    DIGEST = "digest"


@dataclass(frozen=True, slots=True, kw_only=True)
class Kind:
    name: str
    label: str
    priority: int = 5
    # None: only the action's deadline ends it, so every event must bring one.
    lifetime: timedelta | None = timedelta(hours=24)
    counted_from: CountedFrom = CountedFrom.EVENT
    outside_hours: OutsideHours = OutsideHours.SEND
    obeys_ignored_organizers: bool = True
    retry_uncertain: bool = True
    # Telegram charges for these, and lets them go far faster.
    paid_broadcast: bool = False
    button: str = "Open"
    data: dict[str, str] = field(default_factory=dict)

    def deadline(self, *, occurred_at: datetime, due_at: datetime, action_deadline: datetime | None) -> datetime:
        """The moment from which it is too late to send. `tellwell.publish` stores the same value."""
        ends = [] if action_deadline is None else [action_deadline]
        if self.lifetime is not None:
            ends.append((due_at if self.counted_from is CountedFrom.DUE else occurred_at) + self.lifetime)
        return min(ends)


# The policy of Tellwell's own messages: digests, replies and the like.
HOUSEKEEPING = Kind(name="housekeeping", label="Housekeeping")
