import pytest

from benchmarks.faults.run import fault_run

pytestmark = pytest.mark.long


def test_the_guarantees_hold_through_every_fault():
    result = fault_run(seed=1, notifications=600)

    assert {check: found for check, found in result.violations.items() if found} == {}
    happened = ("ended sent", "leases lapsed", "duplicates", "commit replies lost", "database crashes")
    assert [name for name in happened if not result.figures[name]] == []


def test_every_check_fails_when_the_workers_are_broken_on_purpose():
    result = fault_run(seed=1, notifications=600, sabotaged=True)

    assert [check for check, found in result.violations.items() if not found] == []
