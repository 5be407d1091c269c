"""Posts the log of changes to the application's webhook: one request at a time, at least once, urgent ones first."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp

from actors import request_errors
from actors.loop import Loop
from config import Webhook, diagnostic, with_fields
from db.changes import change_log, webhook
from db.changes.webhook import Turn
from db.core.calls import Json
from db.core.connection import Conn, to_json
from domain.changes.order import Waiting
from domain.changes.webhook import TIMEOUT, Failure, failure_of
from domain.delivery.live_check import signed_headers

log = logging.getLogger("tellwell.worker")

# This often, progress is stored and the line is read anew. So an urgent change waits about this long at most, and a
# worker that is killed has about this much posted again.
_LOOK_SECONDS = 0.25


class _Progress:
    """What has happened in a turn since it was last stored."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.done: list[int] = []
        self.failed: tuple[Waiting, Failure] | None = None

    def save_and_look(self, conn: Conn) -> list[Waiting]:
        """What to post next. Nothing, if another worker has taken over."""
        change_log.place(conn)
        return webhook.next_in_line(conn) if self._save(conn) else []

    def end(self, conn: Conn) -> None:
        try:
            if self.done:
                self._save(conn)
            if self.failed:
                change, failure = self.failed
                delay = webhook.record_failure(conn, self._turn, change.place, failure)
                fields = with_fields(change=change.body["id"], error=failure.error, retry_in=delay.total_seconds())
                log.warning("Could not post a change to the webhook", extra=fields)
        finally:
            webhook.end_turn(conn, self._turn)

    def _save(self, conn: Conn) -> bool:
        if (turn := webhook.advance(conn, self._turn, self.done)) is None:
            return False
        if turn.failures < self._turn.failures:
            log.info("The webhook has moved on")
        self._turn, self.done = turn, []
        return True


class Poster:
    def __init__(self, receiver: Webhook, loop: Loop) -> None:
        self._receiver, self._in_database = receiver, loop.in_database

    async def post_due(self) -> None:
        """Until the log ends, a request fails or it is cancelled."""
        await self._in_database(change_log.place)
        if (turn := await self._in_database(webhook.take_turn)) is None:
            return
        progress = _Progress(turn)
        timeout = aiohttp.ClientTimeout(total=TIMEOUT.total_seconds())
        try:
            async with aiohttp.ClientSession(timeout=timeout, auto_decompress=False) as session:
                while progress.failed is None and (line := await self._in_database(progress.save_and_look)):
                    await self._post_some(session, line, progress)
        finally:
            await self._in_database(progress.end)

    async def _post_some(self, session: aiohttp.ClientSession, line: list[Waiting], progress: _Progress) -> None:
        look_at = time.monotonic() + _LOOK_SECONDS
        for change in line:
            if self._receiver.wants(change.body["type"]) and (failure := await self._post(session, change.body)):
                progress.failed = (change, failure)
                return
            progress.done.append(change.place)
            if time.monotonic() >= look_at:
                return

    async def _post(self, session: aiohttp.ClientSession, change: Json) -> Failure | None:
        body = to_json(change).encode()
        # The receiver compares this with its own clock, so it is the real time and not tellwell.now().
        headers = signed_headers(self._receiver.keys, change["id"], int(time.time()), body)
        headers["content-type"] = "application/json"
        try:
            async with session.post(self._receiver.url, data=body, headers=headers, allow_redirects=False) as answer:
                await _discard_body(answer)
                return failure_of(answer.status, answer.headers.get("Retry-After"), datetime.now(UTC))
        except (aiohttp.ClientError, TimeoutError) as error:
            return Failure(request_errors.in_words(error))
        except Exception as error:
            return Failure(diagnostic(error))


async def _discard_body(answer: aiohttp.ClientResponse) -> None:
    """The status has decided. Reading to the end only lets the next request use the same connection."""
    with suppress(aiohttp.ClientError, TimeoutError):
        async with asyncio.timeout(1):
            while await answer.content.readany():
                pass
