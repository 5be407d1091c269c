"""Approvals and questions."""

import pytest

from bridge import wording
from sandbox import faults
from sandbox.agent import Approve, Question, Say
from tests.bridge.support import labels
from tests.harness import ADA, BEN, eventually

SHELL = Approve("shell", "rm **/*.tmp", allowed=[Say("Ran it")], denied=[Say("Left it")])


def ask(bridge, agent, *steps):
    agent.will_play(*steps)
    bridge.bot.type(ADA, "Hi")
    return bridge.shows("The agent wants approval")


def test_a_button_works_once_and_only_in_its_own_chat(bridge, agent, gate):
    card = ask(bridge, agent, SHELL, gate)
    allow, _, deny = (row[0]["callback_data"] for row in card.buttons)
    bridge.bot.type(BEN, "Hi")
    bridge.shows("The agent wants approval", BEN)
    bridge.bot.press_data(BEN, allow)
    bridge.shows(wording.DEAD_BUTTON, BEN)
    assert agent.calls("decide") == []

    for data in (allow, allow, deny):
        bridge.bot.press_data(ADA, data)
    bridge.handled()
    eventually(lambda: not bridge.bot.messages(ADA)[0].buttons)

    assert "rm **/*.tmp" in card.text
    assert [call.body for call in agent.calls("decide")] == [{"decision": "allow", "remember": False}]
    assert bridge.texts().count(wording.DEAD_BUTTON) == 2


def test_lasting_access_says_so_and_automatic_approvals_leave_no_buttons(bridge, agent):
    card = ask(bridge, agent, SHELL, SHELL)
    bridge.bot.press(ADA, "Allow everything in this thread")
    bridge.settle()

    assert "“Allow everything in this thread” grants lasting access" in card.text
    assert [call.body["remember"] for call in agent.calls("decide")] == [True]
    assert "Ran it\n\nRan it" in bridge.texts()
    assert not any(message.buttons for message in bridge.bot.messages(ADA))


@pytest.mark.parametrize(
    ("settle", "outcome"),
    [
        (lambda agent, approval: agent.decide(approval, "allow"), "Allowed."),
        (lambda agent, approval: agent.time_out(approval), "Timed out, and so denied."),
        (lambda agent, approval: agent.restart(), "The turn ended first."),
    ],
    ids=["elsewhere", "timeout", "runtime-restart"],
)
def test_the_buttons_go_when_the_approval_is_settled_without_them(bridge, agent, settle, outcome):
    ask(bridge, agent, SHELL)
    settle(agent, agent.pending_approvals[0])
    bridge.settle()

    card = bridge.bot.messages(ADA)[0]
    assert (card.text.endswith(outcome), card.buttons) == (True, [])


def test_there_is_no_typing_while_an_approval_waits(bridge, agent, gate):
    ask(bridge, agent, SHELL, gate)
    bridge.bot.type(ADA, "/status")
    bridge.shows("Turn: waiting for you")
    typed = len(bridge.bot.calls("sendChatAction"))
    bridge.clock.pass_seconds(8)
    assert len(bridge.bot.calls("sendChatAction")) == typed

    bridge.bot.type(ADA, f"/deny {agent.pending_approvals[0]}")
    assert bridge.shows("Left it")
    assert eventually(lambda: len(bridge.bot.calls("sendChatAction")) > typed + 1)


def test_a_card_that_may_not_have_arrived_is_repeated_only_on_request(bridge, agent):
    agent.will_play(SHELL)
    bridge.bot.will_answer(faults.Disconnect(accept=False))
    bridge.bot.type(ADA, "Hi")
    assert eventually(bridge.failures) == [("approval", 1, "uncertain", "connection_dropped")]
    bridge.bot.type(ADA, "/status")
    bridge.shows("The agent wants approval")
    bridge.say("/allow remember")

    assert [call.body for call in agent.calls("decide")] == [{"decision": "allow", "remember": True}]


def test_the_agents_questions_are_answered_by_button_or_in_words(bridge, agent):
    agent.will_play(Question({"Which database?": ["SQLite", "PostgreSQL"], "Its name?": []}), Say("Thanks"))
    bridge.bot.type(ADA, "Hi")
    bridge.shows("Its name?")
    assert labels(bridge.shows("Which database?")) == ["SQLite", "PostgreSQL"]
    bridge.bot.press(ADA, "PostgreSQL")
    bridge.say("orders")

    [call] = agent.calls("answer")
    assert [(each["id"], each["value"]) for each in call.body["answers"]] == [("q1", "PostgreSQL"), ("q2", "orders")]
    assert (agent.prompts, bridge.texts()[-1]) == (["Hi"], "Thanks")
