"""What a restart finds, in this process and after SIGKILL of a real one."""

import json
import threading
from copy import copy

import pytest

from bridge.chat import wording
from config import bot_id_of
from db.bridge import commands, turns
from db.core.connection import column
from domain.bridge.conversation import ConversationKey
from sandbox import Sandbox, faults
from sandbox.agent import Approve, Gate, Say
from tests.bridge.support import MARK, TOKEN, Bridge
from tests.harness import ADA, BEN, eventually

PICKED_UP = "The bridge restarted and is picking your turn up again."
SHELL = Approve("shell", "make", allowed=[Say("Ran it")])
BOT_ID = bot_id_of(TOKEN)


def mid_turn(bridge, agent, *steps):
    agent.will_play(Say("one"), *steps)
    bridge.bot.type(ADA, "Hi")
    bridge.shows("one")


def test_a_turn_that_ended_meanwhile_gets_its_answer_before_the_next_prompt_does(bridge, agent, gate):
    mid_turn(bridge, agent, gate, Say(" two"))
    bridge.stop()
    gate.open()
    eventually(lambda: agent.turns[0]["status"] == "completed")
    agent.will_play(Say("next"))
    bridge.bot.type(ADA, "And then")
    bridge.start()
    bridge.settle()

    assert (bridge.texts(), agent.prompts) == (["one two", PICKED_UP, "next"], ["Hi", "And then"])


@pytest.mark.parametrize("asked", ["before", "meanwhile"])
def test_a_pending_approval_can_be_answered_after_a_restart(bridge, agent, gate, asked):
    mid_turn(bridge, agent, gate, SHELL)
    if asked == "before":
        gate.open()
        bridge.shows("wants approval")
    bridge.stop()
    gate.open()
    eventually(lambda: agent.pending_approvals)
    bridge.start()
    bridge.shows("The agent is waiting for your decision.")
    bridge.shows("wants approval")
    bridge.bot.press(ADA, "Allow once")
    bridge.settle()

    assert (bridge.texts()[0], bridge.texts()[-1]) == ("one", "Ran it")
    assert sum("wants approval" in text for text in bridge.texts()) == 1


def test_a_card_that_was_shown_without_its_subject_is_brought_up_to_date(bridge, agent):
    mid_turn(bridge, agent, Approve("shell", input={"command": "rm -r out"}))
    card = bridge.shows("wants approval")
    bridge.stop()
    bridge.conn.execute("UPDATE tellwell.bridge_turns SET state = state::jsonb #- '{cards,0,ask,subject}'")
    bridge.start()

    [edit] = eventually(lambda: [e for e in bridge.bot.calls("editMessageText") if "rm -r out" in e.params["text"]])
    assert (int(edit.params["message_id"]), bridge.shows("wants approval").buttons) == (card.message_id, card.buttons)


@pytest.mark.parametrize(("minutes", "stale"), [(59, False), (61, True)])
def test_a_turn_last_seen_over_an_hour_ago_gets_only_a_notice(clock, bridge, agent, gate, minutes, stale):
    mid_turn(bridge, agent, gate, Say(" two"))
    bridge.stop()
    clock.advance(minutes=minutes)
    bridge.start()
    bridge.shows("The bridge")
    gate.open()
    bridge.settle()

    assert bridge.texts() == ([f"one {MARK}", wording.STALE] if stale else ["one two", PICKED_UP])
    assert agent.turns[0]["status"] == ("interrupted" if stale else "completed")


def test_stopping_waits_for_a_send_that_is_on_its_way(bridge, agent, gate):
    bridge.bot.will_answer(held := faults.Held())
    mid_turn(bridge, agent, gate, Say(" two"))
    threading.Timer(0.3, held.release).start()
    bridge.restart()
    gate.open()
    bridge.settle()

    assert (bridge.texts(), bridge.failures()) == (["one two", PICKED_UP], [])


def test_a_jump_of_the_databases_clock_does_not_disturb_a_running_turn(clock, bridge, agent, gate):
    mid_turn(bridge, agent, gate, Say(" two"))
    clock.advance(days=2)
    bridge.bot.type(BEN, "/menu")
    bridge.handled()
    gate.open()
    bridge.settle()

    assert bridge.texts() == ["one two"]


@pytest.mark.parametrize(("command", "route"), [("Hi", "start"), ("/compact", "compact")])
@pytest.mark.parametrize("arrived", [True, False])
def test_a_turn_cut_off_as_it_started_is_looked_for_and_never_repeated(bridge, agent, command, route, arrived):
    bridge.say("/new")
    held = faults.Held(faults.Disconnect(accept=arrived))
    agent.will_answer(route, held)
    bridge.bot.type(ADA, command)
    assert held.arrived.wait(30)
    bridge.restart()
    bridge.settle()

    answer = "Re: Hi" if route == "start" else "The thread has been compacted."
    assert bridge.texts()[1:] == ([PICKED_UP, answer] if arrived else [wording.NEVER_STARTED])
    assert len(agent.calls(route)) == 1


@pytest.mark.parametrize(("name", "route"), [("new", "create"), ("interrupt", "interrupt")])
def test_a_command_cut_off_on_its_way_is_reported_and_never_repeated(bridge, agent, gate, name, route):
    if name == "interrupt":
        mid_turn(bridge, agent, gate)
    held = faults.Held(faults.Disconnect(accept=False))
    agent.will_answer(route, held)
    bridge.bot.type(ADA, f"/{name}")
    assert held.arrived.wait(30)
    bridge.restart()
    bridge.handled()

    assert (wording.not_repeated(name) in bridge.texts(), len(agent.calls(route))) == (True, 1)


def test_stored_commands_run_after_a_restart_unless_they_had_begun(idle_bridge, agent, conn):
    commands.add(conn, ConversationKey(BOT_ID, ADA), "resume", "thr_1")
    commands.add(conn, ConversationKey(BOT_ID, ADA), "prompt", "Hi")
    commands.start(conn, commands.waiting(conn, BOT_ID, after=0)[0].id, "a dead process")
    idle_bridge.start()
    idle_bridge.settle()

    assert idle_bridge.texts() == [wording.not_repeated("resume"), "Re: Hi"]


def test_an_update_that_telegram_gives_again_runs_once(bridge, agent):
    bridge.stop()
    bridge.bot.type(ADA, "Hi")
    [update] = bridge.bot.pending_updates
    bridge.bot.will_answer(faults.Raw(200, json.dumps({"ok": True, "result": [update]})), method="getUpdates", times=2)
    bridge.start()
    bridge.settle()

    assert agent.prompts == ["Hi"]


def test_a_process_that_has_lost_a_turn_sends_no_more_of_it(bridge, agent, gate, caplog):
    agent.will_play(gate, Say("one"))
    bridge.bot.type(ADA, "Hi")
    bridge.handled()
    turns.take_over(bridge.conn, BOT_ID, "another process")
    gate.open()
    eventually(lambda: "taken a turn over" in caplog.text)

    assert (bridge.texts(), bridge.count("bridge_turns")) == ([], 1)


def test_a_turn_is_saved_at_intervals_and_not_for_each_event(bridge, agent, monkeypatch):
    saves, save = [], turns.save
    monkeypatch.setattr(turns, "save", lambda *arguments: saves.append(1) or save(*arguments))
    agent.will_play(Say("word " * 400, 1, 0))
    began = bridge.clock.time()
    bridge.say("Hi")

    # Before and after the one send, and every five seconds.
    assert 2 <= len(saves) <= 2 + (bridge.clock.time() - began) / 5


def test_a_second_bridge_stands_by_while_the_first_lives(bridge, agent, gate, caplog):
    caplog.set_level("INFO", "tellwell")
    mid_turn(bridge, agent, gate, Say(" two"))
    first = copy(bridge)
    try:
        bridge.start()
        eventually(lambda: "Standing by" in caplog.text)
        assert len(agent.calls("events")) == 1
    finally:
        first.stop()
    gate.open()
    bridge.settle()

    assert bridge.texts() == ["one two", PICKED_UP]


@pytest.mark.long
def test_twenty_chats_survive_sigkill_with_nothing_lost_or_doubled(conn, clock, database_url, tellwell, agent):
    """The database's clock stands still, so the second process cannot have waited for the lease to lapse."""
    chats, words = range(3001, 3021), [f"word{number}" for number in range(90)]
    unsaved, finish = Gate(), Gate()
    first, second, third = (" ".join(words[start : start + 30]) + " " for start in (0, 30, 60))
    agent.will_follow(lambda prompt: [Say(f"{prompt} {first}"), unsaved, Say(second, 20), finish, Say(third, 20)])
    with Sandbox() as telegram:
        telegram.skip(max(clock.now.timestamp() - telegram.now(), 0))
        bridge = Bridge(conn, database_url, telegram, None)
        settings = bridge.settings | {
            "bridge_allowlist": ",".join(map(str, [*chats, ADA])),
            "bridge_runtime_url": agent.url,
            "bridge_runtime_token": agent.token,
            "log_level": "debug",
        }
        for chat in chats:
            bridge.bot.type(chat, f"chat{chat}")
        killed = tellwell.start("bridge", **settings)
        sent = "SELECT state::jsonb #>> '{answer,parts,0,is_confirmed}' = 'true' FROM tellwell.bridge_turns"
        eventually(lambda: killed.poll() is not None or sum(map(bool, column(conn, sent))) == 20, 120)
        assert killed.poll() is None, killed.output()
        unsaved.open()
        eventually(lambda: all("word59" in bridge.texts(chat)[0] for chat in chats))
        # One more chat is caught with its first message on the wire.
        agent.will_play(Say(first), finish, Say(second + third))
        bridge.bot.will_answer(held := faults.Held(), chat_id=ADA)
        bridge.bot.type(ADA, "caught")
        assert held.arrived.wait(60)
        killed.kill()
        killed.wait()

        restarted = tellwell.start("bridge", **settings)
        eventually(lambda: all(PICKED_UP in bridge.texts(chat) for chat in chats), 120)
        assert {turn["status"] for turn in agent.turns} == {"in_progress"}
        finish.open()
        bridge.settle()
        restarted.terminate()

        assert restarted.wait(60) == 0
        for chat in chats:
            assert bridge.texts(chat) == [" ".join([f"chat{chat}", *words]), PICKED_UP]
        assert [word for word in " ".join(bridge.texts(ADA)).split() if word in words] == words
        assert bridge.failures() == [("answer", 1, "uncertain", "lease_lapsed")]
        assert len(agent.prompts) == 21
        logs = killed.output() + restarted.output()
        assert [secret for secret in (TOKEN.partition(":")[2], agent.token, "word1", "caught") if secret in logs] == []
