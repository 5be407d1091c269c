"""What the console says about the past stays true when the present changes."""

from datetime import timedelta

import pytest

from db import pruning
from db.monitoring import incidents
from db.recipients import erasure
from db.senders import controls
from sandbox import faults
from tests.harness import ADA, NOON


def offer(service, **fields):
    return service.publish("seat_offer", action={"deadline": service.clock.ahead(minutes=5)}, **fields)


def block_and_return(service, telegram):
    telegram.block(ADA)
    service.receive()
    missed = [service.publish() for _ in range(3)]
    service.run_due()
    service.clock.advance(hours=1)
    telegram.unblock(ADA)
    service.receive()
    return missed


def test_a_block_and_a_return_are_on_the_page_and_what_was_missed_was_paused_then(console, service, telegram):
    missed = block_and_return(service, telegram)

    person = console.open("recipients", id="ada").text

    assert f"12:00:00 UTC The person had blocked the bot. Chat {ADA} just now 2027-07-14 13:00:00 UTC" in person
    assert person.count("was paused then") == 3
    for text in (person, *(console.open("notification", id=each).text for each in missed)):
        assert ("was paused then" in text, "is paused" in text, "are paused" in text) == (True, False, False)


def test_pauses_go_with_the_person_and_with_retention(service, telegram):
    block_and_return(service, telegram)
    service.clock.advance(days=2)
    telegram.block(ADA)
    service.receive()

    pruning.prune(service.conn, timedelta(days=1))
    assert service.rows("SELECT ended_at FROM tellwell.incidents") == [{"ended_at": None}]
    erasure.erase(service.conn, "ada", actor="test")
    assert service.rows("SELECT FROM tellwell.incidents") == []


@pytest.mark.parametrize(
    ("begin", "end", "named", "replied"),
    [
        (
            lambda service: service.telegram.revoke_token(),
            lambda service: service.telegram.restore_token(),
            "Telegram refused the bot's token",
            "our bot could not sign in to Telegram",
        ),
        (
            lambda service: controls.pause_sending(service.conn, actor="olga"),
            lambda service: controls.resume_sending(service.conn, actor="olga"),
            "An operator had paused all sending",
            "we had paused sending",
        ),
    ],
)
def test_an_offer_that_expired_in_an_outage_names_it(console, service, begin, end, named, replied):
    begin(service)
    expired = offer(service)
    service.live()
    service.live(minutes=6)
    end(service)
    service.live(minutes=4)
    service.clock.advance(seconds=1)
    later = offer(service)
    service.live()

    text = console.open("notification", id=expired).text

    assert service.fate(expired)[0] == "expired"
    assert f"{named}, from 2027-07-14 12:00:00 UTC until 2027-07-14 12:10:00 UTC." in text
    assert f"From 14 July at 12:00 (UTC time) until 12:10, {replied}." in text
    assert named not in console.open("notification", id=later).text


def test_time_without_a_worker_is_an_incident_while_it_lasts_and_afterwards(console, service):
    service.live()
    expired = offer(service)
    service.clock.advance(minutes=10)
    during = console.open("notification", id=expired).text
    service.run_due()
    service.worker.note_incidents()

    began = "No worker was running, or none could reach the database, from 2027-07-14 12:00:00 UTC"
    assert f"{began} and it has not ended." in during
    assert f"{began} until 2027-07-14 12:10:00 UTC." in console.open("notification", id=expired).text


def test_two_workers_record_an_incident_once(service, telegram):
    other = service.another_worker()
    telegram.revoke_token()
    service.live(seconds=30)
    other.note_incidents()
    other.close()

    assert [each.cause for each in incidents.since(service.conn, NOON)] == ["token_refused"]


def test_a_sender_s_page_has_its_pace_and_its_incidents(console, service, telegram):
    service.publish(to=["ada", "ben"])
    service.live()
    telegram.will_answer(faults.HtmlError(502), times=3)
    service.clock.advance(minutes=1)
    service.publish(to=["ada", "ben", "cy"])
    service.live()
    assert "Sending Failing" in console.open("senders").text
    service.live(minutes=3)

    text = console.open("senders").text

    assert "Sending Running" in text
    assert "Last 5 minutes 5 confirmed 3 failed or unconfirmed Busiest minute 3 confirmed" in text
    assert "Telegram answered with errors, or not at all. 3 min ago 2027-07-14 12:01:00 UTC 3 min" in text


def test_no_page_shows_a_zone_as_iana_spells_an_offset(console, service):
    service.put("ada", timezone="Etc/GMT+5", availability=[{"days": ["mon"], "from": "09:00", "to": "10:00"}])
    waiting = service.publish("discovery")
    service.run_due()

    pages = [console.open("recipients", id="ada"), console.open("notification", id=waiting)]

    assert [("UTC-05:00" in each.text, "Etc/" in each.text) for each in pages] == [(True, False)] * 2


def test_a_notification_s_page_has_its_edits_and_the_answers_to_its_action(console, service, telegram):
    choices = [{"id": "accept", "label": "Accept", "closes": True}]
    action = {"id": "seat", "deadline": service.clock.ahead(minutes=30), "choices": choices}
    won, lost = service.publish("seat_offer", ["ada", "ben"], action=action)
    service.run_due()
    service.press(ADA, "Accept")
    service.after(seconds=1)

    winner, loser = (console.open("notification", id=each).text for each in (won, lost))

    assert f"This message accept by telegram:{ADA}" in winner
    assert f"#{won} ada accept by telegram:{ADA}" in loser
    assert "Edit Bot default Sent" in loser


def test_versions_of_one_message_lead_to_each_other(console, service):
    versions = []
    for text in ("Placed", "Shipped"):
        versions.append(service.publish("message", text=text, series="order", replace=True))
        service.after(seconds=2)
    old, new = versions

    assert f"Update by #{new} Bot default Sent" in console.open("notification", id=old).text
    assert f"Update of #{old} Bot default Sent" in console.open("notification", id=new).text
