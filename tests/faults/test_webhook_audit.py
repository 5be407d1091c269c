"""The fault run's judgement of the order in which the webhook took the changes."""

from itertools import permutations

from benchmarks.faults.checks.webhook_audit import out_of_order
from benchmarks.faults.stage.webhook import Posted

LOG = {
    "1": Posted("notification.sent", "k", "ada", None, None),
    "2": Posted("notification.sent", "k", "ben", None, None),
    "3": Posted("action.answered", "k", "ben", "yes", "telegram:2"),
    "4": Posted("recipient.changed", None, "cy", None, "person"),
    "5": Posted("recipient.changed", None, "ben", None, "application"),
}


def test_only_urgent_changes_pass_others_and_they_bring_their_recipients_earlier_ones():
    allowed = {"".join(order) for order in permutations(LOG) if not any(out_of_order({id: LOG[id] for id in order}))}

    assert allowed == {"12345", "21345", "23145", "23415"}
