import smtplib
import threading
from email.message import EmailMessage

import pytest

from sandbox import Mailbox, faults

ADA, BEN = "ada@example.org", "ben@example.org"


@pytest.fixture
def mail():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def options(mail):
    return {"mailbox": mail}


def letter(to=ADA, text="Hello"):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "club@example.org", to, "Grüße"
    message["List-Unsubscribe"] = "<mailto:off@example.org>, <https://example.org/off>"
    message.set_content(text)
    message.add_alternative(f"<p>{text}</p>", subtype="html")
    return message


def connected(mail):
    return smtplib.SMTP("127.0.0.1", mail.port, local_hostname="test.invalid", timeout=5)


def send(mail, to=ADA, text="Hello"):
    with connected(mail) as client:
        client.send_message(letter(to, text))


def test_an_accepted_mail_is_kept_as_it_came_and_parsed(mail):
    send(mail)
    send(mail, BEN)

    [kept] = mail.messages("Ada@example.org")

    assert (kept.sender, kept.recipients, kept.subject) == ("club@example.org", (ADA,), "Grüße")
    assert (kept.text, kept.html, kept.headers["to"]) == ("Hello\n", "<p>Hello</p>\n", ADA)
    assert (kept.unsubscribe_url, b"Subject: =?utf-8?" in kept.raw) == ("https://example.org/off", True)
    assert [each.number for each in mail.messages()] == [1, 2]


@pytest.mark.parametrize("phase", ["greeting", "ehlo", "mail", "rcpt", "data", "body"])
@pytest.mark.parametrize(
    ("fault", "status"),
    [(faults.Error(451, "4.3.0 Later"), 451), (faults.Error(421, "Bye"), 421), (faults.Disconnect(accept=False), None)],
)
def test_a_fault_meets_one_transaction_at_its_step_and_is_logged(mail, phase, fault, status):
    mail.will_answer(fault, at=phase)

    with pytest.raises(smtplib.SMTPException):
        send(mail)
    send(mail)

    log = [(each.phase, each.status, each.accepted) for each in mail.transactions]
    assert (log, len(mail.messages())) == ([(phase, status, False), ("body", 250, True)], 1)


def test_a_mail_can_arrive_although_the_send_failed(mail):
    mail.will_answer(faults.Disconnect())

    with pytest.raises(smtplib.SMTPServerDisconnected):
        send(mail)

    assert [each.text for each in mail.messages()] == ["Hello\n"]


def test_a_held_answer_waits_until_it_is_released(mail):
    held = faults.Held()
    mail.will_answer(held)
    sending = threading.Thread(target=send, args=[mail])
    sending.start()

    assert held.arrived.wait(5)
    assert (len(mail.messages()), mail.transactions[0].status) == (1, None)
    held.release()
    sending.join()
    assert mail.transactions[0].status == 250


def test_a_fault_for_one_address_lasts_until_it_is_cleared(mail):
    mail.will_answer(faults.Error(550, "5.1.1 Unknown"), at="rcpt", address=BEN, times=None)

    with connected(mail) as client:
        refused = [client.send_message(letter(f"{ADA}, {BEN}")) for _ in range(2)]
    mail.clear_faults()
    send(mail, BEN)

    assert refused == [{BEN: (550, b"5.1.1 Unknown")}] * 2
    assert [each.recipients for each in mail.messages()] == [(ADA,), (ADA,), (BEN,)]
    assert [each.recipients for each in mail.transactions] == [[ADA, BEN], [ADA, BEN], [BEN]]


def test_refusing_connections_also_ends_the_open_ones(mail):
    with connected(mail) as client:
        mail.refuse_connections()
        with pytest.raises(smtplib.SMTPServerDisconnected):
            client.noop()
    with pytest.raises(ConnectionRefusedError):
        send(mail)

    mail.accept_connections()
    send(mail)

    assert len(mail.messages()) == 1


def test_a_fault_can_be_scripted_and_its_effect_read_over_http(mail, http, telegram):
    http("/sandbox/mail/will_answer", {"faults": [{"type": "Error", "status": 554, "description": "No"}]})

    with pytest.raises(smtplib.SMTPDataError):
        send(mail)
    send(mail, text=telegram.token)

    assert [each["status"] for each in http("/sandbox/mail/transactions")[1]["items"]] == [554, 250]
    [kept] = http(f"/sandbox/mail/messages?address={ADA}")[1]["items"]
    assert kept["text"].strip() == "*" * len(telegram.token)


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("will_answer", {"faults": [{"type": "NoAnswer"}], "at": "helo"}, 400, "greeting"),
        ("will_answer", {"faults": [{"type": "NoAnswer"}], "at": "mail", "address": ADA}, 400, "rcpt"),
        ("will_answer", {"faults": [{"type": "HtmlError"}]}, 400, "Disconnect"),
        ("stop", {}, 404, "No such action"),
        ("messages/1", None, 404, "No such mail"),
    ],
)
def test_a_mistake_is_told_what_is_wrong(http, path, body, status, named):
    answered, answer = http(f"/sandbox/mail/{path}", body)

    assert (answered, named in answer["error"]) == (status, True)
