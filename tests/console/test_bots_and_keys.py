"""An admin's pages, and every page with a thousand bots."""

import re

import psycopg
import pytest
from playwright.sync_api import expect

from config import Settings
from db.core.connection import scalar
from db.keys import stored_keys
from db.senders import controls, stored_bots
from db.steps import schedules
from db.support.access import staff
from domain.keys.key import hashed
from tests.console.browsing import sign_in
from tests.harness import ADA

SECRET_KEY = "k" * 32
TOKEN = "7000000003:token-of-the-second-bot"
SECRET = re.compile(r"tw[A-Za-z0-9]{33}")


@pytest.fixture
def settings():
    return {"secret_key": SECRET_KEY}


@pytest.fixture
def club(telegram):
    return telegram.add_bot(TOKEN, "club_bot")


@pytest.fixture
def admin(console, service):
    console.sign_in("adi", "admin")
    console.configure(service=service.settings)
    return console


def add_bot(tab, name="club", token=TOKEN):
    tab.widget("Name").set_value(name)
    tab.widget("Token").set_value(token)
    return tab.click("Add the bot")


def add_key(tab, name="nas", to="ada"):
    tab.widget("Name").set_value(name)
    tab.widget("Only to").set_value(to)
    return tab.click("Add the key")


def session(tab):
    state = tab.app.session_state._state._state
    kept = repr([state._old_state, state._new_session_state, state._new_widget_state.states, tab.app.query_params])
    assert "AddingForm" in kept
    return kept


def trail(service):
    return str(service.rows("SELECT * FROM tellwell.audit"))


def stored(service):
    return [each["name"] for each in stored_bots.listed(service.conn) if each["source"] == "stored"]


def test_an_admin_can_do_what_an_operator_can_and_an_operator_only_lists(admin, service, club):
    add_bot(admin.open("bots"))
    add_key(admin.open("keys"))
    assert "All sending is paused" in admin.open("credentials").click("Pause now").text
    admin.sign_in("oz", "operator")

    tabs = [admin.open("bots"), admin.open("bots", name="club"), admin.open("keys"), admin.open("keys", name="nas")]

    assert [tab.buttons for tab in tabs] == [[]] * 4
    assert ("club @club_bot" in tabs[0].text, "nas send To: ada" in tabs[2].text) == (True, True)


def test_a_bot_that_is_added_sends_and_its_token_is_left_nowhere(admin, service, club, caplog):
    tab = add_bot(admin.open("bots"))
    service.put("ada", bot="club", chat_id=ADA)
    service.publish(bot="club")
    service.after(seconds=2)

    assert ("Added @club_bot as the bot club." in tab.text, len(club.messages(ADA))) == (True, 1)
    assert admin.audited("put_bot") == [("staff:adi", None)]
    assert "token-of" not in session(tab) + tab.html + trail(service) + caplog.text


@pytest.mark.parametrize(
    ("name", "token", "told"),
    [
        ("club", "7000000009:token-of-nobody", "Token: is refused by Telegram"),
        ("club", "token-of no shape", "Token: must look like"),
        (TOKEN, "", "Token: must look like"),
        ("Club!", TOKEN, "Name: a bot's name has"),
        ("default", TOKEN, "comes from the settings"),
    ],
)
def test_a_refusal_is_told_and_clears_only_the_token(admin, service, club, name, token, told):
    tab = add_bot(admin.open("bots"), name, token)

    assert (told in tab.text, "token-of" in tab.text, stored(service)) == (True, False, [])
    assert (tab.widget("Name").value, tab.widget("Token").value) == (name, "")
    assert name == TOKEN or "token-of" not in session(tab)


def test_a_console_without_the_workers_secret_key_says_so_and_spoils_no_bot(admin, service, club, telegram, tmp_path):
    add_bot(admin.open("bots"))
    service.after(seconds=6)
    before = service.rows("SELECT encrypted_token FROM tellwell.bots")
    admin.configure(service=Settings(_env_file=None, telegram_url=telegram.url, state_dir=tmp_path))

    tab = admin.open("bots", name="club")
    assert "TELLWELL_SECRET_KEY is not set here" in tab.text
    tab.widget("Token").set_value(TOKEN)

    assert "Give the console their TELLWELL_SECRET_KEY" in tab.click("Replace the token").text
    assert service.rows("SELECT encrypted_token FROM tellwell.bots") == before


def test_adding_never_replaces_and_replacing_never_adds(admin, service, club):
    add_bot(admin.open("bots"))
    assert "already a bot of this name" in add_bot(admin.open("bots")).text
    tab = admin.open("bots", name="club")
    tab.widget("Token").set_value(TOKEN)
    assert "Replaced the token of @club_bot" in tab.click("Replace the token").text

    stored_bots.remove(service.conn, "club", actor="test")
    tab.widget("Token").set_value(TOKEN)

    assert ("There is no bot “club”" in tab.click("Replace the token").text, stored(service)) == (True, [])


def test_removing_a_bot_says_what_waits_and_then_what_did(admin, service, club):
    add_bot(admin.open("bots"))
    service.publish(bot="club")
    event = {"kind": "message", "recipients": ["ada"], "bot": "club", "data": {"text": "Hi"}}
    schedules.put(service.conn, "daily", {"cron": "0 9 * * *", "timezone": "UTC", "event": event})
    tab = admin.open("bots", name="club").click("Remove…")
    assert "now 1 delivery. These depend on it too: 1 schedule." in tab.text
    service.publish(bot="club")

    assert "Removed the bot. 2 waiting deliveries will fail." in tab.click("Remove the bot").text
    assert (stored(service), admin.audited("remove_bot")) == ([], [("staff:adi", None)])


def test_a_bot_that_got_another_token_after_the_question_stays(admin, service, club):
    add_bot(admin.open("bots"))
    tab = admin.open("bots", name="club").click("Remove…")
    stored_bots.remove(service.conn, "club", actor="test")
    add_bot(admin.open("bots"))

    assert ("Nothing was done" in tab.click("Remove the bot").text, stored(service)) == (True, ["club"])


@pytest.mark.parametrize("ending", ["copied", "left", "demoted"])
def test_a_key_s_secret_is_shown_until_the_admin_is_done_with_it(admin, service, caplog, ending):
    tab = add_key(admin.open("keys"))
    [secret] = set(SECRET.findall(tab.refresh().text))
    assert scalar(service.conn, "SELECT secret_hash FROM tellwell.keys") == hashed(secret)
    assert f"/hooks/{secret}" in tab.text
    if ending == "copied":
        tab.click("I have copied it")
    elif ending == "left":
        tab.app.query_params["name"] = "nas"
    else:
        staff.set_role(service.conn, "adi", staff.Role.OPERATOR, actor="test")

    assert secret not in tab.refresh().text + session(tab) + trail(service) + caplog.text
    assert admin.audited("add_key") == [("staff:adi", None)]


@pytest.mark.parametrize(("name", "to", "told"), [("a b", "", "Name: must"), ("nas", " , ", "Recipients: must")])
def test_a_key_that_is_refused_keeps_what_was_typed(admin, service, name, to, told):
    tab = add_key(admin.open("keys"), name, to)

    assert (told in tab.text, tab.widget("Name").value, stored_keys.listed(service.conn)) == (True, name, [])


def test_revoking_says_what_waits_and_spares_a_newer_key_of_that_name(admin, service):
    add_key(admin.open("keys"))
    service.publish()
    service.conn.execute("UPDATE tellwell.events SET key_name = 'nas'")
    first, second = (admin.open("keys", name="nas").click("Revoke…") for _ in range(2))
    assert "Still sent, unless you drop it first: 1 waiting notification." in first.text

    assert "Revoked the key." in first.click("Revoke the key").text
    add_key(admin.open("keys"))

    assert "Nothing was done" in second.click("Revoke the key").text
    assert (len(stored_keys.listed(service.conn)), admin.audited("revoke_key")) == (1, [("staff:adi", None)])


def test_an_admin_who_has_become_an_operator_can_finish_nothing(admin, service, club):
    add_bot(admin.open("bots"))
    add_key(admin.open("keys"))
    bots, keys = admin.open("bots"), admin.open("keys")
    removal, revocation = (
        admin.open("bots", name="club").click("Remove…"),
        admin.open("keys", name="nas").click("Revoke…"),
    )
    staff.set_role(service.conn, "adi", staff.Role.OPERATOR, actor="test")
    before = trail(service)

    tabs = [add_bot(bots, "other"), add_key(keys, "other"), removal.click("Remove the"), revocation.click("Revoke the")]

    assert ["Only an admin can do that" in tab.text for tab in tabs[:2]] == [True] * 2
    assert ["your role no longer allows that" in tab.text for tab in tabs[2:]] == [True] * 2
    assert (trail(service), "token-of" in session(bots)) == (before, False)


def fill_bots(conn, first, last):
    """Bots that no process has, all of them served but the last, whose token is refused."""
    conn.execute(
        f"""
        CREATE TEMPORARY TABLE made AS SELECT 'bot_' || n AS name, n FROM generate_series({first}, {last}) AS n;
        INSERT INTO tellwell.senders (name, channel) SELECT name, 'telegram' FROM made;
        INSERT INTO tellwell.credentials (sender, fingerprint, bot_id, username, adopted_at, refused_at)
        SELECT name, name, n, 'user_' || n, tellwell.now(), CASE n WHEN {last} THEN tellwell.now() END FROM made;
        UPDATE tellwell.workers SET senders = senders || ARRAY(SELECT name FROM made);
        DROP TABLE made
        """
    )


@pytest.mark.parametrize("path", ["senders", "credentials", "bots"])
def test_with_many_bots_trouble_comes_first_and_no_bot_costs_a_query(console, service, monkeypatch, path):
    service.run_due()
    controls.pause_sending(service.conn, actor="test")
    statements, execute = [], psycopg.Connection.execute
    monkeypatch.setattr(psycopg.Connection, "execute", lambda *a, **k: statements.append(1) or execute(*a, **k))
    fill_bots(service.conn, 100, 140)
    tab = console.open(path)
    statements.clear()
    listed = tab.refresh().text.rpartition("same problem.")[2]
    few = len(statements)
    assert listed.index("bot_140") < listed.index("bot_100")

    fill_bots(service.conn, 141, 400)
    statements.clear()
    tab.refresh()

    assert len(statements) == few
    assert ("bot_250" in tab.text, "bot_250" in tab.set("Find one of", "@USER_250").text) == (False, True)


def test_an_outage_of_many_bots_is_a_few_lines_of_the_overview(console, service):
    service.run_due()
    fill_bots(service.conn, 100, 140)
    service.conn.execute("UPDATE tellwell.credentials SET refused_at = tellwell.now()")

    text = console.open("overview").text

    assert (text.count("Telegram refuses the token"), "39 more senders have the same problem" in text) == (3, True)


@pytest.mark.long
def test_in_a_browser_a_double_click_adds_one_and_leaving_hides_the_secret(page, origin, service, club):
    staff.set_role(service.conn, "maya", staff.Role.ADMIN, actor="test")
    service.run_due()
    page.goto(f"{origin}/bots")
    sign_in(page)
    page.get_by_text("Add a bot").click()
    page.get_by_label("Name", exact=True).fill("club")
    page.get_by_label("Token, from").fill(TOKEN)
    # The page refreshes itself, and what has been typed must outlast that.
    controls.pause_sending(service.conn, actor="test")
    expect(page.get_by_text("Held", exact=True)).to_be_visible()
    page.get_by_role("button", name="Add the bot").dblclick()
    expect(page.get_by_text("Added @club_bot")).to_be_visible()
    expect(page.get_by_label("Token, from")).to_have_value("")
    expect(page.get_by_text("Nothing was changed")).to_have_count(0)

    sidebar = page.get_by_test_id("stSidebarNav")
    sidebar.get_by_role("link", name="Keys").click()
    page.get_by_text("Add a key").click()
    page.get_by_label("Name", exact=True).fill("nas")
    page.get_by_role("button", name="Add the key").dblclick()
    expect(page.get_by_text(SECRET).first).to_be_visible()
    sidebar.get_by_role("link", name="Audit").click()
    expect(page.get_by_text("Added a key")).to_have_count(1)
    expect(page.get_by_text("Added or changed a bot")).to_have_count(1)
    page.go_back()
    expect(page.get_by_role("link", name="nas")).to_be_visible()
    assert SECRET.findall(page.content()) == []
