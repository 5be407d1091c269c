"""The preview of resuming, held against what is then really sent."""

import re
from collections import Counter
from functools import partial

import pytest

from db.core import calls
from db.senders import controls
from db.support.deliveries import resume_preview
from sandbox import faults
from tests.harness import ADA, BEN, CY

pytestmark = pytest.mark.usefixtures("instant_rounds")

GROUP = -100


def promised(console):
    text = console.open("credentials").text
    labels = {"sent": "Will send on resuming", "expired": "Will expire before their turn", "failed": "Will fail"}
    return +Counter({state: sum(map(int, re.findall(rf"{label} (\d+)", text))) for state, label in labels.items()})


def resume(service, queued, *, step):
    controls.resume_sending(service.conn, actor="staff:olu")
    service.run_due()
    while service.rows("SELECT FROM tellwell.deliveries WHERE finished_at IS NULL AND listed"):
        service.after(seconds=step)
    return Counter(service.fate(each)[0] for each in queued)


def offers(service, people, *, seconds):
    return [
        service.publish("seat_offer", to, action={"deadline": service.clock.ahead(seconds=seconds)}) for to in people
    ]


@pytest.fixture
def pause(service):
    return lambda: controls.pause_sending(service.conn, actor="staff:olu")


def test_twenty_for_one_chat_go_only_as_fast_as_that_chat_takes_them(console, service, pause):
    pause()
    queued = offers(service, ["ada"] * 20, seconds=9)

    assert promised(console) == resume(service, queued, step=1) == {"sent": 9, "expired": 11}


def test_answers_are_taken_to_be_as_slow_as_they_have_been(console, service, telegram, pause):
    held = faults.Held()
    telegram.will_answer(held)
    service.publish("message", "ben")
    with service.in_flight(held):
        service.clock.advance(seconds=2)
    pause()
    offers(service, ["ada"] * 5, seconds=9)

    assert promised(console) == {"sent": 3, "expired": 2}


@pytest.mark.settings(chat_rate_per_second=2, group_rate_per_minute=30)
def test_the_paces_are_those_of_the_workers_and_a_group_s_is_slower(console, service, telegram, pause):
    telegram.add_chat(GROUP)
    pause()
    queued = offers(service, ["ada", f"chat:{GROUP}"] * 8, seconds=3)

    assert promised(console) == resume(service, queued, step=0.5) == {"sent": 6 + 4, "expired": 6}


@pytest.mark.settings(rate_per_second=2)
def test_the_sender_s_own_pace_is_shared_between_chats(console, service, pause):
    pause()
    queued = offers(service, ["ada", "ben", "cy"] * 3, seconds=2.3)

    assert promised(console) == resume(service, queued, step=0.1) == {"sent": 5, "expired": 4}


def test_a_topic_counts_as_closed_until_something_has_arrived_there(console, service, telegram, pause):
    telegram.add_chat(GROUP, topics=[5, 6])
    telegram.close_topic(GROUP, 5)
    for name, topic in (("closed", 5), ("reopened", 6)):
        service.put(name, chat_id=GROUP, thread_id=topic)
    telegram.will_answer(faults.Error(400, "Bad Request: TOPIC_CLOSED"))
    for name in ("reopened", "closed", "reopened"):
        service.publish("message", name)
        service.after(seconds=4)
    pause()
    queued = [service.publish("message", name) for name in ("closed", "closed", "reopened")]

    assert promised(console) == resume(service, queued, step=1) == {"sent": 1, "failed": 2}


def test_nothing_is_promised_for_a_bot_that_no_worker_has(console, service, telegram, pause):
    alerts = telegram.add_bot("7000000003:token-of-the-second-bot", "alerts_bot")
    with_one_bot = service.settings
    service.settings = type(with_one_bot)(
        _env_file=None, **with_one_bot.model_dump(exclude_unset=True), bots={"alerts": {"token": alerts.token}}
    )
    service.restart()
    service.put("ada", bot="alerts", chat_id=ADA)
    service.settings = with_one_bot
    service.restart()
    service.after(minutes=1)
    pause()
    queued = [service.publish("reminder", bot="alerts"), service.publish("reminder")]

    assert "Will not send 1: No running worker has this sender." in console.open("credentials").text
    assert promised(console)["sent"] == resume(service, queued, step=30)["sent"] == 1


def test_what_cannot_go_takes_no_turn_and_is_counted_by_its_reason(console, service):
    tab = console.open("credentials").click("Pause now")
    service.publish("reminder", "cy")
    service.after(minutes=3)
    service.publish("message", "ada")
    service.publish("message", "ben")
    service.put("ben", preference="off")

    text = tab.refresh().text

    assert "Will send on resuming 1 Will expire before their turn 0" in text
    assert "1: The person has switched notifications off. Expired during the hold 1" in text
    tab.click("Resume sending")
    service.run_due()
    assert [len(service.texts(chat)) for chat in (ADA, BEN, CY)] == [1, 0, 0]


def test_beyond_those_that_are_checked_the_chat_s_pace_still_counts(console, service, pause, monkeypatch):
    monkeypatch.setattr(resume_preview, "CHECKED", 2)
    pause()
    offers(service, ["ada"] * 8, seconds=5)

    assert "on resuming About 5 Will expire before their turn About 3" in console.open("credentials").text


@pytest.mark.parametrize(
    ("halt", "said"),
    [(calls.pause_event, "Will go on waiting 3"), (partial(calls.withdraw, body={}), "3: The event was withdrawn.")],
)
def test_a_halted_broadcast_neither_goes_nor_takes_turns(console, service, pause, monkeypatch, halt, said):
    monkeypatch.setattr(resume_preview, "CHECKED", 1)
    pause()
    service.publish("message", ["ada", "ben", "cy"], key="news")
    halt(service.conn, "news")

    text = console.open("credentials").text
    assert ("Will send on resuming 0 " in text, said in text) == (True, True)

    service.publish("message", ["ada", "ben"])
    assert "Will send on resuming About 2 " in console.open("credentials").text
