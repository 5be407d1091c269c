from dataclasses import replace

import pytest

from domain.delivery import Result
from domain.health import Problem, Snapshot, problems
from domain.health.facts import BridgeHealth, CredentialHealth, PollerHealth, Polling, SenderHealth, Verdict
from domain.health.incidents import Incident, reconcile, to_blame
from domain.senders.holds import Hold, Holds, hold_of
from domain.states import Reason
from tests.domain.support import NOON, at

BAD_GATEWAY, FINE = Result(Reason.SERVER_ERROR, "502"), Result(Reason.CONFIRMED)
LISTENING = PollerHealth(polled_at=NOON, is_silent=False, trouble=None)


def bot(holds=None, *, poller=LISTENING, **facts):
    holds = holds or Holds()
    usual = {"is_served": True, "due_since": None, "last_request_at": None, "unanswered_checks_since": None}
    hold = hold_of(holds, NOON)
    return SenderHealth(name="default", channel="telegram", holds=holds, hold=hold, poller=poller, **usual | facts)


def found(*senders, **facts):
    return problems(Snapshot(now=NOON, workers=1, paused_at=None, paused_by=None, senders=senders, **facts))


def after(*results, holds=None):
    holds = holds or Holds()
    for place, result in enumerate(results):
        holds = holds.after(result, chat_id=place, now=at(seconds=place))
    return holds


def test_three_requests_in_a_row_without_a_proper_answer_are_an_outage_since_the_first():
    [outage] = found(bot(after(BAD_GATEWAY, Result(Reason.TIMEOUT), BAD_GATEWAY), waiting=1200))

    assert (outage.name, outage.stops_delivery) == ("sender_failing", True)
    assert outage.extent == "It began at 2027-07-14 12:00:00 UTC. 1,200 deliveries are waiting."
    assert found(bot(after(BAD_GATEWAY, BAD_GATEWAY))) == []


@pytest.mark.parametrize(
    ("reason", "goes_on"),
    [
        (Reason.CONFIRMED, False),
        (Reason.BLOCKED, False),
        (Reason.LEASE_LAPSED, True),
        (Reason.NOT_STARTED, True),
        (Reason.UNEXPECTED_REFUSAL, True),
    ],
)
def test_only_a_proper_answer_ends_an_outage(reason, goes_on):
    assert after(*[BAD_GATEWAY] * 3, Result(reason)).is_failing is goes_on


def test_a_good_probe_ends_an_outage_only_if_probes_had_failed_too():
    failing = after(*[BAD_GATEWAY] * 3)

    assert failing.after_probe(FINE, at(hours=9)).is_failing
    assert not failing.after_probe(BAD_GATEWAY, at(seconds=5)).after_probe(FINE, at(seconds=10)).is_failing


def test_two_failed_probes_alone_find_an_outage_and_a_good_one_ends_it():
    once = Holds().after_probe(BAD_GATEWAY, NOON)
    twice = once.after_probe(BAD_GATEWAY, at(seconds=5))

    assert (found(bot(once)), [(each.name, each.since) for each in found(bot(twice))]) == (
        [],
        [("telegram_unreachable", NOON)],
    )
    assert twice.after_probe(FINE, at(seconds=10)) == Holds()


@pytest.mark.parametrize(
    ("facts", "state", "problem"),
    [
        ({}, Polling.LISTENING, None),
        ({"failing_since": NOON, "trouble": "server_error: 502"}, Polling.FAILING, "poller_interrupted"),
        ({"is_stopped": True}, Polling.STOPPED, "poller_interrupted"),
        ({"conflicts": 2, "conflict_at": NOON}, Polling.CONTESTED, "poller_conflict"),
        ({"is_silent": True}, Polling.SILENT, "poller_dead"),
    ],
)
def test_a_poller_is_listening_only_while_it_has_no_problem(facts, state, problem):
    poller = replace(LISTENING, **facts)

    assert (poller.state(NOON), [each.name for each in found(bot(poller=poller))]) == (state, [problem] * bool(problem))


def test_a_token_is_accepted_only_if_it_was_checked_lately():
    checked = bot(credential=CredentialHealth(fingerprint="abc", probed_at=NOON))

    assert [checked.verdict(at(seconds=s)) for s in (90, 91)] == [Verdict.ACCEPTED, Verdict.NOT_CHECKED_LATELY]


def test_a_bridge_whose_token_is_refused_is_down_at_once_and_delivery_is_not():
    refused = replace(LISTENING, failing_since=NOON, trouble="token_refused: 401")

    [problem] = found(bot(), bridges=[BridgeHealth(LISTENING), BridgeHealth(refused)])

    assert (problem.name, problem.stops_delivery, "BRIDGE_BOT_TOKEN" in problem.fix) == ("bridge_down", False, True)


def test_a_bridge_on_hold_is_one_problem_and_none_beside_a_poller_that_fails():
    failing = replace(LISTENING, failing_since=NOON, is_silent=True)
    out_of_reach, flooded = Hold(Reason.TELEGRAM_UNREACHABLE, NOON), Hold(Reason.BOT_HELD, NOON)
    bridges = [
        BridgeHealth(LISTENING, out_of_reach),
        BridgeHealth(failing, out_of_reach),
        BridgeHealth(LISTENING, flooded),
    ]

    assert [(each.name, each.is_minor, each.stops_delivery) for each in found(bot(), bridges=bridges)] == [
        ("bridge_held", False, False),
        ("bridge_down", False, False),
        ("bridge_slowed", True, False),
    ]


def test_an_incident_begins_when_its_problem_did_and_is_over_when_that_is_gone():
    old = Incident(cause="token_refused", sender="alerts", started_at=NOON)
    same = Incident(cause="sender_failing", sender="email", started_at=NOON)
    now = [
        Problem("token_refused", "", "", sender="default", since=at(seconds=3)),
        Problem("sender_failing", "", "", sender="email"),
        Problem("check_failed", "", "", sender="email"),
    ]

    begun, over = reconcile([old, same], now, at(seconds=9))

    assert (begun, over) == ([replace(old, sender="default", started_at=at(seconds=3))], [old])


def test_only_an_outage_that_lasted_to_the_deciding_moment_is_blamed():
    passed = Incident(cause="sending_paused", sender=None, started_at=NOON, ended_at=at(minutes=1))
    stall = Incident(cause="queue_stalled", sender="default", started_at=NOON)
    refusal = Incident(cause="token_refused", sender="default", started_at=at(minutes=2))

    assert to_blame([passed, stall, refusal], at(minutes=5)) == refusal
    assert to_blame([passed], at(minutes=5)) is None
