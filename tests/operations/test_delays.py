"""A long queue in one chat is told of, and a clock that is set back delays nothing."""

from datetime import datetime, timedelta

import pytest

from db.core import calls
from sandbox import faults
from tests.harness import ADA, BEN, NOON, hold_lease

GROUP = -500


def metric(api, name):
    return next(float(line.split()[1]) for line in api.get("/metrics").text.splitlines() if line.startswith(name))


def test_a_groups_long_queue_is_a_problem_and_counts_in_the_metric_and_the_estimates(service, telegram, api, clock):
    *_, last = [service.publish("message", f"chat:{GROUP}") for _ in range(216)]
    service.live(seconds=0)
    assert api.get("/ready").json()["problems"] == []
    service.live(minutes=5)

    [problem] = api.get("/ready").json()["problems"]
    assert (problem["name"], problem["waiting"], problem["stops_delivery"]) == ("chat_backlog", 214, False)
    assert f"chat {GROUP} have waited 5 minutes, and the last needs about 11 more" in problem["summary"]
    assert metric(api, "tellwell_oldest_due_seconds") == 300
    status, turn = service.status(last), clock.now + timedelta(seconds=1 + 213 * 3)
    assert "213 messages are ahead of it" in status["explanation"]
    assert datetime.fromisoformat(status["next_attempt_at"]) == turn
    assert datetime.fromisoformat(calls.get_event(service.conn, status["event_key"])["estimated_done_at"]) == turn


def test_a_short_queue_that_an_outage_made_late_is_no_problem(service, api):
    for _ in range(4):
        service.publish("message")
    service.live(hours=1)

    assert api.get("/ready").json()["problems"] == []


def step_back(service, **amount):
    service.clock.move_to(service.clock.now - timedelta(**amount))
    service.worker.note_incidents()


@pytest.mark.settings(rate_per_second=30)
def test_a_broadcast_and_a_reminder_go_on_after_the_clock_is_set_back(service, telegram):
    service.publish("message", ["ada", *(f"chat:{2000 + number}" for number in range(9))])
    service.live(seconds=0)
    step_back(service, hours=1)
    reminder = service.publish("reminder")
    for _ in range(5):
        service.live(seconds=1)

    assert (telegram.message_count, service.fate(reminder)[0]) == (11, "sent")


def test_a_retry_and_a_wait_keep_their_length_and_a_chosen_time_stays(service, telegram, clock):
    telegram.will_answer(faults.Flood(45))
    retried, scheduled = service.publish(), service.publish(to="ben", send_at=clock.ahead(minutes=10))
    service.live(seconds=0)
    step_back(service, hours=1)

    service.live(seconds=44)
    assert service.fate(retried)[0] == "pending"
    service.live(seconds=1)
    assert (service.fate(retried)[0], service.status(scheduled)["next_attempt_at"]) == ("sent", "2027-07-14T12:10:00Z")


def test_an_outage_a_return_and_a_dead_pollers_lease_do_not_outlast_the_step(service, telegram):
    telegram.block(BEN)
    telegram.unblock(BEN)
    service.receive()
    telegram.refuse_connections()
    service.publish("message", text="DOWN")
    service.live(seconds=0)
    step_back(service, hours=1)
    telegram.accept_connections()
    service.publish("message", ["ada", "ben"], text="UP")
    for seconds in (30, 1, 1, 60):
        service.after(seconds=seconds)

    assert (service.texts(ADA), service.texts(BEN)[-1]) == (["DOWN", "UP"], "UP")
    assert hold_lease(service.conn, int(telegram.token.split(":")[0]), "another")


def test_what_was_published_while_no_worker_looked_goes_and_is_in_the_inbox(service):
    notification = service.publish()
    step_back(service, hours=1)
    service.run_due()

    assert (service.clock.now, service.fate(notification)[0]) == (NOON - timedelta(hours=1), "sent")
    assert len(calls.view_inbox(service.conn, "ada")["items"]) == 1
