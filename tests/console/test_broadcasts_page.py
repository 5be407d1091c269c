import pytest
from playwright.sync_api import expect

from db.core import calls
from db.senders import controls
from db.support.access import staff
from db.support.announcing import broadcasts
from domain.content.broadcasts import Control
from sandbox import faults
from tests.console.browsing import sign_in
from tests.harness import ADA, BEN, CY

EVENINGS = [{"days": ["wed"], "from": "18:00", "to": "22:00"}]


@pytest.fixture
def news(service):
    """Sent to ada and ben, while cy's waits for the evening."""
    service.put("cy", availability=EVENINGS)
    ids = service.publish(to=["ada", "ben", "cy"], key="news")
    service.run_due()
    return ids


def on_record(service):
    rows = service.rows(
        "SELECT action, detail ->> 'event' AS key FROM tellwell.audit WHERE detail ? 'event' ORDER BY id"
    )
    return [(row["action"], row["key"]) for row in rows]


def test_the_list_gives_progress_and_an_estimate_and_leaves_out_events_for_one(console, service, news):
    service.publish("message", ["ada", "ben"], key="<img src=x>")
    service.publish("message", key="personal")
    service.run_paced()

    tab = console.open("broadcasts")

    assert "news Invitation Under way 2 of 3 ended, 1 to go in 5 h 2027-07-14 18:00:00 UTC" in tab.text
    assert "<img src=x> Message Finished 2" in tab.text.partition("Ended")[2]
    assert ("personal" in tab.text, "<img" in tab.html) == (False, False)
    assert "Message to 1 recipient Finished" in tab.set("Open any event", " personal ").text
    assert "no event with the key" in console.open("broadcasts", key="nothing").text


def test_no_time_is_promised_that_cannot_be_kept(console, service, news):
    controls.pause_sending(service.conn, actor="test")
    assert "No estimate Its sender is on hold" in console.open("broadcasts").text

    controls.resume_sending(service.conn, actor="test")
    service.clock.advance(minutes=10)
    assert "No estimate No worker is running" in console.open("broadcasts").text


def test_a_pause_holds_what_is_unsent_until_it_is_resumed(console, service, news):
    tab = console.open("broadcasts", key="news").click("Pause")
    service.after(hours=7)
    assert ("Not while it is paused" in tab.refresh().text, service.texts(CY)) == (True, [])

    tab.click("Resume")
    service.run_due()

    assert "Finished" in tab.refresh().text
    assert (len(service.texts(CY)), on_record(service)) == (1, [("pause_event", "news"), ("resume_event", "news")])


def test_withdrawing_stops_the_rest_and_a_recall_then_deletes_what_was_sent(console, service, news):
    tab = console.open("broadcasts", key="news").click("Pause")
    assert "still unsent, now 1, will never be sent" in tab.text

    tab.click("Withdraw for 3 recipients")
    service.after(seconds=2)
    assert (service.fate(news[2]), len(service.texts(ADA))) == (("suppressed", "withdrawn"), 1)

    tab.click("Recall for 3 recipients")
    service.after(seconds=2)
    assert service.texts(ADA) == service.texts(BEN) == []
    assert "2 It was recalled, and has been deleted" in tab.refresh().text
    assert console.audited("withdraw_event") == console.audited("recall_event") == [("staff:olu", None)]


def test_a_click_never_reaches_another_event_than_the_one_shown(console, service, news):
    service.publish(to=["ada", "cy"], key="other")
    tab = console.open("broadcasts", key="news")
    tab.app.query_params["key"] = "other"

    tab.click("Withdraw for")

    assert (calls.get_event(service.conn, "other")["withdrawn"], on_record(service)) == (
        False,
        [("withdraw_event", "news")],
    )


def test_what_has_already_been_done_is_not_recorded_again(service, news):
    shown = broadcasts.find(service.conn, "news")

    done = [broadcasts.control(service.conn, shown, Control.PAUSE, actor="staff:olu") for _ in range(2)]

    assert (done, on_record(service)) == ([True, False], [("pause_event", "news")])


def test_someone_who_has_become_a_viewer_can_only_look(console, service, news):
    tab = console.open("broadcasts", key="news")
    staff.set_role(service.conn, "olu", staff.Role.VIEWER, actor="test")

    tab.click("Recall for")

    assert (tab.buttons, on_record(service), "2 of 3 ended" in tab.text) == ([], [], True)


def test_resuming_lifts_only_the_pause_that_was_shown_and_a_late_click_says_so(console, service, news):
    tab, other = console.open("broadcasts", key="news").click("Pause"), console.open("broadcasts", key="news")
    calls.resume_event(service.conn, "news")
    service.clock.advance(seconds=1)
    calls.pause_event(service.conn, "news")

    assert "Nothing was done" in tab.click("Resume").text
    assert ("By the application" in tab.text, calls.get_event(service.conn, "news")["paused"]) == (True, True)
    calls.withdraw(service.conn, "news", {})
    assert "Nothing was done" in other.click("Withdraw for").text


def test_what_an_operator_did_is_named_as_theirs(console, service, news):
    tab = console.open("broadcasts", key="news").click("Pause")
    assert "By staff:olu" in tab.text
    assert "An operator has paused the event." in service.status(news[2])["explanation"]
    assert "staff:olu paused the event." in console.open("notification", id=news[2]).text
    calls.withdraw(service.conn, "news", {"recipients": ["ben"]})
    service.clock.advance(seconds=1)

    tab.click("Recall for")
    service.after(seconds=2)

    assert "An operator withdrew the event." in service.status(news[2])["explanation"]
    told = console.open("notification", id=news[2]).text
    assert "staff:olu withdrew the event." in told
    assert ("staff:olu asked for what had been sent" in told, "The application" in told) == (True, False)
    assert "The application withdrew the event." in console.open("notification", id=news[1]).text


def test_the_terminal_s_controls_are_audited_when_they_change_something(tellwell, console, service, news):
    for command in (["pause"], ["pause"], ["resume"], ["withdraw", "--to", "cy"], ["withdraw", "--recall"]):
        service.clock.advance(seconds=1)
        assert tellwell.run("event", *command, "news").returncode == 0
    service.after(seconds=1)

    assert [action for action, _ in on_record(service)] == [
        "pause_event",
        "resume_event",
        "withdraw_event",
        "recall_event",
    ]
    [(actor, _)] = console.audited("withdraw_event")
    assert actor.startswith("cli:")
    assert f"{actor} withdrew the event." in console.open("notification", id=news[2]).text


def test_a_recall_goes_while_all_sending_is_paused_and_nothing_else_does(console, service, telegram, news):
    service.publish(to="ben", title="Chess", action={"id": "chess", "choices": [{"id": "yes", "label": "Yes"}]})
    service.run_paced()
    controls.pause_sending(service.conn, actor="test")
    service.set_action("chess", available=False)
    held = service.publish("message", "ada")
    console.open("broadcasts", key="news").click("Recall for")
    assert "Being recalled" in console.open("broadcasts").text
    telegram.will_answer(faults.Error(500, "Internal Server Error"), method="deleteMessages")

    for _ in range(4):
        service.after(seconds=20)

    assert (service.texts(ADA), len(service.texts(BEN)), service.fate(held)[0]) == ([], 1, "pending")
    assert (len(telegram.calls("deleteMessages")), telegram.calls("editMessageText")) == (3, [])
    assert "news Invitation Recalled 3" in console.open("broadcasts").text


@pytest.mark.parametrize(
    ("refused", "said"), [(2, "Recall failed 2 can still be read"), (1, "Partly recalled 1 can still be read")]
)
def test_the_list_says_when_deletions_were_refused(console, service, telegram, news, refused, said, monkeypatch):
    for chat in (ADA, BEN)[:refused]:
        telegram.will_answer(faults.Error(400, "Bad Request: something odd"), method=None, chat_id=chat, times=None)
    calls.withdraw(service.conn, "news", {"recall": True})
    for _ in range(3):
        service.after(seconds=2)

    assert said in console.open("broadcasts").text
    monkeypatch.setattr(broadcasts, "RECALLS_CHECKED", 2)
    assert "Recall asked Of 2 checked" in console.open("broadcasts").text


@pytest.mark.long
def test_double_clicks_act_once_and_withdrawing_takes_a_confirmation(page, origin, service, news):
    page.goto(f"{origin}/broadcasts")
    sign_in(page)
    page.get_by_role("link", name="news").click()
    page.get_by_role("button", name="Pause").dblclick()
    expect(page.get_by_text("Not while it is paused")).to_be_visible()

    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_text("Withdraw “news” for good?")).to_be_visible()
    assert on_record(service) == [("pause_event", "news")]
    page.get_by_role("button", name="Withdraw for 3 recipients").dblclick()

    expect(page.get_by_text("No more is sent")).to_be_visible()
    expect(page.get_by_test_id("stPopoverBody")).to_be_hidden()
    assert on_record(service) == [("pause_event", "news"), ("withdraw_event", "news")]
