"""Posts the log of changes to the application's webhook: in order, one request at a time, at least once."""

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
from domain.changes.webhook import TIMEOUT, Failure, failure_of
from domain.delivery.live_check import signed_headers

log = logging.getLogger("tellwell.worker")

# Progress is stored this often, so a worker that is killed has about this much posted again.
_SAVE_SECONDS = 1
_PAGE = 500


class Poster:
    def __init__(self, receiver: Webhook, loop: Loop) -> None:
        self._receiver, self._in_database = receiver, loop.in_database

    async def post_due(self) -> None:
        """Until the log ends, a request fails or it is cancelled."""
        await self._in_database(change_log.place)
        if (first := await self._in_database(webhook.take_turn)) is None:
            return
        turn: Turn | None = first
        timeout = aiohttp.ClientTimeout(total=TIMEOUT.total_seconds())
        try:
            async with aiohttp.ClientSession(timeout=timeout, auto_decompress=False) as session:
                while turn is not None:
                    turn = await self._post_page(session, turn)
        finally:
            await self._in_database(lambda conn: webhook.end_turn(conn, first))

    async def _post_page(self, session: aiohttp.ClientSession, turn: Turn) -> Turn | None:
        """The turn to go on with, if any."""
        page = await self._in_database(lambda conn: change_log.read(conn, turn.cursor, _PAGE))
        save_at = time.monotonic() + _SAVE_SECONDS
        done, failed = turn.cursor, None
        try:
            for change in page["items"]:
                if self._receiver.wants(change["type"]) and (failure := await self._post(session, change)):
                    failed = (change["id"], failure)
                    break
                done = change["id"]
                if time.monotonic() >= save_at:
                    break
            else:
                done = page["next"]
        finally:
            following = await self._in_database(lambda conn: _save(conn, turn, done, failed))
        return following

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


def _save(conn: Conn, turn: Turn, done: str, failed: tuple[str, Failure] | None) -> Turn | None:
    advanced = None if done == turn.cursor else webhook.advance(conn, turn, done)
    if advanced and turn.failures:
        log.info("The webhook has moved on")
    if failed is None:
        return advanced
    delay = webhook.record_failure(conn, advanced or turn, *failed)
    fields = with_fields(change=failed[0], error=failed[1].error, retry_in=delay.total_seconds())
    log.warning("Could not post a change to the webhook", extra=fields)
    return None


async def _discard_body(answer: aiohttp.ClientResponse) -> None:
    """The status has decided. Reading to the end only lets the next request use the same connection."""
    with suppress(aiohttp.ClientError, TimeoutError):
        async with asyncio.timeout(1):
            while await answer.content.readany():
                pass
