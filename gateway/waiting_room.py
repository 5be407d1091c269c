"""Tells each waiting caller what became of its message, with one query for all of them."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import psycopg

from config import diagnostic, with_fields
from db.gateway import stored_calls
from domain.gateway.replies import Outlook, is_worth_waiting_for
from gateway.database import Database

log = logging.getLogger("tellwell.gateway")

# Asking works through PgBouncer, as listening would not. It is frequent only while an answer is young.
_SOONEST_SECONDS, _LATEST_SECONDS = 0.001, 0.05
# Each further caller who waits spaces the queries out by this much, so that one query answers many.
_SECONDS_PER_CALLER = 0.001
_FORGET_SECONDS = 0.5


@dataclass(slots=True)
class _Waiter:
    since: float
    until: float
    to_the_end: bool
    settled: asyncio.Event
    outlook: Outlook | None = None


class WaitingRoom:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: dict[int, list[_Waiter]] = {}
        # For each, whether its caller got provisional ids.
        self._answered: dict[int, bool] = {}
        self._stirred = asyncio.Event()
        # How long the latest callers waited.
        self._waits = deque([0.0], 20)

    async def wait(self, delivery_id: int, seconds: float, *, to_the_end: bool) -> Outlook | None:
        """How it last stood. None if the database did not say in time. `to_the_end` waits through a hold too."""
        waiter = _Waiter(time.monotonic(), time.monotonic() + seconds, to_the_end, asyncio.Event())
        self._waiters.setdefault(delivery_id, []).append(waiter)
        self._stirred.set()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await waiter.settled.wait()
            self._waits.append(time.monotonic() - waiter.since)
            return waiter.outlook
        finally:
            self._waiters[delivery_id].remove(waiter)
            if not self._waiters[delivery_id]:
                del self._waiters[delivery_id]

    def note_answered(self, delivery_id: int, *, is_provisional: bool) -> None:
        self._answered[delivery_id] = is_provisional
        self._stirred.set()

    async def run(self) -> None:
        forget_at = 0.0
        while True:
            if not self._waiters and not self._answered:
                await self._stirred.wait()
            self._stirred.clear()
            await asyncio.sleep(self._too_early_for())
            try:
                await self._look()
                if not self._waiters or time.monotonic() > forget_at:
                    forget_at = time.monotonic() + _FORGET_SECONDS
                    await self.forget_answered()
            except psycopg.Error as error:
                log.warning("The database failed; trying again", extra=with_fields(error=diagnostic(error)))
                await asyncio.sleep(0.2)
            youngest = max((each.since for same in self._waiters.values() for each in same), default=time.monotonic())
            pause = max((time.monotonic() - youngest) / 10, len(self._waiters) * _SECONDS_PER_CALLER, _SOONEST_SECONDS)
            await asyncio.sleep(min(pause, _LATEST_SECONDS))

    async def forget_answered(self) -> None:
        if answered := dict(self._answered):
            left = await self._database.run(partial(stored_calls.forget, answered=answered))
            for each in answered.keys() - left:
                self._answered.pop(each, None)

    def _too_early_for(self) -> float:
        """Asking well before any recent answer came would only take CPU from the worker that is sending."""
        oldest = min((each.since for same in self._waiters.values() for each in same), default=0)
        return oldest + min(0.8 * min(self._waits), _LATEST_SECONDS) - time.monotonic()

    async def _look(self) -> None:
        if not self._waiters:
            return
        outlooks = await self._database.run(partial(stored_calls.outlooks, ids=list(self._waiters)))
        for delivery_id, outlook in outlooks.items():
            for waiter in self._waiters.get(delivery_id, ()):
                waiter.outlook = outlook
                time_left = None if waiter.to_the_end else timedelta(seconds=waiter.until - time.monotonic())
                if not is_worth_waiting_for(outlook, time_left):
                    waiter.settled.set()
