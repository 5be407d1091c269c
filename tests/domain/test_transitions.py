import runpy
from pathlib import Path

import pytest

from domain.delivery import Result
from domain.delivery import lifecycle as rules
from domain.delivery.transitions import ForbiddenTransition
from domain.states import Reason, State
from tests.domain.support import NOON, delivery

DOCS = Path(__file__).parents[2] / "docs"


def test_the_diagram_in_the_docs_is_the_table():
    assert runpy.run_path(str(DOCS / "state_diagram.py"))["diagram"]() in (DOCS / "architecture.md").read_text()


@pytest.mark.parametrize(
    "change",
    [
        lambda sent: rules.started(sent, address="1", thread_id=None, part=0, total=1),
        lambda sent: rules.ended(sent, Reason.WITHDRAWN, NOON),
        lambda sent: rules.retried_by_hand(sent, NOON),
        lambda sent: rules.after_result(sent, Result(Reason.TIMEOUT), NOON, retry_uncertain=True),
    ],
)
def test_what_is_sent_stays_sent(change):
    with pytest.raises(ForbiddenTransition):
        change(delivery(state=State.SENT))


@pytest.mark.parametrize(("doubts", "state"), [(0, State.FAILED), (1, State.UNCERTAIN)])
def test_an_item_shares_the_fate_of_a_digest_that_fails_and_keeps_its_own_doubt(doubts, state):
    digest = delivery(state=State.UNCERTAIN, reason=Reason.BLOCKED, doubts=2, last_error="blocked")
    item = rules.item_after_batch(delivery(digest_id=9, doubts=doubts), digest, NOON)

    assert (item.state, item.reason, item.last_error) == (state, Reason.BLOCKED, "blocked")


def test_an_item_that_a_sent_digest_never_carried_starts_afresh():
    item = rules.item_after_batch(delivery(digest_id=9), delivery(state=State.SENT), NOON)

    assert (item.state, item.digest_id, item.check_at) == (State.PENDING, None, NOON)
