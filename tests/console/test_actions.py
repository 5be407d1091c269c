from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from db.core.connection import connect
from db.senders import controls
from db.support.deliveries import retries, reviews
from domain.delivery.explanations import explain_reason
from domain.states import Reason
from sandbox import faults
from tests.console.browsing import sign_in
from tests.delivery.test_plug_in_results import Sms
from tests.harness import ADA, BEN


def test_a_preview_says_how_many_will_send_and_why_the_rest_cannot(console, service, failure):
    wanted, unwanted = failure("ada"), failure("ben")
    service.put("ben", preference="off")

    tab = console.open("failed").click("Preview retry")

    assert "1 will be retried, and 1 cannot be" in tab.text
    assert f"#{unwanted} to ben Will not go The person has switched notifications off." in tab.text
    assert console.audited("retry") == []
    tab.click("Retry 1 delivery")
    service.run_due()
    assert (service.fate(wanted)[0], service.fate(unwanted)[0], service.texts(BEN)) == ("sent", "failed", [])
    assert console.audited("retry") == [("staff:olu", wanted)]


def test_only_the_chosen_are_retried_and_a_new_choice_needs_a_new_preview(console, failure):
    first, second = failure("ada"), failure("ben")
    tab = console.open("failed").set("Which to retry", [first]).click("Preview retry")

    assert "Retry 1 delivery" not in tab.set("Which to retry", [second]).buttons
    tab.click("Preview retry").click("Retry 1 delivery")

    assert console.audited("retry") == [("staff:olu", second)]


def test_a_second_click_retries_nothing_even_if_the_first_retry_has_failed_already(console, service, telegram, failure):
    notification = failure()
    first, second = (console.open("notification", id=notification).click("Preview retry") for _ in range(2))
    shown = retries.preview(service.conn, [notification]).will_send
    telegram.will_answer(faults.Error(400, "Bad Request: still odd"))

    first.click("Retry 1 delivery")
    service.run_due()
    second.click("Retry 1 delivery")

    assert retries.carry_out(service.conn, shown, actor="staff:olu").keys() == {notification}
    assert service.outcomes(notification) == ["failed", "failed"]
    assert len(console.audited("retry")) == 1


def test_clicks_at_the_same_moment_retry_once(service, failure):
    shown = retries.preview(service.conn, [failure()]).will_send

    def click(_):
        with connect(service.url) as conn:
            return len(shown) - len(retries.carry_out(conn, shown, actor="staff:olu"))

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(click, range(4))) == [0, 0, 0, 1]


def test_a_digest_and_its_items_are_retried_together(console, service, telegram):
    service.put("ada", digest_at="13:00")
    items = [service.publish("discovery"), service.publish("discovery")]
    service.run_due()
    telegram.will_answer(faults.Error(400, "Bad Request: something odd"))
    service.after(hours=1)

    tab = console.open("failed").click("Preview retry").click("Retry 3 deliveries")
    service.after(seconds=2)

    assert "Queued 3 for another attempt." in tab.text
    assert ([service.fate(each)[0] for each in items], len(service.texts(ADA))) == (["sent", "sent"], 1)


def test_retrying_an_uncertain_delivery_needs_the_risk_of_a_duplicate_accepted(console, service, doubt):
    tab = console.open("uncertain").click("Preview retry")

    assert "A retry can give the person a duplicate" in tab.text
    assert tab.widget("Retry 1 delivery").disabled
    tab.set("I accept", True).click("Retry 1 delivery")
    service.run_due()
    assert len(service.texts(BEN)) == 2


def test_a_review_needs_a_note_changes_no_state_and_covers_no_later_attempt(console, service, telegram, doubt):
    tab = console.open("uncertain")
    tab.widget("Which you looked into").set_value([doubt])
    assert "Write a note first" in tab.click("Mark as reviewed").text

    tab.widget("Which you looked into").set_value([doubt])
    tab.widget("What did you find").set_value("Ben has it")
    tab.click("Mark as reviewed")

    assert f"#{doubt} " not in tab.text
    assert "Reviewed by staff:olu: Ben has it" in tab.set("Show", "Reviewed").text
    assert service.fate(doubt)[0] == "uncertain"
    telegram.will_answer(faults.Disconnect())
    service.retry(doubt)
    service.run_due()
    assert f"#{doubt} " in console.open("uncertain").text


def test_one_item_of_a_digest_is_previewed_with_all_that_its_retry_takes_along(console, service, telegram):
    service.put("ada", digest_at="13:00")
    first, second = service.publish("discovery"), service.publish("discovery")
    service.run_due()
    telegram.will_answer(faults.Error(400, "Bad Request: something odd"))
    service.after(hours=1)

    tab = console.open("notification", id=first).click("Preview retry")

    assert f"#{second} to ada Will fail unless fixed It goes together with the rest of its digest or batch." in tab.text
    tab.click("Retry 3 deliveries")
    assert len(console.audited("retry")) == 3


def test_a_cause_with_nothing_left_does_not_widen_to_every_cause(console, service, telegram, failure):
    failure("ben")
    telegram.block(ADA)
    service.publish("message")
    service.run_due()

    tab = console.open("failed", cause="malformed_request").click("Preview retry of all 1").click("Retry 1 delivery")

    assert "No failed delivery with this cause" in tab.text
    assert not [label for label in tab.buttons if "retry" in label.lower()]
    assert "No failed delivery matches" in console.open("failed", kind="retired").text
    assert "asks for a period that does not exist" in console.open("failed", period="minute").text


def test_a_preview_of_all_leaves_out_what_failed_after_the_page_was_drawn(console, failure):
    shown = failure("ada")
    tab = console.open("failed")
    failure("ben")

    tab.click("Preview retry of all 1").click("Retry 1 delivery")

    assert console.audited("retry") == [("staff:olu", shown)]


def test_what_changed_since_the_preview_is_named_with_the_reason(console, service, failure):
    _, unwanted = failure("ada"), failure("ben")
    tab = console.open("failed").click("Preview retry")
    service.put("ben", preference="off")

    tab.click("Retry 2 deliveries")

    assert "Queued 1 for another attempt. Left out 1" in tab.text
    assert f"#{unwanted} The person has switched notifications off." in tab.text
    assert "Notification What happened" not in tab.click("Dismiss").text


def test_a_preview_says_when_a_retry_would_only_wait(console, service, doubt):
    controls.pause_sending(service.conn, actor="staff:olu")

    tab = console.open("uncertain").click("Preview retry")

    assert f"#{doubt} to ben Will be queued, and wait" in tab.text
    assert explain_reason(Reason.SENDING_PAUSED) in tab.text
    service.clock.advance(minutes=1)
    assert "No running worker has its sender." in tab.click("Preview retry").text


def test_a_preview_names_an_absent_sender_and_a_closed_topic(console, service, telegram):
    telegram.add_chat(-100, topics=[5])
    telegram.close_topic(-100, 5)
    service.plug_in(sms=Sms())
    service.put("ada", addresses={"sms": "+351"})
    service.plug_in()
    topic, sms = service.publish("message", "chat:-100:5"), service.publish("message", channel="sms")
    service.run_due()

    text = console.open("failed").click("Preview retry").text

    assert f"#{sms} to ada Will fail unless fixed No running worker has its sender." in text
    assert f"#{topic} to chat:-100:5 Will fail unless fixed The last attempt found: The topic is closed." in text


def test_a_note_about_an_earlier_attempt_is_handed_back(console, service, telegram, doubt):
    tab = console.open("notification", id=doubt)
    tab.widget("What did you find").set_value("Ben has <b>one</b>")
    telegram.will_answer(faults.Disconnect())
    service.retry(doubt)
    service.run_due()

    tab.click("Mark as reviewed")

    assert "so your note was not saved: Ben has <b>one</b>" in tab.text
    assert console.audited("review") == []


def test_a_review_of_a_digest_s_item_covers_no_later_attempt(console, service, telegram):
    service.put("ada", digest_at="13:00")
    item = service.publish("discovery")
    service.run_due()

    def lose_every_answer():
        while service.fate(item)[0] != "uncertain":
            telegram.will_answer(faults.Disconnect())
            service.after(hours=1)

    lose_every_answer()
    assert reviews.mark(service.conn, item, "She has it.", actor="staff:olu")
    service.retry(item)
    lose_every_answer()

    assert f"#{item} " in console.open("uncertain").text


def test_content_is_hidden_until_it_is_revealed_which_is_audited(console, service):
    first, second = (service.publish("message", text=f"private words {n}") for n in (1, 2))
    tab = console.open("notification", id=first)
    for page in (tab, console.open("search", q="ada"), console.open("recipients", id="ada")):
        assert "private words" not in page.text

    assert "private words 1" in tab.click("Reveal content").text

    assert console.audited("reveal") == [("staff:olu", first)]
    tab.app.query_params["id"] = str(second)
    assert "private words" not in tab.refresh().text


def test_a_double_click_sends_one_test(console, service):
    tab = console.open("credentials")
    for _ in range(2):
        tab.widget("Recipient id").set_value("ada")
        tab.click("Send test")
    service.run_paced()
    [(_, test)] = console.audited("send_test")

    assert (service.fate(test)[0], len(service.texts(ADA))) == ("sent", 1)


def test_a_mistyped_test_makes_no_recipient(console, service):
    tab = console.open("credentials")
    for to, problem in (("adda", "There is no recipient"), ("chat:x", "Not sent. An address must be chat:<id> or")):
        tab.widget("Recipient id").set_value(to)
        assert problem in tab.click("Send test").text

    assert len(service.rows("SELECT FROM tellwell.recipients")) == 3


def test_a_row_that_a_colleague_reviewed_after_the_preview_is_left_out_and_named(console, service, doubt):
    tab = console.open("uncertain").click("Preview retry").set("I accept", True)
    reviews.mark(service.conn, doubt, "has it, do not resend", actor="staff:maya")

    tab.click("Retry 1 delivery")

    assert "Queued 0 for another attempt. Left out 1" in tab.text
    assert f"#{doubt} Since the preview: staff:maya reviewed it: “has it, do not resend”" in tab.text
    assert (service.fate(doubt)[0], console.audited("retry")) == ("uncertain", [])
    tab.set("Show", "All").click("Preview retry")
    assert "Will be tried again staff:maya reviewed it" in tab.text
    assert "Queued 1 for" in tab.set("I accept", True).click("Retry 1 delivery").text


def test_a_review_of_one_item_keeps_its_whole_digest_back(console, service, telegram):
    service.put("ada", digest_at="13:00")
    first, second = service.publish("discovery"), service.publish("discovery")
    service.run_due()
    while service.fate(first)[0] != "uncertain":
        telegram.will_answer(faults.Disconnect())
        service.after(hours=1)
    shown = retries.preview(service.conn, [first]).will_send
    reviews.mark(service.conn, second, "She has it.", actor="staff:maya")

    left_out = retries.carry_out(service.conn, shown, actor="staff:olu")

    assert (len(left_out), console.audited("retry")) == (3, [])
    assert left_out[first].startswith(f"It goes with #{second}.")


@pytest.mark.parametrize("path", ["failed", "notification"])
def test_a_click_has_a_result_after_its_list_has_emptied(console, service, failure, path):
    notification = failure()
    confirming, asking = console.open(path, id=notification).click("Preview retry"), console.open(path, id=notification)
    service.retry(notification)

    assert "Queued 0 for another attempt. Left out 1" in confirming.click("Retry 1 delivery").text
    assert f"#{notification} It has been retried" in confirming.text
    assert "There is no preview" in asking.click("Preview retry").text


@pytest.mark.parametrize("path", ["uncertain", "notification"])
def test_a_half_written_note_outlasts_a_colleague_s_retry(console, service, doubt, path):
    tab = console.open(path, id=doubt)
    form = tab.widget("What did you find").id
    service.retry(doubt)

    assert tab.refresh().widget("What did you find").id == form
    if path == "uncertain":
        tab.widget("Which you looked into").set_value([doubt])
    tab.widget("What did you find").set_value("Ben has")

    assert "so your note was not saved: Ben has" in tab.click("Mark as reviewed").text
    assert "Mark as reviewed" not in tab.buttons


@pytest.mark.long
def test_a_browser_keeps_a_half_written_note_and_follows_a_person_s_return(page, origin, service, telegram, doubt):
    page.goto(f"{origin}/notification?id={doubt}")
    sign_in(page)
    page.get_by_label("What did you find?").press_sequentially("Ben has")
    service.retry(doubt)
    expect(page.get_by_text("Your note is kept here")).to_be_visible()
    expect(page.get_by_label("What did you find?")).to_have_value("Ben has")
    page.get_by_role("button", name="Mark as reviewed").click()
    expect(page.get_by_text("so your note was not saved: Ben has")).to_be_visible()

    telegram.block(ADA)
    service.receive()
    page.goto(f"{origin}/recipients?id=ada")
    expect(page.get_by_text("Paused since")).to_be_visible()
    telegram.unblock(ADA)
    service.receive()
    expect(page.get_by_text("Paused since")).to_be_hidden()


def test_pausing_and_resuming_say_when_a_colleague_was_quicker(console, service):
    pausing = console.open("credentials")
    controls.pause_sending(service.conn, actor="staff:maya")
    assert "had been paused already" in pausing.click("Pause now").text

    controls.resume_sending(service.conn, actor="staff:maya")
    service.clock.advance(seconds=1)
    controls.pause_sending(service.conn, actor="staff:maya")

    assert "someone else had lifted that pause" in pausing.click("Resume sending").text
    assert console.audited("resume_sending") == [("staff:maya", None)]
