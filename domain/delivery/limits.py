"""A kind's cap and its batch window: the last checks, for a notification that could otherwise be sent now."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from domain.content.kinds import Cap, OutsideHours
from domain.delivery.decision import TIME_TO_GO, JoinDigest, Stop, can_wait, digest_time, is_listable
from domain.delivery.facts import Facts
from domain.delivery.lifecycle import Delivery
from domain.states import Reason

# A batch goes this long before one of its items would expire, which leaves time for a retry.
_BEFORE_A_DEADLINE = timedelta(minutes=1)

# For each of a person's notifications of one kind that was or may have been sent: until when it counts.
Uses = Mapping[int, datetime]


@dataclass(frozen=True, slots=True)
class Window:
    closes_at: datetime
    # The batch that is gathering. Until that has left, the window takes more, even past its time.
    batch_id: int | None = None


@dataclass(frozen=True, slots=True)
class JoinBatch:
    goes_by: datetime


def over_cap(facts: Facts, cap: Cap, uses: Uses, now: datetime) -> JoinDigest | Stop | None:
    delivery = facts.delivery
    others = [until for notification, until in uses.items() if notification != delivery.inbox_id and now < until]
    # A message that is partly in the chat is finished.
    if len(others) < cap.count or delivery.parts_sent:
        return None
    if facts.kind and facts.kind.outside_hours is OutsideHours.DIGEST and is_listable(facts):
        # A digest that went at once, or with each place that comes free, would undo the cap.
        wanted = min(max(others), delivery.deadline - TIME_TO_GO)
        if now < wanted and can_wait(delivery, digest_time(facts.person, begun_at=wanted, now=wanted)):
            return JoinDigest(not_before=wanted)
    return Stop(Reason.OVER_CAP)


def within_window(facts: Facts, window: Window | None, now: datetime) -> JoinBatch | None:
    delivery = facts.delivery
    # One that has been tried by itself is retried by itself.
    if window is None or delivery.attempts or not is_listable(facts):
        return None
    if window.batch_id is None and window.closes_at <= now:
        return None
    spare = min(_BEFORE_A_DEADLINE, (delivery.deadline - now) / 2)
    return JoinBatch(goes_by=min(window.closes_at, delivery.deadline - spare))


def may_have_arrived(delivery: Delivery) -> bool:
    """And so counts against a cap."""
    return delivery.on_wire or delivery.doubts > 0 or delivery.parts_sent > 0
