"""Keeps notifications of ordered kinds in the order in which they fell due."""

from datetime import datetime, timedelta

from domain.delivery.lifecycle import Delivery

LONGEST_WAIT = timedelta(minutes=3)
_MOMENT = timedelta(seconds=1)


def wait_behind(
    delivery: Delivery, earlier_goes_at: datetime, now: datetime, *, failing_since: datetime | None
) -> datetime | None:
    """When to look again at a delivery whose endpoint has an earlier one still to send. None to pass that one.

    `failing_since` is when that one first failed, or since when its live check has had no answer. Time spent in a queue
    before then is not time spent behind a retry. It is None for one that is itself in line, whose own limit then holds
    for both.
    """
    due = max(delivery.due_at, delivery.created_at)
    limit = min(max(due, failing_since or now) + LONGEST_WAIT, due + (delivery.deadline - due) / 2)
    # One that is about to go is let go first even past the limit, or a long hold would end in disorder.
    if earlier_goes_at > max(limit, now + _MOMENT):
        return None
    until = earlier_goes_at if earlier_goes_at > now else now + _MOMENT
    return until if until + _MOMENT < delivery.deadline else None
