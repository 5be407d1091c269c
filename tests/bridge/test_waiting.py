"""Requests that have waited for the bridge, and prompts that wait for a turn."""

from datetime import timedelta

import pytest

from bridge.chat import wording
from db import pruning
from db.bridge import commands
from db.updates import stored_updates
from domain.bridge.conversation import ConversationKey
from sandbox import faults
from sandbox.agent import Approve, Say
from tests.bridge.support import labels
from tests.harness import ADA, BEN, eventually

BOT_ID = 7000000002
QUEUE = "Queue as the next prompt"


@pytest.fixture
def slow(bridge, agent, gate):
    """A turn that runs until the gate opens."""
    agent.will_follow(lambda prompt: [Say("Working"), gate] if prompt == "Slow" else [Say(f"Re: {prompt}")])
    bridge.bot.type(ADA, "Slow")
    bridge.shows("Working")


def offered(bridge, text):
    before = len(bridge.texts())
    bridge.bot.type(ADA, text)
    return eventually(lambda: bridge.bot.messages(ADA)[before:])[0]


def queue(bridge, text):
    offer = offered(bridge, text)
    bridge.bot.press(ADA, QUEUE, message_id=offer.message_id)
    return bridge.shows(f"{wording.QUEUED}\n\n{text}")


def dated(bridge, clock, **age):
    return bridge.clock.time() - (clock.now - timedelta(**age)).timestamp()


def test_an_old_prompt_asks_first_and_runs_once_and_only_for_its_own_chat(clock, bridge, agent):
    bridge.say("Fresh enough", ago=dated(bridge, clock, minutes=4))
    bridge.bot.type(ADA, "Drop the tables", ago=dated(bridge, clock, hours=23))
    offer = bridge.shows(wording.LATE)
    assert (offer.text.endswith("Drop the tables"), labels(offer)) == (True, ["Run it", "Discard"])
    bridge.bot.press_data(BEN, offer.buttons[0][0]["callback_data"])
    bridge.shows(wording.DEAD_BUTTON, BEN)
    assert agent.prompts == ["Fresh enough"]
    for _ in range(2):
        bridge.bot.press(ADA, "Run it", late=True)
    bridge.shows("Re: Drop the tables")
    bridge.settle()

    assert (agent.prompts, labels(bridge.shows(wording.RELEASED))) == (["Fresh enough", "Drop the tables"], [])


def test_what_was_stored_and_not_run_ages_too(clock, idle_bridge, agent, conn):
    bridge, chat = idle_bridge, ConversationKey(BOT_ID, ADA)
    commands.add(conn, chat, "prompt", "From the last release")
    conn.execute("UPDATE tellwell.bridge_commands SET sent_at = NULL")
    for name, argument in (("prompt", "Stored"), ("allow", "")):
        commands.add(conn, chat, name, argument)
    press = {"id": "1", "from": {"id": ADA}, "data": "cw:compact", "message": {"message_id": 1, "chat": {"id": ADA}}}
    stored_updates.store(conn, BOT_ID, [{"update_id": 1, "callback_query": press}])
    clock.advance(minutes=6)
    bridge.start()
    bridge.shows(wording.too_late("compact"))

    assert [text.partition("\n")[0] for text in bridge.texts()] == [
        *[wording.LATE] * 2,
        *map(wording.too_late, ("allow", "compact")),
    ]
    bridge.bot.press(ADA, "Discard")
    bridge.shows(f"{wording.DISCARDED}\n\nStored")
    clock.advance(hours=25)
    bridge.bot.press(ADA, "Run it")
    bridge.shows(wording.DEAD_BUTTON)
    assert (agent.prompts, bridge.count("bridge_held_prompts"), bridge.count("sent_messages")) == ([], 1, 1)
    pruning.prune(conn, timedelta(days=30))
    assert (bridge.count("bridge_held_prompts"), bridge.count("sent_messages")) == (0, 0)


def test_an_allow_does_not_approve_what_was_asked_while_the_bridge_was_away(clock, bridge, agent, gate):
    agent.will_play(Say("Working"), gate, Approve("shell", "make"))
    bridge.bot.type(ADA, "Hi")
    bridge.shows("Working")
    bridge.stop()
    gate.open()
    eventually(lambda: agent.pending_approvals)
    bridge.bot.type(ADA, "/allow", ago=dated(bridge, clock, minutes=1))
    bridge.start()
    bridge.shows(wording.ALLOWED_UNSEEN)
    assert agent.calls("decide") == []
    bridge.say("/allow")

    assert len(agent.calls("decide")) == 1


@pytest.mark.usefixtures("slow")
def test_queued_prompts_survive_a_restart_and_run_in_order_after_the_turn(bridge, agent, gate):
    offered(bridge, "Never tapped")
    _, unwanted, _ = (queue(bridge, text) for text in ("First", "Unwanted", "Second"))
    bridge.bot.press(ADA, "Discard", message_id=unwanted.message_id)
    assert "Queued prompts: 2" in offered(bridge, "/status").text
    bridge.restart()
    bridge.shows("picking your turn up")
    assert agent.prompts == ["Slow"]
    gate.open()
    bridge.shows("Re: Second")
    bridge.settle()

    assert agent.prompts == ["Slow", "First", "Second"]


def test_after_a_long_outage_a_queued_prompt_asks_again(clock, bridge, slow, agent, gate):
    queue(bridge, "Deploy")
    bridge.stop()
    gate.open()
    clock.advance(minutes=30)
    bridge.start()
    bridge.shows(f"{wording.LATE}\n\nDeploy")
    bridge.settle()

    assert (agent.prompts, labels(bridge.shows(wording.UNQUEUED))) == (["Slow"], [])


@pytest.mark.usefixtures("slow")
def test_status_repeats_an_offer_that_was_lost(bridge):
    bridge.bot.will_answer(faults.Disconnect(accept=False))
    bridge.bot.type(ADA, "Next")
    eventually(bridge.failures)
    bridge.bot.type(ADA, "/status")

    assert labels(bridge.shows(wording.BUSY)) == [QUEUE]


@pytest.mark.parametrize(
    ("text", "reply"), [("Go on", wording.DECIDE_FIRST), ("/status", "waiting for you")], ids=["text", "status"]
)
def test_text_during_an_approval_brings_its_card_back_below_the_reply(bridge, agent, text, reply):
    agent.will_play(Approve("shell", "make"))
    bridge.bot.type(ADA, "Hi")
    card = bridge.shows("wants approval")
    bridge.bot.type(ADA, text)
    pointer = bridge.shows(reply)

    below = eventually(lambda: [each for each in bridge.bot.messages(ADA) if each.message_id > pointer.message_id])
    assert ([labels(each) for each in below], agent.calls("decide")) == ([labels(card)], [])
