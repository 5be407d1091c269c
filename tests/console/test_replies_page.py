import pytest
from playwright.sync_api import expect

from db.replies import answering
from sandbox import faults, png
from tellwell_client import Tellwell
from tests.bot.test_replies import keeping, notify  # noqa: F401
from tests.console.browsing import sign_in
from tests.harness import ADA, eventually, free_port

WORDS = "<b>My son</b> *broke* his arm"


@pytest.fixture
def reply(keeping):  # noqa: F811
    keeping.type(ADA, WORDS, reply_to=notify(keeping))
    return keeping.rows("SELECT id FROM tellwell.received_messages")[0]["id"]


def write(tab, text):
    tab.app.text_area[0].set_value(text)
    return tab


def test_it_is_hidden_until_revealed_and_a_viewer_can_do_nothing(console, reply):
    assert "1 reply is unanswered." in console.open("overview").text
    assert ("1 unanswered" in (listed := console.open("replies").text), "broke" in listed) == (True, False)
    tab = console.open("replies", id=reply)
    assert "broke" not in tab.text
    assert WORDS in tab.click("Reveal content").text
    assert console.audited("reveal_reply") == [("staff:olu", None)]

    console.sign_in("vic", "viewer")
    assert ("broke" in tab.refresh().text, tab.buttons) == (False, [])
    assert "There is no reply" in console.open("replies", id="x").text


def test_an_answer_quotes_the_message_and_counts_only_once_it_has_arrived(console, service, telegram, reply):
    tab = console.open("replies", id=reply)
    assert "Write an answer first" in tab.click("Send answer").text
    telegram.will_answer(faults.Error(400, "Bad Request: something odd"))
    assert "Answer pending" in write(tab, "Lost").click("Send answer").text
    service.after(seconds=2)
    assert ("Answer failed" in tab.refresh().text, answering.count_unanswered(service.conn)) == (True, 1)

    write(tab, "Get *well* soon").click("Send answer")
    service.after(seconds=2)
    assert (service.texts(ADA)[-1], "Answered" in tab.refresh().text) == ("Get *well* soon", True)
    [theirs] = service.rows("SELECT message_ids[1] AS id FROM tellwell.received_messages")
    assert telegram.messages(ADA)[-1].reply_to == theirs["id"]
    assert [actor for actor, _ in console.audited("answer_reply")] == ["staff:olu"] * 2
    assert answering.count_unanswered(service.conn) == 0
    service.clock.advance(days=1)
    service.worker.prune()
    assert service.rows("SELECT is_open FROM tellwell.received_messages") == [{"is_open": False}]


def test_a_colleagues_answer_is_never_doubled_unnoticed(console, service, reply):
    mine, theirs, late = (console.open("replies", id=reply) for _ in range(3))
    write(theirs, "Theirs").click("Send answer")

    assert "Nothing more was sent" in write(mine, "Mine").click("Send answer").text
    assert "Tick the box" in mine.click("Send answer").text
    assert "Nothing was changed" in late.click("Needs no answer").text
    assert len(console.audited("answer_reply")) == 1
    mine.set("Send another", True).click("Send answer")
    service.run_paced()
    assert service.texts(ADA)[-2:] == ["Theirs", "Mine"]


def test_one_that_needs_no_answer_leaves_the_list_and_can_come_back(console, service, reply):
    tab = console.open("replies", id=reply).click("Needs no answer")
    assert "No reply is waiting" in (listed := console.open("replies").text)
    assert "Dealt with" in listed

    tab.click("Needs an answer after all")
    assert answering.count_unanswered(service.conn) == 1
    assert console.audited("dismiss_reply") == console.audited("reopen_reply") == [("staff:olu", None)]


@pytest.mark.long
def test_a_photo_goes_from_a_phone_to_staff_and_the_application(page, origin, tellwell, service, telegram):
    port, photo = free_port(), png(320, 200, (140, 190, 160))
    tellwell.start("bot", replies="keep")
    tellwell.start("api", api_port=str(port), api_key="k" * 40)
    telegram.send_files(ADA, {"arm.png": photo}, caption=WORDS, as_photos=True)
    [stored] = eventually(lambda: service.rows("SELECT * FROM tellwell.received_files WHERE state = 'stored'"))
    page.goto(f"{origin}/replies")
    sign_in(page)
    page.get_by_role("link", name="Reply #").click()
    page.get_by_role("button", name="Reveal content").click()
    expect(page.get_by_alt_text("Their photo")).to_have_js_property("naturalWidth", 320)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the file").click()
    assert download.value.path().read_bytes() == photo

    page.get_by_label("Your answer").fill("Get well soon")
    page.get_by_role("button", name="Send answer").dblclick()
    expect(page.get_by_text("Answer pending")).to_be_visible()
    service.run_paced()
    expect(page.get_by_text("Answered", exact=True)).to_be_visible(timeout=15_000)
    assert service.texts(ADA).count("Get well soon") == 1
    with Tellwell(f"http://127.0.0.1:{port}", api_key="k" * 40) as client:
        assert client.get_message_file(stored["id"]) == photo
