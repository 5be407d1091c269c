"""What `tellwell doctor` says of the mail server, and of one mailbox."""

import json

import pytest

from sandbox import Mailbox, faults

UNKNOWN = faults.Error(550, "5.1.1 No such user")


@pytest.fixture
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def settings(mailbox):
    return {"smtp_url": mailbox.url, "email_from": "club@example.org"}


@pytest.fixture
def mail_to_ada(service):
    def send():
        notification = service.publish(channel="email")
        service.after(seconds=1)
        return service.fate(notification)

    service.put("ada", email="ada@example.org")
    return send


@pytest.fixture
def doctor(tellwell, settings):
    return lambda *options: json.loads(tellwell.run("doctor", "--json", *options, **settings).stdout)["checks"]


def test_it_tells_of_a_quota_that_only_a_mail_can_meet(mailbox, mail_to_ada, doctor):
    mailbox.will_answer(faults.Error(550, "5.4.5 Daily user sending limit exceeded"), times=None)
    mail_to_ada()

    [told] = [each for each in doctor() if "550 5.4.5" in each["message"]]
    assert (told["status"], "quota" in told["fix"]) == ("failed", True)


def test_it_resumes_a_paused_mailbox_once_the_server_takes_it(mailbox, mail_to_ada, doctor):
    def statuses():
        return [(each["check"], each["status"]) for each in doctor("--mailbox", "Ada@example.org")]

    mailbox.will_answer(UNKNOWN, at="rcpt", address="ada@example.org", times=2)
    mail_to_ada()

    assert (statuses(), mail_to_ada()[1]) == ([("mailbox", "failed"), ("pause", "failed")], "paused")
    assert (statuses(), mailbox.messages()) == ([("mailbox", "ok"), ("pause", "ok")], [])
    assert mail_to_ada() == ("sent", "confirmed")


def test_with_no_mail_set_up_it_names_the_missing_server(tellwell):
    ran = tellwell.run("doctor", "--mailbox", "ada@example.org")

    assert (ran.returncode, ran.stderr) == (2, "TELLWELL_SMTP_URL is not set, and e-mail needs it.\n")
