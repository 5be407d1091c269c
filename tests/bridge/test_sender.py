"""The bridge's bot is a sender, with the holds of any other, and no event can reach it."""

from datetime import timedelta

import pytest

from bridge.chat import wording
from config import bot_id_of
from db.core import calls
from db.core.connection import column, scalar
from db.monitoring import health
from db.senders import controls, registry
from domain.health import problems
from sandbox import faults
from sandbox.agent import Say
from tests.bridge.support import TOKEN
from tests.harness import ADA, BEN, eventually

NAME = f"bridge:{bot_id_of(TOKEN)}"


def troubles(conn):
    return {each.name: each.summary for each in problems(health.snapshot(conn)) if each.name.startswith("bridge")}


def test_floods_in_three_chats_hold_the_bot_across_a_restart(clock, idle_bridge, conn):
    bridge, chats = idle_bridge, (3001, 3002, 3003)
    bridge.settings["bridge_allowlist"] = ",".join(map(str, (*chats, ADA)))
    bridge.start()
    for chat, seconds in zip(chats, (40, 50, 7000), strict=True):
        bridge.bot.will_answer(faults.Flood(seconds), chat_id=chat)
        bridge.bot.type(chat, "/help")
    eventually(lambda: "bridge_slowed" in troubles(conn))
    bridge.stop()
    restarted_at = bridge.clock.time()
    bridge.start()
    bridge.bot.type(ADA, "/menu")
    eventually(bridge.texts)

    assert bridge.clock.time() - restarted_at >= 40
    assert bridge.texts(3003) == []
    held = "SELECT held_until - tellwell.now() FROM tellwell.endpoints WHERE sender = %s ORDER BY address"
    assert column(conn, held, [NAME]) == [timedelta(seconds=each) for each in (40, 50, 7000)]


def test_while_telegram_is_out_of_reach_the_bot_is_held_until_a_probe_gets_through(bridge, agent, gate, telegram, conn):
    agent.will_follow(lambda prompt: [Say("Working"), gate, Say(f" on {prompt}")])
    for chat in (ADA, BEN):
        bridge.bot.type(chat, "it")
        bridge.shows("Working", chat)
    telegram.refuse_connections()
    gate.open()
    unreachable = "SELECT unreachable_since FROM tellwell.senders WHERE name = %s"
    eventually(lambda: scalar(conn, unreachable, [NAME]))
    telegram.accept_connections()
    bridge.settle()

    assert ["".join(bridge.texts(chat)).replace(" ", "") for chat in (ADA, BEN)] == ["Workingonit"] * 2
    assert (scalar(conn, unreachable, [NAME]), bridge.failures()) == (None, [])


def test_a_refused_account_is_a_problem_of_the_service_and_is_tried_again_after_a_minute(bridge, conn):
    bridge.bot.will_answer(faults.Frozen())
    bridge.bot.type(ADA, "Hi")

    assert "refuses the account of its bot" in eventually(lambda: troubles(conn).get("bridge_held"))
    bridge.shows("Re: Hi")
    refused, again = bridge.bot.calls("sendMessage")[:2]
    assert again.at - refused.at >= 60


def test_an_operators_pause_does_not_silence_the_bridge(idle_bridge, conn):
    controls.pause_sending(conn, actor="test")
    idle_bridge.start()

    assert idle_bridge.say("/interrupt") == [wording.IDLE]


def test_no_event_can_name_it_and_no_worker_is_expected_to_have_it(bridge, conn):
    bridge.say("Hi")
    calls.put_recipient(conn, "ada", {"chat_id": ADA})
    calls.put_recipient(conn, "ada", {"chat_id": BEN})
    event = {"key": "1", "kind": "message", "recipients": ["ada"], "data": {"text": "Hi"}, "bot": NAME}

    with pytest.raises(calls.Refusal, match=r"must be one of default$"):
        calls.publish(conn, event)
    assert NAME in column(conn, "SELECT name FROM tellwell.senders")
    assert registry.bots(conn) == ["default"]
    assert [each.name for each in health.snapshot(conn).senders] == ["default"]
    assert scalar(conn, "SELECT array_agg(sender) FROM tellwell.endpoints_of('chat:5')") == ["default"]
