"""An outage ends for the messages that met it."""

from collections import Counter

import pytest

from console.wording.replies import reply
from db.delivery.timeline import timeline
from db.support.deliveries import details
from sandbox import faults
from tests.harness import ADA, BEN

BAD_GATEWAY = faults.HtmlError(502)
pytestmark = pytest.mark.settings(rate_per_second=30, read_timeout=1)


def go_down(telegram, how):
    if how == "refused":
        telegram.refuse_connections()
        return
    for method in ("sendMessage", "getMe"):
        telegram.will_answer(BAD_GATEWAY if how == "502" else faults.NoAnswer(False), method=method, times=None)


def come_back(telegram):
    telegram.accept_connections()
    telegram.clear_faults()


def live(service, *, seconds, step=1):
    for _ in range(round(seconds / step)):
        service.live(seconds=step)


def problems(api):
    return [each["name"] for each in api.get("/ready").json()["problems"] if not each["is_minor"]]


def incidents(service, notification):
    return [step.detail for step in timeline(service.conn, notification) if step.type == "incident"]


@pytest.mark.parametrize(("how", "hours"), [("refused", 2), ("502", 2), ("timeout", 2), ("refused", 8)])
def test_down_and_up_arrive_in_order_soon_after_a_quiet_outage(service, telegram, api, how, hours):
    go_down(telegram, how)
    down = service.publish("message", text="DOWN")
    service.live(seconds=0)
    for seconds in (30, 600, hours * 3600 - 630):
        service.live(seconds=seconds)
    assert (api.get("/ready").status_code, service.fate(down)) == (503, ("pending", "telegram_unreachable"))

    come_back(telegram)
    service.publish("message", text="UP")
    # Between the probe that ends the hold and the first message.
    service.clock.advance(seconds=5)
    service.sweep()
    assert problems(api) == []
    live(service, seconds=8)

    assert (service.texts(ADA), len(service.attempts(down))) == (["DOWN", "UP"], 2)
    assert (problems(api), [each["cause"] for each in incidents(service, down)]) == ([], ["telegram_unreachable"])


def test_what_is_published_to_an_idle_sender_in_an_outage_spends_no_attempt(service, telegram):
    go_down(telegram, "502")
    live(service, seconds=60, step=30)
    item = service.publish("feed")
    live(service, seconds=60, step=30)
    come_back(telegram)
    service.live(seconds=5)

    assert service.outcomes(item) == ["sent"]


@pytest.mark.parametrize("methods", [["sendMessage"], ["sendMessage", "getMe"]])
def test_ten_seconds_of_502s_strand_few_of_a_feed(service, telegram, methods):
    for method in methods:
        telegram.will_answer(BAD_GATEWAY, method=method, times=None)
    items = service.publish("feed", [f"chat:{2000 + number}" for number in range(200)])
    live(service, seconds=10)
    come_back(telegram)
    live(service, seconds=5)
    # A clock that stands still allows a worker two slots.
    live(service, seconds=8, step=0.07)

    states = Counter(service.fate(each)[0] for each in items)
    assert 1 <= states["uncertain"] <= 5
    assert states["sent"] == telegram.message_count == 200 - states["uncertain"]


def test_502s_on_sends_alone_are_one_incident_until_a_message_gets_through(service, telegram, api, clock):
    began = clock.now
    telegram.will_answer(BAD_GATEWAY, times=None)
    offer = service.publish("seat_offer", action={"deadline": clock.ahead(minutes=30)})
    service.live(seconds=0)
    for minute in range(26):
        service.live(seconds=30)
        assert problems(api) == (["sender_failing"] if minute >= 4 else [])
    come_back(telegram)
    live(service, seconds=300, step=60)
    assert problems(api) == ["sender_failing"]

    service.publish("message", "ben")
    service.live(seconds=0)

    assert (problems(api), service.texts(BEN)) == ([], ["Hello"])
    assert service.rows("SELECT cause, started_at, ended_at FROM tellwell.incidents") == [
        {"cause": "sender_failing", "started_at": began, "ended_at": clock.now}
    ]
    assert "until 12:18, we got no proper answers from Telegram" in reply(details.read(service.conn, offer))


def test_a_long_run_of_502s_on_sends_alone_costs_most_deliveries_no_attempt(service, telegram):
    telegram.will_answer(BAD_GATEWAY, times=None)
    items = service.publish("feed", [f"chat:{2000 + number}" for number in range(20)])
    others = service.publish("message", [f"chat:{3000 + number}" for number in range(40)])
    live(service, seconds=120, step=2)
    come_back(telegram)
    live(service, seconds=31)
    live(service, seconds=1, step=0.1)

    # Only the two requests that met the outage first were no trials.
    first = [f"chat:{send.chat_id}" for send in service.sends()[:2]]
    assert {service.fate(each)[0] for each in items if service.status(each)["recipient"] not in first} == {"sent"}
    assert {service.fate(each)[0] for each in others} == {"sent"}
    assert Counter(len(service.attempts(each)) for each in others).keys() == {1, 2}
    assert sum(len(service.attempts(each)) == 2 for each in others) <= 18


def test_a_chat_that_always_fails_does_not_stop_the_others(service, telegram):
    telegram.will_answer(faults.ServerError(), chat_id=ADA, times=None)
    for _ in range(30):
        service.publish("seat_offer", action={"deadline": service.clock.ahead(hours=1)})
    live(service, seconds=20, step=2)
    behind = service.publish("discovery", "ben")
    live(service, seconds=6)

    assert service.fate(behind)[0] == "sent"


@pytest.mark.settings(concurrency=1)
def test_one_failure_delays_nobody_else(service, telegram):
    telegram.will_answer(faults.ServerError())
    published = service.publish(to=["ada", "ben", "cy"])
    service.run_due()

    assert [service.fate(each)[0] for each in published] == ["pending", "sent", "sent"]


@pytest.mark.settings(rate_per_second=1000)
def test_a_second_worker_makes_no_trial_while_one_is_out(service, telegram):
    telegram.will_answer(faults.ServerError(), held := faults.Held())
    service.publish()
    service.run_due()
    service.publish(to=["ben", "cy"])
    other = service.another_worker()
    with service.in_flight(held):
        service.run_due(other)
        assert len(service.sends()) == 2
    other.close()

    assert telegram.message_count == 2


@pytest.mark.settings(rate_per_second=1000, read_timeout=20)
def test_a_slow_confirmation_from_before_an_outage_lets_no_feed_run_into_it(service, telegram, clock):
    telegram.will_answer(held := faults.Held())
    telegram.will_answer(BAD_GATEWAY, times=None)
    service.publish()
    other = service.another_worker()
    with service.in_flight(held):
        clock.advance(seconds=1)
        service.publish(to=["ben", "cy"])
        service.run_due(other)
        items = service.publish("feed", [f"chat:{2000 + number}" for number in range(20)])
    other.close()
    come_back(telegram)
    live(service, seconds=6)

    # With nothing else to try, one item is the trial.
    assert Counter(service.fate(each)[0] for each in items) == {"sent": 19, "uncertain": 1}


def test_an_offer_that_met_two_502s_and_ran_out_names_them(service, telegram, clock):
    telegram.will_answer(BAD_GATEWAY, times=2)
    offer = service.publish("seat_offer", action={"deadline": clock.ahead(minutes=2)})
    live(service, seconds=150, step=30)

    assert "What its last attempt met: Telegram answered with an error" in service.status(offer)["explanation"]
    assert "no proper answer from Telegram" in reply(details.read(service.conn, offer))
