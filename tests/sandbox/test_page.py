import json
import smtplib

import pytest
from playwright.sync_api import expect

from sandbox import Mailbox, png


@pytest.fixture
def mail():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def options(mail):
    return {"mailbox": mail}


@pytest.fixture
def page(browser, telegram):
    with browser.new_page() as page:
        page.goto(telegram.url)
        yield page


@pytest.fixture
def call(http, telegram):
    # Playwright's event loop owns this thread, which leaves no room for aiogram's.
    return lambda method, **params: http(f"/bot{telegram.token}/{method}", params)


def test_formatting_and_files_are_drawn_and_text_stays_text(page, call, telegram):
    text = "🚀 *bold _both_* <img src\\=x\\> [web](https://a.example) [app](tg://settings)"
    call("sendMessage", chat_id=5, text=text, parse_mode="MarkdownV2", disable_notification=True)

    expect(page.locator(".text")).to_have_text("🚀 bold both <img src=x> web app")
    expect(page.locator(".text strong em")).to_have_text("both")
    expect(page.locator(".text a")).to_have_attribute("href", "https://a.example/")
    expect(page.locator(".silent")).to_be_visible()

    def upload(method, content, **fields):
        file = {"name": "page.html", "mimeType": "text/html", "buffer": content}
        page.request.post(
            f"{telegram.url}/bot{telegram.token}/{method}", multipart={"chat_id": "5", "f": file, **fields}
        )

    album = [{"type": "photo", "media": source} for source in ("attach://f", f"{telegram.url}/bot1:a/fetched")]
    upload("sendMediaGroup", png(40, 30), media=json.dumps(album))
    upload("sendDocument", b"<script>1</script>", document="attach://f")
    call("editMessageCaption", chat_id=5, message_id=4, caption="Ticket")
    call("deleteMessage", chat_id=5, message_id=1)

    expect(page.locator(".deleted")).to_have_text("Message deleted")
    expect(page.locator(".text")).to_have_text("Ticket")
    expect(page.locator(".photos img")).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".photos .remote")).to_contain_text("Photo by URL")
    expect(page.locator(".message:has(.document) .stamp")).to_contain_text("edited")
    with page.expect_download() as download:
        page.locator(".document").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == (
        "page.html",
        b"<script>1</script>",
    )
    assert telegram.calls("fetched") == []


def test_every_type_of_message_is_drawn_and_its_words_stay_text(page, call, telegram):
    words, url = "<img src=x>", "https://a.example/a.mp4"
    telegram.add_chat(5, title=words)
    telegram.type(5, "Hello")
    call("sendAudio", chat_id=5, audio=url, title=words, duration=65)
    call("sendVenue", chat_id=5, latitude=1.5, longitude=2, title=words, address=words)
    call("sendContact", chat_id=5, phone_number=words, first_name=words, reply_to_message_id=2)
    call("sendPoll", chat_id=5, question=words, options=[words])
    call("forwardMessage", chat_id=5, from_chat_id=5, message_id=1)
    blocks = [
        {"type": "table", "cells": [[{"text": {"type": "script", "text": words}}]]},
        {"type": "paragraph", "text": {"type": "url", "text": words, "url": "javascript:1"}},
        {"type": "buttons", "buttons": [{"text": words, "callback_data": "go"}]},
    ]
    call("sendRichMessage", chat_id=5, rich_message={"blocks": blocks})
    call("setMessageReaction", chat_id=5, message_id=1, reaction=[{"type": "emoji", "emoji": "👍"}])
    call("pinChatMessage", chat_id=5, message_id=5)
    call("sendMessageDraft", chat_id=5, draft_id=1, text=words)

    for part in (".draft", ".pin span", ".document strong", ".poll li", ".rich td", ".rich .inert", ".rich .key"):
        expect(page.locator(part)).to_have_text(words)
    expect(page.locator(".document small")).to_have_text("Audio · 1:05 · By URL")
    expect(page.locator(".card small")).to_have_text([words, "1.5, 2", words])
    expect(page.locator(".topic")).to_have_text(f"Forwarded from {words}")
    expect(page.locator(".quoted")).to_have_text("Audio")
    expect(page.locator(".mine .reaction")).to_have_text("👍")
    expect(page.locator(".phone img, .phone script, .rich a")).to_have_count(0)

    page.locator(".rich .key").click()
    assert telegram.wait_for(lambda: telegram.presses)[0].data == "go"
    telegram.skip(30)
    call("unpinChatMessage", chat_id=5)
    expect(page.locator(".draft")).to_have_count(0)
    expect(page.locator(".pin")).to_be_hidden()


def test_a_person_can_talk_to_the_bot_and_work_every_control(page, call, telegram):
    start = telegram.now()
    markup = {"inline_keyboard": [[{"text": "Off", "callback_data": "off"}]]}
    call("sendMessage", chat_id=5, text="Settings", reply_markup=markup)

    page.get_by_label("Language").select_option("de")
    page.get_by_label("Message").fill("/stop")
    page.keyboard.press("Enter")
    expect(page.locator(".mine")).to_contain_text("/stop")
    page.get_by_role("button", name="Off").click()
    pressed = telegram.wait_for(lambda: telegram.pending_updates[1:])[0]["callback_query"]
    assert pressed["from"]["language_code"] == "de"
    call("answerCallbackQuery", callback_query_id=pressed["id"], text=f"Got {pressed['data']}")
    expect(page.locator(".toast")).to_have_text("Got off")

    for label in ("+2 min", "Block bot", "Cause fault"):
        page.get_by_role("button", name=label).click()
    expect(page.locator("#faults li")).to_have_count(1)
    assert [call("sendMessage", chat_id=5, text="x")[0] for _ in range(2)] == [500, 403]
    page.get_by_role("button", name="Revoke token").click()
    expect(page.locator("#token-state")).to_have_text("Token revoked")
    assert (call("getMe")[0], telegram.now() - start) == (401, 120)


def send(mail, to, html):
    headers = "Subject: <i>Offer</i>\nList-Unsubscribe: <https://club.example/off>\nContent-Type: text/html\n"
    with smtplib.SMTP("127.0.0.1", mail.port, "test.invalid", timeout=5) as client:
        client.sendmail("club@example.org", to, f"{headers}\n{html}".replace("\n", "\r\n"))


def test_each_bot_has_a_tab_with_its_own_chats_and_controls(page, call, http, telegram):
    alerts = telegram.add_bot("7000000002:another", "alerts_bot")
    call("sendMessage", chat_id=5, text="Offer")
    http(f"/bot{alerts.token}/sendMessage", {"chat_id": 5, "text": "Alarm"})
    expect(page.locator(".tab strong")).to_have_text(["@sandbox_bot", "@alerts_bot", "Mailbox"])
    expect(page.locator(".text")).to_have_text("Offer")

    page.get_by_role("link", name="@alerts_bot").click()
    expect(page.locator(".text")).to_have_text("Alarm")
    page.get_by_role("button", name="Revoke token").click()

    expect(page.locator(".tab .badge")).to_have_text(["", "Token revoked", ""])

    for chat_id in range(10, 30):
        telegram.add_chat(chat_id)
    alerts.add_channel(-100, "news")
    alerts.add_chat(6)
    for query, status in (("", "chat 29"), ("?chat=5", "chat 5"), ("?chat=@News", "channel @news")):
        page.goto(f"{telegram.url}/{query}")
        expect(page.locator(".phone .status").first).to_have_text(status)


def test_a_mail_opens_but_runs_and_loads_nothing_and_the_server_can_be_made_to_fail(page, mail, telegram):
    call = f"{telegram.url}/bot{telegram.token}/getMe".replace(":sandbox", "%3Asandbox")
    active = f'<script>document.body.append("Ran")</script><img src="{call}"><link rel=stylesheet href="{call}">'
    send(mail, "ada@example.org", f"<b>For Ada</b>{active}")
    send(mail, "ben@example.org", "For Ben")
    body = page.frame_locator("iframe").locator("body")

    page.get_by_role("link", name="Mailbox").click()
    expect(body).to_have_text("For Ben")
    page.get_by_role("button", name="ada@example.org").click()

    expect(body).to_have_text("For Ada", use_inner_text=True)
    page.frames[-1].wait_for_load_state()
    assert telegram.requests == []
    expect(page.locator("#mail h3")).to_have_text("<i>Offer</i>")
    expect(page.get_by_role("link", name="Unsubscribe")).to_have_attribute("href", "https://club.example/off")

    page.get_by_label("Fault", exact=True).select_option("No such mailbox (550)")
    page.get_by_role("button", name="Cause fault").click()
    expect(page.locator("#faults li")).to_have_count(1)
    with pytest.raises(smtplib.SMTPRecipientsRefused):
        send(mail, "ada@example.org", "Again")
    expect(page.locator("#calls li").first).to_contain_text("550 5.1.1")
    page.get_by_role("button", name="Refuse connections").click()
    expect(page.locator("#port-state")).to_have_text("Down")
