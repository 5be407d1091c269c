import pytest

from db.core import calls
from db.core.calls import Refusal
from db.core.connection import connect
from sandbox import faults
from tests.harness import ADA, BEN, CY
from tests.steps.conftest import CHOICES, audience, later, progress, publish, settle, step_states

GROUP = -100500


def offer(service, then, to="ada", **fields):
    action = {"id": "seat", "choices": CHOICES, "deadline": service.clock.ahead(days=1)} | fields.pop("action", {})
    answer = publish(service, "seat_offer", to, action=action, then=then, **fields)
    settle(service)
    return answer


def waiting_list(service, **fields):
    then = [{"after": "1h", "recipients": [each], "exclusive": True} for each in ("ben", "cy")]
    return offer(service, [*then, {"after": "1h"}], **fields)


def counts(service):
    return [len(service.texts(chat)) for chat in (ADA, BEN, CY)]


REMINDER = [{"after": "10m", "data": {"title": "Still free"}}]


def test_a_reminder_comes_at_its_time_and_is_in_no_inbox_before(service):
    offer(service, REMINDER)

    later(service, minutes=9, seconds=59)
    assert (len(service.texts(ADA)), len(service.inbox("ada"))) == (1, 1)
    assert not progress(service)["done"]

    later(service, seconds=1)
    assert "Still free" in service.texts(ADA)[1]
    assert [each["event_key"] for each in service.inbox("ada")] == ["news", "news"]
    assert "follow-up 1" in service.status(service.inbox("ada")[0]["id"])["explanation"]
    assert (progress(service)["done"], progress(service)["states"]["sent"]) == (True, 2)


def test_someone_who_has_declined_is_not_asked_again(service):
    offer(service, REMINDER, to=["ada", "ben"])
    service.press(ADA, "Decline")

    later(service, minutes=10)

    assert counts(service) == [1, 2, 0]


def test_an_answer_after_the_step_began_stops_its_retry(service, telegram):
    offer(service, REMINDER)
    telegram.will_answer(faults.ServerError(), method="sendMessage")
    later(service, minutes=10)

    service.press(ADA, "Decline")
    later(service, minutes=1)

    assert len(service.texts(ADA)) == 1
    assert service.fate(service.inbox("ada")[0]["id"]) == ("uncertain", "already_answered")


def test_an_answer_to_the_reminder_shows_on_the_first_message_too(service, telegram):
    offer(service, REMINDER)
    later(service, minutes=10)

    service.press(ADA, "Decline")
    settle(service)

    assert [text.endswith("✓ Decline") for text in service.texts(ADA)] == [True, True]
    assert len(calls.get_action(service.conn, "seat")["answers"]) == 1


def test_a_step_has_a_lifetime_of_its_own(service):
    publish(service, "reminder", "ada", then=REMINDER)
    settle(service)

    later(service, minutes=10)

    assert len(service.texts(ADA)) == 2


def test_a_waiting_list_moves_on_at_a_refusal_and_stops_at_an_acceptance(service):
    waiting_list(service)
    assert counts(service) == [1, 0, 0]

    service.press(ADA, "Decline")
    settle(service)
    assert counts(service) == [1, 1, 0]

    service.press(BEN, "Accept")
    later(service, hours=5)
    assert counts(service) == [1, 1, 0]
    assert step_states(service) == ["done", "action_unavailable", "action_unavailable"]
    assert service.changes("action.unanswered") == []


def test_the_next_offer_ends_the_one_before(service, telegram):
    waiting_list(service)
    later(service, hours=1)

    assert "no longer available" in service.texts(ADA)[0]
    service.press(BEN, "Accept")
    assert [each["recipient"] for each in calls.get_action(service.conn, "seat")["answers"]] == ["ben"]


def test_an_offer_says_when_it_passes_on(service):
    waiting_list(service)
    later(service, hours=1)
    assert "open until Wed, Jul 14, 2027, 14:00" in service.texts(BEN)[0]
    assert calls.view_inbox(service.conn, "ben")["items"][0]["action"]["deadline"] == "2027-07-14T14:00:00Z"

    later(service, hours=1)
    assert "open until Thu, Jul 15, 2027, 12:00" in service.texts(CY)[0]


def test_a_press_that_was_read_before_the_offer_passed_on_does_not_win(service):
    waiting_list(service)
    first = calls.scalar(service.conn, "SELECT tellwell.existing_event('news')")
    later(service, hours=1)

    assert not calls.scalar(service.conn, "SELECT tellwell.close_action('seat', %s)", [first])


def test_the_application_is_told_once_when_the_list_runs_out(service):
    waiting_list(service)
    for _ in range(2):
        later(service, hours=1)
    assert service.changes("action.unanswered") == []

    service.press(CY, "Decline")
    later(service, hours=3)

    told = {"action_id": "seat", "event_key": "news", "kind": "seat_offer", "asked": 3, "answered": 1}
    assert service.changes("action.unanswered") == [told]


def test_someone_who_cannot_be_reached_is_passed_over_at_once(service):
    waiting_list(service, to="nobody")

    assert counts(service) == [0, 1, 0]


def test_a_doubt_keeps_the_offer_with_that_person(service, telegram):
    telegram.will_answer(*[faults.ServerError()] * 6, method="sendMessage", chat_id=ADA)
    offer(service, [{"after": "20h", "recipients": ["ben"], "exclusive": True}])
    for wait in (30, 120, 600, 3600, 21600):
        later(service, seconds=wait)

    assert service.fate(service.inbox("ada")[0]["id"])[0] == "uncertain"
    assert counts(service) == [0, 0, 0]


def test_after_downtime_each_person_still_gets_their_whole_hour(service):
    waiting_list(service)

    later(service, hours=5)

    assert counts(service) == [1, 1, 0]


def test_an_answer_is_no_refusal_where_no_choice_closes(service):
    choices = [{"id": "yes", "label": "Yes"}]
    offer(service, [*REMINDER, {"after": "1h"}], action={"choices": choices})
    service.press(ADA, "Yes")

    later(service, minutes=10)
    later(service, hours=1)

    assert step_states(service) == ["done", "answered"]
    assert (counts(service), service.changes("action.unanswered")) == ([1, 0, 0], [])


def test_a_step_that_reaches_nobody_does_not_report_while_the_first_message_can_be_answered(service):
    offer(service, [{"after": "10m", "recipients": ["nobody"]}, {"after": "1h"}])

    later(service, minutes=10)
    assert service.changes("action.unanswered") == []

    later(service, hours=1)
    assert len(service.changes("action.unanswered")) == 1


def test_the_deadline_skips_the_steps_that_are_left_and_reports(service):
    waiting_list(service, action={"deadline": service.clock.ahead(minutes=30)})

    later(service, minutes=30)

    assert step_states(service) == ["action_expired", "action_expired", "unanswered"]
    assert counts(service) == [1, 0, 0]


ENDINGS = {
    "withdrawn": lambda service: calls.withdraw(service.conn, "news", {}),
    "action_unavailable": lambda service: service.set_action("seat", available=False),
    "superseded": lambda service: service.publish(
        "message", "ada", series="seat", send_at=service.clock.ahead(hours=9)
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_ends_the_event_stops_the_steps_that_wait(service, ending):
    waiting_list(service, series="seat")

    ENDINGS[ending](service)
    settle(service)

    assert step_states(service) == [ending] * 3
    later(service, hours=4)
    assert counts(service) == [1, 0, 0]


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_ends_the_event_stops_a_step_that_has_started(service, ending):
    waiting_list(service, series="seat")
    service.clock.advance(hours=1)
    service.sweep()
    [notification] = [each["id"] for each in service.inbox("ben")]

    ENDINGS[ending](service)
    service.worker.deliver("default")

    assert service.fate(notification) == ("suppressed", ending)


def test_superseding_retires_the_buttons_of_a_follow_up(service):
    offer(service, [{"after": "1h", "recipients": ["ben"]}], series="seat")
    later(service, hours=1)

    ENDINGS["superseded"](service)
    settle(service)

    assert "no longer available" in service.texts(BEN)[0]


def test_withdrawing_for_someone_takes_them_off_the_list(service):
    waiting_list(service)
    assert calls.withdraw(service.conn, "news", {"recipients": ["ben"]})["withdrawn"] == 1

    service.press(ADA, "Decline")
    settle(service)

    assert counts(service) == [1, 0, 1]


def test_a_recall_takes_back_every_step(service):
    offer(service, REMINDER)
    later(service, minutes=10)

    calls.withdraw(service.conn, "news", {"recall": True})
    settle(service)

    assert (service.texts(ADA), progress(service)["recall"]) == ([], {"deleted": 2})


def test_a_pause_does_not_count_towards_a_step(service):
    waiting_list(service)
    service.clock.advance(minutes=20)
    calls.pause_event(service.conn, "news")
    later(service, hours=3)
    calls.resume_event(service.conn, "news")

    later(service, minutes=39)
    assert counts(service) == [1, 0, 0]
    later(service, minutes=1)
    assert counts(service) == [1, 1, 0]


def test_an_open_transaction_holds_up_only_its_own_event(service):
    waiting_list(service)
    publish(service, "message", "cy", key="other", then=[{"after": "1h", "data": {"text": "Again"}}])
    with connect(service.url) as application, application.transaction():
        calls.withdraw(application, "news", {})
        later(service, hours=1)
        assert counts(service) == [1, 0, 2]

    settle(service)
    assert counts(service) == [1, 0, 2]


def test_a_step_waits_for_a_transaction_that_has_the_action(service):
    waiting_list(service)
    with connect(service.url) as application, application.transaction():
        calls.put_action(application, "seat", {"available": False, "taken_by": "ada"})
        later(service, hours=1)

    later(service, seconds=2)
    assert counts(service) == [1, 0, 0]


def test_a_reminder_to_an_audience_skips_those_who_answered_or_left(service):
    audience(service, "club", ["ada", "ben", "cy"])
    offer(service, REMINDER, to=None, audiences=["club"])
    service.press(ADA, "Decline")
    audience(service, "club", ["ada", "cy"])

    later(service, minutes=10)

    assert counts(service) == [1, 1, 2]
    assert len(service.inbox("ben")) == 1


def test_a_step_brings_the_files(service, telegram):
    files = [{"type": "document", "name": "map.txt", "content": "bWFw"}]
    publish(service, "message", "ada", attachments=files, then=[{"after": "1h", "recipients": ["ben"]}])
    settle(service)

    later(service, hours=1)

    assert len(telegram.calls("sendDocument", BEN)) == 1


def test_a_repeat_is_the_same_event_and_other_steps_are_not(service):
    action = {"deadline": service.clock.ahead(days=1)}
    waiting_list(service, action=action)
    later(service, hours=1)

    again = waiting_list(service, action=action)

    assert (again["created"], again["not_sending"], counts(service)) == (False, None, [1, 1, 0])
    with pytest.raises(Refusal, match="other content"):
        offer(service, REMINDER, action=action)


def test_only_the_answerers_can_press_in_a_group(service, telegram):
    offer(service, [], to=f"chat:{GROUP}", action={"answerers": ["ben"]})

    service.press(GROUP, "Accept", user_id=ADA)
    assert calls.get_action(service.conn, "seat")["answers"] == []

    service.press(GROUP, "Accept", user_id=BEN)
    assert [each["by"] for each in calls.get_action(service.conn, "seat")["answers"]] == [f"telegram:{BEN}"]


class TestAKindsSteps:
    @pytest.fixture
    def settings(self, tmp_path):
        (tmp_path / "kinds.toml").write_text('[message]\nthen = [{ After = "5 min", recipients = "ben" }]\n')
        return {"kinds_dir": tmp_path}

    def test_they_follow_each_of_its_events(self, service):
        publish(service, to="ada")
        later(service, minutes=5)

        assert counts(service) == [1, 1, 0]

    def test_an_event_can_do_without_them(self, service):
        publish(service, to="ada", then=[])
        later(service, minutes=5)

        assert counts(service) == [1, 0, 0]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"then": {"after": "1h"}}, "then"),
        ({"then": [{"after": "1h", "channel": "email"}] * 21}, "then"),
        ({"then": ["1h"]}, "then[0]"),
        ({"then": [{"channel": "email"}]}, "then[0].after"),
        ({"then": [{"after": "soon", "channel": "email"}]}, "then[0].after"),
        ({"then": [{"after": 600, "channel": "email"}]}, "then[0].after"),
        ({"then": [{"after": "0s", "channel": "email"}]}, "then[0].after"),
        ({"then": [{"after": "9999999d", "channel": "email"}]}, "then[0].after"),
        ({"then": [{"after": "1h", "channel": "pigeon"}]}, "then[0].channel"),
        ({"then": [{"after": "1h", "recipients": []}]}, "then[0].recipients"),
        ({"then": [{"after": "1h", "recipients": ["chat:x"]}]}, "then[0].recipients[0]"),
        ({"then": [{"after": "1h", "data": {}}]}, "then[0].data.text"),
        ({"then": [{"after": "1h", "to": "ben"}]}, "then[0].to"),
        ({"then": [{"after": "1h"}]}, "then[0]"),
        ({"then": [{"after": "1h", "recipients": ["ben"], "exclusive": True}]}, "action.id"),
        ({"action": {"id": "a", "answerers": ["ben"]}}, "action.choices"),
        ({"delay": "1 week"}, "delay"),
        ({"delay": "1h", "send_at": "2027-07-15T08:00Z"}, "delay"),
        ({"delay": "2h", "action": {"deadline": "2027-07-14T13:00Z"}}, "delay"),
        ({"send_at_local": "2027-07-15T08:00Z"}, "send_at_local"),
        ({"send_at_local": "2027-02-30T08:00"}, "send_at_local"),
        ({"send_at_local": 8}, "send_at_local"),
        ({"audiences": ["nobody's"]}, "audiences[0]"),
        ({"audiences": "club"}, "audiences"),
        ({"except": [7]}, "except[0]"),
    ],
)
def test_bad_input_is_refused_by_its_field(service, fields, field):
    with pytest.raises(Refusal) as refused:
        publish(service, to="ada", **fields)

    assert (refused.value.field, refused.value.status) == (field, 422)
    assert service.rows("SELECT FROM tellwell.events") == []
