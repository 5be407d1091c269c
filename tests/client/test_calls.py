"""Every operation and refusal, over HTTP and over SQL."""

import asyncio
import json
import pickle
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import reduce
from uuid import UUID
from zoneinfo import ZoneInfo

import httpx
import psycopg
import pytest

from tellwell_client import AsyncTellwell, Conflict, Invalid, NotFound, NotReady, Refused, Tellwell, types
from tests.client.support import KEY, LIBRARIES, Awaited, message, serve_api
from tests.harness import ADA, NOON


@pytest.fixture(params=["http", "http async", "psycopg", "psycopg async"])
def client(request, database_url, app_url):
    with ExitStack() as stack:
        if request.param in LIBRARIES:
            yield LIBRARIES[request.param](app_url, True, stack).client
            return
        url = stack.enter_context(serve_api(database_url))
        if request.param == "http":
            client = Tellwell(url, api_key=KEY)
        else:
            client = Awaited(AsyncTellwell(url, api_key=KEY), stack.enter_context(asyncio.Runner()))
        stack.callback(client.close)
        yield client


def shaped(answer, shape):
    assert shape.__required_keys__ <= set(answer) <= set(shape.__annotations__)
    return answer


def test_a_batch_is_stored_whole_or_refused_with_the_events_position(client, committed):
    attachments = [{"type": "document", "name": "c", "content": b"\0\xff"}]
    events = [message("a") | {"recipients": iter(["ada"]), "attachments": attachments}, message("b")]
    batch = shaped(client.publish_many(iter(events)), types.PublishedBatch)
    assert [(each["key"], each["created"]) for each in batch["events"]] == [("a", True), ("b", True)]

    for fault, error, field in [
        ({"key": "a"}, Conflict, "events[1].key"),
        ({"data": {}}, Invalid, "events[1].data.text"),
        ({"send_at": NOON.replace(tzinfo=None)}, Invalid, "events[1].send_at"),
    ]:
        with pytest.raises(error) as refused:
            client.publish_many([message("c"), message("d") | fault])
        assert refused.value.field == field
    assert committed() == {"a", "b"}


def test_each_operation_takes_effect_and_answers_in_its_declared_shape(client, service):
    offer = {"kind": "seat_offer", "data": {"title": "Jazz"}, "recipients": ("ada", "ben")}
    action = {"id": "seat", "deadline": NOON + timedelta(hours=1)}
    published = shaped(client.publish(key="offer", action=action, **offer), types.Published)
    to_ada, to_ben = (shaped(each, types.Queued)["id"] for each in published["notifications"])
    assert client.publish(key="offer", action=action, **offer) == published | {"created": False}
    assert shaped(client.withdraw("offer", recipients="ben"), types.Withdrawn)["withdrawn"] == 1
    assert shaped(client.pause_event("offer"), types.Pause)["paused"] is True
    assert shaped(client.get_event("offer"), types.Progress)["paused"] is True
    assert client.resume_event("offer")["paused"] is False
    assert shaped(client.get_action("seat"), types.Answers)["answers"] == []
    stored = shaped(client.put_file(bytes(range(256)), name="a&b ü.bin"), types.File)
    attachments = [{"type": "document", "file": stored["id"]}, {"type": "document", "name": "c", "content": b"\0\xff"}]
    client.publish(**message("files") | {"recipients": "chat:5"}, attachments=attachments)
    assert shaped(client.close_action("seat"), types.ActionState)["available"] is False
    assert client.reopen_action("seat")["available"] is True
    changed = shaped(client.update_recipient("cy", digest_at=time(8, 30)), types.Recipient)
    assert (changed["digest_at"], client.get_recipient("cy")) == ("08:30", changed)
    assert shaped(client.make_link("dee", expires_in=60), types.Link)["expires_at"] == "2027-07-14T12:01:00Z"
    item = {"kind": "comment", "id": 7, "text": "Nice", "at": NOON}
    posted = shaped(client.post_feed("a/b#1", recipients=["cy"], items=iter([item])), types.PostedFeed)
    shaped(posted["undelivered"][0], types.UndeliveredItem)

    service.run_due()

    assert shaped(client.get_notification(to_ada), types.Notification)["state"] == "sent"
    assert [(each.content, each.name) for each in service.telegram.uploads[0].files] == [
        (bytes(range(256)), "a&b ü.bin"),
        (b"\0\xff", "c"),
    ]
    assert client.withdraw("files", recall=True) == {"key": "files", "withdrawn": 1}
    assert client.get_event("files")["recall"] == {"pending": 1}
    assert "Jazz" in service.texts(ADA)[0]
    assert client.get_notification(to_ben)["state"] == "suppressed"
    (record,) = shaped(client.get_inbox("ben"), types.InboxPage)["items"]
    assert shaped(shaped(record, types.InboxRecord)["action"], types.InboxAction)["status"] == "withdrawn"
    assert list(shaped(client.get_feed("a/b#1"), types.Feed)["delivered"]) == [posted["queued"][0]["signature"]]


def test_an_inbox_is_read_in_pages_from_the_newest_down(client):
    for key in "abc":
        client.publish(**message(key))

    first = client.get_inbox("ada", limit=2)
    last = client.get_inbox("ada", limit=2, cursor=first["next"])

    assert (len(first["items"]), len(last["items"]), last["next"]) == (2, 1, None)
    assert [record["event_key"] for record in client.iter_inbox("ada", page_size=2)] == ["c", "b", "a"]

    view = shaped(client.view_inbox("ada", limit=2), types.InboxView)
    newest = shaped(view["items"][0], types.InboxEntry)
    assert [each["event_key"] for each in client.view_inbox("ada", cursor=view["next"])["items"]] == ["a"]
    assert shaped(client.mark_read("ada", [newest["id"]]), types.Marked) == {"marked": 1, "unread": 2}
    assert [each["event_key"] for each in client.view_inbox("ada", unread_only=True)["items"]] == ["b", "a"]
    assert (client.mark_read("ada")["marked"], client.count_unread("ada")) == (2, 0)

    assert client.view_inbox("nobody") == {"items": [], "next": None, "unread": 0}
    assert shaped(client.get_settings("nobody"), types.Recipient)["access"] == "unlinked"
    assert client.publish(**message("d", recipients=[]), allow_empty=True)["not_sending"] == "no_recipients"
    assert client.withdraw("e", missing_ok=True)["withdrawn"] == 0
    assert client.close_action("f", taken_by="ada", missing_ok=True)["available"] is False
    assert client.reopen_action("g", missing_ok=True)["available"] is True
    for id in ("ben", "b&é"):
        client.update_recipient(id)
    assert [each["id"] for each in client.iter_recipients(page_size=1)] == ["ada", "b&é", "ben"]
    assert [each["id"] for each in client.list_recipients(prefix="b&")["items"]] == ["b&é"]


def test_an_id_may_hold_any_character(client):
    for id in (".", "..", "a/b", "a%2Fb", "?x=1#y", " é🎟+"):
        client.publish(**message(id, recipients=[id], action={"id": id}))

        assert client.get_recipient(id)["id"] == client.close_action(id)["id"] == client.get_feed(id)["subject"] == id
        assert client.withdraw(id) == {"key": id, "withdrawn": 1}


def test_python_values_become_json_and_an_instant_is_the_same_in_any_zone(client):
    def publish(at):
        data = {"text": "Hi", "at": at, "price": Decimal("1.50"), "on": NOON.date()}
        return client.publish(**message(recipients={UUID(int=1)}, data=data))["created"]

    assert (publish(NOON.astimezone(ZoneInfo("Asia/Tokyo"))), publish(NOON)) == (True, False)
    data = client.get_inbox(UUID(int=1))["items"][0]["data"]
    assert data == {"text": "Hi", "at": "2027-07-14T12:00:00Z", "price": "1.50", "on": "2027-07-14"}


BAD_EVENTS = [
    (Invalid, "kind", {"kind": "gossip"}),
    (Invalid, "colour", {"colour": "red"}),
    (Invalid, "recipients", {"recipients": []}),
    (Invalid, "recipients", {"recipients": 7}),
    (Invalid, "recipients[1]", {"recipients": ["ada", 7]}),
    (Invalid, "data.text", {"data": {"text": "a\x00"}}),
    (Invalid, "data.text", {"data": {"text": "\ud800"}}),
    (Invalid, "data", {"data": {"\x00": 1}}),
    (Invalid, "data.n", {"data": {"n": float("nan")}}),
    (Invalid, "data", {"data": reduce(lambda inner, _: {"a": inner}, range(17), {})}),
    (Invalid, "data", {"data": reduce(lambda inner, _: {"a": inner}, range(50), {})}),
    (Invalid, "body", {"data": {"text": "x" * 2**23}}),
    (Invalid, "send_at", {"send_at": NOON.replace(tzinfo=None)}),
    (Invalid, "send_at", {"send_at": NOON.replace(year=9999)}),
    (Invalid, "action.deadline", {"action": {"deadline": "tomorrow"}}),
    (Conflict, "key", {"key": "taken", "silent": True}),
]


def refusal_of(call, *args, **kwargs):
    with pytest.raises(Refused) as refused:
        call(*args, **kwargs)
    return type(refused.value), refused.value.field, str(refused.value)


def test_a_bad_event_is_refused_in_the_words_that_the_api_gives_any_caller(client, api):
    client.publish(**message("taken"))

    for error, field, fields in BAD_EVENTS:
        bare = api.post("/events", content=json.dumps(message(**fields), default=datetime.isoformat))

        assert refusal_of(client.publish, **message(**fields)) == (error, field, bare.json()["error"]["message"])


def test_the_other_refusals_are_the_same_over_http_and_sql(api_url, app_url):
    cases = [
        (NotFound, "id", lambda client: client.get_recipient("nobody")),
        (NotFound, "key", lambda client: client.withdraw("nothing")),
        (NotFound, "id", lambda client: client.close_action("nothing")),
        (NotFound, "id", lambda client: client.get_notification(2**63 - 1)),
        (NotReady, "bot", lambda client: client.make_link("ada")),
        (Invalid, "id", lambda client: client.get_notification(2**63)),
        (Invalid, "id", lambda client: client.update_recipient("")),
        (Invalid, "id", lambda client: client.update_recipient(7)),
        (Invalid, "id", lambda client: client.get_inbox("a\x00")),
        (Invalid, "key", lambda client: client.withdraw("\udc80")),
        (Invalid, "recipients", lambda client: client.withdraw("key", recipients=[])),
        (Invalid, "subject", lambda client: client.get_feed("x" * 100_000)),
        (Invalid, "limit", lambda client: client.get_inbox("ada", limit=0)),
        (Invalid, "cursor", lambda client: client.get_inbox("ada", cursor="")),
        (Invalid, "timezone", lambda client: client.update_recipient("ada", timezone="Mars")),
        (Invalid, "items[0].id", lambda client: client.post_feed("s", recipients="ada", items=[{"kind": "comment"}])),
        (Invalid, "data.a", lambda client: client.publish(**message(data={"a": object()}))),
        (Invalid, "data", lambda client: client.publish(**message(data={1: 2}))),
        (Invalid, "body", lambda client: client.publish(**message(data={"n": 10**5000}))),
    ]
    with Tellwell(api_url, api_key=KEY) as http, psycopg.connect(app_url) as conn:
        for error, field, call in cases:
            assert refusal_of(call, http)[:2] == (error, field)
            assert refusal_of(call, http) == refusal_of(call, Tellwell(conn))
    assert httpx.get(f"{api_url}/recipients/ada", headers={"Authorization": f"Bearer {KEY}"}).status_code == 404


def test_a_refusal_survives_pickling():
    copy = pickle.loads(pickle.dumps(Conflict("key", "is taken")))

    assert (type(copy), copy.field, copy.problem, str(copy)) == (Conflict, "key", "is taken", "key: is taken")


def test_a_persons_notifications_are_listed_exported_and_erased(client):
    for key in ("a", "b", "c"):
        client.publish(**message(key, recipients=["a/da", "ben"]))

    page = shaped(client.list_notifications(recipient="a/da", kind="message", limit=2), types.NotificationPage)
    assert [(each["recipient"], each["event_key"]) for each in page["items"]] == [("a/da", "c"), ("a/da", "b")]
    assert len(list(client.iter_notifications(event_key="a", state="pending", page_size=1))) == 2
    for wrong in ({"recipient": None}, {"recipent": "ben"}, {"state": "lost"}):
        with pytest.raises(Invalid) as refused:
            client.list_notifications(**wrong)
        assert refused.value.field in wrong
    assert len(shaped(client.export_recipient("a/da"), types.Export)["notifications"]) == 3

    assert client.erase_recipient("a/da") is None

    assert {each["recipient"] for each in client.iter_notifications()} == {"ben"}
    for call in (client.export_recipient, client.erase_recipient):
        with pytest.raises(NotFound):
            call("a/da")


def test_oversized_data_never_reaches_the_database(app_url):
    with psycopg.connect(app_url) as closed:
        client = Tellwell(closed)
    large = message(data={"text": "x", "x": [{}] * 100_000})

    with pytest.raises(Invalid, match=r"^data: may take at most 256 KiB"):
        client.publish(**large)
    with pytest.raises(Invalid, match=r"^events\[1\]\.data: may take at most 256 KiB"):
        client.publish_many([message("small"), large])


def test_audiences_and_their_members(service, client):
    shaped(client.put_audience("club/a", label="The club", public=True), types.Audience)
    client.put_audience("board")
    shaped(client.change_members("club/a", set=iter(["ada", "ben", "dee"])), types.ChangedMembers)
    client.change_members("club/a", add="cy", remove={"dee"})

    published = client.publish(key="news", kind="message", audiences="club/a", except_={"ben"}, data={"text": "Hi"})
    service.run_paced()

    assert (shaped(published, types.Published)["expected"], service.texts(ADA)) == (3, ["Hi"])
    assert {each["recipient"] for each in client.iter_notifications(event_key="news")} == {"ada", "cy"}
    members = client.iter_members("club/a", page_size=2)
    assert [shaped(each, types.Member)["id"] for each in members] == ["ada", "ben", "cy"]
    assert [each["label"] for each in client.iter_audiences(page_size=1)] == ["board", "The club"]
    assert client.put_audience("club/a", public=False)["url"] is None
    assert client.delete_audience("club/a") is None
    with pytest.raises(NotFound):
        client.get_audience("club/a")


def test_schedules(service, client):
    event = {"kind": "message", "recipients": "ada", "data": {"text": "Lunch"}}
    for name in ("lunch", "tea"):
        client.put_schedule(name, cron="30 13 * * *", timezone=ZoneInfo("Europe/Lisbon"), event=event)

    assert [shaped(each, types.Schedule)["name"] for each in client.iter_schedules(page_size=1)] == ["lunch", "tea"]
    assert client.delete_schedule("tea") is None
    service.after(minutes=30)

    assert service.texts(ADA) == ["Lunch"]
    assert client.get_schedule("lunch")["next"][0] == "2027-07-15T13:30:00+01:00"
    with pytest.raises(Invalid, match=r"^cron: "):
        client.put_schedule("tea", cron="at five", timezone="recipient", event=event)


def test_durations_and_local_times_are_pythons_own(service, client):
    def steps(key, **fields):
        client.publish(**message(key, **fields))
        return [shaped(each, types.Step) for each in client.get_event(key)["steps"]]

    [soon] = client.publish(**message("soon", delay=timedelta(seconds=89.5)))["notifications"]
    assert client.get_notification(soon["id"])["due_at"] == "2027-07-14T12:01:30Z"
    [step] = steps("again", then=[{"after": timedelta(minutes=10), "recipients": {"ben"}}])
    assert step["after_seconds"] == 600
    assert steps("eight", send_at_local=time(8))[0]["send_at_local"] == "08:00:00"
    assert (
        steps("then", send_at_local=datetime.fromisoformat("2027-08-01 08:00:00.5"))[0]["send_at_local"]
        == "2027-08-01T08:00:00"
    )
    zoned = [("send_at_local", each) for each in (NOON, time(8, tzinfo=ZoneInfo("Europe/Lisbon")))]
    for field, value in [*zoned, ("delay", timedelta(-1))]:
        with pytest.raises(Invalid, match=f"^{field}: "):
            client.publish(**message("bad", **{field: value}))
