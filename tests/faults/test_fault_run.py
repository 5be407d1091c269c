import pytest

from benchmarks.faults.checks.audit import CHECK_RAISED
from benchmarks.faults.run import fault_run
from benchmarks.faults.stage.receivers import SENDERS

pytestmark = pytest.mark.long

FOR_EVERY_SENDER = (
    "whatever_is_sent_arrived",
    "whatever_arrived_is_confirmed_or_uncertain",
    "every_duplicate_follows_an_uncertain_attempt",
    "there_is_no_seventh_attempt",
    "no_retry_comes_early",
    "no_attempt_begins_after_the_deadline",
    "no_attempt_begins_once_it_is_forbidden",
    "no_token_or_password_is_in_a_log_or_diagnostic",
)
FEATURES = (
    *("a schedule", "a local time", "a follow-up", "an audience", "an alert", "another tool's format", "a key"),
    *("a kind with a batch", "a kind with a cap", "a pin", "links", "video or sound"),
)
FORMATS = ("ntfy", "Slack", "Gotify", "Apprise", "any JSON", "Alertmanager")


def test_the_guarantees_hold_through_every_fault():
    result = fault_run(seed=1, notifications=10_000)

    assert {check: found for check, found in result.violations.items() if found} == {}
    assert result.has_enough_features
    happened = (
        *(f"arrived by {sender}" for sender in SENDERS),
        *(f"fallbacks after {reason}" for reason in ("unlinked", "paused", "sender_held")),
        *("ended sent", "leases lapsed", "duplicates", "commit replies lost", "database crashes"),
        *("standbys promoted", "writes refused for want of space", "gateways killed", "arrived with a file"),
        *("edits that arrived", "closing choices won", "changes posted again", "oks for a message that would go later"),
        *("witnesses' messages that waited", "bots added and removed"),
        *(
            "items sent in a batch",
            "promotions over their cap",
            "follow-ups that started",
            "follow-ups that an answer stopped",
        ),
        *("occurrences published", "replies written"),
        *(f"notifications with {each}" for each in FEATURES),
        *(f"arrived from the format of {each}" for each in FORMATS),
    )
    assert [name for name in happened if not result.figures.get(name)] == []


def test_every_check_fails_when_the_service_is_broken_on_purpose():
    violations = fault_run(seed=1, notifications=1000, sabotaged=True).violations

    assert [check for check, found in violations.items() if not found] == []
    caught = {(check, each.partition(":")[0]) for check, found in violations.items() for each in found}
    assert {(check, sender) for check in FOR_EVERY_SENDER for sender in SENDERS} - caught == set()
    assert [check for check, who in caught if who == CHECK_RAISED] == []
