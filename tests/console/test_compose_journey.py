"""Writing and sending an announcement in Chromium, for what only a browser does: typing, uploading and reloading."""

from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect

from db.steps import audiences
from tests.console.browsing import sign_in
from tests.harness import ADA, BEN


@pytest.mark.long
def test_a_draft_outlives_a_reload_and_a_double_click_sends_it_once(page, origin, service):
    audiences.put(service.conn, "club", {})
    audiences.change_members(service.conn, "club", {"set": ["ada", "ben", "nobody"]})
    Image.new("RGB", (80, 60), "teal").save(photo := BytesIO(), "PNG")
    page.goto(f"{origin}/compose")
    sign_in(page)

    with page.expect_request("**/upload_file/**") as upload:
        page.locator("input[type=file]").set_input_files(
            {"name": "pool.png", "mimeType": "image/png", "buffer": photo.getvalue()}
        )
    expect(page.get_by_role("button", name="Remove", exact=False).filter(has_text="Remove")).to_be_visible()
    # Slowly enough for a pause's saving to come back in the middle, and without leaving the field.
    page.get_by_label("Text", exact=True).press_sequentially("The pool ")
    page.wait_for_timeout(720)
    page.keyboard.type("is **shut**", delay=60)
    expect(page.locator(".bubble strong")).to_have_text("shut")
    page.reload()
    expect(page.get_by_label("Text", exact=True)).to_have_value("The pool is **shut**")
    expect(page.locator(".bubble img")).to_be_visible()

    page.get_by_role("combobox", name="Audiences").press_sequentially("club", delay=100)
    page.get_by_role("option", name="club (3)").click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Review").click()
    page.get_by_role("button", name="Send now to 3 people").dblclick()
    page.get_by_role("link", name="Follow it, or withdraw it").click()
    expect(page.get_by_role("button", name="Withdraw")).to_be_visible()

    service.run_paced()
    service.after(seconds=5)
    fates = service.rows("SELECT state, reason, last_error FROM tellwell.deliveries ORDER BY recipient_id")
    assert [each["state"] for each in fates] == ["sent", "sent", "suppressed"], fates
    assert [len(service.telegram.calls("sendPhoto", each)) for each in (ADA, BEN)] == [1, 1]
    assert len(service.rows("SELECT FROM tellwell.events")) == 1
    assert upload.value.response().ok
    assert page.request.put(f"{origin}/_stcore/upload_file/another-session/file").status == 404
