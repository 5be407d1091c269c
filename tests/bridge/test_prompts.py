"""The agent gets what the person meant: all of a paste, links and quotes, and nothing that was not for it."""

import pytest

from bridge import process
from bridge.chat import wording
from sandbox import faults, png
from tests.bridge.support import NEVER
from tests.harness import ADA, BEN, eventually

GROUP = -500
LOG = "\n".join(f"line {number} of the log 😀" for number in range(450))
PART = "x" * 3000
in_groups = pytest.mark.settings(bridge_allow_groups=True)


def test_a_paste_that_the_app_cut_is_one_prompt(bridge, agent):
    bridge.bot.type(ADA, LOG)
    bridge.settle()

    assert agent.prompts == [LOG]


def test_parts_are_joined_across_polls_and_a_restart_and_a_short_prompt_does_not_wait(bridge, agent, monkeypatch):
    monkeypatch.setattr(process, "QUIET", NEVER)
    bridge.bot.type(ADA, PART)
    bridge.bot.type(BEN, "Short")
    bridge.shows("Re: Short", BEN)
    bridge.restart()
    bridge.bot.type(ADA, "/new\nis only the start of a line")
    bridge.settle()

    assert agent.prompts == ["Short", f"{PART}\n/new\nis only the start of a line"]


@pytest.mark.long
def test_a_part_waits_for_as_long_as_telegram_cannot_be_polled(idle_bridge, agent):
    bridge, held = idle_bridge, faults.Held()
    bridge.bot.type(ADA, PART)
    bridge.bot.will_answer(faults.Succeed(), *[faults.ServerError()] * 4, held, method="getUpdates")
    bridge.start()
    assert held.arrived.wait(30)
    bridge.bot.type(ADA, "the end", ago=bridge.clock.time() - bridge.bot.requests[0].at)
    held.release()
    bridge.settle()

    assert agent.prompts == [f"{PART}\nthe end"]


def test_a_link_keeps_its_target_and_a_reply_its_quote(bridge, agent):
    bridge.say("Read this page", links={"this page": "https://example.org/a_(b)"})
    answer = bridge.bot.messages(ADA)[0].message_id
    bridge.say("Why?", reply_to=answer, quote="Read")
    bridge.say("Shorter", reply_to=answer - 1)

    linked = "Read this page (https://example.org/a_(b))"
    assert agent.prompts == [linked, "> Read\n\nWhy?", f"> {linked}\n\nShorter"]


@in_groups
def test_in_a_group_a_paste_is_joined_around_what_others_say(idle_bridge, agent):
    bridge = idle_bridge
    bridge.bot.set_privacy(False)
    for user, text in ((BEN, PART), (ADA, f"/cw {PART}"), (BEN, "Lunch?"), (ADA, "the end"), (ADA, "Yes, lunch")):
        bridge.bot.type(GROUP, text, user_id=user)
    bridge.start()
    bridge.settle()

    assert agent.prompts == [f"{PART}\nthe end"]


@in_groups
def test_in_privacy_mode_the_first_part_of_a_paste_does_not_run_unasked(bridge, agent):
    bridge.bot.set_privacy(True)
    bridge.bot.type(GROUP, f"/cw@agent_bot {LOG}", user_id=ADA)
    bridge.shows(wording.PARTIAL, GROUP)
    assert agent.prompts == []
    bridge.bot.press(GROUP, "Run it", user_id=ADA)

    assert LOG.startswith(eventually(lambda: agent.prompts)[0])


@in_groups
def test_in_privacy_mode_the_forms_that_the_help_names_reach_the_bot(bridge, telegram):
    bridge.bot.set_privacy(True)
    (listed,) = bridge.say("/help@agent_bot", GROUP, user_id=ADA)
    assert (listed.startswith("Write after /cw@agent_bot,"), "\n/interrupt@agent_bot:" in listed) == (True, True)

    assert bridge.say("/interrupt@agent_bot", GROUP, user_id=ADA) == [wording.IDLE]
    assert bridge.say("/interrupt", GROUP, user_id=ADA) == []
    assert bridge.say("/resume@agent_bot x", GROUP, user_id=ADA) == [
        "This conversation has no such thread. /threads@agent_bot lists its own."
    ]


def test_an_album_for_an_agent_that_takes_no_pictures_is_refused_once_with_its_caption(bridge, agent):
    bridge.bot.send_files(ADA, {"a.png": png(), "b.png": png(8, 8)}, "Fix this", as_photos=True)
    bridge.settle()

    assert ["does not take pictures" in text for text in bridge.texts()] == [True]
    assert (agent.prompts, bridge.bot.calls("getFile")) == ([], [])
