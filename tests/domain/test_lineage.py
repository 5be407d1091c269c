from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from domain.backups.lineage import Pulse, Whereabouts, has_lost_writes

NOON = datetime(2027, 7, 14, 12, tzinfo=UTC)
HERE = Whereabouts(written_by="700", database=5, timeline="00000001", folder="1")


def lost(*, remembered=None, synchronous=False, after=1, **changed):
    now = NOON + timedelta(minutes=after)
    found, pulse = replace(HERE, **changed), Pulse("ours", NOON)
    return has_lost_writes(HERE, found, pulse, remembered=remembered, was_synchronous=synchronous, now=now)


def test_a_restart_loses_nothing_however_long_it_takes():
    assert not lost(after=10_000, remembered=Pulse("ours", NOON))


@pytest.mark.parametrize("changed", [{"written_by": "9"}, {"database": 6}, {"folder": "2"}])
def test_a_copy_may_have_lost_writes_even_of_a_server_with_a_synchronous_standby(changed):
    assert lost(synchronous=True, **changed)


@pytest.mark.parametrize(("synchronous", "after", "is_lost"), [(True, 1, False), (False, 1, True), (True, 60, True)])
def test_a_new_timeline_is_whole_only_when_a_synchronous_standby_took_over_at_once(synchronous, after, is_lost):
    assert lost(timeline="00000002", synchronous=synchronous, after=after) is is_lost


@pytest.mark.parametrize(("name", "is_lost"), [("ours", True), ("another", False)])
def test_a_worker_that_remembers_a_later_time_gives_a_restore_away(name, is_lost):
    assert lost(remembered=Pulse(name, NOON + timedelta(seconds=1))) is is_lost
