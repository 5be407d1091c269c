import json
import threading
from contextlib import closing

import pytest
from standardwebhooks import Webhook

from config import Settings, SettingsError
from sandbox import faults
from tellwell_client import verify_check
from tests.harness import ADA, BEN, answering, eventually

SECRET = "whsec_" + "c2VjcmV0" * 4
YES = 200, '{"send": true}'


class Application:
    """Answers with `decide(data)`, having checked the signature with the scheme's own library."""

    def __init__(self):
        self.asked = []
        self.decide = lambda _: YES

    def __call__(self, headers, body):
        data = Webhook(SECRET).verify(body, headers)["data"]
        self.asked.append(data)
        return self.decide(data)


@pytest.fixture
def application():
    application = Application()
    with answering(application) as application.address:
        yield application


@pytest.fixture
def settings(settings, application):
    return settings | {"check_url": f"http://{application.address}/check", "check_secret": SECRET}


def no(reason):
    return 200, json.dumps({"send": False, "reason": reason})


def test_a_signed_question_comes_before_each_attempt(service, application, telegram):
    telegram.will_answer(faults.Flood(1))
    notification = service.publish(key="k", organizer="readers", action={"id": "a-1"})
    service.run_due()
    service.after(seconds=30)

    question = {"id": notification, "recipient": "ada", "kind": "invitation", "event_key": "k"}
    assert application.asked == [question | {"action_id": "a-1", "organizer": "readers"}] * 2
    assert service.outcomes(notification) == ["failed", "sent"]


def test_no_suppresses_with_the_applications_reason(service, application):
    application.decide = lambda _: no("left the\x00club")
    notification = service.publish()
    service.run_due()

    assert (service.fate(notification), service.sends()) == (("suppressed", "application_declined"), [])
    assert service.status(notification)["explanation"].endswith("Its reason: left the club")


@pytest.mark.parametrize("answer", [(500, '{"send": false}'), (302, ""), (200, "<html>"), (200, '{"send": "no"}')])
def test_no_answer_means_wait_with_no_attempt_spent(service, application, answer):
    application.decide = lambda _: answer
    notification = service.publish()
    service.run_due()
    service.after(seconds=1)
    assert (service.fate(notification), len(application.asked)) == (("pending", "check_unanswered"), 1)

    application.decide = lambda _: YES
    service.after(seconds=1)
    assert service.outcomes(notification) == ["sent"]


def test_the_deadline_keeps_running_while_the_application_is_away(service, application):
    application.decide = lambda _: (503, "")
    reminder = service.publish("reminder")
    for _ in range(5):
        service.after(seconds=30)

    assert (service.fate(reminder), service.attempts(reminder)) == (("expired", "deadline_passed"), [])
    assert service.status(reminder)["last_error"] == "check_unanswered: HTTP 503"


def test_the_usual_checks_follow_a_yes(service, application):
    def switch_off_meanwhile(_):
        service.put("ada", preference="off")
        return YES

    application.decide = switch_off_meanwhile
    notification = service.publish()
    service.run_due()

    assert service.fate(notification) == ("suppressed", "preference_off")


def test_nobody_is_asked_about_what_would_not_be_sent_anyway(service, application):
    service.put("ada", preference="off")
    service.publish()
    service.type(BEN, "/help")

    assert (application.asked, len(service.sends())) == ([], 1)


def test_a_yes_holds_for_a_few_seconds_only(service, application):
    service.publish("message", text="word " * 2000)
    service.run_due()
    service.after(seconds=4)
    assert (len(service.sends()), len(application.asked)) == (2, 1)

    service.after(seconds=1)
    assert (len(service.sends()), len(application.asked)) == (3, 2)


def test_a_chats_messages_keep_their_order(service):
    for number in range(5):
        service.publish("message", text=f"{number}")
    service.run_paced()

    assert service.texts(ADA) == ["0", "1", "2", "3", "4"]


@pytest.mark.settings(concurrency=2, check_timeout=60)
@pytest.mark.parametrize("minutes_late", [0, 10])
def test_a_later_message_keeps_behind_one_whose_check_gets_no_answer(service, application, minutes_late):
    answers = [(500, "")] * 2
    application.decide = lambda _: answers.pop() if answers else YES
    for text in ("DOWN", "UP"):
        service.publish("message", text=text)
    service.clock.advance(minutes=minutes_late)
    for _ in range(20):
        service.after(seconds=10)

    assert service.texts(ADA) == ["DOWN", "UP"]


def test_nothing_comes_between_two_parts_while_the_check_gets_no_answer(service, application):
    service.publish("message", text="longer " * 1000, key="long")
    service.publish("message", text="short")
    service.run_due()
    application.decide = lambda data: (500, "") if data["event_key"] == "long" else YES
    for _ in range(3):
        service.after(seconds=10)
    application.decide = lambda _: YES
    for _ in range(3):
        service.after(seconds=10)

    assert ["longer" in text for text in service.texts(ADA)] == [True, True, False]


def test_a_check_that_is_never_answered_holds_later_messages_for_three_minutes_at_most(service, application):
    application.decide = lambda data: (500, "") if data["event_key"] == "odd" else YES
    service.publish("message", text="odd", key="odd")
    service.publish("message", text="later")
    for _ in range(4):
        service.after(seconds=30)
    assert service.texts(ADA) == []

    for _ in range(3):
        service.after(seconds=30)
    assert service.texts(ADA) == ["later"]


def test_a_later_message_keeps_behind_one_whose_check_is_slow(service, application):
    answer_now = threading.Event()
    application.decide = lambda data: YES if data["event_key"] == "UP" or answer_now.wait(60) else None
    _, later = [service.publish("message", text=text, key=text) for text in ("DOWN", "UP")]
    thread = threading.Thread(target=service.run_due)
    thread.start()
    eventually(lambda: application.asked)
    service.clock.advance(seconds=2)
    with closing(service.another_worker()) as other:
        other.deliver("default")
    waited = service.fate(later)
    answer_now.set()
    thread.join()
    for _ in range(7):
        service.after(seconds=1)

    assert (waited, service.texts(ADA)) == (("pending", "behind_earlier"), ["DOWN", "UP"])


def test_slow_checks_delay_nobody_else(service, application):
    answer_now = threading.Event()
    application.decide = lambda data: YES if data["recipient"] == "ben" or answer_now.wait(60) else None
    service.publish(to=[f"chat:{chat}" for chat in range(1, 21)])
    service.publish(to="ben")
    thread = threading.Thread(target=service.run_due)
    thread.start()

    assert [send.chat_id for send in eventually(service.sends)] == [BEN]
    answer_now.set()
    thread.join()
    assert len(service.sends()) == 21


def test_each_item_of_a_digest_is_asked_about_when_the_digest_goes(service, application):
    application.decide = lambda data: no("sold out") if data["event_key"] == "Baking" else YES
    service.put("ada", digest_at="18:00")
    _, declined = [service.publish("discovery", key=title, title=title) for title in ("Market", "Baking")]
    service.run_due()
    assert application.asked == []

    service.after(hours=6)

    assert service.texts(ADA) == ["✨ Your digest\n\n• Market"]
    assert service.fate(declined) == ("suppressed", "application_declined")


def test_a_digest_asks_twice_and_then_goes_without_an_item_that_gets_no_answer(service, application):
    application.decide = lambda data: (500, "") if data["event_key"] == "Baking" else YES
    service.put("ada", digest_at="18:00")
    _, unanswered = [service.publish("discovery", key=title, title=title) for title in ("Market", "Baking")]
    service.run_due()
    service.after(hours=6)
    assert service.texts(ADA) == []
    service.after(minutes=1)
    assert (service.texts(ADA), service.fate(unanswered)[0]) == (["✨ Your digest\n\n• Market"], "pending")

    application.decide = lambda _: YES
    service.after(minutes=1)
    service.after(days=1)
    assert service.texts(ADA)[1:] == ["✨ Your digest\n\n• Baking"]


def test_during_a_rotation_either_secret_verifies_the_question(service):
    new, requests = "whsec_" + "N" * 32, []
    with answering(lambda headers, body: requests.append((body, headers)) or YES) as address:
        rotating = {"check_url": f"http://{address}/", "check_secret": f"{new},{SECRET}"}
        service.settings = Settings(_env_file=None, **service.settings.model_dump() | rotating)
        service.restart()
        notification = service.publish()
        service.run_due()

    [request] = requests
    for secret in (SECRET, new):
        assert Webhook(secret).verify(*request)["data"]["id"] == verify_check(*request, secret)["id"] == notification


def test_a_check_url_needs_a_secret():
    with pytest.raises(SettingsError, match="TELLWELL_CHECK_SECRET is not set"):
        Settings(_env_file=None, check_url="http://127.0.0.1/check").check_keys()


@pytest.mark.settings(rate_per_second=30)
def test_a_trial_after_an_outage_goes_before_its_answer_runs_out(service, telegram):
    telegram.will_answer(faults.ServerError(), times=3)
    service.publish("message", [f"chat:{number}" for number in range(1, 151)])
    for _ in range(20):
        service.after(seconds=1)

    assert telegram.message_count > 0
