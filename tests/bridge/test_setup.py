"""Settings, the records that the console reads, and the demo's chat."""

import subprocess
import sys
from datetime import timedelta
from urllib.request import urlopen

import pytest

from bridge.settings import BridgeSettings
from cli.commands import bridge as command
from cli.demo.command import AGENT_BOT, AGENT_CHAT, add_agent_bot, ask_for_tour, scripted_agent
from cli.doctor.bridge_checks import examine_agent
from config import SettingsError, load
from db.bridge import chats, failures
from db.bridge.failures import Failure
from db.pruning import prune
from db.senders import credentials
from domain.bridge.conversation import ConversationKey
from domain.delivery import Result
from domain.states import Reason
from domain.text.markdown import from_markdown
from domain.text.splitting import split
from sandbox.agent import Approve, Say, showcase
from tests.bridge.support import TOKEN, stored_failures
from tests.harness import ADA

CHAT = ConversationKey(1, ADA)


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"TELLWELL_{name.upper()}", value)

    return set_all


def test_the_bridge_is_configured_once_it_has_a_token(environment):
    assert not command.is_configured()
    environment(bridge_bot_token=TOKEN)
    assert command.is_configured()


def test_asking_whether_it_is_configured_loads_nothing_heavy():
    script = "import sys, cli.commands.bridge; print(*{'aiogram', 'aiohttp', 'acp'} & set(sys.modules))"

    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"bot_token": "7000000002:another-token-of-that-bot"}, "belongs to the notification bot"),
        ({"bots__shop__token": "7000000002:another-token-of-that-bot"}, "belongs to the notification bot"),
        ({"bridge_runtime_token": ""}, "exactly one of"),
        ({"bridge_agent_command": "agent"}, "exactly one of"),
        ({"bridge_runtime_token": "", "bridge_agent_command": "agent"}, "BRIDGE_WORKSPACE"),
        ({"bridge_agent_command": "agent 'open"}, "BRIDGE_AGENT_COMMAND"),
        ({"bridge_agent_env": "LANG,TELLWELL_API_KEY"}, "BRIDGE_AGENT_ENV"),
        ({"bridge_allowlist": "12, ada"}, "BRIDGE_ALLOWLIST"),
    ],
)
def test_a_mistake_in_the_settings_is_named(environment, given, named):
    environment(**{"bridge_bot_token": TOKEN, "bridge_runtime_token": "secret"} | given)

    with pytest.raises(SettingsError, match=named):
        load(BridgeSettings).check()


def test_a_bot_that_a_worker_has_used_is_refused(tellwell, conn):
    credentials.adopt(conn, TOKEN)
    ran = tellwell.run("bridge", bot_token="", bridge_bot_token=TOKEN, bridge_runtime_token="secret")

    assert (ran.returncode, "notification bot" in ran.stderr) == (78, True)


@pytest.mark.parametrize(("token", "status"), [(None, "ok"), ("another", "failed")])
def test_doctor_tries_the_codewhale_server_with_its_token(environment, agent, token, status):
    environment(bridge_bot_token=TOKEN, bridge_runtime_url=agent.url, bridge_runtime_token=token or agent.token)

    assert [each.status for each in examine_agent(load(BridgeSettings))] == [status]


def test_pruning_takes_old_rows_in_batches_and_spares_a_current_thread(conn, clock):
    for thread in ("old", "current"):
        chats.use_thread(conn, CHAT, "acp", thread)
    for _ in range(3):
        failures.record(conn, CHAT, Failure("reply", Result(Reason.BLOCKED)))
        clock.advance(days=1)

    assert [prune(conn, timedelta(days=1), batch=2) for _ in range(2)] == [True, False]
    assert (len(stored_failures(conn)), [each.thread for each in chats.threads(conn, CHAT, "acp")]) == (1, ["current"])


def test_the_demo_gives_settings_that_the_bridge_accepts_and_a_chat_on_the_page(telegram, monkeypatch, environment):
    ask_for_tour(add_agent_bot(telegram))
    with scripted_agent() as env:
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        settings = load(BridgeSettings)
        settings.check()
        with urlopen(f"{telegram.url}/sandbox/state?bot={AGENT_BOT}") as state:
            assert b"Give me the tour" in state.read()

    assert settings.allowlist.admits(chat_id=AGENT_CHAT, user_id=AGENT_CHAT)


def test_the_demos_tour_has_a_table_code_that_rolls_over_and_an_approval():
    steps = showcase("Give me the tour")
    source = "".join(step.text for step in steps if isinstance(step, Say))
    parts = split(from_markdown(source))

    assert ("|---" in source, "|---" in parts[0].text, isinstance(steps[-1], Approve)) == (True, False, True)
    assert [any(entity.type == "pre" for entity in part.entities) for part in parts] == [True, True]
