"""The demo's chat with a scripted agent."""

from collections.abc import Iterator
from contextlib import contextmanager

from config import PREFIX
from sandbox import Sandbox
from sandbox.agent import ScriptedRuntime

AGENT_BOT = "sandbox_agent_bot"
AGENT_CHAT = 2001
_TOKEN = "7000000002:sandbox-token-of-the-bridge"


@contextmanager
def scripted_bridge(telegram: Sandbox) -> Iterator[dict[str, str]]:
    """Gives the bridge's environment. The first prompt is already typed, and waits for the bridge to start."""
    bot = telegram.add_bot(_TOKEN, AGENT_BOT)
    bot.add_chat(AGENT_CHAT, "You and the agent")
    bot.type(AGENT_CHAT, "Give me the tour")
    with ScriptedRuntime() as runtime:
        own = {"BOT_TOKEN": _TOKEN, "ALLOWLIST": AGENT_CHAT, "RUNTIME_URL": runtime.url, "RUNTIME_TOKEN": runtime.token}
        yield {f"{PREFIX}BRIDGE_{name}": str(value) for name, value in own.items()}
