"""What only a browser shows, since it depends on which part of a page Streamlit runs again."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from db.delivery.history import audit
from db.support.access import staff
from tests.console.browsing import sign_in


def exports(service):
    return service.rows("SELECT actor, detail FROM tellwell.audit WHERE action = 'export' ORDER BY id")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


@contextmanager
def outage(server, conn):
    """Only the test's own connection stays."""
    name = conn.info.dbname
    server.admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s AND pid <> %s"
    server.admin.execute(query, [name, conn.info.backend_pid])
    try:
        yield
    finally:
        server.admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_an_export_keeps_ids_as_text_and_is_recorded_for_each_download(page, origin, service, failure):
    service.put("00042", chat_id=77)
    failure("00042", key="1e5", text="private words")
    page.goto(f"{origin}/failed")
    sign_in(page)
    button = page.get_by_role("button", name="Export as XLSX")
    expect(button).to_be_visible()
    assert exports(service) == []

    for _ in range(2):
        with page.expect_download() as download:
            button.click()

    with download.value.path().open("rb") as file:
        header, cells = CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).to_python()
    row = dict(zip(header, cells, strict=True))
    assert (row["recipient"], row["event_key"], "private" in str(row)) == ("00042", "1e5", False)
    assert download.value.suggested_filename == "tellwell-failed.xlsx"
    assert exports(service) == [{"actor": "staff:maya", "detail": {"state": "failed", "rows": 1, "format": "XLSX"}}] * 2

    # On a busy console, other pages run before a slow browser has asked for its file.
    for name in ("Audit", "Search", "Uncertain"):
        page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
    assert page.request.get(download.value.url).status == 200


def test_audit_filters_outlast_new_entries_and_a_reload(page, origin, service):
    audit(service.conn, "staff:sam", "retry")
    audit(service.conn, "staff:sam", "review")
    rows = page.locator(".tw tbody tr")
    page.goto(f"{origin}/audit?from=2020-01-01")
    sign_in(page)

    choose(page, "Who", "staff:sam")
    expect(rows).to_have_count(2)
    # A new name and a new action change what both lists offer.
    audit(service.conn, "staff:new", "pause_event")
    audit(service.conn, "staff:new", "retry")
    choose(page, "What", "Retried")

    expect(page).to_have_url(f"{origin}/audit?from=2020-01-01&who=staff%3Asam&what=retry")
    expect(rows).to_have_count(1)
    page.reload()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("staff:sam")
    page.get_by_role("link", name="Clear the filters").click()
    expect(rows.filter(has_text="Paused a broadcast")).to_have_count(1)


def test_the_sidebar_leads_from_a_person_to_the_list_and_shows_a_new_role_at_the_next_click(page, origin, service):
    page.goto(f"{origin}/recipients?id=ada")
    sign_in(page)
    expect(page.get_by_role("heading", name="ada")).to_be_visible()
    expect(page.get_by_text("maya · operator")).to_be_visible()

    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Recipients").click()

    expect(page.get_by_role("heading", name="Recipients")).to_be_visible()
    expect(page).to_have_url(f"{origin}/recipients")
    staff.set_role(service.conn, "maya", staff.Role.VIEWER, actor="test")
    page.get_by_label("Recipient id").fill("ben")
    page.keyboard.press("Enter")
    expect(page.get_by_text("maya · viewer")).to_be_visible()


@pytest.mark.long
@pytest.mark.parametrize("path", ["audit", "credentials"])
def test_a_page_that_nobody_touches_follows_the_account(page, origin, service, path):
    page.goto(f"{origin}/{path}")
    sign_in(page)
    expect(page.get_by_text("maya · operator")).to_be_visible()

    staff.set_role(service.conn, "maya", staff.Role.VIEWER, actor="test")
    expect(page.get_by_text("maya · viewer")).to_be_visible()
    expect(page.get_by_role("button", name="Sign out")).to_have_count(1)

    staff.remove(service.conn, "maya", actor="test")
    expect(page.get_by_text("You are signed out")).to_be_visible()
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)


@pytest.mark.long
def test_an_outage_signs_nobody_out_and_the_page_returns_by_itself(page, origin, service, server):
    page.goto(origin + "/search")
    sign_in(page)
    expect(page.get_by_text("maya · operator")).to_be_visible()

    for meet_the_outage in (page.get_by_role("link", name="Audit").click, page.reload):
        with outage(server, service.conn):
            meet_the_outage()
            expect(page.get_by_text("This signs nobody out")).to_be_visible()
            expect(page.get_by_label("Password")).to_be_hidden()
        expect(page.get_by_role("cell", name="Signed in")).to_have_count(1)
        expect(page.get_by_text("maya · operator")).to_be_visible()
