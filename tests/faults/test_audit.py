"""The fault run's judgement of a change that commits while an attempt is being decided."""

from dataclasses import fields
from datetime import timedelta

import pytest

from benchmarks.faults.checks.audit import no_attempt_begins_once_it_is_forbidden
from benchmarks.faults.checks.evidence import Evidence
from benchmarks.faults.traffic.notes import Ban
from db.delivery import facts
from tests.harness import ADA, NOON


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


def test_an_attempt_that_is_allowed_while_it_is_decided_has_a_start_time_within_the_ban(service, telegram, monkeypatch):
    notification, read = service.publish(), facts.claim

    service.put("ada", permitted=False)

    def lift_the_ban_and_then_read(conn, ids):
        service.clock.advance(seconds=1)
        service.put("ada", permitted=True)
        return read(conn, ids)

    monkeypatch.setattr(facts, "claim", lift_the_ban_and_then_read)
    service.worker.deliver("default")

    [attempt] = service.attempts(notification)
    assert (attempt["started_at"], attempt["completed_at"]) == ("2027-07-14T12:00:00Z", "2027-07-14T12:00:01Z")
    assert len(telegram.messages(ADA)) == 1
