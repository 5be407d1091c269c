"""`tellwell up`: migrates, then runs each role of the Procfile in a forked process."""

import os
from collections.abc import Callable, Mapping
from socket import socket

from actors.senders.routes import check_senders
from cli.commands import bridge, processes
from cli.runtime import Installation, embedded_folder, migrate, plain_errors, reach_database, read_settings
from cli.supervisor import Role, only_one, supervise
from config import PREFIX, Settings
from db.backups.witness import Witness
from db.embedded import ensure_running
from db.senders import credentials

_AIOGRAM = "cli.lazy_aiogram"


def up() -> int:
    with plain_errors(long_running=True):
        settings = read_settings()
        check_senders(settings)
        with only_one(settings.state_dir / "up.lock", "Tellwell"):
            take_ports(settings)
            settings.api_keys()
            with reach_database(settings) as installation:
                with installation.connect() as conn:
                    migrate(conn, settings)
                    # Before the API answers, or it could give out ids that a restored database has forgotten.
                    (witness := Witness()).remember_in(settings.state_dir)
                    witness.check(conn)
                    for bot in settings.all_bots:
                        credentials.require_same_bot(conn, bot.current_token(), bot.name)
                return run_processes(installation, os.environ, on_ready=lambda: print(_welcome(settings), flush=True))


def take_ports(settings: Settings) -> dict[str, socket]:
    """A caller who comes before a role has loaded waits for it."""
    served = ["api", "console", *["gateway"] * settings.wants_gateway]
    return {role: processes.listener_of(role, settings) for role in served}


def run_processes(installation: Installation, env: Mapping[str, str], *, on_ready: Callable[[], None]) -> int:
    settings = installation.settings
    ports = take_ports(settings)
    # Those that need no aiogram come first, and serve while it loads.
    roles = {
        "api": Role(processes.api, listener=ports["api"]),
        "console": Role(processes.console, listener=ports["console"]),
        "alarms": Role(_alarms),
        "worker": Role(processes.worker, _AIOGRAM),
        "bot": Role(processes.bot, _AIOGRAM),
        "gateway": Role(processes.gateway, _AIOGRAM, ports.get("gateway")),
        "bridge": Role(bridge.bridge, _AIOGRAM),
    }
    wanted = {
        "gateway": settings.wants_gateway,
        "alarms": settings.alarm_urls is not None,
        "bridge": bridge.is_configured(),
    }
    return supervise(
        {name: role for name, role in roles.items() if wanted.get(name, True)},
        env={**env, PREFIX + "DATABASE_URL": installation.database_url},
        on_ready=on_ready,
        on_tick=lambda: settings.database_url or ensure_running(embedded_folder(settings)),
        grace=settings.lease_seconds + 5,
    )


def _alarms() -> None:
    # Imported in the child, so that only it holds Apprise.
    from cli.commands.alarms import alarms

    alarms(test=False)


def _welcome(settings: Settings) -> str:
    return (
        "\nTellwell is running. Ctrl-C stops it.\n"
        f"  API      http://{settings.api_host}:{settings.api_port}  (its key is in {settings.key_source('api_key')})\n"
        f"  Console  http://{settings.console_host}:{settings.console_port}\n"
    ) + f"  Gateway  http://{settings.gateway_host}:{settings.gateway_port}\n" * settings.wants_gateway
