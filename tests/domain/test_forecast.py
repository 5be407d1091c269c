from dataclasses import replace
from datetime import timedelta

from domain.delivery.decision import Stop
from domain.delivery.facts import Endpoint
from domain.delivery.forecast import Goes, Refused, Waits, forecast
from domain.senders.pace import Rates
from domain.states import Preference, Reason
from tests.domain.support import NOON, at, facts


def to(address, *, topic=None, ready_at=None, **given):
    return facts(endpoint=Endpoint(address=address, thread_id=topic, ready_at=ready_at), **given)


def fates(*queue, shut=None, answer_in=0, **rates):
    numbered = [replace(each, delivery=replace(each.delivery, id=place)) for place, each in enumerate(queue)]
    played = forecast(numbered, Rates(**rates), NOON, shut=shut or {}, answer_in=timedelta(seconds=answer_in))
    return [played[place] for place in range(len(queue))]


def test_a_chat_takes_one_a_second_and_holds_up_no_other():
    assert fates(to("1"), to("1"), to("2")) == [Goes(NOON), Goes(at(seconds=1)), Goes(NOON)]


def test_a_chat_s_pause_begins_with_the_answer():
    assert fates(to("1"), to("1"), answer_in=0.25) == [Goes(NOON), Goes(at(seconds=1.25))]


def test_the_topics_of_a_group_share_its_slower_pace():
    *burst, fifth = fates(*(to("-1", topic=5 + number % 2) for number in range(5)))

    assert (burst, fifth) == ([Goes(at(seconds=each)) for each in range(4)], Goes(at(seconds=3 + 57 / 17)))


def test_what_expires_or_is_unwanted_or_waits_leaves_its_turn_to_the_next():
    late, unwanted = to("1", deadline=at(seconds=1)), to("1", preference=Preference.OFF)

    assert fates(to("1"), late, unwanted, to("1", event_paused=True), to("1"))[1:] == [
        Stop(Reason.DEADLINE_PASSED),
        Stop(Reason.PREFERENCE_OFF),
        Waits(),
        Goes(at(seconds=1)),
    ]


def test_a_chat_that_is_held_past_the_deadline_gets_nothing():
    assert fates(to("1", ready_at=at(minutes=5), deadline=at(minutes=2))) == [Stop(Reason.DEADLINE_PASSED)]


def test_the_sender_s_rate_limits_free_messages_and_not_paid_ones():
    def sent(**given):
        queue = [to(str(chat), deadline=at(seconds=2), **given) for chat in range(1, 21)]
        return sum(isinstance(each, Goes) for each in fates(*queue, bot_per_second=2))

    assert (sent(), sent(paid_broadcast=True)) == (4, 20)


def test_a_closed_topic_refuses_without_using_up_the_group_s_turn():
    shut = {("-1", 5): Reason.TOPIC_CLOSED}

    assert fates(to("-1", topic=5), to("-1", topic=6), shut=shut) == [Refused(Reason.TOPIC_CLOSED), Goes(NOON)]
