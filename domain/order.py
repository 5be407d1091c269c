"""Keeps notifications of ordered kinds in the order in which they fell due."""

from datetime import datetime, timedelta

from domain.delivery import Delivery

LONGEST_WAIT = timedelta(minutes=3)
_MOMENT = timedelta(seconds=1)


def wait_behind(delivery: Delivery, earlier_goes_at: datetime, now: datetime) -> datetime | None:
    """When to look again at a delivery whose endpoint has an earlier one still to send. None to pass that one."""
    since = max(delivery.due_at, delivery.created_at)
    limit = since + min(LONGEST_WAIT, (delivery.deadline - since) / 2)
    # One that is about to go is let go first even past the limit, or a long hold would end in disorder.
    if earlier_goes_at > max(limit, now + _MOMENT):
        return None
    until = earlier_goes_at if earlier_goes_at > now else now + _MOMENT
    return until if until + _MOMENT < delivery.deadline else None
