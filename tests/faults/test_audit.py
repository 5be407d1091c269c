"""The fault run's judgement of a change that commits while an attempt is being decided."""

from dataclasses import fields
from datetime import timedelta

import pytest

from benchmarks.faults.audit import no_attempt_begins_once_it_is_forbidden
from benchmarks.faults.evidence import Evidence
from benchmarks.faults.notes import Ban
from tests.harness import NOON


def at(seconds):
    return NOON + timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("began", "ended", "is_violation"), [(-1, 1, False), (1, 2, True), (9, 11, False), (11, 12, False)]
)
def test_an_attempt_is_forbidden_only_by_a_ban_that_stood_whenever_its_facts_were_read(began, ended, is_violation):
    attempt = {"sender": "default", "key": "1", "recipient": "p1", "number": 1, "purpose": "notification"}
    known = {
        "attempts": {1: [attempt | {"started_at": at(began), "completed_at": at(ended)}]},
        "bans": {"p1": [Ban(at(0), recipient="p1", until=at(10))]},
    }
    evidence = Evidence(**{each.name: known.get(each.name) for each in fields(Evidence)})

    assert any(no_attempt_begins_once_it_is_forbidden(evidence)) is is_violation
