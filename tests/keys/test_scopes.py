"""What each scope and each limit allows."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from api.app import create_app
from api.rights import PUBLIC, RULES
from domain.keys.key import Scope
from tests.harness import ADA, BEN
from tests.shortcuts import closed_pool

ITEM = {"kind": "comment", "id": 1, "text": "Hi", "at": "2027-07-01T00:00Z"}
ALLOWED = {
    "send": "publish publish_many preview put_file post_feed get_feed",
    "read": """get_event get_action get_feed get_notification list_attempts list_notifications list_failed get_changes
               list_recipients get_recipient get_settings get_inbox view_inbox count_unread ready metrics
               list_messages get_message_file
               get_audience list_audiences list_members get_schedule list_schedules""",
    "manage": """put_recipient make_link mark_read withdraw pause_event resume_event put_action retry forward_update
                 put_audience change_members delete_audience put_schedule delete_schedule""",
    "relay": "",
}


def keyed_routes(api):
    return [route for route in iter_route_contexts(api.app.routes) if route.name not in PUBLIC]


def call(caller, route):
    [method] = route.methods
    return caller.request(method, re.sub(r"{.*?}", "1", route.path)).status_code


def test_every_route_names_a_scope(api):
    names = [route.name for route in iter_route_contexts(api.app.routes)]

    assert sorted(names) == sorted([*RULES, *PUBLIC])
    assert [name for name, rule in RULES.items() if rule.need.scope is None] == ["openapi"]


def test_a_route_that_names_none_admits_nobody():
    app = create_app(closed_pool(), lambda: ["key"])
    app.add_api_route("/new", lambda: "secret")
    app.add_api_route("/inbox/new/page", lambda: "secret")

    for path in ("/new", "/inbox/new/page"):
        assert TestClient(app).get(path, headers={"Authorization": "Bearer key"}).status_code == 403


def test_every_field_and_parameter_is_checked_or_is_known_to_name_nothing(api):
    """A new one that holds an id belongs in api/rights.py."""
    harmless = {
        *("cursor", "limit", "wait", "state", "unread_only", "prefix", "name", "ids", "read", "expires_in", "by"),
        *(
            "data",
            "occurred_at",
            "send_at",
            "organizer",
            "channel",
            "fallback",
            "silent",
            "priority",
            "location",
            "preview",
            "pin",
            "protect",
            "web_app",
            "replace",
            "translations",
        ),
        *("allow_empty", "recall", "missing_ok", "available", "items", "ignore_authors", "retry_held", "scopes"),
        *("timezone", "locale", "preference", "permitted", "eligible", "muted", "ignored_organizers", "availability"),
        *("digest_at", "url", "label", "deadline", "choices", "reopen", "type", "content"),
        *("delay", "send_at_local", "after", "exclusive", "cron", "until", "public", "snoozed_until"),
        # db/keys/reach.py looks these up.
        *("chat_id", "thread_id", "email", "addresses"),
    }
    spec = api.get("/openapi.json").json()

    def fields(schema, start=""):
        if "$ref" in schema:
            yield from fields(spec["components"]["schemas"][schema["$ref"].rpartition("/")[2]], start)
        elif "anyOf" in schema:
            yield from fields(schema["anyOf"][0], start)
        elif "properties" in schema.get("items", {}) or "$ref" in schema.get("items", {}):
            yield from fields(schema["items"], start + "[]")
        elif "properties" in schema:
            for name, inner in schema["properties"].items():
                if name not in harmless:
                    yield from fields(inner, f"{start}.{name}".lstrip("."))
        else:
            yield start

    for operation in (each for methods in spec["paths"].values() for each in methods.values()):
        if (rule := RULES.get(operation["operationId"])) and "prefix" in rule.need.keeps_to:
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            given = operation.get("parameters", [])
            assert set(fields(body["schema"]) if body else ()) <= set(rule.body), operation["operationId"]
            assert {each["name"] for each in given if each["in"] == "query"} - harmless == set(rule.query)
            assert rule.path or rule.reaches or not any(each["in"] == "path" for each in given)


def test_each_scope_opens_its_routes_and_no_others(api, key, no_wait):
    for scope in Scope:
        caller = key(scope, scope)
        opened = {route.name for route in keyed_routes(api) if call(caller, route) not in (401, 403)}
        assert opened == (set(RULES) if scope is Scope.ADMIN else {"openapi", *ALLOWED[scope].split()}), scope


def test_the_document_says_which_scope_a_route_needs(api):
    paths = api.get("/openapi.json").json()["paths"]

    assert paths["/events/{key}/withdraw"]["post"]["security"] == [{"key": ["manage"]}, {"key": ["send"]}]
    assert [path for path, each in paths.items() if "Needs the scope" not in str(each)] == ["/health"]


def test_a_send_key_follows_withdraws_and_closes_only_what_it_published(api, key, service):
    nas, other = key("nas", "send"), key("other", "send")

    def answers(caller, name):
        [sent] = caller.post("/events", json=service.event(key=name, action={"id": name})).json()["notifications"]
        return [
            nas.get(f"/events/{name}"),
            nas.get(f"/actions/{name}"),
            nas.get(f"/notifications/{sent['id']}"),
            nas.get(f"/notifications/{sent['id']}/attempts"),
            nas.put(f"/actions/{name}", json={"available": False}),
            nas.post(f"/events/{name}/withdraw"),
        ]

    assert {each.status_code for each in answers(nas, "own")} == {200}
    assert {each.status_code for each in answers(other, "others") + answers(api, "operators")} == {403}
    nas.post("/events", json=service.event(to="ben", action={"id": "others"}))
    assert nas.put("/actions/others", json={"available": False}).status_code == 403
    assert nas.post("/events/coming/withdraw", json={"missing_ok": True}).status_code == 403
    service.run_paced()
    assert len(service.texts(ADA)) == 2


def test_a_send_key_reads_only_its_own_items_of_a_feed(api, key, service):
    nas = key("nas", "send")
    api.post("/feeds", json={"subject": "repo", "recipients": ["ada"], "items": [ITEM]})
    posted = nas.post("/feeds", json={"subject": "repo", "recipients": ["ben"], "items": [ITEM]})

    for answer in (posted, nas.get("/feeds?subject=repo")):
        assert [each["recipient"] for each in answer.json()["undelivered"]] == ["ben"]


def test_limits_are_defaults(key, service, club):
    nas = key("nas", "send", "manage", bot="club", kind="message", recipients=["ben"])

    assert nas.bot_token.startswith("7000000002:")
    nas.put("/recipients/ben", json={"chat_id": BEN}).raise_for_status()
    assert "club_bot" in nas.post("/recipients/ben/link").json()["url"]
    nas.post("/events", json={"key": "one", "data": {"text": "One"}}).raise_for_status()
    nas.post("/events/batch", json={"events": [{"key": "two", "data": {"text": "Two"}, "bot": None}]})
    service.run_paced()
    assert ([each.text for each in club.messages(BEN)], service.texts(BEN)) == (["One", "Two"], [])


@pytest.mark.parametrize(
    ("limit", "outside"),
    [
        ({"bot": "default"}, {"bot": "club"}),
        ({"kind": "message"}, {"kind": "invitation", "data": {"title": "Book club"}}),
        ({"recipients": ["ada", "cy"]}, {"recipients": ["ada", "ben", "cy"]}),
    ],
    ids=["bot", "kind", "recipients"],
)
def test_a_limit_holds_for_calls_and_lists_alike(api, key, service, club, limit, outside):
    limited, [field, *_] = key("limited", "admin", **limit), outside
    beyond = service.event("message", key="beyond") | outside

    for path, body, at in (("/events", beyond, field), ("/events/batch", {"events": [beyond]}, f"events[0].{field}")):
        refused = limited.post(path, json=body)
        assert (refused.status_code, refused.json()["error"]["field"]) == (403, at)
    ids = [each["id"] for each in api.post("/events", json=beyond).json()["notifications"]]
    ids.append(service.publish("message", key="within"))
    service.run_paced()

    readable = [id for id in ids if limited.get(f"/notifications/{id}").is_success]
    assert readable == ([ids[0], *ids[2:]] if field == "recipients" else ids[1:])
    assert [each["id"] for each in limited.get("/notifications").json()["items"]] == readable[::-1]
    changes = limited.get("/changes").json()["items"]
    assert sorted(each["data"]["id"] for each in changes if "id" in each["data"]) == readable
    for path in ("/recipients/ada/inbox", "/recipients/ada/inbox/view"):
        assert {each["id"] for each in limited.get(path).json()["items"]} == {ids[0], ids[-1]} & {*readable}
    people = [each["id"] for each in limited.get("/recipients").json()["items"]]
    assert people == limit.get("recipients", ["ada", "ben", "cy"])
    assert [limited.post(f"/events/{each}/pause").status_code for each in ("within", "beyond")] == [200, 403]
    assert {limited.get(path).status_code for path in ("/metrics", "/bots", "/recipients/ada/export")} == {403}


def test_a_channel_is_no_way_to_another_bot(key, service, club):
    key("nas", "send", bot="default").post("/events", json=service.event(to=f"chat:{ADA}", channel="club"))
    service.run_paced()

    assert club.messages(ADA) == []


def test_a_limited_admin_makes_sees_and_revokes_no_wider_key(api, key, no_wait):
    key("a-wide", "send")
    admin = key("a-admin", "admin", prefix="a-", kind="message")
    child = key("a-child", "send", by=admin)

    assert (child.prefix, child.kind) == ("a-", "message")
    for wider in ({"prefix": "a"}, {"prefix": "b-"}, {"kind": "reminder"}, {"name": "b-1"}, {"recipients": ["b-1"]}):
        assert admin.post("/keys", json={"name": "a-new", "scopes": ["send"]} | wider).status_code == 403
    assert [each["name"] for each in admin.get("/keys").json()["items"]] == ["a-admin", "a-child"]
    assert [admin.delete(f"/keys/{name}").status_code for name in ("a-wide", "a-child")] == [403, 204]


@pytest.mark.parametrize("limit", [{"prefix": "a"}, {"kind": "message"}, {"recipients": ["ada"]}], ids=str)
def test_odd_input_from_a_limited_key_is_refused_and_breaks_nothing(key, service, limit):
    limited, event = key("a-limited", "admin", **limit), service.event("message", key="a-1")
    answers = [limited.get(path) for path in ("/events/a%00", "/actions/a%ff", "/notifications/" + "9" * 30)]
    answers.append(limited.put("/recipients/chat:1:x", json={"chat_id": 1}))
    for odd in (7, [], [[]], [{}], {"id": {}}, "\0"):
        answers += [limited.post(path, json=odd) for path in ("/events", "/events/batch", "/keys")]
        answers += [limited.post("/events", json=event | {name: odd}) for name in ("key", "kind", "recipients", "bot")]
        answers += [limited.put("/recipients/ada", json={name: odd}) for name in ("email", "addresses", "bot")]

    assert {each.status_code for each in answers} == {403, 422}
