"""Calls that go to Telegram at once, and downloads."""

import asyncio
import logging
import re
import time
from contextlib import suppress
from functools import partial

import aiohttp
import psycopg
from aiohttp import web

from bot.outgoing.answers import ApiReply
from bot.outgoing.transport import Raw, Transport
from config import with_fields
from db.core.connection import Conn
from db.gateway import provisional_ids
from db.senders import direct_requests, registry
from db.updates import forwarding
from domain.content.attachments import time_for_bytes
from domain.delivery.explanations import explain_reason
from domain.gateway.call import Relay, address_in
from domain.gateway.provisional_ids import mentioned, resolved
from domain.gateway.replies import Refused, Reply, error, success, with_needed_types
from domain.states import Reason
from gateway.database import Database
from gateway.request import Call

log = logging.getLogger("tellwell.gateway")

# Telegram ends a long poll after this, whatever was asked for.
_LONGEST_POLL_SECONDS = 50
_RECORD_AWAITED_SECONDS = 3


async def forward(transport: Transport, method: str, call: Call, *, extra_time: float = 0) -> ApiReply:
    files = tuple((each.field, each.name, each.pieces) for each in call.uploads)
    extra_time += time_for_bytes(sum(each.size for each in call.uploads)).total_seconds()
    return await transport.call(Raw(method, tuple(call.params.items()), files), extra_time=extra_time)


def reply_of(answer: ApiReply) -> Reply:
    if answer.result.raw is not None:
        return answer.result.raw
    reason = answer.result.reason
    status, name = (504, "Gateway Timeout") if reason is Reason.TIMEOUT else (502, "Bad Gateway")
    return error(status, f"{name}: {explain_reason(reason)}")


class Passage:
    """Calls that are not stored. They may name a provisional id too, and their 429s hold a chat or the bot."""

    def __init__(self, database: Database, *, wait: float) -> None:
        self._database, self._wait = database, wait

    async def call(self, transport: Transport, bot: str, method: str, call: Call) -> Reply:
        call.params = dict((await self._resolved(bot, Relay(method, tuple(call.params.items())))).params)
        answer = await forward(transport, method, call)
        if answer.result.reason is Reason.RATE_LIMITED and (address := address_in(call.params.get("chat_id"))):

            def hold(conn: Conn) -> None:
                with conn.transaction():
                    direct_requests.note(conn, registry.lock(conn, bot), address, answer.result)

            with suppress(psycopg.OperationalError):
                await self._database.run(hold)
        return reply_of(answer)

    async def _resolved(self, bot: str, call: Relay) -> Relay:
        if not (ids := mentioned(call)):
            return call
        give_up_at = time.monotonic() + self._wait
        while (known := await self._database.run(partial(provisional_ids.look_up, sender=bot, ids=ids))).open_until:
            if time.monotonic() >= give_up_at:
                raise Refused(
                    429, "Too Many Requests: retry after 5. That message has not been sent yet", retry_after=5
                )
            await asyncio.sleep(0.1)
        return resolved(call, known.real)


class Sieve:
    """getUpdates for an application that runs the bot. Nothing is confirmed to Telegram before it is stored."""

    def __init__(self, database: Database, transport: Transport, bot: str) -> None:
        self._database, self._transport, self._bot = database, transport, bot
        # The types that only Tellwell wants. Like Telegram, this remembers them for calls that name none.
        self._added: set[str] = set()

    async def poll(self, call: Call) -> Reply:
        params, began = call.params, time.monotonic()
        if "allowed_updates" in params:
            params["allowed_updates"], self._added = with_needed_types(params["allowed_updates"])
        asked = params.get("timeout", "")
        timeout = int(asked) if re.fullmatch("[0-9]{1,9}", asked) else 0
        while True:
            answer = await forward(self._transport, "getUpdates", call, extra_time=_LONGEST_POLL_SECONDS)
            updates = answer.value
            if not updates or not all(type(_id_of(each)) is int for each in updates):
                return reply_of(answer)
            own = await self._database.run(partial(forwarding.accept, bot=self._bot, updates=updates))
            theirs = [each for each, is_own in zip(updates, own, strict=True) if not is_own]
            if theirs := [each for each in theirs if self._added.isdisjoint(each)]:
                await self._show_ids_as_given(theirs)
                return success(theirs)
            # We confirm these updates ourselves: the application never sees them, so Telegram would return them again
            # at once.
            params["offset"] = str(updates[-1]["update_id"] + 1)
            params["timeout"] = str(max(int(timeout - (time.monotonic() - began)), 0))

    async def _show_ids_as_given(self, updates: list[object]) -> None:
        """Someone can press a message's button before the worker has recorded that message's id."""
        is_early = partial(provisional_ids.may_name_one_on_its_way, sender=self._bot, updates=updates)
        give_up_at = time.monotonic() + _RECORD_AWAITED_SECONDS
        while await self._database.run(is_early) and time.monotonic() < give_up_at:
            await asyncio.sleep(0.02)
        await self._database.run(partial(provisional_ids.show_as_given, sender=self._bot, value=updates))


def _id_of(update: object) -> object:
    return update.get("update_id") if isinstance(update, dict) else None


async def download(request: web.BaseRequest, transport: Transport, path: str) -> web.StreamResponse:
    response = web.StreamResponse()
    try:
        async with transport.download(path) as source:
            if source.status != 200:
                raise Refused(404, "Not Found") if source.status < 500 else Refused(502, "Bad Gateway")
            response.content_type, response.content_length = "application/octet-stream", source.content_length
            await response.prepare(request)
            async for piece in source.content.iter_any():
                await response.write(piece)
    except (aiohttp.ClientError, OSError) as failure:
        log.warning("A download failed", extra=with_fields(error=type(failure).__name__))
        if not response.prepared:
            raise Refused(502, "Bad Gateway: the file could not be fetched from Telegram") from None
        # The connection is broken off, so that a truncated file cannot pass for a whole one.
        if request.transport is not None:
            request.transport.abort()
    return response
