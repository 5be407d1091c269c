"""A kind's policy: how urgent it is, how long it stays useful, and what it may interrupt."""

from dataclasses import dataclass, field
from datetime import timedelta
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


# The policy of Tellwell's own messages: digests, replies and the like.
HOUSEKEEPING = Kind(name="housekeeping", label="Housekeeping")
