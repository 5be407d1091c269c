import random
from datetime import timedelta
from itertools import pairwise

import pytest

from domain.senders.pace import Rates
from tests.domain.support import NOON


def sent_at(weights, idle=lambda: 0, rates=Rates()):  # noqa: B008
    """In seconds, with each request going as soon as it may."""
    now, recent, times = NOON, [], []
    for weight in weights:
        now += timedelta(seconds=idle())
        now = rates.room_at(recent, weight, now)
        times += [(now - NOON).total_seconds()] * weight
        now, recent = rates.after_request(-5, recent, weight, now)
    return times


def test_a_group_gets_a_short_burst_and_then_its_whole_allowance_without_a_long_gap():
    times = sent_at([1] * 300)

    assert (times[:4], times[20], times[280]) == ([0, 1, 2, 3], pytest.approx(60), pytest.approx(14 * 60, abs=1))
    assert max(later - earlier for earlier, later in pairwise(times)) < 3.5


@pytest.mark.parametrize("seed", range(20))
def test_a_group_never_gets_more_than_twenty_in_a_minute(seed):
    rng = random.Random(seed)
    times = sent_at(rng.choices([0, 1, 1, 1, 1, 2, 10], k=200), lambda: rng.choice([0, 0, 0, 0, 1, 7, 50]))

    assert min(later - earlier for earlier, later in zip(times, times[20:], strict=False)) > 59.999


def test_a_private_chat_keeps_no_history():
    assert Rates().after_request(5, (), 2, NOON) == (NOON + timedelta(seconds=2), None)
