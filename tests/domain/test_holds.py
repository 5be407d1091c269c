from datetime import timedelta

from domain import delivery as rules
from domain.delivery import Result
from domain.holds import Hold, Holds, hold_of, next_probe
from domain.states import Reason, State
from tests.domain.support import NOON, at, delivery

FROZEN = Result(Reason.ACCOUNT_REFUSED, "400 frozen_method_invalid")


def test_a_refused_account_is_held_for_a_minute_with_its_cause():
    holds = Holds().after(FROZEN, chat_id=1, now=NOON)

    assert hold_of(holds, at(seconds=59)) == Hold(Reason.ACCOUNT_REFUSED, NOON, at(seconds=60))
    assert (holds.refusal, hold_of(holds, at(seconds=60))) == (FROZEN.detail, None)


def test_a_refusal_at_the_next_try_is_the_same_hold_and_a_later_one_is_new():
    holds = Holds().after(FROZEN, chat_id=1, now=NOON)

    assert holds.after(FROZEN, chat_id=1, now=at(seconds=61)).refused_since == NOON
    assert holds.after(FROZEN, chat_id=1, now=at(hours=1)).refused_since == at(hours=1)


def test_a_refused_token_holds_the_sender_itself_only_if_it_has_no_fingerprint():
    assert Holds().after(Result(Reason.TOKEN_REFUSED, credential="abc"), chat_id=1, now=NOON) == Holds()
    assert Holds().after(Result(Reason.TOKEN_REFUSED), chat_id=1, now=NOON).reason(NOON) is Reason.ACCOUNT_REFUSED


def test_a_refusal_of_the_sender_uses_up_no_attempt():
    for refusal in (FROZEN, Result(Reason.TOKEN_REFUSED)):
        sixth = rules.started(delivery(attempts=5), address="1", thread_id=None, part=0, total=1)
        after = rules.after_result(sixth, refusal, NOON, retry_uncertain=True)

        assert (after.state, after.attempts, after.attempts_used, after.check_at) == (State.PENDING, 6, 5, NOON)


def test_a_sender_is_probed_as_often_as_its_trouble_can_pass():
    def after(**trouble):
        well = {"token_refused_at": None, "unreachable_since": None, "is_confirmed": True}
        return next_probe(NOON, **well | trouble) - NOON

    assert after() == timedelta(minutes=10)
    assert after(token_refused_at=at(seconds=10)) == timedelta(seconds=70)
    assert after(token_refused_at=at(seconds=-10), met_refusal=True) == timedelta(seconds=60)
    assert after(token_refused_at=at(seconds=-10), met_refusal=False) == timedelta(seconds=5)
    assert after(unreachable_since=NOON) == after(is_confirmed=False) == timedelta(seconds=5)
