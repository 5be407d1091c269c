"""`tellwell demo`: everything on loopback, against the sandbox, from a clean slate."""

import logging
import os
import threading
import time
from datetime import timedelta

from cli.demo_bridge import AGENT_BOT, scripted_bridge
from cli.demo_story import HISTORY, Story
from cli.runtime import Installation, migrate, plain_errors, reach_database
from cli.supervisor import only_one, require_free_port
from cli.up import require_free_ports, run_processes
from config import PREFIX, Places, Settings, SettingsError, configure_logging, load
from db import clock
from db.support import demo as demo_database
from sandbox import DEFAULT_TOKEN, Sandbox

log = logging.getLogger("tellwell.demo")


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
            require_free_ports(settings)
            require_free_port("127.0.0.1", settings.sandbox_port, PREFIX + "SANDBOX_PORT")
            with reach_database(settings) as installation:
                return _run(installation, demo_pass=_reset(installation))


def _environment(places: Places) -> dict[str, str]:
    # Settings are read in any letter case.
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith((PREFIX, "DATABASE_URL"))}
    own = {
        "ENV_FILE": os.devnull,
        "STATE_DIR": places.state_dir / "demo",
        "API_PORT": places.api_port,
        "CONSOLE_PORT": places.console_port,
        "SANDBOX_PORT": places.sandbox_port,
        "BOT_TOKEN": DEFAULT_TOKEN,
        "TELEGRAM_URL": f"http://127.0.0.1:{places.sandbox_port}",
        "PUBLIC_URL": f"http://127.0.0.1:{places.api_port}",
        "READ_TIMEOUT": 3,
    }
    return env | {PREFIX + name: str(value) for name, value in own.items()}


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

    with (
        Sandbox(settings.sandbox_port, clock=long_ago, on_skip=skip, links={"Console": console_url}) as telegram,
        scripted_bridge(telegram) as bridge_settings,
    ):
        os.environ.update(bridge_settings)
        stopping = threading.Event()

        def tell_story() -> None:
            try:
                with installation.connect() as conn:
                    Story(conn, telegram, stopping).tell()
            except Exception:
                if not stopping.is_set():
                    log.exception("The sample events could not all be published")
            if not stopping.is_set():
                print(_welcome(settings, telegram.url, console_url, key), flush=True)

        print("Starting the demo…", flush=True)
        try:
            story = threading.Thread(target=tell_story, name="story", daemon=True)
            return run_processes(installation, {**os.environ, PREFIX + "DEMO_PASS": demo_pass}, on_ready=story.start)
        finally:
            stopping.set()


def _welcome(settings: Settings, sandbox_url: str, console_url: str, key: str) -> str:
    event = '{"key": "try-1", "kind": "message", "recipients": ["ada"], "data": {"text": "Hello"}}'
    return f"""
The demo is running. Its people are made up, and nothing reaches Telegram. Ctrl-C stops it.

  Phones   {sandbox_url}  each chat as its owner sees it: type /settings, block the bot, cause a fault
  Agent    {sandbox_url}  choose the bot @{AGENT_BOT} there, to chat with a scripted agent
  Console  {console_url}  what support staff see: search for ben, or retry what failed
  API      {settings.api_url}

Publish an event of your own:

  curl {settings.api_url}/events -H 'Authorization: Bearer {key}' \\
    -d '{event}'
"""
