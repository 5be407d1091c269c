"""What the console says stays true with two bots and a mail server."""

import csv
import io
import re

import pytest

from console.actions import export
from db.delivery.history import audit
from db.senders import controls, endpoints
from db.support.deliveries import ended, entries
from domain.states import Preference, State
from sandbox import Mailbox, faults
from tests.harness import ADA

NO_SUCH_MAILBOX = faults.Error(550, "5.1.1 No such mailbox")


@pytest.fixture
def alerts(telegram):
    return telegram.add_bot("7000000003:token-of-the-second-bot", "alerts_bot")


@pytest.fixture
def mail():
    with Mailbox(login=("club", "secret")) as mailbox:
        yield mailbox


@pytest.fixture
def settings(alerts, mail):
    return {"bots": {"alerts": {"token": alerts.token}}, "smtp_url": mail.url, "email_from": "club@example.org"}


@pytest.fixture
def service(service):
    """Ada has both bots and a mailbox, and Tess only a mailbox."""
    service.put("ada", bot="alerts", chat_id=ADA, email="ada@example.org")
    service.put("tess", email="tess@example.org")
    return service


def test_a_refused_token_is_said_to_stop_only_its_own_bot(console, service, alerts):
    alerts.revoke_token()
    service.publish(bot="alerts")
    service.run_due()

    overview, credentials = console.open("overview").text, console.open("credentials").text

    assert "Telegram refuses the token of the bot alerts, so nothing is being sent through it." in overview
    assert "TELLWELL_BOTS__ALERTS__TOKEN" in overview
    assert "Nothing is sent" not in overview + credentials


def test_a_frozen_bot_is_named_and_its_token_is_not_blamed(console, service, telegram):
    telegram.will_answer(faults.Frozen())
    service.publish()
    service.run_due()

    text = console.open("credentials").text

    assert "Bot default: Telegram refuses the account" in text
    assert "Accepted Account Refused 400 FROZEN_METHOD_INVALID" in text


def test_a_refused_login_is_one_concern(console, service, mail):
    mail.will_answer(faults.Error(535, "5.7.8 No"), at="auth", times=None)
    service.publish(channel="email")
    controls.ask_for_probe(service.conn, actor="staff:olu")
    service.run_due()

    text = console.open("credentials").text

    assert "E-mail Account Refused auth: 535" in text
    assert ("The mail server refuses Tellwell" in text, "The last check" in text) == (True, False)


def test_each_sender_resumes_at_its_own_rate(console, service):
    service.settings = service.settings.model_copy(update={"email_rate_per_second": 1, "chat_rate_per_second": 10})
    service.restart()
    tab = console.open("credentials").click("Pause now")
    for route in ({}, {"channel": "email"}) * 3:
        service.publish("seat_offer", action={"deadline": service.clock.ahead(seconds=2)}, **route)

    text = tab.refresh().text

    assert "Bot default: It has no hold of its own. Will send on resuming 3 Will expire before their turn 0" in text
    assert "E-mail: It has no hold of its own. Will send on resuming 2 Will expire before their turn 1" in text


def test_resuming_is_not_said_to_lift_a_sender_s_own_hold(console, service, alerts):
    alerts.revoke_token()
    service.publish(bot="alerts")
    service.run_due()

    assert console.open("credentials").click("Pause now").text.count("Resuming does not lift this hold") == 1


def test_a_notification_that_fell_back_says_so_and_has_not_failed(console, service, telegram):
    telegram.block(ADA)
    offer = service.publish(fallback=["email"])
    service.run_due()

    page = console.open("notification", id=offer).text

    assert "Send Bot default Failed The person had blocked the bot." in page
    assert "Fallback E-mail Sent The server accepted it." in page
    assert "by e-mail on 14 July at 12:00 (UTC time), because we could not reach you in Telegram." in page
    assert "To get notifications in Telegram again, open the chat with the bot in Telegram and unblock it." in page
    assert "1 chat or mailbox was paused in the last 24 hours." in console.open("overview").text
    assert "ada E-mail, as a fallback Sent" in console.open("search", q="Ada@Example.org").text
    assert "No failed delivery" in console.open("failed").text


def test_after_both_channels_failed_it_is_one_row_and_a_retry_tries_the_last(console, service, telegram, mail):
    telegram.block(ADA)
    mail.will_answer(NO_SUCH_MAILBOX, at="rcpt")
    offer = service.publish(fallback=["email"])
    service.run_due()
    failed = entries.read(service.conn, ended.latest_ids(service.conn, ended.Filter(state=State.FAILED), 10))
    [row] = csv.DictReader(io.StringIO(export.as_csv(failed).decode("utf-8-sig")))

    tab = console.open("failed").click("Preview retry")

    assert (row["id"], row["sender"], row["reason"]) == (str(offer), "email", "mailbox_unknown")
    assert "1 will fail again unless the cause has been fixed" in tab.text
    tab.click("Retry 1 delivery")
    service.after(seconds=1)
    assert (service.fate(offer)[0], len(mail.messages()), len(service.sends(ADA))) == ("sent", 1, 1)


def test_nothing_about_a_mail_speaks_of_telegram(console, service, mail):
    mail.will_answer(faults.Error(554, "5.7.1 No"), faults.Error(451, "4.3.0 Later"), faults.Disconnect())
    ids = []
    for kind, to in (("invitation", "tess"), ("invitation", "tess"), ("feed", "tess"), ("invitation", "ben")):
        ids.append(service.publish(kind, to, channel="email"))
        service.after(seconds=1)

    tabs = [console.open("notification", id=each) for each in ids]
    tabs += [console.open("failed"), console.open("failed", state="suppressed"), console.open("recipients", id="tess")]

    assert [service.fate(each)[0] for each in ids] == ["failed", "pending", "uncertain", "suppressed"]
    assert [tab.text for tab in tabs if "Telegram" in tab.text] == []


def test_with_several_bots_a_reply_and_a_pause_name_the_one_that_is_meant(console, service, alerts):
    alerts.block(ADA)
    blocked = service.publish(bot="alerts")
    service.run_due()

    person = console.open("recipients", id="ada").text

    assert "because our bot @alerts_bot was blocked" in console.open("notification", id=blocked).text
    assert f"Chat {ADA} with bot alerts: Paused since" in person
    assert "Access Partly active" in person


def test_a_paused_mailbox_is_told_of_as_one_and_an_operator_resumes_it(console, service, mail):
    mail.will_answer(NO_SUCH_MAILBOX, at="rcpt")
    ids = []
    for _ in range(2):
        ids.append(service.publish(to="tess", channel="email"))
        service.after(seconds=1)

    person = console.open("recipients", id="tess")
    pages = [person.text, *(console.open("notification", id=each).text for each in ids)]
    assert "this mailbox does not exist" in pages[0]
    assert "Could you check it in your account?" in pages[1]
    assert [re.findall(r"Telegram|\bbot\b|\bchat\b", page) for page in pages] == [[], [], []]

    person.click("Resume this mailbox")
    later = service.publish(to="tess", channel="email")
    service.after(seconds=1)
    assert service.fate(later)[0] == "sent"


def test_someone_who_unsubscribed_from_their_only_mailbox_is_not_called_active(console, service):
    sent = service.publish(to="tess", channel="email")
    service.run_due()
    endpoints.set_preference(service.conn, "email", "tess@example.org", Preference.OFF)
    audit(service.conn, "email", "unsubscribe", delivery_id=sent)

    assert "Access Unsubscribed" in console.open("recipients", id="tess").text
    assert "The person unsubscribed, by the link in this mail." in console.open("notification", id=sent).text


def test_the_reply_says_when_it_waits_behind_an_earlier_message(console, service, telegram):
    telegram.will_answer(faults.HtmlError(502))
    service.publish("message")
    service.run_due()
    later = service.publish("message")
    service.after(seconds=2)

    assert "It is waiting for an earlier message" in console.open("notification", id=later).text


def test_a_test_goes_through_the_sender_that_is_chosen(console, service, alerts, mail):
    tab = console.open("credentials")
    for sender in ("Bot alerts", "E-mail"):
        tab.widget("Recipient id").set_value("ada")
        tab.widget("Through").set_value(sender)
        tab.click("Send test")
    service.run_due()

    assert [len(each) for each in (service.texts(ADA), alerts.messages(ADA), mail.messages())] == [0, 1, 1]
