"""A worker process: Dramatiq runs the actor that delivers, and the main thread sweeps."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from datetime import timedelta

import dramatiq
import psycopg

from actors.catalog import Catalog
from actors.dispatcher import Dispatcher
from actors.live_check import Checker
from actors.preparing import Preparer
from actors.senders import registry
from actors.setup import Setup
from actors.sweep import sweep
from actors.wire import Wire
from bot.token import TokenWatch, probe
from bot.transport import Transport
from config import Settings, diagnostic, with_fields
from db import broker, credentials, pruning, workers
from db.connection import Conn, open_pool
from domain.delivery import Result
from domain.states import Reason

log = logging.getLogger("tellwell.worker")

_SWEEP_SECONDS = 1
_PRUNE_SECONDS = 60


class Worker:
    def __init__(
        self, settings: Settings, database_url: str, catalog: Catalog, *, only: frozenset[int] | None = None
    ) -> None:
        self._settings, self._database_url = settings, database_url
        self._transport = Transport(settings, settings.current_token())
        self._token = TokenWatch(settings, self._transport)
        self._probing: Future[tuple[str, Result, str | None]] | None = None
        self._prune_at = 0.0
        self.setup = Setup(
            name=f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}",
            catalog=catalog,
            preparer=Preparer(catalog, max_parts=settings.max_parts),
            senders=registry(settings, self._transport),
            rates=settings.rates,
            lease=timedelta(seconds=settings.lease_seconds),
            checker=_checker(settings),
            only=only,
        )
        self._pool = open_pool(database_url, size=2, pgbouncer=settings.pgbouncer, check=False)
        self.wire = Wire(self.setup.senders)
        self.dispatcher = Dispatcher(self._pool, self.setup, self._transport, self.wire, slots=settings.concurrency)

    def run(self, stop: threading.Event) -> None:
        """After a first `tick`, until `stop` is set. Requests in flight then finish, and are recorded."""
        with broker.open_broker(self._database_url, pgbouncer=self._settings.pgbouncer) as nudges:

            @dramatiq.actor(actor_name=broker.ACTOR, queue_name=broker.QUEUE, broker=nudges)
            def deliver() -> None:
                self.dispatcher.drain()

            # One thread delivers. The other passes on the nudges that come meanwhile.
            consumer = dramatiq.Worker(nudges, worker_threads=2, worker_timeout=250)
            consumer.start()
            log.info("The worker is running", extra=with_fields(name=self.setup.name))
            try:
                # The sweep runs here and not as a message, so that it depends on none surviving.
                while not stop.wait(_SWEEP_SECONDS):
                    self._safely(self.tick)
                    if time.monotonic() >= self._prune_at:
                        self._safely(self._prune)
            finally:
                self.dispatcher.stop(within=self._settings.lease_seconds)
                consumer.stop(timeout=1000)

    def tick(self) -> None:
        with self._pool.connection() as conn:
            if self.setup.only is None:
                workers.heartbeat(conn, self.setup.name)
            self._token.refresh(conn)
            self._keep_probing(conn)
            sweep(conn, self.setup, fingerprint=self._transport.fingerprint)

    @property
    def probing(self) -> Future[tuple[str, Result, str | None]] | None:
        return self._probing

    def close(self) -> None:
        self.wire.run(self._transport.close()).result()
        if self.setup.checker is not None:
            self.wire.run(self.setup.checker.close()).result()
        self.wire.close()
        try:
            with self._pool.connection(timeout=1) as conn:
                workers.leave(conn, self.setup.name)
        except psycopg.Error:
            log.warning("Could not sign off in the database")
        self._pool.close()

    def _prune(self) -> None:
        """A batch with every sweep while there is a backlog, and then one look a minute."""
        with self._pool.connection() as conn:
            more = pruning.prune(conn, timedelta(days=self._settings.retention_days))
        self._prune_at = time.monotonic() + (0 if more else _PRUNE_SECONDS)

    @staticmethod
    def _safely(chore: Callable[[], None]) -> None:
        try:
            chore()
        except psycopg.Error as error:
            log.warning("The database failed during a sweep", extra=with_fields(error=diagnostic(error)))
        except Exception:
            log.exception("A sweep failed")

    def _keep_probing(self, conn: Conn) -> None:
        """A probe can take as long as a send, so the sweep starts it and collects it later."""
        if self._probing is not None and self._probing.done():
            fingerprint, result, username = self._probing.result()
            credentials.record_probe(conn, fingerprint, result, username)
            self._probing = None
            if result.reason is not Reason.CONFIRMED:
                log.warning("getMe failed", extra=with_fields(fingerprint=fingerprint, error=result.error))
        if self._probing is None and credentials.claim_probe(conn, self._transport.fingerprint):
            self._probing = self.wire.run(probe(self._transport))


def _checker(settings: Settings) -> Checker | None:
    if settings.check_url is None:
        return None
    key, rate = settings.check_key(), settings.rate_per_second
    return Checker(settings.check_url, key, timeout=settings.check_timeout, send_rate=rate)
