import threading

import pytest

from sandbox import faults
from tests.harness import ADA, BEN


def chats(count):
    return [f"chat:{chat}" for chat in range(1, count + 1)]


def test_a_chat_gets_one_message_a_second_in_order_and_holds_up_no_other(service):
    for number in range(3):
        service.publish("message", text=f"{number}")
    service.publish("message", "ben")

    service.run_due()
    assert (service.texts(ADA), len(service.texts(BEN))) == (["0"], 1)
    service.after(seconds=0.999)
    assert service.texts(ADA) == ["0"]
    service.publish("message", text="3")
    service.after(seconds=0.001)
    assert service.texts(ADA) == ["0", "1"]
    service.run_paced()
    assert service.texts(ADA) == ["0", "1", "2", "3"]


def test_a_group_gets_twenty_a_minute(service):
    for _ in range(25):
        service.publish("message", "chat:-7")
    service.run_due()
    for _ in range(59):
        service.after(seconds=1)

    assert len(service.texts(-7)) == 20


@pytest.mark.settings(rate_per_second=30)
def test_workers_share_one_pace(service, clock):
    other = service.another_worker()
    service.publish("message", chats(100))
    for _ in range(21):
        service.run_due()
        service.run_due(other)
        clock.advance(seconds=0.049)
    other.close()

    assert len(service.sends()) == 30


@pytest.mark.settings(rate_per_second=30)
def test_a_reminder_overtakes_a_broadcast(service):
    service.publish("discovery", chats(200))
    service.run_due()
    already = len(service.sends())

    service.publish("reminder")
    service.after(seconds=0.034)

    assert [send.chat_id for send in service.sends()[already:]] == [ADA]


def test_the_most_urgent_of_those_waiting_on_a_chat_goes_first(service, clock):
    service.publish("message", text="first")
    service.run_due()
    for kind in ("discovery", "invitation", "message", "commitment_update", "seat_offer", "reminder"):
        service.publish(kind, action={"deadline": clock.ahead(hours=1)})
    service.run_paced()

    order = service.rows(
        "SELECT kind FROM tellwell.deliveries JOIN tellwell.sent_messages ON delivery_id = id ORDER BY message_id"
    )[1:]
    assert [row["kind"] for row in order] == [
        "reminder",
        "seat_offer",
        "commitment_update",
        "message",
        "invitation",
        "discovery",
    ]


def test_a_chat_has_one_request_in_flight_however_long_it_takes(service, telegram):
    held, other = faults.Held(), service.another_worker()
    telegram.will_answer(held)
    service.publish("message")
    second = service.publish("message")

    with service.in_flight(held):
        service.clock.advance(seconds=10)
        service.run_due(other)
        assert (len(service.sends()), service.status(second)["attempts"]) == (1, 0)
    other.close()


@pytest.mark.settings(concurrency=8)
def test_one_actor_keeps_many_requests_in_flight_and_claims_no_more_than_that(service, telegram):
    held = faults.Held()
    telegram.will_answer(held, times=8)
    service.publish("message", chats(20))

    with service.in_flight(held):
        telegram.wait_for(lambda: len(service.sends()) == 8)
        assert len(service.rows("SELECT FROM tellwell.deliveries WHERE state = 'sending'")) == 8
    assert telegram.message_count == 20


@pytest.mark.settings(rate_per_second=100_000, concurrency=7)
def test_several_workers_send_each_message_once(service, telegram):
    workers = [service.another_worker() for _ in range(3)]
    service.publish("message", chats(300))
    threads = [threading.Thread(target=service.run_due, args=[worker]) for worker in workers]
    for thread in threads:
        thread.start()
    for thread, worker in zip(threads, workers, strict=True):
        thread.join()
        worker.close()

    assert sorted(send.chat_id for send in service.sends()) == list(range(1, 301))
