from datetime import timedelta

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from config import SettingsError, load
from console import server as console_server
from console.auth import devices, passwords, sign_in
from console.auth.access import NotAllowed, Visit
from console.auth.gate import Gate
from console.navigation import VIEWS
from console.settings import ConsoleSettings
from db.core.connection import now, open_pool
from db.support import demo
from db.support.access import staff
from db.support.access.staff import Member, Role

PASSWORD = "correct horse battery"


@pytest.fixture
def client(console, monkeypatch):
    """The gate and the form in this process, in front of a stand-in for Streamlit. Maya has an account."""
    monkeypatch.setattr(passwords, "_COST", (2**4, 8, 1))
    staff.add(console.conn, "Maya", Role.VIEWER, passwords.hashed(PASSWORD), actor="test")
    routes = [
        Route(sign_in.PATH, sign_in.sign_in, methods=["GET", "POST"]),
        Route("/{rest:path}", lambda request: PlainTextResponse("inside")),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(Gate)])
    return lambda peer="127.0.0.1": TestClient(app, "http://localhost", follow_redirects=False, client=(peer, 1))


def attempt(browser, password=PASSWORD, name="maya", **options):
    return browser.post(sign_in.PATH, data={"name": name, "password": password}, **options)


def test_no_page_shows_anything_to_a_stranger(console, failure):
    notification = failure()
    console.cookies[sign_in.COOKIE] = "made up"

    for view in VIEWS:
        assert console.open(view.path, id=notification, q="ada").text == "Sign in You are signed out. Sign in"


def test_a_viewer_reads_every_page_and_can_change_nothing(console, failure, doubt):
    notification = failure()
    console.sign_in("vi", "viewer")

    tabs = [console.open(view.path, id=notification) for view in VIEWS]

    assert {label for tab in tabs for label in tab.buttons} == set()
    assert {each.label for tab in tabs for each in tab.app.download_button} == {"Export as XLSX", "Export as CSV"}
    assert not any("signed out" in tab.text for tab in tabs)


@pytest.mark.parametrize("change", ["removed", "demoted"])
def test_a_button_that_is_already_on_the_page_does_nothing_once_the_right_is_gone(console, service, failure, change):
    notification = failure(text="private words")
    tab = console.open("notification", id=notification).click("Reveal content").click("Preview retry")
    visit = Visit(service.conn, Member("olu", Role.OPERATOR), now(service.conn))
    if change == "removed":
        staff.remove(service.conn, "olu", actor="test")
    else:
        staff.set_role(service.conn, "olu", Role.VIEWER, actor="test")

    tab.click("Retry 1 delivery")

    assert (service.fate(notification)[0], "private words" in tab.text) == ("failed", False)
    with pytest.raises(NotAllowed):
        visit.operator()


def test_signing_out_ends_the_session_on_the_server(console):
    console.open("search").click("Sign out")

    assert "You are signed out" in console.open("overview").text


def test_a_shared_link_leads_through_the_form_and_back_with_the_secret_in_a_cookie(client):
    browser = client()
    form = browser.get("/notification?id=7").headers["location"]

    answer = browser.post(form, data={"name": " MAYA ", "password": PASSWORD})

    assert answer.headers["location"] == "/notification?id=7"
    assert "HttpOnly; Max-Age=43200; Path=/; SameSite=lax" in answer.headers["set-cookie"]
    assert browser.get("/notification?id=7").text == "inside"
    assert client().get("/media/export.csv").status_code == 303


@pytest.mark.parametrize("target", ["//other.example", "https://other.example", "/\\other.example"])
def test_signing_in_never_leads_to_another_site(client, target):
    assert attempt(client(), params={"next": target}).headers["location"] == "/"


def test_a_session_ends_with_its_time_or_a_new_password(client, console, clock):
    first, second = client(), client()
    attempt(first)
    clock.advance(hours=11)
    attempt(second)
    clock.advance(hours=1)
    assert [each.get("/").status_code for each in (first, second)] == [303, 200]

    staff.set_password(console.conn, "maya", passwords.hashed("another long password"), actor="test")

    assert second.get("/").status_code == 303


@pytest.mark.parametrize("name", ["maya", "nobody", "a\0b"])
def test_guessing_is_limited_alike_for_names_that_exist_and_names_that_do_not(client, clock, name):
    answers = [attempt(client(), "a wrong guess", name).status_code for _ in range(5)]

    assert [*answers, attempt(client(), name=name).status_code] == [401] * 5 + [429]
    clock.advance(minutes=5)
    assert attempt(client(), name=name).status_code == (303 if name == "maya" else 401)


def guess(browser, times, **options):
    return [attempt(browser, "a wrong guess", **options).status_code for _ in range(times)]


def test_a_guesser_is_slowed_and_the_owner_signs_in_from_elsewhere(client, console, clock):
    guesser = client("192.0.2.66")
    assert guess(guesser, 7) == [401] * 5 + [429] * 2

    assert attempt(client("192.0.2.7")).status_code == 303

    clock.advance(minutes=2)
    refused = attempt(guesser)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "180")
    assert "Wait 3 minutes" in refused.text
    clock.advance(minutes=3)
    assert guess(guesser, 2) == [401, 429]
    assert console.audited("slow_sign_in") == [("console", None)]


def test_a_browser_that_has_signed_in_before_gets_past_a_guesser_with_many_addresses(client, clock):
    own = client("192.0.2.1")
    attempt(own)

    answers = [status for n in range(1, 8) for status in guess(client(f"192.0.2.{n}"), 5)]

    assert answers == [401] * 30 + [429] * 5
    assert [attempt(each).status_code for each in (client("192.0.2.99"), own)] == [429, 303]


def test_the_mark_of_a_browser_signs_nobody_in_and_is_limited_too(client, clock):
    own = client()
    attempt(own)
    own.cookies.delete(sign_in.COOKIE)

    assert own.get("/").status_code == 303
    assert guess(own, 6) == [401] * 5 + [429]


def test_a_made_up_mark_or_that_of_another_account_gives_no_more_tries(client, console, clock):
    staff.add(console.conn, "sam", Role.VIEWER, passwords.hashed(PASSWORD), actor="test")
    sams_mark = attempt(client(), name="sam").cookies[devices.cookie_name("sam")]
    guess(client(), 5)

    for mark in (sams_mark, "a.b", "."):
        assert guess(client(), 1, headers={"cookie": f"{devices.cookie_name('maya')}={mark}"}) == [429]


def test_only_a_listed_proxy_may_say_where_a_try_came_from(client, clock):
    def through(peer):
        return [guess(client(peer), 1, headers={"x-forwarded-for": f"198.51.100.{n}"})[0] for n in range(6)]

    assert (through("127.0.0.1"), through("192.0.2.66")) == ([401] * 6, [401] * 5 + [429])


def test_a_new_password_lets_the_owner_try_again_at_once(client, console, clock):
    guess(client(), 5)

    staff.set_password(console.conn, "maya", passwords.hashed("another long password"), actor="test")

    assert attempt(client(), "another long password").status_code == 303


def test_with_the_database_down_the_form_and_a_reload_say_so(client, console, server):
    browser = client()
    attempt(browser)
    with open_pool(server.url_of("gone"), size=1) as pool:
        pool.timeout = 0.1
        console.configure(pool=pool)

        for answer in (browser.get("/"), attempt(browser)):
            assert (answer.status_code, "The database is not available" in answer.text) == (503, True)


def test_a_password_is_salted_and_no_secret_is_stored(console):
    stored = passwords.hashed(PASSWORD)
    staff.add(console.conn, "maya", Role.VIEWER, stored, actor="test")
    token = staff.open_session(console.conn, "maya", stored, timedelta(hours=1), browser="hers")

    assert (passwords.matches(PASSWORD, stored), passwords.matches(PASSWORD + "!", stored)) == (True, False)
    assert stored != passwords.hashed(PASSWORD)
    assert token not in str(console.conn.execute("SELECT * FROM tellwell.staff_sessions").fetchall())


def test_an_unknown_host_and_a_foreign_origin_are_refused(client, console):
    assert client().get("/", headers={"host": "support.example"}).status_code == 403
    assert attempt(client(), headers={"origin": "http://other.example"}).status_code == 403
    with (
        pytest.raises(WebSocketDisconnect) as closed,
        client().websocket_connect("ws://localhost/_stcore/stream", headers={"origin": "http://other.example"}),
    ):
        pass
    assert closed.value.code == 1008

    console.use(console_url="https://support.example")
    answer = attempt(client(), headers={"host": "support.example", "origin": "https://support.example"})
    assert "Secure" in answer.headers["set-cookie"]


def test_under_a_sub_path_nothing_leads_out_of_it_and_streamlit_s_other_routes_are_closed(client, console):
    console.use(console_url="https://example.com/help/desk/")
    browser = client()

    assert browser.get("/help/desk").headers["location"] == "/help/desk/"
    assert browser.get("/help/desk/audit").headers["location"] == "/help/desk/sign-in?next=%2Fhelp%2Fdesk%2Faudit"
    assert browser.get("/help/desk/_stcore/health").text == "inside"
    for path in ("/audit", "/help/desks", "/_stcore/metrics", "/help/desk/_stcore/metrics", "/help/desk/_stcore/new"):
        assert browser.get(path).status_code == 404
    assert browser.get("/health", headers={"host": "10.0.0.7:8501"}).json() == {"status": "ok"}
    for url in ("https://example.com/a b", "https://example.com/a?b", "https://example.com//a", "https://a.com/../b"):
        with pytest.raises(ValueError, match="must look like"):
            console.use(console_url=url)

    console.use()
    assert browser.get("/_stcore/metrics").status_code == 404


def test_a_proxy_is_believed_only_from_its_address_and_only_for_an_account(client, console):
    console.use(console_sign_in="proxy", console_proxy_addresses="192.0.2.0/28")
    assert [client(peer).get("/").status_code for peer in ("192.0.2.5", "192.0.2.99")] == [200, 403]

    for names, words in (
        ([], "did not say who you are"),
        (["maya", "olu"], "did not say who you are"),
        (["eve"], "eve has no account"),
        (["Maya"], "Type an id"),
    ):
        console.headers[:] = [("X-Forwarded-Email", name) for name in names]
        assert words in console.open("search").text


def test_a_proxy_s_header_means_nothing_when_passwords_are_in_use(console):
    console.cookies.clear()
    console.headers.append(("X-Forwarded-Email", "olu"))

    assert "You are signed out" in console.open("search").text


def test_oidc_needs_a_verified_address_that_has_an_account(console):
    console.use(console_sign_in="oidc")
    staff.add(console.conn, "maya@example.com", Role.VIEWER, None, actor="test")
    assert console.open("search").buttons == ["Sign in with your organisation"]

    for email, verified, words in (
        ("maya@example.com", False, "no verified email"),
        ("eve@example.com", True, "has no account"),
        ("maya@example.com", True, "Type an id"),
    ):
        console.user = {"is_logged_in": True, "email": email, "email_verified": verified}
        assert words in console.open("search").text


def test_oidc_names_what_it_lacks(monkeypatch):
    given = {"console_url": "https://support.example", "console_oidc_metadata_url": "https://id.example/meta"}
    with pytest.raises(SettingsError, match="TELLWELL_CONSOLE_OIDC_CLIENT_ID"):
        ConsoleSettings(_env_file=None, console_sign_in="oidc", **given).check()

    given |= {"console_oidc_client_id": "tellwell", "console_oidc_client_secret": "secret"}
    monkeypatch.setattr("console.settings.find_spec", lambda name: None)
    with pytest.raises(SettingsError, match="oidc extra"):
        ConsoleSettings(_env_file=None, console_sign_in="oidc", **given).check()


def test_no_setting_alone_switches_signing_in_off(conn, monkeypatch):
    def with_pass(demo_pass):
        return ConsoleSettings(_env_file=None, demo_pass=demo_pass)

    with pytest.raises(SettingsError):
        console_server.is_the_demo(conn, with_pass("true"), "127.0.0.1")
    demo_pass = demo.mark(conn)
    for wrong_pass, host in (("true", "127.0.0.1"), (demo_pass, "0.0.0.0")):
        with pytest.raises(SettingsError):
            console_server.is_the_demo(conn, with_pass(wrong_pass), host)
    assert [console_server.is_the_demo(conn, with_pass(each), "127.0.0.1") for each in (None, demo_pass)] == [
        False,
        True,
    ]

    monkeypatch.setenv("TELLWELL_ENV_FILE", "/dev/null")
    monkeypatch.setenv("TELLWELL_CONSOLE_SIGN_IN", "demo")
    with pytest.raises(SettingsError, match="TELLWELL_CONSOLE_SIGN_IN"):
        load(ConsoleSettings)


def test_the_demo_answers_only_on_its_own_machine(client, console):
    console.configure(is_demo=True)

    assert client().get("/").text == "inside"
    assert client("192.0.2.5").get("/").status_code == 403
    assert client().get("/", headers={"x-forwarded-for": "192.0.2.5"}).status_code == 403


def test_an_export_button_that_is_already_on_the_page_gives_nothing_once_the_account_is_gone(
    console, failure, monkeypatch
):
    failure()
    offered = []
    monkeypatch.setattr("streamlit.download_button", lambda label, make, *_, **__: offered.append(make))
    console.open("failed")

    staff.remove(console.conn, "olu", actor="test")

    with pytest.raises(NotAllowed):
        offered[0]()
    assert console.audited("export") == []


def test_with_oidc_signing_out_ends_every_earlier_sign_in_and_no_later_one(console, clock):
    def signed_in(seconds):
        console.user = {"is_logged_in": True, "email": "maya@example.com", "email_verified": True}
        console.user["iat"] = int(clock.now.timestamp()) + seconds
        return console.open("search")

    console.use(console_sign_in="oidc")
    staff.add(console.conn, "maya@example.com", Role.OPERATOR, None, actor="test")
    older, newer = signed_in(-60), signed_in(-30)
    assert "Type an id" in newer.text

    older.click("Sign out")

    assert ("You are signed out" in newer.refresh().text, newer.buttons) == (True, ["Sign in with your organisation"])
    assert "Type an id" in signed_in(1).text
    assert console.audited("sign_out") == [("staff:maya@example.com", None)]
