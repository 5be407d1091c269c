"""What follows when another tool puts a dump back, under a worker that goes on running."""

import subprocess
from contextlib import contextmanager
from functools import cache

import pytest

from db.backups.dumps import programs_for
from db.core import calls
from db.core.connection import connect, scalar
from db.delivery.timeline import timeline
from db.monitoring import health, incidents
from db.steps import schedules
from domain.health import problems
from tests.harness import ADA, BEN, CY, NOON
from tests.steps.conftest import audience, later, publish, settle

TWICE = "so the person may have it twice"


@pytest.fixture
def lost_time(service, tmp_path):
    """The database forgets all that happens inside the block. The clock and the phones do not."""
    programs, file = cache(programs_for)(service.conn.info.server_version // 10000), tmp_path / "dump"

    @contextmanager
    def lost_time():
        service.sweep()
        service.worker.note_incidents()
        subprocess.run([programs / "pg_dump", "-Fc", "-Z0", "-f", file, service.url], check=True)
        yield
        moved = scalar(service.conn, "SELECT moved FROM tellwell.movable_clock")
        subprocess.run([programs / "pg_restore", "--clean", "-1", "-d", service.url, file], check=True)
        service.conn.execute("UPDATE tellwell.movable_clock SET moved = %s", [moved])

    return lost_time


def explanations(service, key):
    found = service.rows(
        "SELECT i.id FROM tellwell.inbox i JOIN tellwell.events e ON e.id = event_id WHERE key = %s", key
    )
    return [service.status(id)["explanation"] for id in sorted(each["id"] for each in found)]


def test_what_was_due_is_in_doubt_and_is_treated_as_its_kind_says(service, lost_time):
    repeated, unrepeated = service.publish("message", "ada"), service.publish("feed", "ben", text="New post")
    short_lived = service.publish(
        "message", "cy", action={"id": "a", "url": "https://example.org", "deadline": service.clock.ahead(minutes=5)}
    )
    tomorrow = service.publish("message", "cy", text="Later", send_at=service.clock.ahead(days=1))
    with lost_time():
        service.run_paced()
        forgotten = service.publish("message", "ben", text="Forgotten")
        service.after(hours=1)

    # Before any worker has looked, and in a transaction that is rolled back.
    with connect(service.url) as other, other.transaction(force_rollback=True):
        undone = calls.publish(other, service.event("message", "cy"))["notifications"][0]["id"]
    new = service.publish("feed", "cy", text="New")
    service.worker.deliver("default")
    service.run_paced()

    assert forgotten < undone < new < undone + 10
    assert (service.texts(ADA), TWICE in service.status(repeated)["explanation"]) == (["Hello", "Hello"], True)
    assert (len(service.texts(BEN)), service.fate(unrepeated)) == (2, ("uncertain", "restored"))
    assert service.fate(short_lived) == ("uncertain", "action_expired")
    assert (service.fate(new), TWICE in service.status(new)["explanation"]) == (("sent", "confirmed"), False)
    assert not service.status(tomorrow)["may_have_arrived"]

    service.worker.note_incidents()
    [incident] = [each for each in incidents.since(service.conn, NOON) if each.cause in ("restored", "no_worker")]
    assert (incident.cause, incident.started_at, (incident.ended_at - NOON).seconds // 60) == ("restored", NOON, 60)
    assert any("The database was restored" in step.text for step in timeline(service.conn, repeated))
    [notice] = [each for each in problems(health.snapshot(service.conn)) if each.name == "database_restored"]
    assert "3 waiting notifications may have been sent" in notice.summary

    service.retry(unrepeated)
    service.after(minutes=15)
    assert service.fate(unrepeated)[0] == "sent"
    assert "database_restored" not in [each.name for each in problems(health.snapshot(service.conn))]


def test_what_an_audience_a_follow_up_or_a_schedule_owed_is_in_doubt_too(service, lost_time):
    audience(service, "club", ["ada", "ben"])
    publish(service, key="news", audiences=["club"], send_at=service.clock.ahead(minutes=10))
    publish(service, key="next week", audiences=["club"], send_at=service.clock.ahead(days=7))
    then = [{"after": "20m", "recipients": ["ben"]}, {"after": "20m"}, {"after": "5h", "recipients": ["cy"]}]
    publish(service, key="chain", to=["ada"], then=then, action={"id": "a", "choices": [{"id": "y", "label": "Y"}]})
    event = {"kind": "message", "data": {"text": "Hourly"}, "recipients": ["cy"]}
    schedules.put(service.conn, "hourly", {"cron": "30 * * * *", "timezone": "UTC", "event": event})
    with lost_time():
        for _ in range(5):
            later(service, minutes=11)

    settle(service)
    for minutes in (21, 21, 301):
        later(service, minutes=minutes)
    hourly = [
        each["key"] for each in service.rows("SELECT key FROM tellwell.events WHERE key LIKE 'hourly%' ORDER BY id")
    ]
    later(service, days=7)

    def doubted(key):
        return [TWICE in each for each in explanations(service, key)]

    assert (doubted("news"), doubted("next week")) == ([True, True], [False, False])
    assert doubted("chain") == [True, True, True, False]
    assert [doubted(each) for each in hourly[:2]] == [[True], [False]]
    assert service.texts(CY)[:2] == ["Hourly", "Hourly"]
