"""A tool that keeps using a key that opens nothing."""

import logging
from contextlib import nullcontext
from datetime import timedelta

import psycopg
import pytest

from db import pruning
from db.monitoring import call_counts, health
from db.monitoring.call_counts import CallCounter
from domain.health import problems
from tests.operations.test_alarms import alarms, pager  # noqa: F401


@pytest.fixture
def offer(conn):
    counter = CallCounter("gateway", lambda: nullcontext(conn))

    def offer(*secrets, revoked=None, source="192.0.2.7"):
        for secret in secrets:
            counter.count_dead("sendMessage", secret=secret, revoked=revoked, source=source)
        counter.flush()

    return offer


def problem(conn):
    return next((each for each in problems(health.snapshot(conn)) if each.name == "dead_key"), None)


def test_a_revoked_key_in_use_rings_by_name_leaves_the_service_ready_and_ends(service, offer, alarms, pager, api):  # noqa: F811
    offer("s3cret", "s3cret", revoked="nas")
    alarms.look()
    assert pager.titles == []

    offer("s3cret", revoked="nas")
    alarms.look()
    ready = api.get("/ready")
    assert (ready.status_code, [each["name"] for each in ready.json()["problems"]]) == (200, ["dead_key"])
    assert "Find what uses the revoked key nas" in ready.json()["problems"][0]["fix"]
    assert "the revoked key nas, 3 times, last at the gateway from 192.0.2.7" in pager.bodies[0]
    assert "this ends at 2027-07-14 12:15 UTC" in pager.bodies[0]

    service.live(minutes=15)
    alarms.look()
    assert pager.titles == ["a tool uses a dead key", "over: a tool uses a dead key"]


def test_a_nightly_job_is_a_problem_from_its_second_night_until_it_has_missed_two(conn, clock, offer):
    offer("old")
    assert problem(conn) is None
    clock.advance(days=1)
    offer("old")

    clock.advance(hours=47)
    assert "the unknown secret" in problem(conn).fix
    clock.advance(hours=1)
    assert problem(conn) is None

    clock.advance(days=7)
    pruning.prune(conn, timedelta(days=90))
    assert conn.execute("SELECT FROM tellwell.dead_keys").rowcount == 0


def test_an_operator_dismisses_it_until_the_tool_calls_on(conn, offer, tellwell):
    offer("old", "old", "old")
    assert problem(conn)

    assert tellwell.run("keys", "dismiss").returncode == 0
    assert problem(conn) is None

    offer("old", "old", "old")
    assert problem(conn)


def test_guessing_is_no_problem_grows_no_table_and_hides_no_tool(conn, clock, offer):
    offer("old", "old")
    offer("gone", revoked="nas")
    for turn in range(5):
        clock.advance(seconds=1)
        offer(*(f"guess-{turn}-{number}\ud800" for number in range(1000)), "", "", "")
    assert problem(conn) is None
    assert [conn.execute(f"SELECT FROM tellwell.{each}").rowcount for each in ("dead_keys", "call_counts")] == [101, 2]

    offer("old", source="<b>not an address")
    offer("gone", "gone", revoked="nas")

    assert problem(conn).summary.count("3 times") == 2
    assert "<b>" not in problem(conn).summary


def test_a_refusal_is_logged_without_the_secret(conn, offer, caplog):
    with caplog.at_level(logging.WARNING, "tellwell"):
        offer("s3cret", "s3cret", revoked="nas")

    assert [each.fields for each in caplog.records] == [
        {"via": "gateway", "key_name": "nas", "method": "sendMessage", "reason": "revoked", "count": 2}
    ]


def test_counts_outlast_an_outage_of_the_database(conn):
    def connection():
        if is_away:
            raise psycopg.OperationalError
        return nullcontext(conn)

    counter = CallCounter("api", connection)
    for is_away in (True, False):  # noqa: B007
        counter.count("shop", "POST /events")
        counter.flush()

    assert call_counts.read(conn).calls == {("api", "shop", "POST /events"): 2}
