"""`POST /events/preview`, and the same from the clients and the command line."""

import asyncio
import json
from base64 import b64encode
from zoneinfo import ZoneInfo

import pytest

from tellwell_client import AsyncTellwell, Tellwell
from tests.api.test_rich_events import EVENT, REFUSED
from tests.client.support import KEY, serve_api
from tests.harness import ADA

RICH = {
    "key": "trip",
    "kind": "invitation",
    "recipients": ["ada"],
    "data": {"title": "A <trip>", "starts_at": "2030-07-20T18:00:00Z"},
    "translations": {"de": {"title": "Ein <Ausflug>"}},
    "attachments": [{"type": "video", "name": "way.mp4", "content": b64encode(b"a film").decode()}],
    "location": {"latitude": 38.7, "longitude": -9.1},
    "links": [{"label": "Seats", "web_app": "https://example.com/app"}],
    "action": {"id": "trip", "choices": [{"id": "yes", "label": "Yes", "style": "success"}]},
    "then": [{"after": "1h", "data": {"title": "Still there?"}}, {"after": "1h"}],
}
PLAIN = {"key": "k", "kind": "message", "recipients": ["ada"], "data": {"text": "Hello"}}


def test_it_shows_every_part_for_that_reader_and_stores_nothing(api, service):
    before = service.everything_stored(but=["call_counts"])

    shown = api.post("/events/preview", json=RICH | {"locale": "de", "timezone": "asia/tokyo"}).json()

    place, film = shown["messages"]
    assert (place["location"], place["text"]) == (RICH["location"], "")
    assert film["attachments"] == [{"type": "video", "name": "way.mp4", "url": None, "size": 6}]
    assert "<strong>Ein &lt;Ausflug&gt;</strong>" in film["html"]
    assert "03:00" in film["text"]
    assert film["buttons"] == [
        [{"label": "Yes", "url": None, "web_app": None, "style": "success"}],
        [{"label": "Seats", "url": None, "web_app": "https://example.com/app", "style": None}],
    ]
    assert [each["messages"][-1]["text"] for each in shown["then"]] == ["✉️ Du bist eingeladen\nStill there?"]
    assert service.everything_stored(but=["call_counts"]) == before


def test_its_parts_are_those_that_the_worker_sends(api, service):
    service.put("ada", locale="de", timezone="Asia/Tokyo")
    event = service.event(data={"title": "Long", "body": "word " * 1500, "starts_at": "2030-07-20T18:00:00Z"})
    shown = api.post("/events/preview", json=event | {"locale": "de", "timezone": "Asia/Tokyo"}).json()

    assert api.post("/events", json=event).status_code == 201
    service.run_paced()

    assert len(shown["messages"]) > 1
    assert [each["text"] for each in shown["messages"]] == service.texts(ADA)


def test_it_refuses_what_publishing_refuses_in_the_same_words(api):
    api.post("/events", json=PLAIN)
    bodies = [
        *(EVENT | change for change, _ in REFUSED),
        PLAIN | {"silent": True},
        PLAIN | {"audiences": ["no"]},
        [],
        {},
    ]

    for body in bodies:
        published, shown = api.post("/events", json=body), api.post("/events/preview", json=body)
        assert not shown.is_success
        assert (shown.status_code, shown.json()) == (published.status_code, published.json())
    assert api.post("/events/preview", json=PLAIN).json()["is_repeat"]


@pytest.mark.parametrize(
    ("change", "field"),
    [({"locale": "klingon"}, "locale"), ({"timezone": 5}, "timezone"), ({"data": {"text": "\u200b"}}, "data")],
)
def test_an_unknown_reader_and_a_text_that_cannot_be_rendered_are_named(api, change, field):
    answer = api.post("/events/preview", json=PLAIN | change)

    assert (answer.status_code, answer.json()["error"]["field"]) == (422, field)


def test_a_key_previews_only_what_it_could_publish(api):
    secret = api.post("/keys", json={"name": "nas", "scopes": ["send"], "kind": "message", "recipients": ["ada"]})
    headers = {"Authorization": f"Bearer {secret.json()['secret']}"}

    own = api.post("/events/preview", json={"key": "k", "data": {"text": "Hello"}}, headers=headers)
    beyond = api.post("/events/preview", json=PLAIN | {"recipients": ["ben"]}, headers=headers)

    assert (own.json()["messages"][0]["text"], beyond.status_code) == ("Hello", 403)


def test_both_clients_preview(database_url):
    async def awaited(url):
        async with AsyncTellwell(url, api_key=KEY) as client:
            return await client.preview(**RICH, locale="de", timezone=ZoneInfo("Asia/Tokyo"))

    with serve_api(database_url) as url, Tellwell(url, api_key=KEY) as client:
        shown = client.preview(**RICH, locale="de", timezone=ZoneInfo("Asia/Tokyo"))
        assert asyncio.run(awaited(url)) == shown
    assert "Ein <Ausflug>" in shown["messages"][1]["text"]


def test_a_dry_run_of_a_file_shows_its_messages_and_stores_nothing(tellwell, conn, tmp_path):
    file = tmp_path / "events.json"
    file.write_text(json.dumps([RICH, PLAIN]))

    said = tellwell.run("publish", str(file), "--dry-run", "--locale", "de").stdout

    for line in ("Ein <Ausflug>", "(video way.mp4)", "[Seats https://example.com/app]", "trip, follow-up 1:", "Hello"):
        assert line in said
    assert conn.execute("SELECT FROM tellwell.events UNION ALL SELECT FROM tellwell.files").rowcount == 0
