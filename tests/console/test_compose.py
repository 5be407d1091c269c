from collections import Counter
from datetime import time, timedelta

import pytest

from actors.render.catalog import load_catalog
from console.auth import uploads
from db.core import catalog
from db.core.connection import now
from db.pruning import prune
from db.steps import audiences
from db.support.announcing import announcement_outlook, announcements
from domain.content.announcement import Draft
from domain.delivery.prospects import Prospect, Way
from domain.states import Reason
from tests.delivery.test_plug_in_results import Sms
from tests.harness import ADA, BEN

OLU = "staff:olu"


@pytest.fixture
def console(console, service):
    console.configure(templates=load_catalog(None).templates)
    for name, members in (("club", ["ada", "ben", "nobody"]), ("board", ["ada"])):
        audiences.put(service.conn, name, {})
        audiences.change_members(service.conn, name, {"set": members})
    return console


def widget(tab, label):
    app = tab.app
    return next(each for each in (*app.text_area, *app.radio, *app.date_input, *app.time_input) if each.label == label)


def enter(tab, label, value):
    widget(tab, label).set_value(value)
    return tab.refresh()


def written(console):
    return enter(console.open("compose"), "Text", "The **pool** is shut").set("Audiences", ["club", "board"])


def published(service):
    return service.rows("SELECT key, due_at FROM tellwell.events")


def test_an_announcement_is_previewed_counted_and_sent_in_each_language(console, service):
    service.put("ben", locale="de")
    tab = enter(written(console).set("Translations", ["de"]), "Text in German", "Das Bad ist zu")
    tab.set("Button's link", "https://example.com/pool").set("Button's label in German", "Mehr")
    assert "The <strong>pool</strong> is shut" in tab.html
    assert "German Das Bad ist zu Mehr" in tab.text
    assert published(service) == []

    tab.click("Review")
    assert "Will get it 2 Will not 1 Of 3 people" in tab.text
    tab.click("Send now to 3 people")
    service.run_paced()

    assert (service.texts(ADA), service.texts(BEN)) == (["The pool is shut"], ["Das Bad ist zu"])
    assert widget(tab, "Text").value == ""
    assert f"/broadcasts?key={published(service)[0]['key']}" in console.open("compose").html
    assert console.audited("send_announcement") == [(OLU, None)]
    assert "pool" not in str(service.rows("SELECT * FROM tellwell.audit"))


def test_two_tabs_that_confirm_the_same_draft_send_it_once(console, service):
    first = written(console).click("Review")
    second = console.open("compose").click("Review")

    first.click("Send now")
    second.click("Send now")

    assert "sent already" in second.text
    assert len(published(service)) == len(console.audited("send_announcement")) == 1


def test_an_edit_takes_the_confirmation_away_and_one_from_elsewhere_makes_it_void(console, service):
    tab = enter(written(console).click("Review"), "Text", "Open")
    assert not any(label.startswith("Send now") for label in tab.buttons)

    tab.click("Review")
    enter(console.open("compose"), "Text", "Shut after all")
    tab.click("Send now")

    assert "the draft has changed" in tab.text
    assert (published(service), widget(tab, "Text").value) == ([], "Shut after all")


def test_an_audience_that_has_grown_needs_another_review(console, service):
    tab = written(console).click("Review")
    audiences.change_members(service.conn, "club", {"add": ["x", "y"]})

    assert "now have 5 members, not 3" in tab.click("Send now").text
    assert published(service) == []


def test_a_time_is_read_in_its_zone_and_one_that_passes_during_the_review_is_not_sent(console, service):
    tab = enter(written(console), "When", "in_zone")
    tomorrow = now(service.conn).date() + timedelta(days=1)
    enter(enter(tab, "Day", tomorrow), "Time", time(18)).set("Time zone", "Asia/Tokyo").click("Review")
    service.clock.advance(days=2)
    assert "Nothing was sent" in tab.click("Schedule for").text
    assert "That time has passed" in tab.click("Review").text

    enter(tab, "Day", tomorrow + timedelta(days=5)).click("Review").click("Schedule for")

    [event] = published(service)
    assert (event["due_at"].date(), event["due_at"].utctimetuple().tm_hour) == (tomorrow + timedelta(days=5), 9)


def test_a_test_goes_once_to_the_writer_who_is_then_remembered(console, service):
    tab = written(console).set("Your recipient id", "nobody-known").click("Send test")
    assert "no such recipient" in tab.text

    tab.set("Your recipient id", "ada").click("Send test").click("Send test")
    service.run_paced()

    assert (service.texts(ADA), service.texts(BEN)) == (["The pool is shut"], [])
    assert console.open("compose").widget("Your recipient id").value == "ada"


def test_a_viewer_gets_no_form_and_a_demoted_operator_cannot_confirm(console, service):
    tab = written(console).click("Review")
    service.conn.execute("UPDATE tellwell.staff SET role = 'viewer'")

    tab.click("Send now")

    assert ("Only an operator" in tab.text, tab.buttons, published(service)) == (True, [], [])


def test_a_forgotten_draft_is_pruned(console, service):
    written(console)
    service.clock.advance(days=31)

    prune(service.conn, timedelta(days=30))

    assert announcements.draft_of(service.conn, OLU) == Draft()


def outlook_of(service, kind, **fields):
    draft = Draft("k", {"text.main": "Hello", "title.main": "Hi", "audiences": ["club", "board"], **fields})
    kind, at = catalog.read_kinds(service.conn)[kind], now(service.conn)
    content = draft.content(kind) | {"bot": "default"}
    return announcement_outlook.outlook(service.conn, draft, content, kind, at, weight=1), content | draft.addressing(
        at
    )


def test_the_reasons_are_those_that_delivery_then_gives(console, service):
    closed = [{"from": f"{(now(service.conn).hour + 3) % 24}:00", "to": f"{(now(service.conn).hour + 4) % 24}:00"}]
    people = {"off": {"preference": "off"}, "muted": {"muted": ["invitation"]}, "barred": {"permitted": False}}
    people |= {"asleep": {"availability": closed}}
    for chat, (name, settings) in enumerate(people.items(), 5001):
        service.put(name, chat_id=chat, **settings)
    audiences.change_members(service.conn, "board", {"add": list(people)})

    outlook, event = outlook_of(service, "invitation")
    service.publish("invitation", [], **{name: value for name, value in event.items() if name != "kind"})
    service.run_paced()

    fates = service.rows("SELECT CASE WHEN state <> 'sent' THEN reason END AS reason FROM tellwell.deliveries")
    assert {each.reason: count for each, count in outlook.counts.items()} == Counter(row["reason"] for row in fates)
    assert (outlook.total, len(outlook.counts)) == (7, 6)


def test_on_each_clock_a_person_is_judged_at_their_own_time(console, service):
    service.put("ada", timezone="Asia/Tokyo", availability=[{"from": "08:00", "to": "10:00"}])
    service.put("ben", timezone="America/Lima", availability=[{"from": "12:00", "to": "14:00"}])
    day = (now(service.conn) + timedelta(days=3)).date().isoformat()

    outlook, _ = outlook_of(service, "invitation", timing="local", day=day, time="09:00")

    assert (outlook.count(Way.AT_ONCE), outlook.count(Way.LATER)) == (1, 1)


def test_a_large_audience_is_counted_exactly_and_judged_by_a_sample(console, service, monkeypatch):
    monkeypatch.setattr(announcement_outlook, "CHECKED", 200)
    chats = [f"chat:{each}" for each in range(1, 601)]
    audiences.change_members(service.conn, "club", {"set": [*chats, *(f"unlinked-{each}" for each in range(400))]})
    audiences.change_members(service.conn, "board", {"set": chats})

    outlook, _ = outlook_of(service, "message")

    assert (outlook.total, outlook.counts.total()) == (1000, 1000)
    assert 150 < outlook.checked < 250
    assert 330 < outlook.count(Way.NEVER) < 470


def test_only_a_session_that_was_offered_the_uploader_may_upload_and_only_while_an_operators(console, conn):
    tab = console.open("compose")
    [session] = uploads._OFFERED
    assert (uploads.is_allowed(conn, session), uploads.is_allowed(conn, "another")) == (True, False)

    conn.execute("UPDATE tellwell.staff SET role = 'viewer'")

    assert not uploads.is_allowed(conn, session)
    assert "Only an operator" in tab.refresh().text


def test_a_cap_a_lifetime_that_is_too_short_and_waiting_for_a_link_are_foreseen(console, service, tmp_path):
    (tmp_path / "kinds.toml").write_text('[message]\ncap = "1/1h"\nunlinked = "wait"')
    service.settings = service.settings.model_copy(update={"kinds_dir": tmp_path})
    service.restart()
    service.publish("message", "ada")
    service.run_paced()
    assert outlook_of(service, "message")[0].counts == {
        Prospect(Way.AT_ONCE): 1,
        Prospect(Way.NEVER, Reason.OVER_CAP): 1,
        Prospect(Way.IF_THEY_LINK, Reason.AWAITING_LINK): 1,
    }

    service.conn.execute("UPDATE tellwell.senders SET per_second = 1")
    audiences.change_members(service.conn, "club", {"set": [f"chat:{each}" for each in range(1, 200)]})
    outlook, _ = outlook_of(service, "reminder")

    assert outlook.counts == {Prospect(Way.AT_ONCE): 120, Prospect(Way.NEVER, Reason.DEADLINE_PASSED): 80}
    assert outlook.takes == timedelta(minutes=2)


def test_someone_who_is_out_of_reach_counts_as_reached_if_the_kinds_fallback_has_them(console, service):
    service.plug_in(pager=Sms())
    service.run_due()
    service.put("nobody", addresses={"pager": "7007"})
    service.conn.execute("UPDATE tellwell.kinds SET fallback = '{pager}' WHERE name = 'message'")

    assert outlook_of(service, "message")[0].count(Way.BY_FALLBACK) == 1
