"""Compares what the webhook took with the log. The rules are restated here, and not taken from the service."""

from collections.abc import Iterator

from benchmarks.faults.checks.outcome import Outcome
from benchmarks.faults.stage.webhook import Posted

_URGENT = ("action.", "alert.", "audience.", "message.", "recipient.linked", "recipient.returned")
# Ids sort as text in the log's order, and all of them before this.
_END = "~"


def every_change_is_posted_in_order(outcome: Outcome) -> Iterator[str]:
    for change, type_ in outcome.logged.items():
        if change not in outcome.posted or outcome.posted[change].type != type_:
            yield f"any sender: the webhook never took {change}, a {type_}"
    yield from out_of_order(outcome.posted)


def out_of_order(posted: dict[str, Posted]) -> Iterator[str]:
    """Only an urgent change passes others, with its recipient's earlier ones.

    Nothing passes an urgent change, or a change of the same recipient.
    """
    # The oldest among those that were first taken later: of all, of the urgent ones, and of each recipient.
    oldest, oldest_urgent, oldest_of = _END, _END, dict[str, str]()
    hurried = set()
    for id_, change in reversed(posted.items()):
        is_urgent = change.type.startswith(_URGENT) or change.by == "person"
        if is_urgent:
            hurried.add(change.recipient)
        own = oldest_of.get(change.recipient, _END)
        may_not_pass = min(oldest_urgent, own) if change.recipient in hurried else oldest
        if may_not_pass < id_:
            yield f"any sender: the webhook first took {may_not_pass} after {id_}"
        oldest, oldest_of[change.recipient] = min(oldest, id_), min(own, id_)
        if is_urgent:
            oldest_urgent = min(oldest_urgent, id_)
