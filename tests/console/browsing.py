"""The console in a process of its own, for the tests that use it in Chromium."""

import socket

import pytest
from playwright.sync_api import expect

from console.auth import passwords
from db.support.access import staff
from tests.harness import eventually, free_port

PASSWORD = "correct horse battery"
PATIENCE = 30_000


@pytest.fixture
def page(browser):
    expect.set_options(timeout=PATIENCE)
    with browser.new_page(viewport={"width": 1300, "height": 1000}) as page:
        yield page
    expect.set_options(timeout=None)


@pytest.fixture
def origin(page, tellwell, service):
    """A console without a bot token, where maya is an operator."""
    staff.add(service.conn, "maya", staff.Role.OPERATOR, passwords.hashed(PASSWORD), actor="test")
    port = free_port()
    process = tellwell.start("console", console_port=port, bot_token=None)

    def is_listening():
        assert process.poll() is None, process.output()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(is_listening)
    yield f"http://127.0.0.1:{port}"
    assert "Traceback" not in process.output()


def sign_in(page, password=PASSWORD):
    page.get_by_label("Name").fill("maya")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
