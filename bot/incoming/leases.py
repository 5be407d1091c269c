"""The leases that give each bot's updates to one process."""

import asyncio
import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor
from functools import partial
from typing import Any

import psycopg

from bot.incoming.poller import GIVE_UP_MESSAGES, Poller, in_database
from config import with_fields
from db.core.connection import Conn, Pool
from db.updates import stored_updates
from domain.updates.polling import GiveUp

log = logging.getLogger("tellwell.bot")

_STANDBY_SECONDS = 2
_STEP_SECONDS = 0.5


class Leases:
    """Runs a bot's work for as long as this process holds its lease. One statement renews them all."""

    def __init__(self, pool: Pool, *, renew_every: float, thread: Executor | None = None) -> None:
        self._pool, self._thread, self._renew_every = pool, thread, renew_every
        self._db = partial(in_database, pool, thread=thread)
        self._holder = secrets.token_hex(8)
        self._wanted: dict[Poller, tuple[str, Callable[[], Coroutine[Any, Any, GiveUp]]]] = {}
        self._renew_at, self._waiting_for = 0.0, 0
        self._held: dict[Poller, asyncio.Task[GiveUp]] = {}

    def want(self, poller: Poller, activity: str, work: Callable[[], Coroutine[Any, Any, GiveUp]]) -> None:
        """`activity` is logged when the work begins."""
        self._wanted[poller], self._renew_at = (activity, work), 0

    async def keep(self) -> tuple[Poller, GiveUp] | None:
        """Call it in a loop. Returns a bot whose work has given up, which starts again unless it is released."""
        if time.monotonic() >= self._renew_at:
            await self._renew()
            self._renew_at = time.monotonic() + (_STANDBY_SECONDS if self._waiting_for else self._renew_every)
        if ended := next((poller for poller, task in self._held.items() if task.done()), None):
            self._renew_at = 0
            return ended, self._held.pop(ended).result()
        await asyncio.sleep(_STEP_SECONDS)
        return None

    async def release(self, poller: Poller, gave_up: GiveUp | None = None) -> None:
        self._wanted.pop(poller, None)
        await self._stop(poller)
        await self._db(partial(self._hand_back, gave_up=gave_up, bot_id=poller.bot_id))

    async def close(self, gave_up: GiveUp | None = None) -> None:
        """Hands all leases back, without waiting for a database that is away."""

        def release() -> None:
            with self._pool.connection(timeout=1) as conn:
                self._hand_back(conn, gave_up)

        await self._stop(*self._held)
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, release)
        except psycopg.OperationalError:
            log.warning("Could not hand the lease back; it lapses by itself")

    def _hand_back(self, conn: Conn, gave_up: GiveUp | None, bot_id: int | None = None) -> None:
        stored_updates.release_lease(conn, self._holder, gave_up=gave_up and GIVE_UP_MESSAGES[gave_up], bot_id=bot_id)

    async def _renew(self) -> None:
        wanted = {poller.bot_id: poller for poller in self._wanted}
        polled = [bot_id for bot_id, poller in wanted.items() if poller.take_unrecorded_poll()]
        held = await self._db(lambda conn: stored_updates.hold_leases(conn, wanted, self._holder, polled=polled))
        await self._stop(*(wanted[bot_id] for bot_id in wanted.keys() - held))
        if len(wanted) - len(held) > self._waiting_for:
            log.info("Another process has a bot's updates. Standing by")
        self._waiting_for, begun = len(wanted) - len(held), Counter[str]()
        for poller in {wanted[bot_id] for bot_id in held} - self._held.keys():
            activity, work = self._wanted[poller]
            self._held[poller] = asyncio.create_task(work())
            begun[activity] += 1
        for activity, count in begun.items():
            log.info(activity, extra=with_fields(bots=count))

    async def _stop(self, *pollers: Poller) -> None:
        tasks = [self._held.pop(poller) for poller in pollers if poller in self._held]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for poller in pollers:
            poller.is_listening = False
