"""The console as staff meet it: its own process, in Chromium."""

from playwright.sync_api import expect

from db.support.access import staff
from tests.console.browsing import sign_in
from tests.harness import ADA


def search(page, term):
    page.get_by_label("Recipient id, chat id").fill(term)
    page.keyboard.press("Enter")


def test_staff_sign_in_find_a_person_read_why_retry_and_see_it_arrive(page, origin, service, telegram):
    telegram.block(ADA)
    action = {"url": "https://example.com/seat", "deadline": service.clock.ahead(hours=1)}
    offer = service.publish("seat_offer", title="Jazz on the roof", action=action)
    service.run_due()
    page.goto(origin)
    sign_in(page, "not the password")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    sign_in(page)
    expect(page.get_by_text("1 delivery failed")).to_be_visible()

    page.get_by_role("link", name="Search").click()
    search(page, "nobody")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    search(page, "ada")
    page.get_by_role("link", name=f"Seat offer #{offer}").click()
    expect(page.get_by_text("because our bot was blocked in your Telegram")).to_be_visible()
    expect(page.get_by_text("Jazz on the roof")).to_have_count(0)

    service.clock.advance(minutes=1)
    telegram.unblock(ADA)
    service.receive()
    service.clock.advance(minutes=1)
    page.get_by_role("button", name="Preview retry").click()
    page.get_by_role("button", name="Retry 1 delivery").dblclick()
    expect(page.get_by_text("staff:maya asked for another attempt")).to_have_count(1)
    service.run_due()

    expect(page.get_by_text("Attempt 2 was confirmed by Telegram")).to_be_visible()
    greeting, retried = service.texts(ADA)
    assert (greeting.startswith("Welcome back"), "Jazz on the roof" in retried) == (True, True)
    assert len(service.rows("SELECT FROM tellwell.audit WHERE action = 'retry'")) == 1


def test_a_shared_link_survives_signing_in_and_a_reload_until_the_account_is_removed(page, origin, service, failure):
    text = f"<img src='{origin}/spy'> ![x]({origin}/spy) **loud**"
    notification = failure(text=text)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    link = f"{origin}/notification?id={notification}"

    page.goto(link)
    sign_in(page)
    expect(page.get_by_text(link)).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Reveal content").click()

    expect(page.get_by_text(text)).to_be_visible()
    assert page.url == link
    assert sign_in_cookie(page)["httpOnly"]
    assert [url for url in requested if url.endswith("/spy") or not url.startswith((origin, "data:", "blob:"))] == []
    staff.remove(service.conn, "maya", actor="test")
    expect(page.get_by_text("You are signed out")).to_be_visible()
    expect(page.get_by_text(text)).to_have_count(0)


def test_an_operator_narrows_failures_exports_them_pauses_and_signs_out(page, origin, service, failure):
    failure(key="=cmd")
    page.goto(f"{origin}/failed")
    sign_in(page)

    page.get_by_role("link", name="Malformed request").click()
    expect(page.get_by_text("Malformed request: 1 delivery")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export as CSV").click()
    assert '"\'=cmd"' in download.value.path().read_text()

    page.get_by_role("link", name="Credentials").click()
    page.get_by_role("button", name="Pause all sending").click()
    page.get_by_role("button", name="Pause now").click()
    expect(page.get_by_text("Will send on resuming")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Sign in").click()
    expect(page.get_by_label("Password")).to_be_visible()


def sign_in_cookie(page):
    return next(cookie for cookie in page.context.cookies() if cookie["name"] == "tellwell_session")
