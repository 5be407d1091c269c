import pytest

from db.core import calls
from db.core.connection import connect
from db.delivery import fallback, notifications
from db.delivery.timeline import timeline
from db.recipients import erasure
from db.senders import controls
from db.support.deliveries import retries, reviews
from sandbox import faults
from tests.harness import ADA

BLOCKED = faults.Error(403, "Forbidden: bot was blocked by the user")


@pytest.fixture
def settings(with_mail, tmp_path):
    (tmp_path / "kinds.toml").write_text('[feed]\nfallback = ["email"]\n[discovery]\nfallback = "email"')
    return with_mail | {"kinds_dir": tmp_path, "concurrency": 1}


@pytest.fixture(autouse=True)
def _ada_has_a_mailbox(service):
    service.put("ada", email="ada@example.org")


def offer(service, kind="invitation", to="ada", **fields):
    return service.publish(kind, to, **{"fallback": ["email"]} | fields)


def course(service, notification):
    return [(each["sender"], each["state"], each["reason"]) for each in service.status(notification)["deliveries"]]


def test_a_person_who_blocked_the_bot_gets_it_by_mail_and_there_is_one_record(service, telegram, mailbox):
    telegram.will_answer(BLOCKED)
    notification = offer(service)
    service.run_due()

    status = service.status(notification)
    assert course(service, notification) == [("default", "failed", "blocked"), ("email", "sent", "confirmed")]
    assert (status["id"], status["state"], status["channel"]) == (notification, "sent", "email")
    assert (len(mailbox.messages()), len(service.inbox("ada"))) == (1, 1)
    assert [each["channel"] for each in service.attempts(notification)] == ["telegram", "email"]
    assert [each["id"] for each in notifications.page(service.conn, list(notifications.State))["items"]] == [
        notification
    ]
    assert [step.type for step in timeline(service.conn, notification)] == ["created", "attempt"] * 2


def test_so_does_one_who_never_linked_and_mail_can_fall_back_to_telegram(service, mailbox):
    service.put("dee", email="dee@example.org")
    by_mail, by_telegram = offer(service, to="dee"), offer(service, to="ben", channel="email", fallback=["telegram"])
    service.run_due()

    assert course(service, by_mail) == [("default", "suppressed", "unlinked"), ("email", "sent", "confirmed")]
    assert course(service, by_telegram) == [("email", "suppressed", "unlinked"), ("default", "sent", "confirmed")]


def test_a_withdrawal_just_after_someone_was_found_unlinked_stops_the_fallback(service, mailbox, monkeypatch):
    service.put("dee", email="dee@example.org")
    notification, next_senders = offer(service, to="dee"), fallback.next_senders

    def withdraw_first(conn, ids):
        service.withdraw(notification)
        return next_senders(conn, ids)

    monkeypatch.setattr(fallback, "next_senders", withdraw_first)
    service.run_due()

    assert (course(service, notification), mailbox.messages()) == ([("default", "suppressed", "unlinked")], [])


def test_nothing_falls_back_for_someone_who_got_it_or_said_no_or_has_no_mailbox(service, telegram, mailbox):
    service.put("dee", email="dee@example.org", preference="off")
    telegram.will_answer(BLOCKED, chat_id=1002)
    published = offer(service, to=["ada", "dee", "ben"])
    service.run_due()

    assert [len(course(service, each)) for each in published] == [1, 1, 1]
    assert (service.fate(published[2]), mailbox.messages()) == (("failed", "blocked"), [])


def test_all_checks_apply_again(service, telegram, mailbox):
    telegram.will_answer(BLOCKED)
    notification = offer(service)
    service.worker.deliver("default")
    service.withdraw(notification)
    service.run_due()

    assert (course(service, notification)[1], mailbox.messages()) == (("email", "suppressed", "withdrawn"), [])


def test_an_unknown_channel_is_refused(service):
    with pytest.raises(calls.Refusal, match=r"fallback\[0\]: must be one of email, telegram"):
        offer(service, fallback=["emial"])


def test_the_kinds_fallback_counts_unless_the_event_has_its_own(service, telegram):
    service.put("ada", chat_id=None)
    of_the_kind, none = service.publish("discovery"), service.publish("discovery", fallback=[])
    service.run_due()

    assert (service.fate(of_the_kind)[0], service.fate(none)[1]) == ("sent", "unlinked")


@pytest.mark.parametrize(("kind", "after"), [("invitation", 300), ("reminder", 60)])
def test_a_held_sender_is_given_up_on_and_the_first_delivery_ends(service, telegram, mailbox, kind, after):
    telegram.revoke_token()
    notification, without_mail = offer(service, kind, ["ada", "ben"])
    service.run_due()
    service.after(seconds=after - 1)
    assert mailbox.messages() == []

    service.after(seconds=1)
    assert course(service, notification) == [("default", "failed", "sender_held"), ("email", "sent", "confirmed")]
    assert service.fate(without_mail) == ("pending", "token_refused")

    telegram.restore_token()
    controls.ask_for_probe(service.conn, actor="olga")
    service.run_due()
    assert (service.texts(ADA), service.fate(without_mail)[0]) == ([], "sent")


def test_a_held_delivery_is_not_given_up_for_a_sender_that_the_workers_no_longer_have(service, telegram):
    service.settings = service.settings.model_copy(update={"smtp_url": None})
    service.restart()
    telegram.revoke_token()
    notification = offer(service)
    service.run_due()
    service.after(minutes=6)

    assert course(service, notification) == [("default", "pending", "token_refused")]


def test_a_hold_does_not_hurry_what_is_scheduled_or_outside_the_persons_hours(service, telegram, mailbox, clock):
    service.put("ada", availability=[{"from": "18:00", "to": "20:00"}])
    telegram.revoke_token()
    service.publish("message", "ben")
    service.run_due()
    published = offer(service), offer(service, "message", send_at=clock.ahead(hours=1))
    service.after(minutes=10)

    assert ([service.fate(each)[1] for each in published], mailbox.messages()) == (["outside_hours", "scheduled"], [])


def test_after_a_doubt_the_record_keeps_it_and_a_kind_that_prefers_doubts_stays(service, telegram, mailbox):
    telegram.will_answer(faults.Disconnect(accept=True), times=2)
    reminder, item = (
        offer(service, "seat_offer", action={"deadline": service.clock.ahead(seconds=20)}),
        offer(service, "feed"),
    )
    service.run_paced()

    assert [each[1] for each in course(service, reminder)] == ["uncertain", "sent"]
    assert "may have it twice" in service.status(reminder)["explanation"]
    assert (course(service, item), len(mailbox.messages())) == ([("default", "uncertain", "not_repeated")], 1)


def test_a_mail_that_is_refused_after_a_doubt_has_failed_and_the_doubt_is_telegrams(service, telegram, mailbox):
    telegram.will_answer(faults.HtmlError(502))
    mailbox.will_answer(faults.Error(550, "5.7.1 No"))
    notification = offer(service, "seat_offer", action={"deadline": service.clock.ahead(seconds=20)})
    service.run_due()

    status = service.status(notification)
    assert [each[:2] for each in course(service, notification)] == [("default", "uncertain"), ("email", "failed")]
    assert (status["state"], status["channel"], status["may_have_arrived"]) == ("failed", "email", True)
    assert status["explanation"] == (
        "Not delivered. The mail server refused it for good. It fell back to email. "
        "An earlier attempt, by telegram, may have arrived."
    )
    assert [(each["channel"], each["may_have_arrived"]) for each in service.changes("notification.failed")] == [
        ("email", True)
    ]
    assert retries.preview(service.conn, [notification]).may_duplicate == 1


def test_a_late_confirmation_stops_a_fallback_that_has_not_gone(service, telegram, mailbox, clock):
    held, other = faults.Held(), service.another_worker()
    telegram.will_answer(held)
    notification = offer(service, "seat_offer", action={"deadline": clock.ahead(seconds=50)})
    with service.in_flight(held):
        clock.advance(seconds=30)
        service.sweep(other)
        assert [each[1] for each in course(service, notification)] == ["uncertain", "pending"]
    other.close()

    assert course(service, notification) == [("default", "sent", "confirmed"), ("email", "suppressed", "already_sent")]
    assert (service.fate(notification)[0], mailbox.messages()) == ("sent", [])


def test_a_fallback_is_not_claimed_while_a_late_confirmation_is_being_committed(service, telegram, mailbox):
    telegram.will_answer(BLOCKED)
    notification = offer(service)
    service.worker.deliver("default")
    with connect(service.url) as recording, recording.transaction():
        fallback.call_off(recording, [notification])
        service.worker.deliver("email")
    service.run_due()

    assert (course(service, notification)[1], mailbox.messages()) == (("email", "suppressed", "already_sent"), [])


def test_a_late_confirmation_does_not_hide_a_fallback_that_is_in_doubt(service, telegram, mailbox, clock):
    held, other = faults.Held(), service.another_worker()
    telegram.will_answer(held)
    mailbox.will_answer(faults.Disconnect(accept=True))
    notification = offer(service, "seat_offer", action={"deadline": clock.ahead(seconds=50)})
    with service.in_flight(held):
        clock.advance(seconds=30)
        service.run_due(other)
    other.close()

    assert [each[1] for each in course(service, notification)] == ["sent", "uncertain"]
    assert "may have it twice" in service.status(notification)["explanation"]
    assert reviews.mark(service.conn, notification, "She has both.", actor="olga")


def test_a_late_confirmation_after_the_fallback_has_arrived_admits_the_duplicate(service, telegram, mailbox, clock):
    held, other = faults.Held(), service.another_worker()
    telegram.will_answer(held)
    notification = offer(service, "seat_offer", action={"deadline": clock.ahead(seconds=50)})
    with service.in_flight(held):
        clock.advance(seconds=30)
        service.run_due(other)
    other.close()

    assert [each[1] for each in course(service, notification)] == ["sent", "sent"]
    assert "may have it twice" in service.status(notification)["explanation"]


def test_a_manual_retry_takes_the_channel_that_failed_last(service, telegram, mailbox):
    telegram.will_answer(BLOCKED)
    mailbox.will_answer(faults.Error(550, "5.1.1 No"), at="rcpt")
    notification = offer(service)
    service.run_due()
    assert service.fate(notification) == ("failed", "mailbox_unknown")

    service.retry(notification)
    service.run_due()
    assert service.outcomes(notification) == ["failed", "failed", "sent"]


def test_the_items_of_a_digest_that_fails_fall_back(service, telegram, mailbox):
    service.put("ada", availability=[{"from": "13:00", "to": "20:00"}])
    items = [service.publish("discovery") for _ in range(2)]
    service.run_due()
    telegram.will_answer(BLOCKED)
    service.after(hours=1)

    assert ([service.fate(each)[0] for each in items], len(mailbox.messages())) == (["sent", "sent"], 2)


def test_a_feed_counts_what_went_by_mail_as_delivered(service, telegram, clock):
    telegram.will_answer(BLOCKED)
    item = {"kind": "comment", "id": 1, "text": "Hi", "at": clock.ahead(hours=-1)}
    feed = {"subject": "pull-1", "recipients": ["ada"], "items": [item], "retry_held": True}
    calls.post_feed(service.conn, feed)
    service.run_due()

    again = calls.post_feed(service.conn, feed)
    assert (again["queued"], again["undelivered"], len(again["delivered"])) == ([], [], 1)


def test_erasure_takes_every_delivery(service, telegram):
    telegram.will_answer(BLOCKED)
    offer(service)
    service.run_due()
    erasure.erase(service.conn, "ada", actor="tester")

    assert service.rows("SELECT FROM tellwell.deliveries UNION ALL SELECT FROM tellwell.endpoints") == []
