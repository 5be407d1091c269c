"""The long-running processes. Each imports only what it needs: aiogram alone takes seconds to load."""

import asyncio
import signal
import sys
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any, TypeVar

from actors.catalog import load_catalog
from cli import exits
from cli.exits import Stop
from cli.runtime import Runtime, plain_errors, read_settings, serving_database
from cli.supervisor import require_free_port
from config import PREFIX
from db import catalog
from db.connection import open_pool
from domain.polling import GiveUp

T = TypeVar("T")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def worker() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        settings.current_token()
        # A signal is how a worker is meant to end, so it is no failure.
        with (
            serving_database(settings) as runtime,
            suppress(KeyboardInterrupt, SystemExit),
            running_worker(runtime) as stopped,
        ):
            stopped.wait()


@contextmanager
def running_worker(runtime: Runtime) -> Iterator[threading.Event]:
    """Leaving the block, for whatever reason, lets the requests in flight finish. The event says it has ended."""
    from actors.worker import Worker

    known = load_catalog(runtime.settings.kinds_dir)
    with runtime.connect() as conn:
        catalog.sync(conn, known.kinds.values(), drop_others=True)
    # The database's thread and the wire's hand over often, and each would otherwise wait 5 ms for the other.
    sys.setswitchinterval(0.001)
    service = Worker(runtime.settings, runtime.database_url, known)
    try:
        service.tick()
    except BaseException:
        service.close()
        raise
    stop, stopped = threading.Event(), threading.Event()

    def run() -> None:
        try:
            service.run(stop)
        finally:
            service.close()
            stopped.set()

    threading.Thread(target=run, name="sweep", daemon=True).start()
    try:
        yield stopped
        if stopped.is_set():
            raise Stop("The worker stopped by itself.", exits.RESTART_ME)
    finally:
        stop.set()
        stopped.wait()


def bot() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        settings.current_token()
        from bot.process import run_bot

        with serving_database(settings) as runtime:
            end_polling(until_signal(run_bot(settings, runtime.database_url)))


def end_polling(gave_up: GiveUp | None) -> None:
    from bot.poller import GIVE_UP_MESSAGES

    if gave_up is not None:
        code = exits.DO_NOT_RESTART if gave_up is GiveUp.OWNED_ELSEWHERE else exits.RESTART_ME
        raise Stop(GIVE_UP_MESSAGES[gave_up], code)


def until_signal(work: Coroutine[Any, Any, T]) -> T | None:
    async def cancellable() -> T | None:
        task = asyncio.ensure_future(work)
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            return await task
        return None

    return asyncio.run(cancellable())


def api() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        require_free_port(settings.api_host, settings.api_port, PREFIX + "API_PORT")
        settings.api_keys()
        import uvicorn

        from api.app import create_app

        with (
            serving_database(settings) as runtime,
            open_pool(runtime.database_url, size=10, pgbouncer=settings.pgbouncer) as pool,
        ):
            # No access log: paths hold recipients' ids and the tickets of inbox pages.
            uvicorn.run(
                create_app(pool, settings.api_keys),
                host=settings.api_host,
                port=settings.api_port,
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=30,
            )


def console() -> None:
    with plain_errors(long_running=True):
        settings = read_settings()
        require_free_port(settings.console_host, settings.console_port, PREFIX + "CONSOLE_PORT")
        from console.server import serve

        with serving_database(settings) as runtime:
            serve(settings, runtime.database_url)


def procfile() -> str:
    return (files("cli") / "Procfile").read_text(encoding="utf-8")
