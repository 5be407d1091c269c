"""What holds with the service and without it."""

import asyncio
import os

import psycopg
import pytest

from tellwell_client import AsyncTellwell, Tellwell

on_psycopg = pytest.mark.parametrize("tellwell_connection", ["psycopg"], indirect=True)
over_http = pytest.mark.parametrize("tellwell_connection", ["http"], indirect=True)
HELLO = {"key": "hello", "kind": "message", "recipients": ["ada"], "data": {"text": "Hello"}}


@pytest.fixture
def welcomed(say):
    say("Welcome", to="ben")


@pytest.mark.parametrize("time", [1, 2])
def test_each_test_begins_empty(tellwell_kit, say, time):
    assert tellwell_kit.published() == []

    assert [say("Hello")["created"], say("Hello")["created"]] == [True, False]

    assert [(each.key, each.data) for each in tellwell_kit.published(to="ada")] == [("Hello", {"text": "Hello"})]
    assert tellwell_kit.published(to="ben") == tellwell_kit.published(kind="reminder") == []


@pytest.mark.parametrize("tellwell_connection", ["psycopg", "http"], indirect=True)
def test_each_event_of_a_batch_is_seen(tellwell_kit, tellwell_connection):
    client = Tellwell(tellwell_connection or "http://127.0.0.1:1", api_key="unused")
    batch = client.publish_many([HELLO, HELLO | {"key": "bye"}, HELLO])

    assert [each["created"] for each in batch["events"]] == [True, True, False]
    assert [each.key for each in tellwell_kit.published()] == ["hello", "bye"]


def test_what_an_earlier_fixture_published_stays(welcomed, tellwell_kit):
    assert tellwell_kit.recipients() == ["ben"]


@on_psycopg
def test_the_kit_commits_nothing_of_the_tests(tellwell_kit, tellwell_connection, say):
    say("Hello")
    assert tellwell_kit.recipients() == ["ada"]

    tellwell_connection.rollback()

    assert tellwell_kit.recipients() == []


@on_psycopg
def test_an_async_connection_that_commits_is_seen(tellwell_kit, tellwell_connection):
    async def publish():
        async with await psycopg.AsyncConnection.connect(os.environ["DATABASE_URL"]) as conn:
            await AsyncTellwell(conn).publish(**HELLO)

    asyncio.run(publish())

    assert tellwell_kit.recipients() == ["ada"]


@over_http
def test_async_calls_over_http_are_taken(tellwell_kit, tellwell_connection):
    asyncio.run(AsyncTellwell("http://127.0.0.1:1", api_key="unused").publish(**HELLO))

    assert tellwell_kit.recipients() == ["ada"]


@over_http
def test_a_connection_that_the_kit_was_not_given_is_pointed_out(tellwell_kit, tellwell_connection):
    with psycopg.connect(os.environ["DATABASE_URL"]) as conn, pytest.raises(pytest.fail.Exception, match="define a"):
        Tellwell(conn).publish(**HELLO)


@over_http
def test_an_event_shows_its_audiences_and_none_of_its_follow_ups(tellwell_kit, tellwell_connection, client, say):
    client.put_audience("club")
    client.publish(key="news", kind="message", audiences=["club"], data={"text": "News"})
    say("Later", send_at_local="08:00", then=[{"after": "1h", "recipients": ["ben"]}])

    events = [(each.recipients, each.audiences, each.send_at) for each in tellwell_kit.published()]
    assert events == [([], ["club"], None), (["ada"], [], None)]
