import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from jsonschema import Draft202012Validator
from schemathesis.specs.openapi import checks

from api.examples import EXAMPLES
from config import Settings
from db.core import calls
from db.steps import audiences
from db.updates import forwarding
from domain.changes.types import TYPES
from sandbox import faults
from tests.alerts.conftest import Tool, alert, press
from tests.harness import ADA, BEN, CY
from tests.steps.conftest import CHOICES, audience, later

JSON = "application/json"


@pytest.fixture
def spec(api, telegram, tmp_path):
    # Adding a bot asks Telegram.
    api.app.state.settings = Settings(_env_file=None, telegram_url=telegram.url, state_dir=tmp_path)
    return api.get("/openapi.json").json()


def operations(spec):
    return {
        each["operationId"]: each | {"method": method, "path": path}
        for path, methods in spec["paths"].items()
        for method, each in methods.items()
    }


def closed(schema):
    """So that a field which is answered and not documented is found."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {key: closed(value) for key, value in schema.items()} | (
        {"additionalProperties": False} if "properties" in schema else {}
    )


def mismatches(spec, body, value):
    schema = body["content"][JSON]["schema"] | {"components": closed(spec["components"])}
    return [error.message for error in Draft202012Validator(schema).iter_errors(value)]


def call_as_in_the_example(api, operation):
    values = {
        each["name"]: each["schema"]["examples"][0] for each in operation.get("parameters", []) if each["required"]
    }
    query = {name: value for name, value in values.items() if f"{{{name}}}" not in operation["path"]}
    forms = operation.get("requestBody", {}).get("content", {})
    body = {"json" if form == JSON else "content": each["example"] for form, each in forms.items()}
    return api.request(operation["method"], operation["path"].format(**values), params=query, **body)


def test_the_document_is_valid_openapi_and_asks_for_the_key_on_all_but_health(spec):
    schemathesis.openapi.from_dict(spec).validate()

    assert spec["components"]["securitySchemes"][next(iter(spec["security"][0]))]["scheme"] == "bearer"
    assert [name for name, each in operations(spec).items() if each.get("security") == []] == ["health"]


def test_every_body_has_an_example_that_fits_its_schema_and_errors_share_one(spec):
    for name, operation in operations(spec).items():
        for status, body in [("request", operation.get("requestBody")), *operation["responses"].items()]:
            if (
                body
                and status != "204"
                and (name, status) not in (("put_file", "request"), ("get_message_file", "200"))
            ):
                content = body["content"][JSON]
                assert mismatches(spec, body, content["example"]) == [], (name, status)
                assert content["schema"]["$ref"].endswith("/Error") == status.startswith(("4", "5"))


def test_the_examples_are_accepted_and_real_answers_fit_the_document(api, spec, service, telegram):
    waiting = operations(spec)
    telegram.add_bot(EXAMPLES["NewBot"]["token"], "club_bot")

    def call(*names):
        for name in names:
            operation = operations(spec)[name]
            waiting.pop(name, None)
            answer = call_as_in_the_example(api, operation)
            assert answer.is_success, (name, answer.text)
            documented = operation["responses"][str(answer.status_code)]
            if "application/octet-stream" not in documented.get("content", ()):
                assert answer.status_code == 204 or mismatches(spec, documented, answer.json()) == [], name

    service.has_written("ada")
    call("put_recipient", "publish", "publish", "get_notification")
    telegram.will_answer(faults.Error(400, "Bad Request: something new"))
    service.run_due()
    call("post_feed", "list_failed", "retry")
    service.run_paced()
    forwarding.note_mode(service.conn, "default", is_polled=False)
    call(*sorted(waiting, key=lambda name: (name == "delete_recipient", name.startswith("delete_"))))

    assert waiting == {}


@pytest.mark.parametrize(
    "name",
    [
        *("RecipientChange", "Event", "Batch", "Withdrawal", "Feed", "LinkRequest", "RetryRequest", "NewBot", "NewKey"),
        *("AudienceChange", "Members", "NewSchedule"),
    ],
)
def test_the_documented_fields_are_the_ones_that_are_accepted(api, spec, name):
    [operation] = [each for each in operations(spec).values() if f"/{name}'" in str(each.get("requestBody"))]
    answer = api.request(operation["method"], re.sub(r"{\w+}", "1", operation["path"]), json={"?": 1})

    accepted = answer.json()["error"]["message"].partition("the fields are ")[2].split(", ")
    assert set(accepted) == set(spec["components"]["schemas"][name]["properties"])


def test_a_scheduled_event_and_a_follow_up_take_the_documented_fields(api, spec):
    schedule = api.put("/schedules/daily", json=EXAMPLES["NewSchedule"] | {"event": {"?": 1}})
    follow_up = api.post("/events", json=EXAMPLES["Event"] | {"then": [{"?": 1}]})

    for name, answer in (("ScheduledEvent", schedule), ("FollowUp", follow_up)):
        accepted = answer.json()["error"]["message"].partition("the fields are ")[2].split(", ")
        assert set(accepted) == set(spec["components"]["schemas"][name]["properties"])


@pytest.mark.settings(rate_per_second=1)
def test_the_answers_about_an_audience_and_its_steps_fit_the_document(api, spec, service):
    api.put("/audiences/all")
    api.post("/audiences/all/members", json={"set": [f"member-{number}" for number in range(500)]})
    event = {"key": "news", "kind": "reminder", "audiences": ["all"], "data": {"title": "Yoga"}}

    published = api.post("/events", json=event | {"then": [{"after": "1h", "channel": "email"}]}).json()
    progress = api.get("/events/news").json()

    assert (published["expected"], published["shortfall"]["in_time"], len(progress["steps"])) == (500, 120, 2)
    assert mismatches(spec, operations(spec)["publish"]["responses"]["201"], published) == []
    assert mismatches(spec, operations(spec)["get_event"]["responses"]["200"], progress) == []


def schemas_in(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", []), *schema.get("oneOf", [])]
    for each in [*inner, schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(each, dict):
            yield from schemas_in(each)


def test_no_schema_has_what_makes_a_generated_type_unusable(spec):
    for name, schema in spec["components"]["schemas"].items():
        for each in schemas_in(schema):
            assert "default" not in each, f"{name} would require an optional field"
            assert each.get("type") != "object" or each.keys() & {"properties", "additionalProperties"}, name


def make_every_sort_of_change(service, telegram):
    for fault in (faults.Error(400, "Bad Request: TOPIC_CLOSED"), faults.Disconnect()):
        telegram.will_answer(fault, chat_id=CY)
        doubted = service.publish(to=["cy", "nobody"])[0]
        service.run_paced()
    service.withdraw(doubted)
    service.publish("reminder")
    service.publish(to="ben", action={"id": "seat", "choices": CHOICES}, then=[{"after": "2d"}])
    service.clock.advance(days=1)
    service.publish(to="ben", action={"id": "lunch", "choices": CHOICES}, then=[{"after": "1h"}])
    service.run_paced()
    service.press(BEN, "Decline")
    later(service, days=3)

    tool = Tool(service)
    tool.tell(alert(start=service.clock.now))
    for label in ("Acknowledge", "Undo acknowledgement", "Silence 1 h"):
        press(service, ADA, label)
    later(service, hours=1)
    tool.tell(alert(start=service.clock.now, status="resolved"))

    audience(service, "club", [], public=True)
    for follows in (True, False):
        audiences.choose(service.conn, "club", "ada", follows=follows, actor="telegram:1001")
    service.type(555, "/start " + calls.make_link(service.conn, "dot", {})["url"].rpartition("=")[2])
    service.type(ADA, "Thank you")
    for act in (telegram.block, telegram.unblock):
        act(BEN)
        service.receive()

    settings = {"preference": "silent", "permitted": False, "eligible": False, "muted": ["reminder"], "locale": "de"}
    service.put(
        "dot", **settings, timezone="Europe/Lisbon", digest_at="18:00", snoozed_until=service.clock.ahead(days=1)
    )
    service.put("dot", digest_at=None, snoozed_until=None, email="dot@example.org")
    service.put("eve", chat_id=-100500)
    for command in ("/snooze 1h", "/stop"):
        service.type(-100500, command, user_id=ADA)


@pytest.mark.settings(replies="keep")
def test_real_changes_of_every_type_fit_the_schema_that_their_type_names(api, spec, service, telegram):
    make_every_sort_of_change(service, telegram)

    changes = api.get("/changes?limit=1000").json()["items"]

    union = spec["components"]["schemas"]["Change"]
    named = union["discriminator"]["mapping"]
    assert {each["type"] for each in changes} == set(TYPES) == set(named)
    assert [each["$ref"] for each in union["oneOf"]] == list(named.values())
    for change in changes:
        assert mismatches(spec, {"content": {JSON: {"schema": {"$ref": named[change["type"]]}}}}, change) == []
    posted = spec["webhooks"]["change"]["post"]["requestBody"]
    assert mismatches(spec, posted, changes[-1]) == []
    assert mismatches(spec, posted, changes[-1] | {"type": "alert.silenced"}) != []


@pytest.mark.long
def test_generated_requests_get_only_documented_answers(api, spec, service, monkeypatch):
    # Or each generated `wait` would be waited out.
    monkeypatch.setattr(api.app.state, "is_stopping", lambda: True)
    service.publish()
    schema = schemathesis.openapi.from_dict(spec)
    schema.app = api.app
    statuses = set()
    conformance = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]

    for found in schema.get_all_operations():
        for mode in schemathesis.GenerationMode:
            if found.ok().path != "/health":
                _try_generated(found.ok().as_strategy(generation_mode=mode), conformance, statuses)

    assert {200, 201, 404, 422} <= statuses
    assert max(statuses) < 500


def _try_generated(cases, conformance, statuses):
    @given(case=cases)
    @settings(max_examples=15, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def check(case):
        answer = case.call_and_validate(headers={"Authorization": "Bearer test-key"}, checks=conformance)
        statuses.add(answer.status_code)

    check()
