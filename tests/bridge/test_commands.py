"""Who is admitted, and what the commands and buttons do."""

import pytest

from bridge import message_reader
from bridge.chat import wording
from sandbox import faults
from sandbox.agent import Say
from tests.bridge.support import labels
from tests.harness import ADA, BEN, CY, eventually

GROUP = -500


def message_from(chat_id, **content):
    sender = {"id": chat_id, "is_bot": False, "first_name": "A"} | content.pop("sender", {})
    chat = {"id": chat_id, "type": "private"}
    return {"message": {"message_id": 9, "date": 4_000_000_000, "chat": chat, "from": sender} | content}


@pytest.mark.settings(bridge_allowlist="")
def test_an_empty_allowlist_admits_nobody_and_the_refusal_gives_the_id(bridge, agent):
    bridge.bot.type(ADA, "Hi")

    assert f"Your user id is {ADA}." in bridge.shows("allowlist").text
    assert agent.calls("create") == []


def test_a_strangers_button_is_refused_too(bridge, agent):
    bridge.bot.press_data(CY, "cw:new")

    assert str(CY) in eventually(lambda: bridge.bot.toasts)[0]
    assert (agent.calls("create"), bridge.count("bridge_commands")) == ([], 0)


@pytest.mark.settings(bridge_allowlist="@Cy_Smith")
def test_a_username_admits_bots_are_ignored_and_only_text_is_passed_on(bridge, agent):
    cy = {"username": "cy_smith"}
    bridge.bot.push_update(message_from(CY, text="From a bot", sender=cy | {"is_bot": True}))
    bridge.bot.push_update(message_from(CY, location={"latitude": 1, "longitude": 1}, sender=cy))
    bridge.bot.push_update(message_from(CY, text="Hi", sender=cy))
    bridge.settle()

    assert bridge.shows(wording.TEXT_ONLY, CY)
    assert agent.prompts == ["Hi"]


def test_groups_are_refused_unless_they_are_switched_on(bridge, agent):
    bridge.bot.type(GROUP, "/cw Hi", user_id=ADA)

    assert bridge.shows(wording.NO_GROUPS, GROUP)
    assert agent.prompts == []


@pytest.mark.settings(bridge_allow_groups=True)
def test_in_a_group_only_prefixed_text_counts_and_the_answer_stays_in_its_topic(bridge, agent):
    bridge.bot.add_chat(GROUP, topics=[7])
    eventually(lambda: bridge.bot.commands)
    for text in ("Just chatting", "/cw@other_bot Hi", "/cw@agent_bot Hello"):
        bridge.say(text, GROUP, user_id=ADA, thread_id=7)

    assert agent.prompts == ["Hello"]
    assert [(message.text, message.thread_id) for message in bridge.bot.messages(GROUP)] == [("Re: Hello", 7)]


@pytest.mark.settings(bridge_allow_groups=True)
def test_in_a_group_advice_names_commands_as_they_must_be_typed_there(idle_bridge):
    bridge = idle_bridge
    bridge.bot.set_privacy(False)
    bridge.start()
    bridge.say("/cw", GROUP, user_id=ADA)
    bridge.say("/cw /resume nothing", GROUP, user_id=ADA)

    listed, advice = (message.text for message in bridge.bot.messages(GROUP))
    assert (listed.startswith("Write after /cw,"), "\n/cw /interrupt:" in listed) == (True, True)
    assert advice == "This conversation has no such thread. /cw /threads lists its own."


def test_plain_text_and_unknown_commands_reach_the_agent_as_typed(bridge, agent):
    for text in ("a *b*\n<c> \x00", "/review now", "/PROMPT@agent_bot /new"):
        bridge.say(text)

    assert (agent.prompts, len(agent.calls("create"))) == (["a *b*\n<c> \x00", "/review now", "/new"], 1)


def test_a_chat_lists_and_resumes_only_its_own_threads(bridge, agent):
    bridge.say("Secret plans")
    adas = agent.calls("start")[0].path.split("/")[3]
    bridge.say("/new")
    bridge.say("/threads")
    button = bridge.bot.messages(ADA)[-1].buttons[0][0]["callback_data"]

    assert bridge.say("/threads", BEN) == [wording.NO_THREAD]
    assert bridge.say(f"/resume {adas}", BEN) == [wording.NOT_YOUR_THREAD]
    bridge.bot.press_data(BEN, button)
    bridge.bot.press_data(ADA, button)
    bridge.say("More")
    assert bridge.texts(BEN)[-1] == wording.NOT_YOUR_THREAD
    assert "Secret plans" in bridge.texts()[2]
    assert agent.calls("start")[1].path == agent.calls("start")[0].path


def test_each_button_of_the_menu_does_its_work(bridge, agent):
    bridge.say("/model large")
    bridge.say("Hi")
    bridge.say("/menu")
    replies = {}
    for label in labels(bridge.bot.messages(ADA)[-1]):
        bridge.bot.press(ADA, label)
        bridge.settle()
        replies[label] = bridge.texts()[-1]
    bridge.say("Again")

    assert "Model: large\nTurn: none" in replies["Status"]
    assert "Branch: main" in replies["Status"]
    assert replies["New thread"].startswith("Started a new thread")
    assert replies["Threads"].startswith("1. Empty (current)")
    assert (replies["Interrupt"], replies["Compact"]) == (wording.IDLE, "The thread has been compacted.")
    assert "/resume" in replies["Help"]
    assert [call.body.get("model") for call in agent.calls("start")] == ["large", None]


def test_while_a_turn_streams_its_chat_can_interrupt_it_and_other_chats_go_on(bridge, agent, gate):
    agent.will_follow(lambda prompt: [Say(prompt), gate] if prompt == "Slow" else [Say(prompt)])
    bridge.bot.type(ADA, "Slow")
    bridge.shows("Slow")
    bridge.bot.type(BEN, "Quick")
    bridge.bot.type(ADA, "Too soon")
    eventually(lambda: bridge.texts(BEN) == ["Quick"])
    bridge.say("/interrupt")

    assert bridge.texts() == ["Slow\n\nInterrupted.", wording.BUSY, wording.INTERRUPTING]
    assert agent.prompts == ["Slow", "Quick"]


def test_a_chat_that_telegram_holds_can_still_interrupt(bridge, agent, gate):
    agent.will_play(gate)
    bridge.bot.will_answer(faults.Flood(100_000))
    for text in ("Hi", "/status", "/interrupt"):
        bridge.bot.type(ADA, text)

    assert eventually(lambda: [turn["status"] for turn in agent.turns] == ["interrupted"])


def test_an_error_in_one_update_skips_no_later_one(bridge, agent, monkeypatch, caplog):
    def unless_cursed(real):
        return lambda text: real(text) if "Cursed" not in text else {}[text]

    monkeypatch.setattr(message_reader, "read_command", lambda text, name: {}[text] if "Doomed" in text else None)
    monkeypatch.setattr(wording, "title_of", unless_cursed(wording.title_of))
    for text in ("Doomed", "Cursed", "Fine"):
        bridge.bot.type(ADA, text)
    bridge.settle()
    bridge.shows(wording.BROKE)

    assert agent.prompts == ["Fine"]
    assert [word for word in ("Doomed", "Cursed", "Fine") if word in caplog.text] == []


@pytest.mark.parametrize(("arrived", "text"), [(True, "Re: Hi"), (False, wording.NEVER_STARTED)])
def test_a_prompt_whose_answer_was_lost_is_looked_for_and_never_repeated(bridge, agent, arrived, text):
    bridge.say("Earlier")
    agent.will_answer("start", faults.Disconnect(accept=arrived))

    assert (bridge.say("Hi"), agent.prompts) == ([text], ["Earlier", "Hi"])


def test_a_runtime_that_is_away_or_refuses_is_reported(bridge, agent):
    agent.will_answer("start", faults.Error(400, f"Unknown model for {agent.token}"))
    bridge.bot.type(ADA, "Hi")
    assert bridge.shows("refused").text == "The agent refused: Unknown model for [hidden]"
    agent.refuse_connections()
    bridge.bot.type(ADA, "Hi")

    assert bridge.shows("cannot be reached, so nothing was passed on")


def test_when_the_runtime_forgets_a_thread_the_chat_is_told_and_gets_a_new_one(bridge, agent, gate):
    agent.will_play(Say("one"), gate)
    bridge.bot.type(ADA, "Hi")
    bridge.shows("one")
    agent.restart(forget=True)
    bridge.settle()
    assert bridge.texts() == ["one", wording.LOST]
    gate.open()

    assert bridge.say("Again") == [wording.THREAD_GONE, "one"]
