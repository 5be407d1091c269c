"""What needs the service."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tellwell_client import Invalid
from tellwell_client.testing._service import Process


def test_a_person_links_reads_blocks_and_returns(tellwell_kit, client, say, capsys):
    assert abs(tellwell_kit.now - datetime.now(UTC)) < timedelta(minutes=10)
    assert tellwell_kit.phone("ada").why_nothing().startswith("not_published")
    ada = tellwell_kit.link("ada")
    say("One")
    say("Two", silent=True)
    assert [(each.text, each.silent) for each in ada.messages] == [("One", False), ("Two", True)]
    assert ada.why_nothing() is None

    ada.block()
    say("Three")
    assert ada.texts == ["One", "Two"]
    assert client.get_recipient("ada")["access"] == "paused"
    assert ada.why_nothing().startswith("paused: Not sent")
    assert ada.why_nothing() in capsys.readouterr().out

    ada.unblock()
    say("Next week", send_at=tellwell_kit.now + timedelta(days=7))
    tellwell_kit.advance(days=6)
    assert "Next week" not in ada.texts
    tellwell_kit.move_to(tellwell_kit.now + timedelta(days=30))
    assert ada.last.text == "Next week"
    with pytest.raises(Invalid, match=r"data\.title"):
        client.publish(key="untitled", kind="invitation", recipients=["ada"])


@pytest.mark.parametrize("tellwell_connection", ["psycopg"], indirect=True)
def test_own_kinds_further_bots_files_and_mail_in_a_transaction_that_stays_open(
    tellwell_kit, tellwell_connection, client, say
):
    client.update_recipient("ada", chat_id=42)
    client.update_recipient("ben", email="ben@example.org")
    alerts = tellwell_kit.link("ada", bot="alerts")

    client.publish(key="receipt", kind="receipt", recipients=["ada", "ben"], data={"number": "7"}, fallback=["email"])
    say("Disk", bot="alerts", attachments=[{"type": "document", "name": "df.txt", "content": b"\x00\xff'\\"}])

    assert tellwell_kit.phone("ada").texts == ["Receipt 7"]
    assert (alerts.last.text, alerts.last.file) == ("Disk", "df.txt")
    assert [mail.subject for mail in tellwell_kit.mails("ben@example.org")] == ["Receipt 7"]
    assert tellwell_kit.phone("ben").why_nothing().startswith("other_channel")
    assert tellwell_connection.execute("SHOW enable_seqscan").fetchone() == ("on",)
    tellwell_connection.rollback()
    assert tellwell_kit.published() == []


@pytest.mark.parametrize("tellwell_connection", ["http"], indirect=True)
def test_mistakes_say_what_is_wrong(tellwell_kit, tellwell_connection, say):
    say("Hello")

    with pytest.raises(pytest.fail.Exception, match=r"shows nothing\. \w+: .*chat"):
        _ = tellwell_kit.phone("ada").last
    with pytest.raises(pytest.fail.Exception, match="has a button 'Accept'"):
        tellwell_kit.link("ada").press("Accept")
    with pytest.raises(pytest.fail.Exception, match="can go back only before"):
        tellwell_kit.advance(days=-1)
    with pytest.raises(pytest.fail.Exception, match="tellwell_bots"):
        _ = tellwell_kit.phone("ada", bot="news").texts


@pytest.mark.parametrize("tellwell_connection", ["psycopg"], indirect=True)
def test_no_pace_holds_a_burst_back_and_a_jump_brings_the_digest(tellwell_kit, tellwell_connection, client, say):
    tellwell_kit.move_to(datetime(2020, 1, 1, 3, tzinfo=UTC))
    ada, group = tellwell_kit.link("ada"), tellwell_kit.phone("chat:-1001")
    burst = [f"Line {number}" for number in range(25)]
    for text in burst:
        say(text, to="chat:-1001")
    assert group.texts == burst

    hours = [{"days": ["wed"], "from": "09:00", "to": "17:00"}]
    client.update_recipient("ada", availability=hours, digest_at="10:00")
    for title in ("Salsa", "Chess"):
        client.publish(key=title, kind="discovery", recipients=["ada"], data={"title": title})
    assert ada.texts == []
    tellwell_kit.advance(hours=8)
    (digest,) = ada.texts
    assert "Salsa" in digest
    assert "Chess" in digest


@pytest.mark.parametrize("tellwell_connection", ["autocommit"], indirect=True)
def test_a_write_in_the_middle_of_a_step_is_reported_and_not_lost(tellwell_kit, tellwell_connection, say, monkeypatch):
    request = Process.request
    monkeypatch.setattr(Process, "request", lambda *given, **named: (request(*given, **named), say("Meanwhile"))[0])

    with pytest.raises(pytest.fail.Exception, match="Another connection wrote"):
        tellwell_kit.advance(hours=1)

    assert [each.key for each in tellwell_kit.published()] == ["Meanwhile"]


@pytest.mark.parametrize("tellwell_connection", ["psycopg", "http"], indirect=True)
def test_the_manuals_example_of_what_takes_time(tellwell_kit, tellwell_connection, client):
    page = (Path(__file__).parents[3] / "docs" / "test-kit.md").read_text()
    [example] = [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "/snooze" in code]
    tellwell_kit.move_to(datetime(2030, 1, 2, 12, tzinfo=UTC))

    exec(example, {"tellwell_kit": tellwell_kit, "tellwell": client, "ada": tellwell_kit.link("ada")})

    keys = [each.key for each in tellwell_kit.published(kind="message")]
    assert keys == ["Coming?", "News", "weekly@2030-01-07T08:00", "weekly@2030-01-14T08:00"]


@pytest.mark.parametrize("tellwell_connection", ["http"], indirect=True)
def test_an_offer_passes_all_who_cannot_be_reached_without_the_clock(tellwell_kit, tellwell_connection, say):
    ada, unlinked = tellwell_kit.link("ada"), [f"nobody-{number}" for number in range(19)]

    say("Seat", to="ben", then=[{"after": "1h", "recipients": each} for each in [*unlinked, "ada"]])

    assert ada.texts == ["Seat"]
