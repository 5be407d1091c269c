"""Long polling: one process for a bot, with each update stored before its offset is confirmed."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

import psycopg

from bot.outgoing.answers import ApiReply
from bot.outgoing.transport import Encoded, Transport
from config import diagnostic, with_fields
from db.core.connection import Conn, Pool, now
from db.senders import credentials
from db.updates import stored_updates
from domain.states import Reason
from domain.updates.polling import GiveUp, Trouble

log = logging.getLogger("tellwell.bot")
T = TypeVar("T")

_LONG_POLL_SECONDS = 25
_TOKEN_WAIT_SECONDS = 60
GIVE_UP_MESSAGES = {
    GiveUp.OWNED_ELSEWHERE: (
        "Another process or a webhook owns this bot token: Telegram kept answering 409. "
        "Stop the other process or delete the webhook, unless the application needs it. Then start this one again, "
        "or add the bot again if it was added at run time."
    ),
    GiveUp.UNREACHABLE: "Telegram could not be reached for several minutes. Start this process again.",
}


async def in_database(pool: Pool, work: Callable[[Conn], T], *, thread: Executor | None = None) -> T:
    """Runs `work` in a thread, and again for as long as the database is away."""

    def attempt() -> T:
        with pool.connection() as conn:
            return work(conn)

    while True:
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, attempt)
        except psycopg.OperationalError as error:
            log.warning("The database failed; trying again", extra=with_fields(error=diagnostic(error)))
            await asyncio.sleep(0.5)


class Poller:
    ACTIVITY = "Polling for updates"

    def __init__(
        self,
        pool: Pool,
        transport: Transport,
        *,
        allowed_updates: Sequence[str],
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
        on_conflict: str | None = None,
        received: asyncio.Event | None = None,
        thread: Executor | None = None,
    ) -> None:
        """`on_conflict` is the advice to log when something else takes the bot's updates."""
        self._transport, self._db = transport, partial(in_database, pool, thread=thread)
        self._sleep, self._on_conflict = sleep, on_conflict
        self._allowed_updates = list(allowed_updates)
        self._trouble = Trouble()
        self._has_unrecorded_poll = False
        # Set whenever there are new updates in the database.
        self.received = received or asyncio.Event()
        # The latest poll succeeded, so whatever people send arrives at once.
        self.is_listening = False

    @property
    def bot_id(self) -> int:
        return self._transport.bot_id

    def take_unrecorded_poll(self) -> bool:
        """An empty poll is recorded with the next renewal of the lease, so an idle bot costs no statement."""
        has_polled, self._has_unrecorded_poll = self._has_unrecorded_poll, False
        return has_polled

    async def receive(self) -> GiveUp:
        """Polls until it has to give up. The caller holds the lease."""
        # No offset is kept across runs: whatever Telegram repeats is already stored, and is ignored.
        offset: int | None = None
        self.is_listening, self._trouble = False, self._trouble.after_success()
        while True:
            # The first poll does not wait, so that health shows at once.
            wait, began = _LONG_POLL_SECONDS if self.is_listening else 0, time.monotonic()
            poll = Encoded.of("getUpdates", offset=offset, timeout=wait, allowed_updates=self._allowed_updates)
            answer = await self._transport.call(poll, patience=wait + 10)
            batch = _readable(answer)
            if batch is None:
                self.is_listening = self._has_unrecorded_poll = False
                if gave_up := await self._back_off(answer, began):
                    return gave_up
                continue
            if batch or not self.is_listening:
                await self._db(partial(stored_updates.store, bot_id=self.bot_id, updates=batch))
            self.is_listening, self._has_unrecorded_poll, self._trouble = True, not batch, self._trouble.after_success()
            if batch:
                self.received.set()
                # Not the highest id ever seen: after a quiet week Telegram's ids can start lower.
                offset = batch[-1]["update_id"] + 1

    async def _back_off(self, answer: ApiReply, began: float) -> GiveUp | None:
        result = answer.result
        error = result.error or Reason.UNREADABLE_REPLY.value
        wait: float | GiveUp
        if answer.status == 409:
            error = f"conflict: {result.detail}"
            if self._on_conflict:
                log.warning("Another process or a webhook takes this bot's updates. %s", self._on_conflict)
            self._trouble, wait = self._trouble.after_conflict(await self._db(now))
        elif result.reason is Reason.RATE_LIMITED:
            wait = result.retry_after.total_seconds()
        elif result.reason is Reason.TOKEN_REFUSED:
            wait = _TOKEN_WAIT_SECONDS
        else:
            self._trouble, wait = self._trouble.after_failure()

        def note(conn: Conn) -> None:
            asked_at = now(conn) - timedelta(seconds=time.monotonic() - began)
            stored_updates.note_trouble(conn, self.bot_id, error, self._trouble)
            if result.credential is not None:
                credentials.refuse(conn, result.credential, now(conn), asked_at=asked_at)

        await self._db(note)
        if isinstance(wait, GiveUp):
            return wait
        log.warning("Polling failed", extra=with_fields(error=error, next_try_in=wait))
        if result.credential is None:
            await self._sleep(wait)
        else:
            await first_of(self._sleep(wait), self._until_replaced(result.credential))
        return None

    async def _until_replaced(self, fingerprint: str) -> None:
        while self._transport.fingerprint == fingerprint:
            await asyncio.sleep(0.5)


def _readable(answer: ApiReply) -> list[dict[str, Any]] | None:
    batch = answer.value
    if not isinstance(batch, list):
        return None
    numbered = [each for each in batch if isinstance(each, dict) and type(each.get("update_id")) is int]
    return numbered if numbered or not batch else None


async def first_of(*work: Awaitable[T]) -> T:
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
