"""A worker process. The actor `deliver` makes its attempts, and a timer sees to what no message announces."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

import dramatiq
import psycopg

from actors.dispatch.engine import Engine
from actors.loop import log_error, logging_errors
from actors.render.catalog import Catalog
from actors.upkeep.inbox_texts import render_wanted
from actors.upkeep.webhook import Poster
from config import Settings, with_fields
from db import pruning
from db.changes import change_log, webhook
from db.core import broker
from db.core.connection import Conn, now
from db.monitoring import incidents, workers

log = logging.getLogger("tellwell.worker")

_SWEEP_SECONDS = 1
_PRUNE_SECONDS = 60
_BURST_SECONDS = 0.03
# One call of the actor stays for as long as any sender has work. The other passes on what falls due meanwhile.
_ACTOR_THREADS = 2


class Worker:
    def __init__(self, settings: Settings, database_url: str, catalog: Catalog) -> None:
        self._settings, self._database_url = settings, database_url
        self._catalog, self._webhook = catalog, settings.webhook()
        self.engine = Engine(settings, database_url, catalog)
        self._loop = self.engine.loop
        self._stopping, self._nudged_at = threading.Event(), 0.0
        self._timer_calls = ThreadPoolExecutor(_ACTOR_THREADS, "deliver")

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. Requests in flight then finish, and are recorded."""
        self.engine.witness.remember_in(self._settings.state_dir)
        listener = threading.Thread(target=self._keep_listening, name="broker", daemon=True)
        listener.start()
        timers = self._loop.run(self._start_timers())
        log.info(
            "The worker is running", extra=with_fields(name=self.engine.name, senders=len(self.engine.dispatchers))
        )
        try:
            stop.wait()
        finally:
            self._loop.run(self._stop(timers))
            listener.join(timeout=3)

    def deliver(self, *senders: str) -> None:
        """The actor. A nudge starts it, and so does the timer, so that no work depends on the broker."""
        self._loop.run(self.engine.deliver(senders))

    async def report(self) -> None:
        """Tells other processes that this worker is alive, and which senders and webhook it has."""
        senders = list(self.engine.dispatchers)

        def write(conn: Conn) -> None:
            workers.heartbeat(conn, self.engine.name, senders)
            if self._webhook:
                webhook.announce(conn, self._webhook.fingerprint)

        await self._loop.in_database(write)

    async def place_changes(self) -> None:
        """Gives the changes that have been committed their place in the log, where readers find them."""
        while await self._loop.in_database(change_log.place):
            pass

    async def post_changes(self) -> None:
        if self._webhook:
            await Poster(self._webhook, self._loop).post_due()

    async def render_inbox(self) -> None:
        text_of, is_stopping = self.engine.renderer.text_of, self._stopping.is_set
        await self._loop.in_database(lambda conn: render_wanted(conn, self._catalog, text_of, is_stopping=is_stopping))

    async def note_incidents(self) -> None:
        await self._loop.in_database(incidents.bring_up_to_date)

    async def prune(self) -> None:
        """For as long as there is a backlog, resting after each batch for twice the time that it took."""
        retention = timedelta(days=self._settings.retention_days)
        content = None if self._settings.content_days is None else timedelta(days=self._settings.content_days)

        def batch(conn: Conn) -> bool:
            if self._webhook is None:
                webhook.forget(conn, unseen_since=now(conn) - retention)
            return pruning.prune(conn, retention, content=content)

        while True:
            began = time.monotonic()
            if not await self._loop.in_database(batch):
                return
            await asyncio.sleep(2 * (time.monotonic() - began))

    def close(self) -> None:
        self._stopping.set()
        self._loop.run(self._loop.cancel_tasks())
        self._timer_calls.shutdown(cancel_futures=True)
        try:
            with self._loop.pool.connection(timeout=1) as conn:
                workers.leave(conn, self.engine.name)
        except psycopg.Error:
            log.warning("Could not sign off in the database")
        self.engine.close()

    async def _sweep(self) -> None:
        await self.engine.sweep(self._deliver_soon)

    def _deliver_soon(self, senders: list[str]) -> None:
        self._timer_calls.submit(self.deliver, *senders)

    async def _start_timers(self) -> list[asyncio.Task[None]]:
        # First, or the first look at the service's health would find no worker.
        await logging_errors(self.report())
        chores = [self.report, self.engine.refresh, self._sweep]
        chores += [self.place_changes, self.post_changes, self.render_inbox, self.note_incidents]
        timers = [_repeat(each, _SWEEP_SECONDS) for each in chores] + [_repeat(self.prune, _PRUNE_SECONDS)]
        return list(map(self._loop.start, timers))

    async def _stop(self, timers: list[asyncio.Task[None]]) -> None:
        self._stopping.set()
        for timer in timers:
            timer.cancel()
        await self.engine.stop()
        await asyncio.wait(timers)

    def _keep_listening(self) -> None:
        while not self._stopping.is_set():
            try:
                self._listen()
            except Exception as error:
                log_error(error)
            self._stopping.wait(_SWEEP_SECONDS)

    def _listen(self) -> None:
        with broker.open_broker(self._database_url, pgbouncer=self._settings.pgbouncer) as nudges:

            @dramatiq.actor(actor_name=broker.ACTOR, queue_name=broker.QUEUE, broker=nudges)
            def deliver(sender: str) -> None:
                # Nudges pile up only in a burst, and a lone one should not wait for this statement.
                last, self._nudged_at = self._nudged_at, time.monotonic()
                if self._nudged_at - last < _BURST_SECONDS:
                    broker.drop_nudges(nudges, sender)
                self.deliver(sender)

            @dramatiq.actor(actor_name=broker.STEPS_ACTOR, queue_name=broker.QUEUE, broker=nudges)
            def advance(_: str) -> None:
                self._loop.run(self.engine.wake_steps(self._deliver_soon))

            consumer = dramatiq.Worker(nudges, worker_threads=_ACTOR_THREADS, worker_timeout=250)
            consumer.start()
            self._stopping.wait()
            consumer.stop(timeout=1000)


async def _repeat(chore: Callable[[], Coroutine[Any, Any, None]], seconds: float) -> None:
    task = asyncio.current_task()
    while True:
        await logging_errors(chore())
        # A chore that fails while it cleans up hides that it was cancelled.
        if task and task.cancelling():
            return
        await asyncio.sleep(seconds)
