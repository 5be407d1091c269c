"""The inbox that a site shows."""

import pytest

from actors.render.catalog import load_catalog
from actors.upkeep.inbox_texts import render_wanted
from db.content import inbox_texts
from db.core import calls
from db.core.connection import column, scalar
from db.delivery import rechecks
from db.recipients import erasure, imports
from tests.harness import ADA


@pytest.fixture(scope="module")
def built_in():
    return load_catalog(None)


def publish(conn, key, kind="invitation", to=("ada",), **fields):
    event = {"key": key, "kind": kind, "recipients": list(to), "data": {"title": key}} | fields
    return calls.publish(conn, event)["notifications"][0]["id"]


def entries(conn, recipient="ada"):
    return calls.view_inbox(conn, recipient)["items"]


def keys(conn):
    return [each["event_key"] for each in entries(conn)]


def stored_texts(conn):
    return scalar(conn, "SELECT count(*) FROM tellwell.inbox_texts")


def test_the_events_own_words_stand_in_until_the_template_has_run_in_the_readers_language(conn, clock, built_in):
    calls.put_recipient(conn, "ada", {"locale": "de-AT", "timezone": "Europe/Vienna"})
    publish(
        conn,
        "club",
        to=["ada", "ben", "cy"],
        data={"title": "Club", "body": "<script>'\"&", "starts_at": "2027-07-20T18:00:00Z"},
        translations={"de": {"title": "Verein"}, "de-AT": {"title": "Klub"}},
        action={"id": "club", "url": "javascript:alert(1)"},
    )
    escaped = "&lt;script&gt;&#x27;&quot;&amp;"
    [before] = entries(conn)
    assert (before["rendered"], before["html"], before["state"]) == (False, f"Klub<br><br>{escaped}", "pending")

    render_wanted(conn, built_in)
    calls.put_action(conn, "club", {"available": False, "taken_by": "ben"})

    [after], [bens] = entries(conn), entries(conn, "ben")
    assert after["rendered"]
    assert "20:00" in after["text"]
    assert after["text"].endswith("<script>'\"&")
    assert "<strong>Klub</strong>" in after["html"]
    assert after["html"].endswith(escaped)
    assert (after["action"]["url"], after["action"]["notice"]) == (None, "Das ist nicht mehr verfügbar.")
    assert (bens["action"]["status"], bens["action"]["notice"]) == ("taken", "✓ It is yours.")
    assert stored_texts(conn) == 2

    calls.put_recipient(conn, "ben", {"locale": "ru"})
    rechecks.resolve(conn)
    render_wanted(conn, built_in)
    assert entries(conn, "ben")[0]["action"]["notice"] == "✓ Теперь это ваше."
    assert scalar(conn, "SELECT count(*) FROM tellwell.texts_wanted") == 0


def test_an_import_has_texts_rendered_again_only_for_those_who_have_an_inbox(conn, built_in):
    publish(conn, "club")
    render_wanted(conn, built_in)
    rows = [imports.Row(line, id, {"locale": "de"}) for line, id in enumerate(("ada", "ben"), start=2)]
    with conn.transaction():
        imports.store(conn, rows, actor="cli:sam", override=False)

    rechecks.resolve(conn)

    assert column(conn, "SELECT recipient_id FROM tellwell.texts_wanted") == ["ada"]
    assert not entries(conn)[0]["rendered"]
    render_wanted(conn, built_in)
    assert entries(conn)[0]["rendered"]


def test_it_shows_what_is_due_and_stands_and_only_that_can_be_marked_as_read(conn, clock):
    calls.put_recipient(conn, "ada", {"chat_id": ADA})
    reminder = publish(conn, "reminder", "reminder", send_at=clock.ahead(days=7))
    publish(conn, "moved away", "reminder", series="class", send_at=clock.ahead(days=1))
    publish(conn, "moved here", "reminder", series="class", send_at=clock.ahead(days=2))
    publish(conn, "booked", series="trip")
    publish(conn, "departing", "reminder", series="trip", send_at=clock.ahead(days=3))
    for key in ("withdrawn", "paused", "news"):
        publish(conn, key)
    bens = publish(conn, "bens", to=["ben"])
    calls.withdraw(conn, "withdrawn", {})
    calls.pause_event(conn, "paused")
    publish(conn, "relayed")
    conn.execute("UPDATE tellwell.events SET kind = 'gateway' WHERE key = 'relayed'")

    assert keys(conn) == ["news", "booked"]
    assert calls.mark_read(conn, "ada", {"ids": [reminder, str(bens)]}) == {"marked": 0, "unread": 2}
    assert calls.mark_read(conn, "ada", {}) == {"marked": 2, "unread": 0}
    clock.advance(days=1)
    assert keys(conn) == ["news", "booked"]

    clock.advance(days=6)
    assert keys(conn) == ["reminder", "departing", "moved here", "news"]
    assert [each["read"] for each in entries(conn)] == [False, False, False, True]
    assert calls.view_inbox(conn, "ada", cursor=str(reminder), limit=1)["items"][0]["event_key"] == "departing"
    assert calls.mark_read(conn, "ada", {"read": False}) == {"marked": 1, "unread": 4}
    assert calls.count_unread(conn, "ben") == {"unread": 1}
    with pytest.raises(calls.Refusal, match=r"ids\[1\]: must be the id"):
        calls.mark_read(conn, "ada", {"ids": [1, None]})


def test_an_event_with_very_many_texts_takes_turns_with_a_later_one(conn, tmp_path):
    (tmp_path / "reminder.j2").write_text("Hello {{ recipient }}")
    publish(conn, "to many", "reminder", to=[f"p{number}" for number in range(2500)])
    publish(conn, "later")
    catalog = load_catalog(tmp_path)

    render_wanted(conn, catalog, is_stopping=lambda: entries(conn)[0]["rendered"])
    assert stored_texts(conn) == 1001

    conn.execute("UPDATE tellwell.texts_wanted SET at = at - interval '1 minute'")
    render_wanted(conn, catalog)
    assert (stored_texts(conn), scalar(conn, "SELECT count(*) FROM tellwell.texts_wanted")) == (2501, 0)


def test_only_a_template_that_names_the_recipient_has_a_text_for_each_and_erasure_takes_it(conn, clock, tmp_path):
    (tmp_path / "reminder.j2").write_text('{% include "_hello.j2" %}')
    (tmp_path / "_hello.j2").write_text("Hello {{ recipient }}")
    (tmp_path / "discovery.j2").write_text("{{ data.absent }}")
    for kind in ("reminder", "invitation", "discovery"):
        publish(conn, kind, kind, to=["ada", "ben"])
    publish(conn, "hers alone")

    render_wanted(conn, load_catalog(tmp_path))

    broken, _, greeting = entries(conn, "ben")
    assert (broken["rendered"], broken["text"], greeting["text"]) == (False, "discovery", "Hello ben")
    assert stored_texts(conn) == 5
    hers = entries(conn)[0]["id"]
    erasure.erase(conn, "ada", actor="application")
    assert inbox_texts.store(conn, {inbox_texts.Missing(7, 4, "en", "UTC", "", hers): {"text": "Late"}}) == {7}
    assert stored_texts(conn) == 3
    assert entries(conn, "ben")[1]["rendered"]

    calls.withdraw(conn, "never", {"missing_ok": True, "recipients": ["known by nothing else"]})
    erasure.erase(conn, "known by nothing else", actor="application")
    assert scalar(conn, "SELECT count(*) FROM tellwell.early_withdrawals") == 0
