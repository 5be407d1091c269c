"""Audiences, follow-ups, snoozes and waits for a link, as staff see them."""

import pytest
from playwright.sync_api import expect

from db.core import calls
from db.core.connection import now
from db.steps import audiences, stored_steps
from domain.steps.decision import decide_step
from tests.bot.test_subscriptions import public
from tests.console.browsing import sign_in
from tests.harness import ADA
from tests.steps.conftest import CHOICES, audience, later, publish, settle


@pytest.fixture
def news(service):
    """Published to 250 people, and no worker has seen it."""
    audience(service, "club", ["ada", "ben", *(f"member-{number}" for number in range(248))])
    audience(service, "board", ["ada"])
    publish(service, audiences=["club", "board"])


@pytest.fixture
def reminded(service):
    publish(service, to=["ada", "ben"], action={"id": "trip", "choices": CHOICES}, then=[{"after": "10m"}] * 2)
    settle(service)


def expand_a_portion(service):
    at = now(service.conn)
    steps = stored_steps.take_due(service.conn, at, 1)
    stored_steps.apply(service.conn, {each: decide_step(each, at) for each in steps}, at)


def test_an_audience_s_event_has_its_whole_total_before_and_during_its_expansion(console, service, news):
    assert "no notifications so far" in console.open("search", q="news").text
    for to_make in (250, 150):
        assert "news Message Under way 0 of 250 ended, 250 to go" in console.open("broadcasts").text
        assert f"Audiences board, club Not in an inbox yet {to_make}" in console.open("broadcasts", key="news").text
        expand_a_portion(service)

    settle(service)
    assert "news Message Finished 250" in console.open("broadcasts").text.partition("Ended")[2]


def test_it_can_be_paused_withdrawn_and_recalled_before_it_is_expanded(console, service, news):
    tab = console.open("broadcasts", key="news").click("Pause")
    settle(service)
    assert "It is waiting for the event to be resumed" in tab.refresh().text

    tab.click("Recall for 250 recipients")
    settle(service)

    assert ("because the event was withdrawn" in tab.refresh().text, service.sends()) == (True, [])
    assert "news Message Recalled" in console.open("broadcasts").text.partition("Ended")[2]


def test_an_event_and_its_follow_ups_are_one_broadcast_that_is_open_until_the_last(console, service, reminded):
    publish(service, to="cy", key="personal", action={"id": "own", "choices": CHOICES}, then=[{"after": "10m"}])
    later(service, minutes=10)

    listed, tab = console.open("broadcasts").text, console.open("broadcasts", key="news")
    assert "news Message Under way 4 of 4 ended, 0 to go No estimate A follow-up" in listed
    assert (listed.count("news"), "personal" in listed, "to 2 recipients" in tab.text) == (1, False, True)
    assert "Follow-up 2 10 min after the one before, sends nothing Waiting It is waiting for its time" in tab.text
    assert "Step Follow-up 1" in console.open("notification", id=service.inbox("ada")[0]["id"]).text
    tab.click("Pause")
    assert calls.get_event(service.conn, "news")["paused"]


def test_a_person_s_page_has_their_snooze_and_audiences_and_how_they_came_about(console, service):
    audience(service, "board", ["ada"], label="<img src=x>")
    service.type(ADA, public(service))
    service.press(ADA, "Leave")
    for typed in ("1h", "off", "2h"):
        service.type(ADA, f"/snooze {typed}")

    tab = console.open("recipients", id="ada")

    assert "They are snoozed until Wed 14 Jul 14:00" in tab.text
    assert ("<img src=x> board Member" in tab.text, "<img" in tab.html) == (True, False)
    history = ["Left by themselves", "Joined the audience news", "Left the audience news", "Ended the snooze early"]
    assert [each for each in [*history, "Snoozed until 2027-07-14 14:00"] if each not in tab.text] == []


def test_a_group_s_page_has_the_chat_s_own_snooze(console, service, telegram):
    service.put("team", chat_id=-5)
    telegram.type_anonymously(-5, "/snooze 2h")
    service.receive()

    assert "The chat is snoozed until" in console.open("recipients", id="team").text


class TestReplies:
    @pytest.fixture
    def settings(self, tmp_path):
        (tmp_path / "kinds.toml").write_text('[message]\nunlinked = "wait"\n')
        return {"kinds_dir": tmp_path}

    def test_each_wait_and_a_leaving_have_their_own(self, console, service):
        service.put("ada", snoozed_until=service.clock.ahead(hours=2))
        audience(service, "club", ["ada"])
        publish(service, "invitation", audiences=["club"])
        unlinked = service.publish("message", "dot")
        settle(service)
        tab = console.open("notification", id=service.inbox("ada")[0]["id"])

        assert "snoozed, and it is waiting for that to end. We expect to try on 14 July at 14:00" in tab.text
        assert "as soon as you connect our bot" in console.open("notification", id=unlinked).text
        audiences.choose(service.conn, "club", "ada", follows=False, actor="telegram:1")
        later(service, hours=2)
        assert "because you were no longer subscribed" in tab.refresh().text


@pytest.mark.long
def test_in_a_browser(page, origin, service):
    audience(service, "club", ["ada", "ben", "cy"], label="Club news")
    service.type(ADA, "/snooze 2h")
    publish(service, audiences=["club"], action={"id": "trip", "choices": CHOICES}, then=[{"after": "10m"}])
    page.goto(f"{origin}/broadcasts")
    sign_in(page)
    page.get_by_role("link", name="news").click()
    expect(page.get_by_text("0 of 3 ended")).to_be_visible()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("It is waiting for the event to be resumed.")).to_have_count(2)

    page.goto(f"{origin}/recipients?id=ada")
    expect(page.get_by_text("They are snoozed until")).to_be_visible()
    expect(page.get_by_text("Club news")).to_be_visible()
