"""`tellwell demo`: everything on loopback, against the sandbox, from a clean slate."""

import json
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from urllib.request import Request, urlopen

from cli.commands.up import run_processes, take_ports
from cli.demo import over_time
from cli.demo.story import ALERTS, BROADCAST, CHANNEL, HEARTBEAT, HISTORY, OFFER, ON_CALL_GROUP, UMA, Story
from cli.runtime import Installation, migrate, plain_errors, reach_database
from cli.supervisor import only_one, require_free_port
from config import PREFIX, Settings, SettingsError, configure_logging, load
from config.settings import Places
from db.core import clock
from db.support import demo as demo_database
from sandbox import DEFAULT_TOKEN, BotHandle, Mailbox, Sandbox
from sandbox.agent import ScriptedRuntime

log = logging.getLogger("tellwell.demo")

_ALERTS_BOT = "sandbox_alerts_bot"
_ALERTS_TOKEN = "7000000003:sandbox-token-of-the-alerts-bot"
AGENT_BOT = "sandbox_agent_bot"
AGENT_CHAT = 2001
_AGENT_TOKEN = "7000000002:sandbox-token-of-the-bridge"


def demo() -> int:
    with plain_errors(long_running=True):
        places = load(Places)
        env = _environment(places)
        # From here on no setting of a real deployment applies, in this process or in its children.
        os.environ.clear()
        os.environ.update(env)
        settings = load(Settings)
        configure_logging(settings)
        with only_one(settings.state_dir / "demo.lock", "The demo"):
            take_ports(settings)
            require_free_port("127.0.0.1", settings.sandbox_port, PREFIX + "SANDBOX_PORT")
            with reach_database(settings) as installation:
                return _run(installation, demo_pass=_reset(installation))


def _environment(places: Places) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not _leads_elsewhere(name)}
    own = {
        "ENV_FILE": os.devnull,
        "STATE_DIR": places.state_dir / "demo",
        "API_PORT": places.api_port,
        "CONSOLE_PORT": places.console_port,
        "SANDBOX_PORT": places.sandbox_port,
        "GATEWAY_PORT": _gateway_port(places),
        "BOT_TOKEN": DEFAULT_TOKEN,
        "TELEGRAM_URL": f"http://127.0.0.1:{places.sandbox_port}",
        "PUBLIC_URL": f"http://127.0.0.1:{places.api_port}",
        "EMAIL_FROM": "The Studio <studio@example.org>",
        "REPLIES": "keep",
        "READ_TIMEOUT": 3,
        "KINDS_DIR": over_time.KINDS_DIR,
    }
    return env | {PREFIX + name: str(value) for name, value in own.items()}


def _gateway_port(places: Places) -> int:
    """Someone who has moved the sandbox wants the usual ports left alone, and may know nothing of this one."""
    if "gateway_port" in places.model_fields_set or "sandbox_port" not in places.model_fields_set:
        return places.gateway_port
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def _leads_elsewhere(variable: str) -> bool:
    """Settings, libpq's variables and proxies, of which most are read in any letter case."""
    name = variable.upper()
    return name.startswith((PREFIX, "DATABASE_URL", "PGHOST", "PGSERVICE")) or name.endswith("_PROXY")


def _reset(installation: Installation) -> str:
    """The sandbox remembers nothing between runs, so neither does the database. Gives the console's pass."""
    if installation.settings.database_url:
        raise SettingsError("The demo empties its database, so it runs only on the embedded one.")
    with installation.connect() as conn:
        conn.execute("DROP SCHEMA IF EXISTS tellwell CASCADE")
        migrate(conn, installation.settings)
        clock.install(conn)
        # The story begins in the past and skips ahead, so it ends at the true time.
        clock.advance(conn, -HISTORY)
        return demo_database.mark(conn)


def _run(installation: Installation, *, demo_pass: str) -> int:
    settings = installation.settings
    key = settings.api_keys()[0]
    console_url = f"http://127.0.0.1:{settings.console_port}"

    def skip(seconds: float) -> None:
        with installation.connect() as conn:
            clock.skip(conn, timedelta(seconds=seconds))

    def long_ago() -> float:
        return time.time() - HISTORY.total_seconds()

    links = {"Console": console_url}
    with ExitStack() as running:
        mailbox = running.enter_context(Mailbox(login=("studio", "sandbox")))
        telegram = running.enter_context(
            Sandbox(settings.sandbox_port, clock=long_ago, on_skip=skip, links=links, mailbox=mailbox)
        )
        alerts = telegram.add_bot(_ALERTS_TOKEN, _ALERTS_BOT)
        os.environ[PREFIX + "SMTP_URL"] = mailbox.url
        agent_bot = add_agent_bot(telegram)
        os.environ.update(running.enter_context(scripted_agent()))
        stopping = threading.Event()

        def tell_story() -> None:
            to_try = ""
            try:
                _add_bot(settings, key, ALERTS, alerts.token)
                with installation.connect() as conn:
                    day = Story(conn, telegram, alerts, mailbox, stopping)
                    day.tell()
                    to_try = over_time.stage(conn, telegram) + _on_call(settings, telegram.url, day.monitoring_secret)
            except Exception:
                if not stopping.is_set():
                    log.exception("The sample events could not all be published")
            if not stopping.is_set():
                # Only now, since the story's skips of the clock would make it a late prompt.
                ask_for_tour(agent_bot)
                print(_welcome(settings, telegram.url, console_url, key, to_try), flush=True)

        print("Starting the demo…", flush=True)
        try:
            story = threading.Thread(target=tell_story, name="story", daemon=True)
            return run_processes(installation, {**os.environ, PREFIX + "DEMO_PASS": demo_pass}, on_ready=story.start)
        finally:
            stopping.set()


def _add_bot(settings: Settings, key: str, name: str, token: str) -> None:
    """Through the API of the running service, as an application would."""
    body, headers = json.dumps({"token": token}).encode(), {"Authorization": f"Bearer {key}"}
    urlopen(Request(f"{settings.api_url}/bots/{name}", body, headers, method="PUT"), timeout=60).close()


def _on_call(settings: Settings, sandbox_url: str, secret: str) -> str:
    phone = f"{sandbox_url}/?chat={ON_CALL_GROUP}#{_ALERTS_BOT}"
    return f"""
In the group On call, a disk's alert fired, Ada acknowledged it, and it resolved: {phone}
A backup has not reported, so its heartbeat is firing there now. Acknowledge it, type /alerts, or let the job report:

  curl --noproxy 127.0.0.1 http://127.0.0.1:{settings.gateway_port}/ping/{secret}/{HEARTBEAT}
"""


def _welcome(settings: Settings, sandbox_url: str, console_url: str, key: str, to_try: str) -> str:
    event = '{"key": "try-1", "kind": "message", "recipients": ["ada"], "data": {"text": "Hello"}}'
    return f"""
The demo is running. Its people are made up, and nothing leaves this machine. Ctrl-C stops it.

It has two bots and a mailbox. Ben blocked the bot, so he got the offer of a seat by e-mail:

  1. Phones   {sandbox_url}/?chat=1001  Ada has the salsa offer, and Ben's chat is blocked
  2. Mailbox  {sandbox_url}/#mail  there is Ben's, with a link to unsubscribe
  3. Console  {console_url}/search?q={OFFER}  what support staff see: open Ben's to read why

The second bot was added while the demo ran, with PUT /bots/{ALERTS}. It sends alerts: {sandbox_url}/#{_ALERTS_BOT}
Ada got DOWN and then UP, though DOWN met a 502. Chloe blocked this bot, and still hears from the first.

Uma and Greta are offered one seat, Greta in German. Accept it on one phone: {sandbox_url}/?chat={UMA}
Both have a ticket, and Uma's order is one message that was updated in place.
A channel has an album, and a wrong price was recalled from it: {sandbox_url}/?chat=@{CHANNEL}
{to_try}
On any phone you can type /settings or /snooze 2h, block the bot or cause a fault.
Apart from all this, the bridge has a bot that chats as a scripted agent: {sandbox_url}/#{AGENT_BOT}

Any tool that speaks the Bot API can send through the gateway. Cause a fault on the phones' page first, if you like:

  curl --noproxy 127.0.0.1 http://127.0.0.1:{settings.gateway_port}/bot{DEFAULT_TOKEN}/sendMessage \\
    -d chat_id=1001 -d text=Hello

Publish an event of your own:

  curl --noproxy 127.0.0.1 {settings.api_url}/events \\
    -H 'Authorization: Bearer {key}' \\
    -d '{event}'

With the same key, GET /changes tells of outcomes, presses and blocks, and POST /events/{BROADCAST}/resume
lets a paused broadcast go.
"""


def add_agent_bot(telegram: Sandbox) -> BotHandle:
    bot = telegram.add_bot(_AGENT_TOKEN, AGENT_BOT)
    bot.add_chat(AGENT_CHAT, "You and the agent")
    return bot


def ask_for_tour(bot: BotHandle) -> None:
    bot.type(AGENT_CHAT, "Give me the tour")


@contextmanager
def scripted_agent() -> Iterator[dict[str, str]]:
    """Gives the bridge's environment."""
    with ScriptedRuntime() as runtime:
        own = {
            "BOT_TOKEN": _AGENT_TOKEN,
            "ALLOWLIST": AGENT_CHAT,
            "RUNTIME_URL": runtime.url,
            "RUNTIME_TOKEN": runtime.token,
        }
        yield {f"{PREFIX}BRIDGE_{name}": str(value) for name, value in own.items()}
