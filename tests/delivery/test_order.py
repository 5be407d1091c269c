from contextlib import closing

import pytest

from db.core import calls
from sandbox import faults
from tests.delivery.test_rich_under_faults import document, photo
from tests.harness import ADA, BEN


def say(service, *texts, **fields):
    return [service.publish("message", text=text, **fields) for text in texts]


def test_up_waits_behind_down_which_met_a_502(service, telegram):
    telegram.will_answer(faults.ServerError())
    _, up = say(service, "DOWN", "UP")
    service.run_paced()
    assert (service.texts(ADA), service.fate(up)) == ([], ("pending", "behind_earlier"))

    service.clock.advance(seconds=29)
    service.run_paced()
    assert service.texts(ADA) == ["DOWN", "UP"]


@pytest.mark.settings(chat_rate_per_second=1000)
def test_a_long_line_keeps_its_order_through_several_failures_and_newcomers(service, telegram):
    telegram.will_answer(faults.ServerError(), times=2)
    said = []
    for second in range(0, 170, 10):
        said += [f"{second}a", f"{second}b"]
        say(service, *said[-2:])
        service.run_paced()
        service.after(seconds=10)
    service.run_paced()

    assert service.texts(ADA) == said


@pytest.mark.parametrize("how", ["withdrawn", "superseded"])
def test_a_newcomer_does_not_pass_a_line_whose_first_turns_out_to_be_needless(service, how):
    say(service, "one")
    [needless] = say(service, "two", series="s")
    say(service, "three")
    service.run_due()
    service.clock.advance(seconds=2)
    if how == "withdrawn":
        service.withdraw(needless)
    say(service, "four", series="s" if how == "superseded" else None)

    # As after a nudge, which can come before any sweep.
    service.worker.deliver("default")
    service.run_paced()

    assert service.fate(needless) == ("suppressed", how)
    assert service.texts(ADA) == ["one", "three", "four"]


def test_other_kinds_and_other_chats_pass_it(service, telegram):
    telegram.will_answer(faults.ServerError())
    say(service, "DOWN")
    service.run_due()
    passing = service.publish("invitation"), service.publish("message", "ben")
    service.run_paced()

    assert [service.fate(each)[0] for each in passing] == ["sent", "sent"]
    assert len(service.texts(BEN)) == 1


def test_it_waits_three_minutes_at_most(service, telegram):
    telegram.will_answer(faults.ServerError(), times=3)
    down, up = say(service, "DOWN", "UP")
    for seconds in (0, 29, 120):
        service.clock.advance(seconds=seconds)
        service.run_paced()

    assert (service.fate(down)[1], service.fate(up)[0]) == ("retry_scheduled", "sent")


def test_it_passes_rather_than_expire(service, telegram, clock):
    telegram.will_answer(faults.ServerError())
    say(service, "DOWN")
    [up] = say(service, "UP", action={"deadline": clock.ahead(seconds=25)})
    service.run_paced()

    assert service.fate(up)[0] == "sent"


def test_the_order_outlasts_a_long_hold(service, telegram):
    telegram.will_answer(faults.ServerError())
    say(service, "DOWN")
    service.run_due()
    service.clock.advance(seconds=5)
    say(service, "UP")
    service.clock.advance(hours=1)
    service.run_paced()

    assert service.texts(ADA) == ["DOWN", "UP"]


def test_a_later_one_does_not_pass_a_long_text_that_is_being_rendered(service):
    service.markdown("longer" * 1400)
    say(service, "short")
    service.run_paced()

    assert ["longer" in text for text in service.texts(ADA)] == [True, True, True, False]


def test_a_later_one_does_not_come_between_the_parts_of_a_retry(service, telegram):
    telegram.will_answer(faults.ServerError())
    say(service, "longer " * 1000, "short")
    service.run_paced()
    service.clock.advance(seconds=30)
    service.run_paced()

    assert ["longer" in text for text in service.texts(ADA)] == [True, True, False]


@pytest.mark.settings(concurrency=1)
def test_a_later_one_does_not_pass_a_lapsed_lease_that_no_sweep_has_found(service, telegram, clock):
    held = faults.Held(faults.ServerError())
    telegram.will_answer(held)
    say(service, "DOWN", "UP")
    with closing(service.another_worker()) as other, service.in_flight(held):
        # As when the database is back after a minute, and a claim comes before the first sweep.
        clock.advance(minutes=1)
        other.deliver("default")
        service.sweep(other)
    clock.advance(seconds=30)
    service.run_paced()

    assert service.texts(ADA) == ["DOWN", "UP"]


def test_a_paused_one_in_the_line_does_not_let_later_ones_pass_a_retry(service, telegram):
    telegram.will_answer(faults.ServerError(), times=2)
    say(service, "DOWN")
    say(service, "paused", key="paused")
    service.run_paced()
    calls.pause_event(service.conn, "paused")
    say(service, "UP")
    for seconds in (30, 120):
        service.clock.advance(seconds=seconds)
        service.run_paced()

    assert service.texts(ADA) == ["DOWN", "UP"]


def test_the_three_minutes_run_from_the_failure_of_a_part_that_came_long_after_the_first(service, telegram):
    telegram.will_answer(faults.Succeed(), faults.ServerError())
    say(service, "longer " * 1000, "short")
    service.run_due()
    # As in a hold, which no attempt is spent on.
    service.clock.advance(minutes=10)
    service.run_paced()
    service.clock.advance(seconds=30)
    service.run_paced()

    assert ["longer" in text for text in service.texts(ADA)] == [True, True, False]


def test_a_later_one_does_not_pass_a_second_part_whose_file_is_being_uploaded_to_another_chat(service, telegram):
    held = faults.Held()
    telegram.will_answer(held, method="sendDocument")
    service.publish("message", "ben", attachments=[document("notes.txt")])
    with closing(service.another_worker()) as other, service.in_flight(held):
        say(service, "files", attachments=[photo(), document("notes.txt")])
        say(service, "later")
        for _ in range(3):
            other.deliver("default")
            service.clock.advance(seconds=1)
    service.run_paced()
    service.after(seconds=1)

    arrived = [each.file.name if each.file else each.text for each in telegram.messages(ADA)]
    assert arrived == ["map.png", "notes.txt", "later"]


def test_a_later_one_does_not_pass_a_retry_that_is_itself_kept_behind_a_resumed_one(service, telegram):
    telegram.will_answer(faults.Flood(45), faults.ServerError(), faults.ServerError())
    say(service, "one", key="paused")
    calls.pause_event(service.conn, "paused")
    say(service, "two", "three")
    service.run_due()
    calls.resume_event(service.conn, "paused")
    for seconds in (45, 30, 120):
        service.clock.advance(seconds=seconds)
        service.run_paced()

    assert [text.split()[0] for text in service.texts(ADA)] == ["one", "two", "three"]
