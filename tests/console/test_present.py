"""What the console says about now is what /ready and the doctor say, and is true."""

import json

import pytest
from playwright.sync_api import expect

from config import bot_id_of
from db.bridge import leases
from db.updates import stored_updates
from domain.updates.polling import Trouble
from sandbox import faults
from tests.console.browsing import sign_in
from tests.harness import eventually, hold_lease

BRIDGE = 7000000009


@pytest.fixture
def token_file(tmp_path, telegram):
    (tmp_path / "token").write_text(telegram.token)
    return tmp_path / "token"


@pytest.fixture
def settings(token_file):
    return {"bot_token": None, "bot_token_file": token_file, "read_timeout": 0.5}


@pytest.mark.parametrize("fault", [faults.HtmlError(502), faults.NoAnswer()], ids=["502", "timeout"])
def test_an_outage_leads_the_overview_and_ready_and_the_doctor_agree(console, service, telegram, api, tellwell, fault):
    service.live()
    assert "Nothing needs attention" in console.open("overview").text
    telegram.will_answer(fault, times=None)
    service.publish(to=["ada", "ben", "cy"])
    service.live()
    stored_updates.note_trouble(service.conn, bot_id_of(telegram.token), "server_error: 502", Trouble(failures=1))

    text, ready = console.open("overview").text, api.get("/ready")
    checks = json.loads(tellwell.run("doctor", "--json").stdout)["checks"]

    [problem] = ready.json()["problems"]
    told = f"{problem['summary']} It began at 2027-07-14 12:00:00 UTC. 3 deliveries are waiting."
    assert (ready.status_code, problem["name"], problem["waiting"]) == (503, "sender_failing", 3)
    assert f"This page refreshes itself. {told}" in text
    assert ("Sending Failing" in text, "Poller Failing" in text) == (True, True)
    assert [each["message"] for each in checks if each["status"] == "failed"] == [told]


def test_one_delivery_that_waits_for_a_retry_is_not_called_nothing(console, service, telegram):
    telegram.will_answer(faults.HtmlError(502))
    service.publish()
    service.live()

    assert "1 delivery waits for another attempt." in console.open("overview").text


def test_a_token_revoked_while_nothing_is_sent_is_refused_within_half_a_minute(console, service, telegram):
    telegram.revoke_token()
    service.live(seconds=30)

    text = console.open("credentials").text

    assert ("Refused" in text, "Accepted" in text, "@BotFather" in text) == (True, False, True)
    assert "has not polled" not in text


@pytest.mark.long
def test_the_poller_alone_notices_a_revoked_token(console, service, telegram, tellwell):
    # A refusal counts only for a poll that began after the last good probe.
    service.clock.advance(seconds=10)
    telegram.revoke_token()
    tellwell.start("bot")

    eventually(lambda: service.rows("SELECT FROM tellwell.credentials WHERE refused_at IS NOT NULL"))

    assert "Listening" not in console.open("credentials").text


def test_a_replacement_that_cannot_be_used_shows_until_one_can_and_both_are_audited(
    console, service, telegram, token_file
):
    other = telegram.add_bot("7000000003:token-of-another-bot", "other_bot")
    token_file.write_text(other.token)
    service.live()
    service.live(seconds=1)
    text = console.open("credentials").text
    assert "The new token of the bot cannot be used" in text
    assert ("belongs to bot 7000000003" in text, other.token in text) == (True, False)

    token_file.write_text(telegram.replace_token())
    service.live(seconds=1)
    service.restart()

    assert "Nothing is holding up sending" in console.open("credentials").text
    assert [len(console.audited(each)) for each in ("token_rejected", "token_replaced")] == [1, 1]


def test_a_test_that_failed_stays_on_the_page_and_an_older_success_does_not(page, origin, service):
    def send_to(recipient):
        page.get_by_label("Recipient id, or chat:ID").fill(recipient)
        page.get_by_role("button", name="Send test").click()

    page.goto(f"{origin}/credentials")
    sign_in(page)
    send_to("ada")
    expect(page.get_by_text("Not sent yet")).to_be_visible()
    service.run_due()
    expect(page.get_by_text("Sent. Telegram confirmed it")).to_be_visible()

    send_to("chat:not a number")
    expect(page.get_by_text("Not sent. An address must be")).to_be_visible()
    service.clock.advance(seconds=20)
    # Only a refresh can bring this.
    expect(page.get_by_text("No worker is running")).to_be_visible()

    expect(page.get_by_text("Not sent. An address must be")).to_be_visible()
    expect(page.get_by_text("Sent. Telegram confirmed it")).to_have_count(0)


def test_missed_leaves_out_what_may_have_arrived(console, service, failure, doubt):
    missed = failure("ben")
    tab = console.open("recipients", id="ben")

    texts = [tab.set("Show", each).text for each in ("Missed", "May have arrived")]

    assert [(f"#{missed} " in text, f"#{doubt} " in text) for text in texts] == [(True, False), (False, True)]


def test_the_oldest_due_delivery_is_the_same_figure_as_in_the_metrics(console, service, api):
    oldest = service.publish()
    service.clock.advance(seconds=7)
    service.publish(to="ben")

    assert f"Oldest due delivery 7 s #{oldest}" in console.open("overview").text
    assert "tellwell_oldest_due_seconds 7.0" in api.get("/metrics").text


def test_a_bridge_that_stopped_is_reported_everywhere_until_it_is_forgotten(console, service, api, tellwell):
    hold_lease(service.conn, BRIDGE, "bridge")
    leases.announce(service.conn, BRIDGE)
    stored_updates.store(service.conn, BRIDGE, [])
    assert "Agent bridge Listening" in console.open("overview").text

    service.after(minutes=2)
    assert "The agent bridge is not receiving messages." in console.open("overview").text
    assert 'tellwell_problem{name="bridge_down",sender="",severity="warning"} 1.0' in api.get("/metrics").text

    assert tellwell.run("bridge", "--forget").returncode == 0
    assert "bridge" not in console.open("overview").text
