from datetime import timedelta

import pytest

from domain.delivery import Result
from domain.delivery import lifecycle as rules
from domain.senders.holds import SERVER_FAILURES, Hold, Holds, hold_of, next_probe
from domain.states import Reason, State
from tests.domain.support import NOON, at, delivery

FROZEN = Result(Reason.ACCOUNT_REFUSED, "400 frozen_method_invalid")
BAD_GATEWAY, FINE = Result(Reason.SERVER_ERROR, "502"), Result(Reason.CONFIRMED)


def test_a_refused_account_is_held_for_a_minute_with_its_cause():
    holds = Holds().after(FROZEN, chat_id=1, now=NOON)

    assert hold_of(holds, at(seconds=59)) == Hold(Reason.ACCOUNT_REFUSED, NOON, at(seconds=60))
    assert (holds.refusal, hold_of(holds, at(seconds=60))) == (FROZEN.detail, None)


def test_a_refusal_lasts_until_a_message_gets_through_after_its_hold():
    holds = Holds().after(FROZEN, chat_id=1, now=NOON)

    assert holds.after(FROZEN, chat_id=1, now=at(hours=1)).refused_since == NOON
    assert holds.after(FINE, chat_id=1, now=at(seconds=1)) == holds.after_probe(FINE, at(hours=1)) == holds
    assert holds.after(FINE, chat_id=1, now=at(seconds=61)) == Holds()


@pytest.mark.parametrize("reason", sorted(SERVER_FAILURES))
def test_a_failure_and_then_a_failed_probe_hold_the_sender_until_a_probe_is_answered(reason):
    held = Holds().after(Result(reason), chat_id=1, now=NOON).after_probe(Result(reason), NOON)
    lifted = held.after_probe(FINE, at(hours=8))

    assert hold_of(held, at(hours=8)) == Hold(Reason.TELEGRAM_UNREACHABLE, NOON)
    assert (hold_of(lifted, at(hours=8)), lifted.is_failing, lifted.trials_since) == (None, False, NOON)
    assert lifted.after(FINE, chat_id=1, now=at(hours=8)) == Holds()
    assert lifted.after(BAD_GATEWAY, chat_id=1, now=at(hours=8)).is_failing


def test_one_failure_costs_no_more_than_a_probe_and_a_run_of_them_a_few_seconds_each():
    holds = Holds().after(BAD_GATEWAY, chat_id=1, now=NOON).after_probe(FINE, NOON)
    assert holds.resting_until is None

    for seconds, rest in ((0, 4), (24, 6), (3600, 10)):
        holds = holds.after(BAD_GATEWAY, chat_id=1, now=at(seconds=seconds)).after_probe(FINE, at(seconds=seconds))
        assert holds.resting_until == at(seconds=seconds + rest)


def test_two_failures_are_forgotten_and_three_are_not():
    two = Holds().after(BAD_GATEWAY, chat_id=1, now=NOON).after(BAD_GATEWAY, chat_id=1, now=NOON)

    assert two.after_probe(FINE, at(minutes=6)) == Holds()
    assert two.after(BAD_GATEWAY, chat_id=1, now=NOON).after_probe(FINE, at(days=6)).is_failing


def test_a_refused_token_holds_the_sender_itself_only_if_it_has_no_fingerprint():
    assert Holds().after(Result(Reason.TOKEN_REFUSED, credential="abc"), chat_id=1, now=NOON) == Holds()
    assert Holds().after(Result(Reason.TOKEN_REFUSED), chat_id=1, now=NOON).refused_since == NOON


def test_a_refusal_of_the_sender_uses_up_no_attempt():
    for refusal in (FROZEN, Result(Reason.TOKEN_REFUSED)):
        sixth = rules.started(delivery(attempts=5), address="1", thread_id=None, part=0, total=1)
        after = rules.after_result(sixth, refusal, NOON, retry_uncertain=True)

        assert (after.state, after.attempts, after.attempts_used, after.check_at) == (State.PENDING, 6, 5, NOON)


def test_a_sender_is_probed_as_often_as_its_trouble_can_pass():
    def after(**trouble):
        well = {"token_refused_at": None, "is_confirmed": True}
        return next_probe(NOON, **well | trouble) - NOON

    assert after() == timedelta(minutes=10)
    assert after(token_refused_at=at(seconds=10)) == timedelta(seconds=70)
    assert after(token_refused_at=at(seconds=-10), met_refusal=True) == timedelta(seconds=60)
    assert after(token_refused_at=at(seconds=-10), met_refusal=False) == timedelta(seconds=5)
    assert after(is_failing=True) == after(is_confirmed=False) == timedelta(seconds=5)


def test_an_answer_to_a_request_from_before_an_outage_does_not_end_it():
    failing = Holds()
    for _ in range(3):
        failing = failing.after(BAD_GATEWAY, chat_id=1, now=NOON)
    late = failing.after(FINE, chat_id=2, now=at(seconds=1), asked_at=at(seconds=-1))

    assert (late.is_failing, late.trials_since, late.resting_until) == (True, NOON, None)
    assert late.after(FINE, chat_id=2, now=at(seconds=2), asked_at=at(seconds=1)) == Holds()
