"""Steps and schedules that do not do their work are problems."""

import pytest

from db.core.connection import connect
from db.monitoring import health
from db.steps import schedules
from domain.health import problems
from tests.steps.conftest import audience, publish

DAILY = {
    "cron": "0 13 * * *",
    "timezone": "UTC",
    "event": {"kind": "message", "recipients": ["ada"], "data": {"text": "Hi"}},
}


def found(service):
    return {each.name: each for each in problems(health.snapshot(service.conn))}


@pytest.mark.parametrize("table", ["steps", "schedules"])
def test_what_nothing_advances_is_overdue_and_what_only_waits_is_not(service, database_url, table):
    audience(service, "club", ["ada"])
    publish(service, audiences=["club"], delay="1h")
    schedules.put(service.conn, "daily", DAILY)
    service.live(minutes=59)
    assert list(found(service)) == []

    with connect(database_url) as other, other.transaction():
        other.execute(f"SELECT FROM tellwell.{table} FOR UPDATE")
        service.live(minutes=3)
        assert list(found(service)) == ["steps_overdue"]
    service.live(seconds=1)
    assert list(found(service)) == []


def test_a_schedule_that_cannot_publish_is_named_until_it_is_put_again(service):
    schedules.put(service.conn, "daily", DAILY)
    service.conn.execute("""UPDATE tellwell.schedules SET event = event || '{"kind": "removed"}'""")
    service.live(hours=1)
    assert "The schedule daily could not publish its event: " in found(service)["schedule_failing"].summary

    schedules.put(service.conn, "daily", DAILY)
    assert list(found(service)) == []
