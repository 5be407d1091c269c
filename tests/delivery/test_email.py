"""The sender `email`, from publishing to a real SMTP server. tests/mail has each of the server's answers."""

from urllib.parse import urlsplit

import pytest

from db import calls, erasure, health
from domain.health import problems
from sandbox import faults

ADA_MAIL = "ada@example.org"


@pytest.fixture
def settings(with_mail):
    return with_mail


@pytest.fixture(autouse=True)
def _ada_has_a_mailbox(service):
    service.put("ada", email=ADA_MAIL)


def mail(service, kind="invitation", to="ada", **fields):
    return service.publish(kind, to, channel="email", **fields)


def test_the_same_template_makes_plain_text_and_html(service, mailbox):
    action = {"url": "https://example.org/rsvp?a=1&b=2"}
    notification, unlinked = mail(service, to=["ada", "ben"], title="Seats < 5\nBcc: x@example.org", action=action)
    service.run_due()

    [got] = mailbox.messages()
    assert (got.recipients, got.subject) == ((ADA_MAIL,), "Seats < 5 Bcc: x@example.org")
    assert "Seats < 5" in got.text
    assert "https://example.org/rsvp?a=1&b=2" in got.text
    assert "Seats &lt; 5" in got.html
    assert (service.fate(notification), service.fate(unlinked)[1]) == (("sent", "confirmed"), "unlinked")
    assert "Telegram" not in service.status(notification)["explanation"] + service.status(unlinked)["explanation"]
    assert service.sends() == []


def test_a_long_text_is_one_mail(service, mailbox):
    mail(service, "message", text="word " * 10_000)
    service.run_paced()

    assert [each.text.count("word") for each in mailbox.messages()] == [10_000]


def test_a_lost_answer_is_a_doubt_and_the_retry_has_the_same_message_id(service, mailbox):
    mailbox.will_answer(faults.Disconnect(accept=True))
    notification = mail(service)
    service.run_due()
    service.after(seconds=30)
    mail(service)
    service.run_due()

    first, again, another = (each.headers["Message-ID"] for each in mailbox.messages())
    assert (service.outcomes(notification), first) == (["uncertain", "sent"], again)
    assert another != first


@pytest.mark.parametrize(("code", "outcomes"), [(451, ["failed", "sent"]), (550, ["failed"])])
def test_4xx_is_retried_and_5xx_is_final(service, mailbox, code, outcomes):
    mailbox.will_answer(faults.Error(code, "No"), at="rcpt")
    notification = mail(service)
    service.run_due()
    service.after(seconds=30)

    assert service.outcomes(notification) == outcomes


def test_a_mail_server_that_is_down_holds_mail_alone_until_it_answers(service, mailbox):
    mailbox.refuse_connections()
    mails = [mail(service) for _ in range(8)]
    service.run_due()
    by_telegram = service.publish()
    service.run_due()

    assert (service.fate(mails[-1]), service.fate(by_telegram)[0]) == (("pending", "sender_unreachable"), "sent")
    [down] = [each for each in problems(health.snapshot(service.conn)) if each.sender == "email"]
    assert (down.name, down.stops_delivery) == ("sender_unreachable", False)

    mailbox.accept_connections()
    service.after(seconds=30)
    assert len(mailbox.messages()) == 8


def test_a_digest_goes_by_mail(service, mailbox):
    service.put("ada", digest_at="13:00")
    items = [mail(service, "discovery", title=title) for title in ("Pottery", "Choir")]
    service.run_due()
    service.after(hours=1)

    [got] = mailbox.messages()
    assert ("Pottery" in got.text, "Choir" in got.text, bool(got.unsubscribe_url)) == (True, True, True)
    assert {service.fate(each)[0] for each in items} == {"sent"}


@pytest.mark.parametrize("typed", ["ada", "Ada <a@example.org>", "a@example.org\r\nBcc: b@example.org", "a@b, c@d", 7])
def test_what_is_not_one_address_is_refused(service, typed):
    with pytest.raises(calls.Refusal, match="email: must be one address"):
        service.put("ada", email=typed)


class TestUnsubscribing:
    @pytest.fixture
    def link(self, service, mailbox, api):
        del api.headers["Authorization"]
        mail(service)
        service.run_due()
        return urlsplit(mailbox.messages()[0].unsubscribe_url).path

    def next_fates(self, service):
        both = mail(service), service.publish()
        service.run_paced()
        return [service.fate(each)[1] for each in both]

    def test_one_click_stops_mail_and_not_telegram(self, service, api, link):
        assert api.post(link, data={"List-Unsubscribe": "One-Click"}).status_code == 200

        assert self.next_fates(service) == ["preference_off", "confirmed"]
        assert service.recipient("ada")["endpoints"][1]["unsubscribed"]

    def test_opening_the_link_changes_nothing(self, service, api, link):
        assert "<button>Unsubscribe" in api.get(link).text
        service.put("ada", locale="de-AT")
        assert "<button>Abbestellen" in api.get(link).text
        assert self.next_fates(service) == ["confirmed", "confirmed"]

    def test_it_can_be_undone_there_and_not_by_retyping_the_address(self, service, api, link):
        api.post(link)
        service.put("ada", email=ADA_MAIL.upper())
        assert self.next_fates(service)[0] == "preference_off"

        api.post(link, params={"undo": "true"})
        assert self.next_fates(service)[0] == "confirmed"

    def test_a_forged_link_and_one_for_a_former_address_do_nothing(self, service, api, link):
        assert api.post(link[:-2] + "xx").status_code == 403
        service.put("ada", email="ada@example.net")

        assert api.post(link).status_code == 403
        assert self.next_fates(service)[0] == "confirmed"

    def test_erasure_leaves_no_trace_of_the_address(self, service, api, link):
        api.post(link)
        erasure.erase(service.conn, "ada", actor="tester")

        assert ADA_MAIL not in service.everything_stored()
