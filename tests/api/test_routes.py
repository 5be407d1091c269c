import json
from functools import reduce

import pytest
from fastapi.testclient import TestClient

from api.app import create_app
from db.core.connection import open_pool
from sandbox import faults
from tests.harness import ADA

EVENT = {"key": "k", "kind": "invitation", "recipients": ["ada"], "data": {"title": "Book club"}}


def nested(depth):
    return reduce(lambda inner, _: {"a": inner}, range(depth - 1), {}) | {"title": "T"}


def publish(api, **changes):
    return api.post("/events", content=json.dumps(EVENT | changes))


def test_only_health_needs_no_key(api):
    anonymous = {"Authorization": ""}
    assert api.get("/health", headers=anonymous).status_code == 200
    for headers in (anonymous, {"Authorization": "Bearer wrong"}, {"Authorization": "test-key"}):
        for method, path in (("POST", "/events"), ("GET", "/notifications"), ("GET", "/openapi.json"), ("GET", "/x")):
            assert api.request(method, path, headers=headers).json()["error"]["code"] == "unauthorized"


def test_fields_left_out_of_a_recipient_stay(api):
    hours = [{"days": ["Mon", "tue"], "from": "9:00", "to": "24:00"}]
    api.put("/recipients/ada", json={"chat_id": 5, "timezone": "america/new york", "availability": hours})
    answer = api.put("/recipients/ada", json={"preference": "silent", "locale": "pt_br", "digest_at": "09:00"})

    assert answer.json() == api.get("/recipients/ada").json()
    assert answer.json() == {
        "id": "ada",
        "chat_id": 5,
        "thread_id": None,
        "timezone": "America/New_York",
        "locale": "pt-BR",
        "preference": "silent",
        "permitted": True,
        "eligible": True,
        "muted": [],
        "ignored_organizers": [],
        "availability": [{"days": ["mon", "tue"], "from": "09:00", "to": "24:00"}],
        "digest_at": "09:00",
        "snoozed_until": None,
        "access": "active",
        "paused_at": None,
        "pause_reason": None,
        "email": None,
        "endpoints": [
            {
                "sender": "default",
                "address": "5",
                "thread_id": None,
                "access": "active",
                "paused_at": None,
                "pause_reason": None,
                "unsubscribed": False,
            }
        ],
    }


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"chat_id": 1.5}, "chat_id"),
        ({"chat_id": 10**30}, "chat_id"),
        ({"chat_id": True}, "chat_id"),
        ({"thread_id": 4}, "thread_id"),
        ({"timezone": "Mars/Base"}, "timezone"),
        ({"locale": "klingon"}, "locale"),
        ({"preference": "loud"}, "preference"),
        ({"preference": None}, "preference"),
        ({"permitted": "yes"}, "permitted"),
        ({"eligible": None}, "eligible"),
        ({"muted": ["invitation", "gossip"]}, "muted[1]"),
        ({"ignored_organizers": "readers"}, "ignored_organizers"),
        ({"availability": [{"days": ["funday"], "from": "09:00", "to": "10:00"}]}, "availability[0].days"),
        ({"availability": [{"days": [], "from": "09:00", "to": "10:00"}]}, "availability[0].days"),
        ({"availability": [{"from": "09:00", "to": "25:00"}]}, "availability[0].to"),
        ({"availability": [{"to": "10:00"}]}, "availability[0].from"),
        ({"digest_at": 9}, "digest_at"),
        ({"prefrence": "off"}, "prefrence"),
        ([], "body"),
    ],
)
def test_a_bad_recipient_is_refused_by_field_and_not_stored(api, body, field):
    answer = api.put("/recipients/ada", json=body)

    assert (answer.status_code, answer.json()["error"]["field"]) == (422, field)
    assert api.get("/recipients/ada").status_code == 404


def test_an_id_may_hold_any_character_when_it_is_encoded(api):
    publish(api, key="a/b?c", recipients=["org/7 é%/inbox"])

    assert api.get("/recipients/org%2F7%20%C3%A9%25%2Finbox").json()["id"] == "org/7 é%/inbox"
    assert api.post("/events/a%2Fb%3Fc/withdraw").json() == {"key": "a/b?c", "withdrawn": 1}
    assert [api.get(f"/recipients/{bad}").status_code for bad in ("%00", "%ff")] == [422, 422]


def test_a_repeat_gets_the_same_ids_and_other_content_gets_a_conflict(api):
    first, repeat, other = publish(api), publish(api), publish(api, data={"title": "Other"})

    assert [answer.status_code for answer in (first, repeat, other)] == [201, 200, 409]
    assert first.json()["notifications"] == repeat.json()["notifications"] == [{"id": 1, "recipient": "ada"}]
    assert other.json()["error"]["field"] == "key"


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"key": None}, "key", "is required"),
        ({"key": "k" * 201}, "key", "200"),
        ({"kind": "gossip"}, "kind", "must be one of alert, commitment_update"),
        ({"recipients": []}, "recipients", "at least one"),
        ({"recipients": "ada"}, "recipients", "list"),
        ({"recipients": ["ada", 7]}, "recipients[1]", "string"),
        ({"recipients": ["ada", None]}, "recipients[1]", "required"),
        ({"recipients": ["ada", "chat:abc"]}, "recipients[1]", "chat:<id>"),
        ({"recipients": ["r"] * 100_001}, "recipients", "100,000"),
        ({"data": {}}, "data.title", "is required"),
        ({"data": {"title": "  "}}, "data.title", "blank"),
        ({"data": {"title": 5}}, "data.title", "string"),
        ({"data": {"title": "a\x00b"}}, "data.title", "NUL"),
        ({"data": {"title": "\ud800"}}, "data.title", "surrogate"),
        ({"data": {"title": "T", "n": float("inf")}}, "data.n", "finite"),
        ({"data": {"title": "T", "starts_at": "2027-11-08T17:00"}}, "data.starts_at", "zone"),
        ({"data": {"title": "x" * 262_144}}, "data", "256 KiB"),
        ({"data": nested(17)}, "data", "16 deep"),
        ({"data": nested(400)}, "data", "16 deep"),
        ({"kind": "message", "data": {"text": "Hi", "format": "html"}}, "data.format", "plain, markdown"),
        ({"kind": "seat_offer"}, "action.deadline", "required"),
        ({"action": {"deadline": "2027-02-30T00:00Z"}}, "action.deadline", "date and time"),
        ({"action": {"href": "x"}}, "action.href", "not a known field"),
        ({"occurred_at": "tomorrow"}, "occurred_at", "date and time"),
        ({"occurred_at": "2027-01-01T00:00Z", "send_at": "2027-01-02T00:00Z"}, "send_at", "deadline"),
        ({"sendat": "2027-01-02T00:00Z"}, "sendat", "not a known field"),
    ],
)
def test_a_bad_event_is_refused_by_field_and_stores_nothing(api, conn, change, field, words):
    answer = publish(api, **change)

    assert (answer.status_code, answer.json()["error"]["field"]) == (422, field)
    assert words in answer.json()["error"]["message"]
    assert conn.execute("SELECT FROM tellwell.events UNION ALL SELECT FROM tellwell.recipients").rowcount == 0


def test_data_at_its_limits_is_accepted(api):
    assert publish(api, key="deep", data=nested(16)).status_code == 201
    assert publish(api, key="large", data={"title": "x" * (262_144 - len('{"title": ""}'))}).status_code == 201


@pytest.mark.parametrize("body", [b"{", b"\xff\xff", b"[" * 100_000, b"1" * 5000], ids=len)
def test_a_body_that_is_not_usable_json_is_a_bad_request(api, body):
    answer = api.post("/events", content=body)

    assert (answer.status_code, answer.json()["error"]["field"]) == (400, "body")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_request_over_8_mib_is_refused(api, streamed):
    body = b" " * (8 * 1024 * 1024 + 1)
    answer = api.post("/events", content=iter([body]) if streamed else body)

    assert (answer.status_code, "8 MiB" in answer.json()["error"]["message"]) == (413, True)


def test_the_inbox_shows_each_actions_current_status(api, service, clock):
    for name in ("available", "closed", "withdrawn", "expired"):
        deadline = clock.ahead(minutes=1 if name == "expired" else 9)
        publish(api, key=name, action={"id": name, "deadline": deadline})
    assert api.put("/actions/closed", json={"available": False}).json() == {"id": "closed", "available": False}
    api.post("/events/withdrawn/withdraw", json={"recipients": ["ada"]})
    clock.advance(minutes=1)

    records = api.get("/recipients/ada/inbox").json()["items"]
    assert [record["action"]["status"] for record in records] == ["expired", "withdrawn", "closed", "available"]


@pytest.mark.parametrize("path", ["/recipients/ada/inbox", "/notifications", "/notifications?state=pending"])
def test_a_list_is_paged_from_the_newest(api, path):
    for number in range(5):
        publish(api, key=f"k{number}")
    pages, cursor, joiner = [], "", "&" if "?" in path else "?"
    while cursor is not None:
        page = api.get(f"{path}{joiner}limit=2" + (cursor and f"&cursor={cursor}")).json()
        pages.append([item["id"] for item in page["items"]])
        cursor = page["next"]

    assert pages == [[5, 4], [3, 2], [1]]


def test_failed_and_uncertain_deliveries_are_listed_marked_and_can_be_retried(api, service, telegram):
    telegram.will_answer(faults.Disconnect(), chat_id=ADA)
    telegram.will_answer(faults.Error(400, "Bad Request: something new"), chat_id=1002)
    uncertain, failed, sent = service.publish("feed", ["ada", "ben", "cy"])
    service.run_due()

    listed = api.get("/notifications/failed").json()["items"]
    assert [(item["id"], item["may_have_arrived"]) for item in listed] == [(failed, False), (uncertain, True)]
    [attempt] = api.get(f"/notifications/{uncertain}/attempts").json()["items"]
    assert attempt | {"elapsed_ms": 0} == {
        "number": 1,
        "channel": "telegram",
        "provider": "telegram-bot-api",
        "outcome": "uncertain",
        "error": "connection_dropped: ServerDisconnectedError",
        "started_at": "2027-07-14T12:00:00Z",
        "completed_at": "2027-07-14T12:00:00Z",
        "elapsed_ms": 0,
        "parts_confirmed": 0,
    }

    accepted = api.post(f"/notifications/{failed}/retry", json={"by": "sam"})
    refused = api.post(f"/notifications/{sent}/retry")
    assert (accepted.status_code, accepted.json()["state"]) == (202, "pending")
    assert (refused.status_code, refused.json()["error"]["reason"]) == (409, "is_sent")
    assert service.rows("SELECT actor FROM tellwell.audit") == [{"actor": "application:sam"}]


@pytest.mark.parametrize(
    ("method", "path", "status", "field"),
    [
        ("GET", "/notifications/7", 404, "id"),
        ("GET", "/notifications/7/attempts", 404, "id"),
        ("POST", "/notifications/7/retry", 404, "id"),
        ("GET", "/notifications/" + "9" * 30, 422, "id"),
        ("GET", "/notifications?state=lost", 422, "state"),
        ("GET", "/notifications?cursor=x", 422, "cursor"),
        ("GET", "/notifications?limit=0", 422, "limit"),
        ("GET", "/recipients/nobody/inbox", 404, "id"),
        ("DELETE", "/recipients/nobody", 404, "id"),
        ("POST", "/recipients/chat:5/link", 422, "id"),
        ("POST", "/recipients/ada/link", 503, "bot"),
        ("POST", "/events/none/withdraw", 404, "key"),
        ("PUT", "/actions/none", 422, "available"),
        ("GET", "/nowhere", 404, None),
        ("DELETE", "/events", 405, None),
    ],
)
def test_every_error_has_one_shape(api, method, path, status, field):
    answer = api.request(method, path)

    assert (answer.status_code, answer.json()["error"]["field"]) == (status, field)
    assert set(answer.json()["error"]) == {"code", "field", "message"}


def test_deleting_a_recipient_erases_their_data_and_nobody_elses(api, service):
    service.put("zoe-4711", chat_id=47114711, digest_at="09:00")
    event = service.event(to="zoe-4711", title="Moonlight", action={"url": "https://example.com/zoe-4711"})
    api.post("/events", json=event)
    service.publish("discovery", ["zoe-4711", "ada"], title="Shared")
    service.type(47114711, "/inbox")

    assert api.delete("/recipients/zoe-4711").status_code == 204
    assert api.post("/events", json=event).json()["notifications"] == []

    stored = service.everything_stored()
    assert [trace for trace in ("zoe-4711", "47114711", "Moonlight") if trace in stored] == []
    assert service.inbox("ada")[0]["data"] == {"title": "Shared"}


def test_with_the_database_away_the_answer_says_to_repeat(server):
    with open_pool(server.url_of("missing"), size=1) as pool:
        pool.timeout = 0.1
        answer = TestClient(create_app(pool, lambda: ["k"])).get(
            "/notifications", headers={"Authorization": "Bearer k"}
        )

    assert (answer.status_code, answer.json()["error"]["code"]) == (503, "unavailable")
