"""The CodeWhale runtime against the scripted server."""

import asyncio
from contextlib import aclosing

import pytest

from bridge.codewhale.events import EXPIRED, ToolCalls
from bridge.codewhale.runtime import CodeWhale
from bridge.runtime import Refused
from bridge.settings import BridgeSettings
from domain.bridge.events import Ask, Asked, Ended, Ending, PromptFile, Settled, Subject
from sandbox import faults
from sandbox.agent import Approve, Gate, Question, Say
from tests.harness import ADA, eventually

REMOVE = Approve("exec_shell", "Runs a command.", input={"command": "rm -r out"})


@pytest.fixture
def runtime(agent):
    """Each call gets a runtime that remembers nothing, as after a restart of the bridge."""
    settings = BridgeSettings(_env_file=None, bridge_runtime_url=agent.url, bridge_runtime_token=agent.token)

    async def call(work):
        made = CodeWhale(settings)
        try:
            return await asyncio.wait_for(work(made), 60)
        finally:
            await made.close()

    return lambda work: asyncio.run(call(work))


def start(runtime, agent, *steps):
    agent.will_play(*steps)
    thread = runtime(lambda it: it.new_thread(None))
    return thread, runtime(lambda it: it.start(thread, "Hi", None))


def first(runtime, thread, kind, since=0):
    async def find(it):
        async with aclosing(it.events(thread, since=since, until=None)) as events:
            return await anext(event async for event in events if isinstance(event.what, kind))

    return runtime(find)


def test_an_approval_has_its_command_wherever_the_turn_is_joined(runtime, agent):
    thread, _ = start(runtime, agent, Say("First"), REMOVE)
    asked = first(runtime, thread, Asked)
    [ask] = asked.what.asks

    assert (ask.subject, len(agent.calls("events"))) == (Subject(command="rm -r out"), 1)
    assert first(runtime, thread, Asked, since=asked.seq - 1) == asked
    assert runtime(lambda it: it.read(thread)).pending == (ask,)


def test_an_approval_is_still_listed_when_its_input_cannot_be_read_again(runtime, agent):
    thread, _ = start(runtime, agent, REMOVE)
    first(runtime, thread, Asked)
    agent.will_answer("events", faults.Error(500, "Down"))

    assert [ask.subject for ask in runtime(lambda it: it.read(thread)).pending] == [None]


@pytest.mark.parametrize(("ended", "subject"), [(True, Subject(command="rm")), (False, None)])
def test_an_id_that_is_used_again_never_shows_the_other_calls_input(ended, subject):
    calls = ToolCalls()
    for item, command in (("a", "ls"), ("b", "rm")):
        tool = {"id": "call_0", "input": {"command": command}}
        calls.note({"event": "item.started", "item_id": item, "payload": {"tool": tool}}, None)
    if ended:
        calls.note({"event": "item.completed", "item_id": "a"}, None)
    asked = calls.note({"event": "approval.required"}, Asked((Ask(request="call_0", title="shell"),)))

    assert asked.asks[0].subject == subject


def test_an_interrupt_denies_the_approval_that_would_hold_the_turn(runtime, agent):
    thread, turn = start(runtime, agent, REMOVE, Say("Went on"))
    first(runtime, thread, Asked)
    runtime(lambda it: it.interrupt(thread, turn))

    assert first(runtime, thread, Ended).what == Ended(Ending.INTERRUPTED)
    assert [call.body for call in agent.calls("decide")] == [{"decision": "deny", "remember": False}]


def test_questions_say_what_they_take_and_each_selection_is_an_answer(runtime, agent):
    options = {"Which?": ["A", "B"], "Sure?": ["Yes", "No"]}
    thread, _ = start(runtime, agent, Question(options, several=["Which?"], options_only=["Sure?"]))
    which, sure = first(runtime, thread, Asked).what.asks
    runtime(lambda it: it.answer(thread, [*((which, choice) for choice in which.choices), (sure, sure.choices[0])]))

    assert [(ask.takes_several, ask.takes_text) for ask in (which, sure)] == [(True, True), (False, False)]
    answers = agent.calls("answer")[0].body["answers"]
    assert [(each["id"], each["label"]) for each in answers] == [("q1", "A"), ("q1", "B"), ("q2", "Yes")]


def test_a_question_that_expires_is_settled_wherever_the_turn_is_joined(runtime, agent):
    thread, _ = start(runtime, agent, Question({"Which?": ["A", "B"]}), Gate())
    asked = first(runtime, thread, Asked)
    agent.time_out(request := agent.pending_questions[0])

    for since in (0, asked.seq):
        assert first(runtime, thread, Settled, since).what == Settled(request, EXPIRED)


def test_no_model_is_sent_unless_one_was_chosen(runtime, agent):
    start(runtime, agent)

    assert ["model" in agent.calls(route)[0].body for route in ("create", "start")] == [False, False]


def test_a_prompt_with_a_file_is_refused_whole(runtime, agent):
    with pytest.raises(Refused):
        runtime(lambda it: it.start("thr_1", "Look", None, [PromptFile("a.png", "image/png", b"x")]))

    assert (runtime(lambda it: it.accepts("image/png")), agent.prompts) == (False, [])


def test_an_approval_that_came_while_the_bridge_was_down_shows_its_command_and_yields_to_an_interrupt(
    bridge, agent, gate
):
    agent.will_play(Say("First"), gate, REMOVE)
    bridge.bot.type(ADA, "Hi")
    bridge.shows("First")
    bridge.stop()
    gate.open()
    eventually(lambda: agent.pending_approvals)
    bridge.start()
    card = bridge.shows("wants approval")
    bridge.say("/interrupt")

    assert card.text.count("rm -r out") == 1
    assert ([turn["status"] for turn in agent.turns], agent.pending_approvals) == (["interrupted"], [])
