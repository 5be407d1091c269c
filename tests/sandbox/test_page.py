import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, telegram):
    with browser.new_page() as page:
        page.goto(telegram.url)
        yield page


@pytest.fixture
def call(http, telegram):
    # Playwright's event loop owns this thread, which leaves no room for aiogram's.
    return lambda method, **params: http(f"/bot{telegram.token}/{method}", params)


def test_formatting_is_drawn_and_text_stays_text(page, call):
    text = "🚀 *bold _both_* <img src\\=x\\> [web](https://a.example) [app](tg://settings)"
    call("sendMessage", chat_id=5, text=text, parse_mode="MarkdownV2", disable_notification=True)

    expect(page.locator(".text")).to_have_text("🚀 bold both <img src=x> web app")
    expect(page.locator(".text strong em")).to_have_text("both")
    expect(page.locator(".text a")).to_have_attribute("href", "https://a.example/")
    expect(page.locator(".silent")).to_be_visible()


def test_a_person_can_talk_to_the_bot_and_work_every_control(page, call, telegram):
    start = telegram.now()
    markup = {"inline_keyboard": [[{"text": "Off", "callback_data": "off"}]]}
    call("sendMessage", chat_id=5, text="Settings", reply_markup=markup)

    page.get_by_label("Message").fill("/stop")
    page.keyboard.press("Enter")
    expect(page.locator(".mine")).to_contain_text("/stop")
    page.get_by_role("button", name="Off").click()
    pressed = telegram.wait_for(lambda: telegram.pending_updates[1:])[0]["callback_query"]
    call("answerCallbackQuery", callback_query_id=pressed["id"], text=f"Got {pressed['data']}")
    expect(page.locator(".toast")).to_have_text("Got off")

    for label in ("+2 min", "Block bot", "Cause fault"):
        page.get_by_role("button", name=label).click()
    expect(page.locator("#faults li")).to_have_count(1)
    assert [call("sendMessage", chat_id=5, text="x")[0] for _ in range(2)] == [500, 403]
    page.get_by_role("button", name="Revoke token").click()
    expect(page.locator("#token-state")).to_have_text("Token revoked")
    assert (call("getMe")[0], telegram.now() - start) == (401, 120)
