import pytest

from db.core import calls
from db.core.calls import Refusal
from tests.harness import ADA, BEN

GRAPH, RUNBOOK = ({"label": name, "url": f"https://example.org/{name}"} for name in ("Graph", "Runbook"))


def labels(message):
    return [[each["text"] for each in row] for row in message.buttons]


def test_links_are_buttons_and_outlast_the_action(service):
    service.publish(action={"id": "a", "url": "https://example.org/a"}, links=[GRAPH, RUNBOOK])
    service.run_due()
    assert labels(service.telegram.messages(ADA)[0]) == [["Answer"], ["Graph", "Runbook"]]

    service.set_action("a", available=False)
    service.run_paced()

    assert labels(service.telegram.messages(ADA)[0]) == [["Graph", "Runbook"]]


def test_a_link_that_telegram_would_refuse_is_written_out(service):
    service.publish("message", links=[{"label": "Graph", "url": "http://grafana:3000/d"}, RUNBOOK])
    service.run_due()

    [message] = service.telegram.messages(ADA)
    assert (message.text, labels(message)) == ("Hello\n\nGraph: http://grafana:3000/d", [["Runbook"]])


def test_an_event_with_its_own_priority_passes_those_of_its_kind(service):
    for text, priority in (("usual", None), ("low", 8), ("urgent", 0)):
        service.publish("message", text=text, priority=priority)
    service.run_paced()

    assert service.texts(ADA) == ["urgent", "usual", "low"]


def test_a_reply_quotes_the_earlier_message_where_there_is_one(service):
    service.publish("message", key="first")
    service.publish("message", ["ada", "ben"], reply_to="first")
    service.run_paced()

    first, reply = service.telegram.messages(ADA)
    assert reply.reply_to == first.message_id
    assert [each.reply_to for each in service.telegram.messages(BEN)] == [None]


@pytest.mark.parametrize("changed", [{"links": [RUNBOOK]}, {"priority": 2}, {"reply_to": "other"}])
def test_each_is_part_of_what_a_repeated_key_must_match(service, changed):
    event = service.event("message", links=[GRAPH], priority=1, reply_to="first")
    calls.publish(service.conn, event)

    assert not calls.publish(service.conn, event)["created"]
    with pytest.raises(Refusal, match="already used"):
        calls.publish(service.conn, event | changed)


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"priority": 9}, "priority"),
        ({"priority": "1"}, "priority"),
        ({"links": [{"label": "x"}]}, "links[0].url"),
        ({"links": [GRAPH, "x"]}, "links[1]"),
        ({"links": [GRAPH] * 11}, "links"),
        ({"reply_to": 5}, "reply_to"),
    ],
)
def test_a_bad_value_is_refused_by_its_field(service, given, field):
    with pytest.raises(Refusal) as refusal:
        service.publish("message", **given)

    assert refusal.value.field == field


def test_the_inbox_has_the_links_that_a_page_can_safely_show(service):
    app, script = {"label": "App", "web_app": "https://example.org/app"}, {"label": "X", "url": "javascript:alert(1)"}
    service.publish("message", links=[GRAPH, script, app])

    [entry] = calls.view_inbox(service.conn, "ada")["items"]
    assert entry["links"] == [GRAPH, {"label": "App", "url": app["web_app"]}]
