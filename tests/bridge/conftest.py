import pytest

from sandbox import Sandbox
from sandbox.agent import Gate, Say, ScriptedRuntime
from tests.bridge.support import Bridge, FastClock


@pytest.fixture
def fast_clock():
    return FastClock()


@pytest.fixture
def telegram(fast_clock):
    with Sandbox(limits=None, clock=fast_clock.time) as sandbox:
        yield sandbox


@pytest.fixture
def agent():
    with ScriptedRuntime(lambda prompt: [Say(f"Re: {prompt}")]) as runtime:
        yield runtime


@pytest.fixture
def gate():
    return Gate()


@pytest.fixture
def idle_bridge(conn, database_url, telegram, fast_clock, agent, settings, tmp_path, monkeypatch):
    runtime = {"bridge_runtime_url": agent.url, "bridge_runtime_token": agent.token}
    bridge = Bridge(conn, database_url, telegram, fast_clock, state_dir=tmp_path, **runtime | settings)
    bridge.follow_replies(monkeypatch)
    yield bridge
    bridge.stop()


@pytest.fixture
def bridge(idle_bridge):
    idle_bridge.start()
    return idle_bridge
