"""The long-running processes. Each imports only what it needs: aiogram alone takes seconds to load."""

import asyncio
import logging
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from socket import socket
from typing import Any, TypeVar

from actors.render.catalog import load_catalog
from actors.senders.routes import check_senders
from cli import exits
from cli.exits import Stop
from cli.runtime import collect_seldom, plain_errors, read_settings, serving_database
from cli.supervisor import listener
from cli.supervisor.signals import STOP_SIGNALS
from config import PREFIX, Settings, SettingsError
from db.core import catalog
from db.core.connection import open_pool
from db.senders import credentials, registry
from domain.content.previewer import Previewer
from domain.senders.routes import bot_route
from domain.text.templates import Templates
from domain.updates.polling import GiveUp

log = logging.getLogger("tellwell")
T = TypeVar("T")


def worker() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        check_senders(settings)
        known = load_catalog(settings.kinds_dir, settings.languages)
        from actors.worker import Worker

        with (
            serving_database(settings) as installation,
            closing(Worker(settings, installation.database_url, known)) as service,
        ):
            with installation.connect() as conn:
                catalog.sync(conn, known.kinds.values(), drop_others=True)
            collect_seldom()
            stop = threading.Event()
            with ThreadPoolExecutor(1, "sweep") as thread:
                # This thread only waits, so that a signal interrupts no sweep.
                running = thread.submit(service.run, stop)
                with suppress(KeyboardInterrupt, SystemExit):
                    wait([running])
                stop.set()
            running.result()


def bot() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        check_senders(settings)
        from bot.incoming.process import run_bot

        with serving_database(settings) as installation:
            collect_seldom()
            end_polling(until_signal(run_bot(settings, installation.database_url)))


def end_polling(gave_up: GiveUp | None) -> None:
    from bot.incoming.poller import GIVE_UP_MESSAGES

    if gave_up is not None:
        code = exits.DO_NOT_RESTART if gave_up is GiveUp.OWNED_ELSEWHERE else exits.RESTART_ME
        raise Stop(GIVE_UP_MESSAGES[gave_up], code)


def until_signal(work: Coroutine[Any, Any, T], run: Callable[..., T | None] = asyncio.run) -> T | None:
    async def cancellable() -> T | None:
        task = asyncio.ensure_future(work)
        for number in STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            return await task
        return None

    return run(cancellable())


def listener_of(role: str, settings: Settings) -> socket:
    host, port = (getattr(settings, f"{role}_{part}") for part in ("host", "port"))
    return listener(host, port, f"{PREFIX}{role.upper()}_PORT")


def _templates(settings: Settings, *, otherwise: str) -> Templates | None:
    """A mistake in them stops only the workers: publishing goes on, and staff need the console most just then."""
    try:
        return load_catalog(settings.kinds_dir, settings.languages).templates
    except SettingsError as error:
        log.warning("%s, without templates. %s", otherwise, error)
        return None


def api() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        port = listener_of("api", settings)
        settings.api_keys()
        from uvicorn import Server

        from api.app import create_app
        from config.uvicorn_connection import server_for

        templates = _templates(settings, otherwise="The API will refuse previews")
        with (
            serving_database(settings) as installation,
            open_pool(installation.database_url, size=5, pgbouncer=settings.pgbouncer) as pool,
        ):
            server: Server = server_for(
                create_app(
                    pool,
                    settings.api_keys,
                    settings.languages,
                    settings=settings,
                    previewer=Previewer(templates, settings.max_parts) if templates else None,
                    is_stopping=lambda: server.should_exit,
                ),
                timeout_graceful_shutdown=30,
            )
            collect_seldom()
            with suppress(KeyboardInterrupt):
                server.run([port])


def gateway() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        bots = settings.all_bots
        port = listener_of("gateway", settings)
        import uvloop

        from gateway.server import serve

        with serving_database(settings) as installation:
            with installation.connect() as conn:
                registry.register(conn, [bot_route(bot.name) for bot in bots])
                for bot in bots:
                    credentials.adopt(conn, bot.current_token(), bot.name)
            collect_seldom()
            until_signal(serve(settings, installation.database_url, port), uvloop.run)


def console() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        port = listener_of("console", settings)
        from console.server import serve

        templates = _templates(settings, otherwise="The console will show content as it was published")
        with serving_database(settings) as installation:
            serve(settings, installation.database_url, templates, port)
