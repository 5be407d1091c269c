import html
import re
from dataclasses import replace
from datetime import timedelta
from importlib.resources import files

import pytest
import streamlit as st
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.runtime.context import StreamlitHeaders
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from config import Settings
from console import deployment
from console.auth import sign_in
from console.settings import ConsoleSettings
from db.core.connection import open_pool
from db.support.access import staff
from sandbox import faults
from tests.console.browsing import origin, page  # noqa: F401


class Tab:
    """One browser tab, run by AppTest."""

    def __init__(self, path, params, user):
        self.app = AppTest.from_file(str(files("console") / "app.py"), default_timeout=60)
        # AppTest's own switch_page reaches only pages that are files.
        self.app._page_hash = calc_hash(path)
        self.app.query_params.update({name: str(value) for name, value in params.items()})
        self.app.user = user
        self.refresh()

    def refresh(self):
        self.app.run()
        assert not self.app.exception
        assert "error of Tellwell's own" not in self.text
        return self

    @property
    def html(self):
        return "\n".join(each.proto.body for each in self.app.main.get("html") if "<style>" not in each.proto.body)

    @property
    def text(self):
        drawn = html.unescape(re.sub(r"<[^>]*>", " ", self.html))
        others = [each.value for each in (*self.app.caption, *self.app.code, *self.app.toast)]
        return " ".join(" ".join([drawn, *others]).split())

    @property
    def buttons(self):
        return [each.label for each in self.app.main.button]

    def widget(self, label):
        app = self.app
        widgets = (*app.button, *app.text_input, *app.checkbox, *app.selectbox, *app.multiselect, *app.button_group)
        return next(each for each in widgets if each.label.startswith(label))

    def click(self, label):
        self.widget(label).click()
        return self.refresh()

    def set(self, label, value):
        self.widget(label).set_value(value)
        return self.refresh()


class Console:
    def __init__(self, conn):
        self.conn = conn
        self.cookies, self.headers, self.user = {}, [], {}

    def sign_in(self, name, role):
        staff.add(self.conn, name, staff.Role(role), "a hash", actor="test")
        self.cookies[sign_in.COOKIE] = staff.open_session(self.conn, name, "a hash", timedelta(days=30), browser=name)

    def configure(self, **changes):
        deployment.install(replace(deployment.current(), **changes))

    def use(self, **settings):
        self.configure(settings=ConsoleSettings(_env_file=None, **settings))

    def open(self, path, **params):
        return Tab(path, params, self.user)

    def audited(self, action):
        query = "SELECT actor, delivery_id FROM tellwell.audit WHERE action = %s ORDER BY id"
        return [(row["actor"], row["delivery_id"]) for row in self.conn.execute(query, [action])]


@pytest.fixture
def console(conn, database_url, monkeypatch, tmp_path):
    """With the operator olu signed in."""
    console = Console(conn)
    # Each AppTest would read every installed package's metadata, looking for components that the console does not use.
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", lambda *_, **__: None)
    monkeypatch.setattr(type(st.context), "cookies", property(lambda _: console.cookies))
    monkeypatch.setattr(type(st.context), "headers", property(lambda _: StreamlitHeaders(console.headers)))
    unreachable = Settings(_env_file=None, telegram_url="http://127.0.0.1:9", state_dir=tmp_path / "console")
    with open_pool(database_url, size=2) as pool:
        site = deployment.Deployment(pool=pool, settings=ConsoleSettings(_env_file=None), service=unreachable)
        monkeypatch.setattr(deployment, "_current", site)
        console.sign_in("olu", "operator")
        yield console


@pytest.fixture
def service(service, conn):
    # The clock has just moved to its own date, which must not end a session opened before.
    conn.execute("UPDATE tellwell.staff_sessions SET expires_at = tellwell.now() + interval '30 days'")
    return service


@pytest.fixture
def failure(service, telegram):
    """Makes a delivery that has failed, and that a retry would send."""

    def fail(to="ada", **fields):
        telegram.will_answer(faults.Error(400, "Bad Request: something odd"))
        notification = service.publish("message", to, **fields)
        service.after(seconds=2)
        assert service.fate(notification) == ("failed", "malformed_request")
        service.clock.advance(seconds=2)
        return notification

    return fail


@pytest.fixture
def doubt(service, telegram):
    """An uncertain delivery to ben, which did arrive."""
    telegram.will_answer(faults.Disconnect(accept=True))
    notification = service.publish("feed", "ben")
    service.run_due()
    assert service.fate(notification) == ("uncertain", "not_repeated")
    service.clock.advance(seconds=2)
    return notification
