"""Actions that only a real browser can get wrong, since it keeps the state of widgets between runs."""

import pytest
from playwright.sync_api import expect

from db.support.deliveries import reviews
from sandbox import faults
from tests.console.browsing import sign_in
from tests.harness import CY

pytestmark = pytest.mark.long


@pytest.fixture
def doubts(service, telegram):
    made = []
    for to in ("ada", "ben", "cy"):
        telegram.will_answer(faults.Disconnect(accept=True))
        made.append(service.publish("feed", to))
        service.run_due()
        service.after(seconds=10)
    return made


def button(page, name):
    return page.get_by_role("button", name=name)


def pick(page, label, notification):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=f"#{notification} to").click()
    page.keyboard.press("Escape")


def audited(service, action):
    return [row["delivery_id"] for row in service.rows("SELECT * FROM tellwell.audit WHERE action = %s", action)]


def test_retrying_all_of_a_cause_leaves_the_filter_on_and_the_rest_alone(page, origin, service, telegram, failure):
    odd = {failure("ada"), failure("ben"), failure("ada")}
    telegram.block(CY)
    service.publish("message", "cy")
    service.run_due()
    page.goto(f"{origin}/failed?cause=malformed_request")
    sign_in(page)

    button(page, "Preview retry of all 3").click()
    button(page, "Retry 3 deliveries").dblclick()

    expect(page.get_by_text("No failed delivery with this cause")).to_be_visible()
    expect(button(page, "Preview retry")).to_have_count(0)
    expect(page.get_by_text("Left out")).to_have_count(0)
    assert sorted(audited(service, "retry")) == sorted(odd)


def test_a_selection_gone_stale_stays_what_it_was(page, origin, service, doubts):
    page.goto(f"{origin}/uncertain")
    sign_in(page)
    pick(page, "Which to retry", doubts[0])
    expect(button(page, "Preview retry of the 1 chosen")).to_be_visible()
    service.retry(doubts[0])
    service.run_due()

    for _ in range(2):
        button(page, "Preview retry of the 1 chosen").click()
        expect(page.get_by_text("0 will be retried, and 1 cannot be.")).to_be_visible()
        expect(page.get_by_text("It is sent, and only a failed or uncertain one can be.")).to_be_visible()
        button(page, "Cancel").click()
        expect(page.get_by_text("will be retried")).to_have_count(0)


def test_an_old_preview_and_its_accepted_risk_never_come_back(page, origin, doubts):
    def show(name, text):
        page.get_by_role("radio", name=name, exact=True).click()
        expect(page.get_by_text(text)).to_be_visible()

    def leave_by_an_empty_list():
        show("Reviewed", "None has been reviewed")
        expect(button(page, "Preview retry")).to_have_count(0)
        show("To review", "Preview retry of all 3")

    def leave_by_another_page():
        page.get_by_role("link", name="Failed").click()
        expect(page.get_by_text("No failed delivery")).to_be_visible()
        expect(button(page, "Mark as reviewed")).to_have_count(0)
        page.get_by_role("link", name="Uncertain").click()

    page.goto(f"{origin}/uncertain")
    sign_in(page)
    for leave in (leave_by_an_empty_list, leave_by_another_page):
        button(page, "Preview retry of all 3").click()
        expect(button(page, "Retry 3 deliveries")).to_be_disabled()
        page.get_by_text("I accept the risk").click()
        expect(button(page, "Retry 3 deliveries")).to_be_enabled()
        leave()
        # The form is drawn after the place of the preview.
        expect(button(page, "Mark as reviewed")).to_be_visible()
        expect(page.get_by_text("will be retried")).to_have_count(0)


def test_a_note_does_not_carry_over_and_a_second_reviewer_s_is_kept(page, origin, service, doubts):
    note = page.get_by_label("What did you find?")
    page.goto(f"{origin}/uncertain")
    sign_in(page)
    pick(page, "Which you looked into", doubts[0])
    note.fill("Ada has it")
    button(page, "Mark as reviewed").click()
    expect(page.get_by_text("Marked 1 as reviewed.")).to_be_visible()
    expect(note).to_have_value("")

    pick(page, "Which you looked into", doubts[1])
    note.fill("Ben has not")
    # That empties the list, so the next run has no form.
    for each in doubts[1:]:
        reviews.mark(service.conn, each, "Seen in the chat", actor="staff:olu")
    button(page, "Mark as reviewed").click()

    expect(page.get_by_text("Your note is on its timeline, after the review by staff:olu")).to_be_visible()
    page.get_by_role("link", name=f"#{doubts[1]}", exact=True).click()
    expect(page.get_by_text("Ben has not")).to_be_visible()


def test_a_page_that_refreshes_keeps_a_note_through_a_colleague_s_review_but_not_for_the_next(
    page, origin, service, doubts
):
    note = page.get_by_label("What did you find?")
    page.goto(f"{origin}/notification?id={doubts[0]}")
    sign_in(page)
    note.fill("Ada has not")
    reviews.mark(service.conn, doubts[0], "Seen in the chat", actor="staff:olu")
    expect(page.get_by_text("staff:olu marked it as reviewed")).to_be_visible()

    button(page, "Mark as reviewed").click()

    expect(page.get_by_text("staff:maya marked it as reviewed")).to_be_visible()
    expect(page.get_by_text("Your note is on its timeline")).to_be_visible()
    expect(note).to_have_value("")
