"""A key's limits hold for audiences, follow-ups and schedules."""

import pytest

from tests.alerts.conftest import Tool, alert, press
from tests.harness import ADA, BEN

CHOICES = [{"id": "yes", "label": "Yes"}]
HELLO = {"kind": "message", "data": {"text": "Hello"}}


def daily(**event):
    return {"cron": "0 13 * * *", "timezone": "UTC", "event": HELLO | event}


def fill(api, name, *members, **fields):
    api.put(f"/audiences/{name}", json=fields).raise_for_status()
    api.post(f"/audiences/{name}/members", json={"set": members}).raise_for_status()


def refused_at(answer):
    assert answer.status_code == 403, answer.text
    return answer.json()["error"]["field"]


def listed(caller, path, field="name"):
    return [each[field] for each in caller.get(path).json()["items"]]


@pytest.mark.parametrize("limit", [{"prefix": "a"}, {"recipients": ["ada"]}], ids=str)
def test_no_field_of_an_event_or_a_schedule_reaches_beyond_the_limit(api, key, service, limit):
    limited = key("a-key", "admin", **limit)
    fill(api, "board", "ada")
    beyond = {
        "audiences": {"audiences": ["board"]},
        "except": {"except": ["ben"]},
        "then[1].recipients": {"then": [{"after": "1m"}, {"after": "1m", "recipients": ["ben"]}]},
        "action.answerers": {"action": {"id": "a-1", "choices": CHOICES, "answerers": ["ben"]}},
    } | ({"batch_key": {"batch_key": "b-1"}} if "prefix" in limit else {})

    for field, fields in beyond.items():
        event = HELLO | {"recipients": ["ada"]} | fields
        assert refused_at(limited.post("/events", json=event | {"key": "a-1"})) == field
        assert refused_at(limited.post("/events/batch", json={"events": [event]})) == f"events[0].{field}"
        assert refused_at(limited.put("/schedules/a-1", json=daily(**event))) == f"event.{field}"


def test_a_key_for_some_recipients_has_no_audiences(api, key, service):
    nas = key("nas", "admin", recipients=["ada"])
    fill(api, "board", "ada")

    assert refused_at(nas.post("/events", json=HELLO | {"key": "1", "audiences": ["board"]})) == "audiences"
    answers = [nas.get("/audiences"), nas.put("/audiences/board"), nas.delete("/audiences/board")]
    assert {each.status_code for each in answers} == {403}


def test_limits_are_the_defaults_of_a_schedules_event(key, service, club):
    nas = key("nas", "manage", bot="club", kind="message", recipients=["ben"])
    nas.put("/recipients/ben", json={"chat_id": BEN})

    nas.put("/schedules/daily", json=daily() | {"event": {"data": {"text": "Daily"}}}).raise_for_status()
    service.after(hours=1)

    assert ([each.text for each in club.messages(BEN)], service.texts(BEN)) == (["Daily"], [])


@pytest.mark.parametrize(
    ("limit", "outside"),
    [
        ({"bot": "default"}, {"bot": "club"}),
        ({"kind": "message"}, {"kind": "invitation", "data": {"title": "Book club"}}),
        ({"recipients": ["ada"]}, {"then": [{"after": "1h", "recipients": ["ben"]}]}),
        ({"recipients": ["ada"]}, {"audiences": ["board"]}),
        ({"prefix": "a"}, {"then": [{"after": "1h", "recipients": ["ben"]}]}),
        ({"prefix": "a"}, {"audiences": ["board"]}),
    ],
    ids=str,
)
def test_what_is_beyond_a_key_is_not_shown_replaced_or_stopped(api, key, service, club, limit, outside):
    limited, within = key("a-key", "admin", **limit), HELLO | {"recipients": ["ada"], "delay": "1h"}
    fill(api, "board", "ada")
    for name, fields in (("a-within", {}), ("a-beyond", outside)):
        api.put(f"/schedules/{name}", json=daily(recipients=["ada"], **fields)).raise_for_status()
        api.post("/events", json=within | fields | {"key": name}).raise_for_status()

    def statuses(name):
        path = f"/schedules/{name}"
        answers = [limited.get(path), limited.put(path, json=daily(recipients=["ada"])), limited.delete(path)]
        answers += [limited.get(f"/events/{name}"), limited.post(f"/events/{name}/withdraw")]
        return [each.status_code for each in answers]

    assert listed(limited, "/schedules") == ["a-within"]
    assert (statuses("a-within"), statuses("a-beyond")) == ([200, 200, 204, 200, 200], [403] * 5)


def test_a_key_for_one_bot_has_only_that_bots_audiences(api, key, service, club):
    limited = key("limited", "admin", bot="club")
    fill(api, "board", "ada")
    fill(limited, "fans", "ben")

    assert listed(limited, "/audiences", "bot") == ["club"]
    path = "/audiences/board"
    answers = [limited.get(path), limited.put(path), limited.delete(path), limited.get(f"{path}/members")]
    answers += [limited.post(f"{path}/members", json={"set": []}), limited.put("/audiences/x", json={"bot": "default"})]
    assert {each.status_code for each in answers} == {403}


def test_a_prefix_sees_and_changes_only_its_own_members_and_still_follows_its_audiences_event(api, key, service):
    club = key("a-club", "read", "manage", prefix="a")
    fill(api, "all", "ada", "ben")
    fill(api, "board")
    event = HELLO | {"key": "a-poll", "audiences": ["all"], "action": {"id": "a-poll", "choices": CHOICES}}
    api.post("/events", json=event)
    service.run_paced()
    service.press(ADA, "Yes")
    service.press(BEN, "Yes")

    assert (listed(club, "/audiences"), listed(club, "/audiences/all/members", "id")) == (["all"], ["ada"])
    assert club.get("/events/a-poll").json()["total"] == 2
    assert [each["recipient"] for each in club.get("/actions/a-poll").json()["answers"]] == ["ada"]
    for field in ("add", "remove", "set"):
        assert refused_at(club.post("/audiences/all/members", json={field: ["ben"]})) == field
    club.post("/audiences/all/members", json={"set": []}).raise_for_status()
    assert listed(api, "/audiences/all/members", "id") == ["ben"]
    assert [club.put(path).status_code for path in ("/audiences/board", "/schedules/board")] == [403, 403]


def test_a_key_follows_its_own_event_to_whomever_its_kind_takes_it(key, service):
    service.conn.execute(
        """UPDATE tellwell.kinds SET steps = '[{"after": "1h", "recipients": ["ben"]}]' WHERE name = 'message'"""
    )
    nas, other = (key(name, "send", "read", recipients=["ada"]) for name in ("nas", "other"))
    nas.post("/events", json=HELLO | {"key": "disk"}).raise_for_status()

    assert [each.get("/events/disk").status_code for each in (nas, other)] == [200, 403]
    assert nas.post("/events/disk/withdraw").status_code == 200


def test_a_key_for_some_recipients_hears_that_its_own_action_went_unanswered(api, key, service):
    nas = key("nas", "send", "read", recipients=["ada"])
    for caller, name, to in ((nas, "own", "ada"), (api, "others", "ben")):
        fields = {"key": name, "recipients": [to], "action": {"id": name, "choices": CHOICES}}
        caller.post("/events", json=HELLO | fields | {"then": [{"after": "1m"}]}).raise_for_status()
    service.run_paced()
    service.after(minutes=2)

    def unanswered(caller):
        changes = caller.get("/changes").json()["items"]
        return sorted(each["data"]["action_id"] for each in changes if each["type"] == "action.unanswered")

    assert (unanswered(api), unanswered(nas)) == (["others", "own"], ["own"])


def test_a_key_for_some_recipients_hears_nothing_of_other_peoples_alerts(api, key, service):
    nas = key("nas", "read", recipients=["ada"])
    Tool(service, "ben").tell(alert())
    press(service, BEN, "Acknowledge")

    heard = [[each["type"] for each in caller.get("/changes").json()["items"]] for caller in (api, nas)]
    assert ["alert.acknowledged" in each for each in heard] == [True, False]
