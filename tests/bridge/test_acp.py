"""The bridge with a real agent process that is built on the official ACP package."""

import os
import shlex
import signal
import sys
from importlib import import_module
from pathlib import Path

import pytest

from bridge.chat import wording
from bridge.chat.wording import WAITING
from bridge.settings import BridgeSettings
from cli.doctor.bridge_checks import examine_agent
from tests.bridge.support import MARK, labels
from tests.harness import ADA, BEN

AGENT = shlex.join([sys.executable, str(Path(__file__).with_name("acp_agent.py"))])


@pytest.fixture
def settings(settings, tmp_path, monkeypatch):
    # It takes seconds to load, which would come out of the first test's patience.
    import_module("bridge.acp.runtime")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    own = {"bridge_agent_command": AGENT, "bridge_workspace": tmp_path, "bridge_agent_env": "PYTHONPATH"}
    return own | {"bridge_runtime_token": None} | settings


def hang(bridge):
    bridge.bot.type(ADA, "hang")
    return int(bridge.shows("pid").text.split()[1])


def test_an_acp_agent_answers_prompts_and_commands(bridge, caplog, capfd):
    caplog.set_level("DEBUG", "tellwell")
    assert bridge.say("Moonlight") == ["Re: Moonlight"]
    assert bridge.say("fail") == ["The turn failed: The agent said: Internal error: out of credit"]
    assert bridge.say("/compact") == ["The thread has been compacted."]
    assert "Runtime: scripted 1, over ACP" in bridge.say("/status")[0]
    bridge.say("/model large")
    assert bridge.say("model") == ["large"]
    bridge.say("/model default")
    assert bridge.say("model") == ["small"]
    assert "Moonlight" not in caplog.text + capfd.readouterr().err


def test_the_agent_inherits_none_of_tellwells_secrets(bridge, monkeypatch, tmp_path):
    for name in ("TELLWELL_API_KEY", "DATABASE_URL", "PGPASSWORD"):
        monkeypatch.setenv(name, "postgresql://secret")
    folder, *names = bridge.say("env")[0].split()

    assert (folder, "PYTHONPATH" in names) == (str(tmp_path), True)
    assert {"TELLWELL_API_KEY", "DATABASE_URL", "PGPASSWORD"}.isdisjoint(names)


def test_a_permission_is_granted_in_one_chat_and_interrupted_in_another(bridge):
    for chat in (ADA, BEN):
        bridge.bot.type(chat, "approve")
    card = bridge.shows("wants approval")
    bridge.shows("wants approval", BEN)
    bridge.bot.press(ADA, "Allow once")
    bridge.say("/interrupt", BEN)

    assert card.text.count("make clean") == 1
    assert labels(card) == ["Allow once", "Always allow", "Deny"]
    assert "“Always allow” grants lasting access" in card.text
    assert (bridge.texts()[0], bridge.texts()[-1]) == ("May I?", "Ran it")
    assert any(text.endswith("Interrupted.") for text in bridge.texts(BEN))
    assert not any(message.buttons for chat in (ADA, BEN) for message in bridge.bot.messages(chat))


@pytest.mark.settings(bridge_approval_timeout=5)
@pytest.mark.long
def test_a_permission_that_nobody_answers_is_denied(bridge):
    assert bridge.say("approve")[-1].endswith("Left it")


@pytest.mark.long
def test_when_the_agent_dies_the_chat_is_told_and_the_next_prompt_starts_another(bridge):
    pid = hang(bridge)
    os.kill(pid, signal.SIGKILL)
    bridge.settle()
    bridge.say("Again")

    assert bridge.texts() == [f"pid {pid}", wording.LOST, "Re: Again"]


@pytest.mark.settings(bridge_agent_command=AGENT + " forgetful")
@pytest.mark.long
def test_a_turn_that_died_with_the_bridge_gets_only_a_notice(bridge):
    pid = hang(bridge)
    bridge.restart()
    bridge.settle()
    bridge.say("Again")

    assert bridge.texts() == [f"pid {pid} {MARK}", wording.LOST, wording.THREAD_GONE, "Re: Again"]
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize("command", ["/no/such/agent", "false"])
def test_an_agent_that_cannot_start_is_reported(idle_bridge, command):
    idle_bridge.start(bridge_agent_command=command)
    idle_bridge.bot.type(ADA, "Hi")

    assert idle_bridge.shows("The agent could not be started")


def test_why_an_agent_cannot_start_is_kept_for_the_operator_and_out_of_logs_and_chats(
    idle_bridge, monkeypatch, tmp_path, caplog
):
    monkeypatch.setenv("MODEL_KEY", "sk-of-the-model")
    idle_bridge.start(bridge_agent_command="sh -c 'echo Bad key $MODEL_KEY >&2; exit 3'", bridge_agent_env="MODEL_KEY")
    [told] = idle_bridge.say("Hi")
    kept = tmp_path / "bridge-agent-errors.txt"

    assert kept.read_text() == "The agent exited with status 3.\nBad key [hidden]\n"
    assert kept.stat().st_mode & 0o777 == 0o600
    assert {"file": str(kept)} in [getattr(record, "fields", None) for record in caplog.records]
    assert "Bad key" not in told + caplog.text


@pytest.mark.settings(bridge_agent_command=AGENT + " single")
@pytest.mark.parametrize("had_a_thread", ["no", "yes", "before a restart"])
@pytest.mark.long
def test_an_agent_that_takes_one_prompt_at_a_time_gets_them_in_turn(bridge, had_a_thread):
    if had_a_thread != "no":
        bridge.say("Earlier", BEN)
    if had_a_thread == "before a restart":
        bridge.restart()
    before = len(bridge.texts(BEN))
    hang(bridge)
    bridge.bot.type(BEN, "Mine")
    bridge.shows(WAITING, BEN)
    bridge.say("/interrupt")
    bridge.say("Next", BEN)

    assert bridge.texts(BEN)[before:] == [WAITING, "Re: Mine", "Re: Next"]
    assert bridge.say("/compact", BEN) == ["The thread has been compacted."]


@pytest.mark.settings(bridge_agent_one_at_a_time=True)
@pytest.mark.long
def test_a_waiting_prompt_can_be_withdrawn_without_touching_the_running_one(bridge):
    pid = hang(bridge)
    bridge.bot.type(BEN, "Mine")
    bridge.shows(WAITING, BEN)
    bridge.bot.type(BEN, "/interrupt")
    bridge.shows("Interrupted.", BEN)
    assert bridge.texts() == [f"pid {pid} {MARK}"]
    bridge.say("/interrupt")

    assert bridge.say("Next", BEN) == ["Re: Next"]
    assert "Re: Mine" not in bridge.texts(BEN)


@pytest.mark.long
def test_doctor_starts_the_agent(settings):
    [finding] = examine_agent(BridgeSettings(_env_file=None, **settings))

    assert (finding.status, finding.message) == ("ok", "Started scripted 1 over ACP, and opened a session.")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("/no/such/agent", "/no/such/agent could not be run: No such file or directory."),
        ("sh -c 'echo No key >&2; exit 3'", "The agent exited with status 3. Its error output: No key"),
    ],
)
def test_doctor_says_why_an_agent_cannot_start(settings, command, said):
    [finding] = examine_agent(BridgeSettings(_env_file=None, **settings | {"bridge_agent_command": command}))

    assert (finding.status, finding.message) == ("failed", said)
