import base64
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from actors.render.catalog import load_catalog
from db import pruning
from tests.console.browsing import sign_in
from tests.gateway.conftest import store_call
from tests.harness import ADA


@pytest.fixture
def console(console):
    console.configure(templates=load_catalog(None).templates)
    return console


@pytest.fixture
def revealed(console):
    return lambda notification: console.open("notification", id=notification).click("Reveal content")


def reads(tab, message):
    """Whether the page has the words of a message that is in the sandbox's chat."""
    return "".join(message.text.split()) in "".join(tab.text.split())


def test_it_has_formatting_files_and_buttons_and_nothing_to_click_or_fetch(service, revealed):
    ticket = {"type": "document", "name": "<i>.pdf", "content": base64.b64encode(b"%PDF-1.4").decode()}
    text = r"**Doors** at [eight](https://example.org/when) \<img src=x> https://example.org/bare"
    notification = service.markdown(
        text, attachments=[ticket], action={"url": "https://example.org/go", "label": "<u>"}
    )
    service.run_due()

    tab = revealed(notification)

    assert "<strong>Doors</strong>" in tab.html
    for words in ("<i>.pdf Document · 8 bytes", "<img src=x>", "<u> https://example.org/go As it was sent."):
        assert words in tab.text
    assert not any(each in tab.html for each in ("<img", "<i>", "<u>", 'href="https://example.org'))


def test_it_keeps_the_language_in_which_it_was_sent(service, telegram, revealed):
    service.put("ada", locale="de")
    notification = service.publish()
    service.run_due()
    service.clock.advance(minutes=1)
    service.put("ada", locale="es")

    assert reads(revealed(notification), telegram.messages(ADA)[0])


def test_after_an_answer_it_reads_as_the_chat_does(service, telegram, revealed):
    notification = service.publish(action={"id": "club", "choices": [{"id": "yes", "label": "Count me in"}]})
    service.run_due()
    service.press(ADA, "Count me in")

    tab = revealed(notification)

    assert reads(tab, telegram.messages(ADA)[0])
    assert "Count me in As it was first sent." in tab.text
    assert "✓ Count me in As it reads now, after an edit." in tab.text


def test_a_newer_version_is_shown_too_and_has_its_own_entry_in_the_audit_trail(console, service, revealed):
    ids = []
    for text in ("Placed", "Packed", "Shipped"):
        ids.append(service.publish("message", text=text, series="order", replace=True))
        service.after(seconds=2)

    text = revealed(ids[0]).refresh().text

    assert "Placed As it read before a newer version" in text
    assert ("Shipped" in text, "Packed" in text) == (True, False)
    assert console.audited("reveal") == [("staff:olu", ids[0]), ("staff:olu", ids[2])]


def test_what_is_not_in_the_chat_is_not_shown_as_if_it_were(service, failure, doubt, revealed):
    failed, recalled = failure(), service.publish("message", "cy")
    service.run_due()
    service.withdraw(recalled, recall=True)
    service.after(seconds=2)

    assert "Hello Not sent." in revealed(failed).text
    assert "Hello It may or may not have arrived." in revealed(doubt).text
    assert "Hello As it read before it was deleted" in revealed(recalled).text


def test_a_digest_shows_its_items_and_an_item_only_its_line(service, telegram, revealed):
    service.put("ada", digest_at="18:00")
    first, _ = (service.publish("discovery", title=title) for title in ("Pottery", "Chess"))
    service.run_due()
    service.after(hours=6)
    [digest] = service.rows("SELECT id FROM tellwell.deliveries WHERE purpose = 'digest'")

    line = revealed(first).text

    assert reads(revealed(digest["id"]), telegram.messages(ADA)[0])
    assert ("Pottery" in line, "Chess" in line, "only its own line" in line) == (True, False, True)


def test_a_call_of_the_gateway_shows_the_callers_text_until_that_is_pruned(service, revealed):
    notification = store_call(service, "sendMessage", f"chat:{ADA}", text="<b>Disk</b> full", parse_mode="HTML")
    service.run_due()
    tab = revealed(notification)
    assert "<strong>Disk</strong> full" in tab.html

    service.clock.advance(days=2)
    pruning.prune(service.conn, timedelta(days=1))

    assert "Disk" not in tab.refresh().text


def test_content_that_is_past_content_days_is_said_to_be_gone(service, revealed):
    notification = service.publish()
    service.run_due()
    service.clock.advance(days=2)
    pruning.prune(service.conn, timedelta(days=90), content=timedelta(days=1))

    assert "Its content has been deleted" in revealed(notification).text


def test_it_says_so_when_its_templates_are_not_the_workers(console, service, revealed, tmp_path):
    notification = service.publish("message")
    service.worker.render_inbox()
    assert "other templates" not in revealed(notification).text
    (tmp_path / "message.j2").write_text("Dear reader: {{ data.text }}")

    console.configure(templates=load_catalog(tmp_path).templates)
    assert "For the inbox they wrote: Hello" in revealed(notification).text

    console.configure(templates=None)
    assert "what the application published" in (text := revealed(notification).text)
    assert "Text Hello" in text


def test_revealing_again_after_hiding_is_audited_again_but_a_refresh_is_not(console, service, revealed):
    notification = service.publish("message", text="private words")

    tab = revealed(notification).refresh().click("Hide content")
    assert "private words" not in tab.text
    tab.click("Reveal content")

    assert console.audited("reveal") == [("staff:olu", notification)] * 2


@pytest.mark.long
def test_coming_back_to_the_page_takes_a_second_reveal(page, origin, service):
    notification = service.publish("message", text="private words")
    page.goto(f"{origin}/notification?id={notification}")
    sign_in(page)

    for _ in range(2):
        page.get_by_role("button", name="Reveal content").click()
        expect(page.get_by_text("private words")).to_be_visible()
        page.get_by_role("link", name="ada", exact=True).click()
        page.get_by_role("link", name=f"Message #{notification}").first.click()

    assert len(service.rows("SELECT FROM tellwell.audit WHERE action = 'reveal'")) == 2


class TestWhatSharesAMessage:
    @pytest.fixture
    def settings(self, tmp_path):
        (tmp_path / "kinds.toml").write_text('[message]\nbatch = "2m"\n[invitation]\ncap = "1/24h"\n')
        return {"kinds_dir": tmp_path}

    def test_a_batch_reads_as_it_was_sent_and_its_item_as_it_would_alone(self, console, service, telegram, revealed):
        *_, item = [service.publish("message", text=text) for text in ("First", "Second", "Third")]
        service.run_paced()
        assert "together with others like it" in console.open("notification", id=item).text
        service.after(minutes=2)

        assert reads(revealed(service.status(item)["digest_id"]), telegram.messages(ADA)[1])
        alone = revealed(item).text
        assert ("Third" in alone, "Second" in alone, "It is in one message with others" in alone) == (True, False, True)

    def test_a_backlog_leads_to_its_texts(self, service, revealed):
        for number in range(25):
            store_call(service, "sendMessage", "chat:-5", chat_id="-5", text=f"text {number}")
        service.run_paced()
        [last] = service.rows(
            "SELECT id, digest_id FROM tellwell.deliveries WHERE inbox_id > 0 ORDER BY id DESC LIMIT 1"
        )

        assert f"#{last['id']}" in revealed(last["digest_id"]).text.partition("It joins the texts of these")[2]
        assert "text 24" in revealed(last["id"]).text

    def test_what_is_over_its_cap_has_a_reply_of_its_own(self, console, service):
        _, over = service.publish(), service.publish()
        service.run_paced()

        assert "as many messages of that kind" in console.open("notification", id=over).text
