"""A request in another tool's format: admitted, read, stored, and only then answered in that format."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

import psycopg
from aiohttp import web
from aiohttp.http import HttpProcessingError

from config import diagnostic, with_fields
from db.core import calls
from db.core.batches import Batches, in_one_statement
from db.core.connection import to_json
from db.intake import events
from domain.alerts.alertmanager import NotAlerts
from domain.alerts.heartbeats import Ping
from domain.gateway.replies import Refused
from domain.intake.alerts import Webhook
from domain.intake.event import Json, Publish, Receipt, Withdraw, addressed, check_key
from domain.intake.request import MIB, Answer, Rejected, Request, Upload, form_fields, storable
from domain.intake.routes import Format
from domain.keys.key import Key
from gateway.callers import Callers
from gateway.database import Database
from gateway.request import NOTIFICATION_HEADER, invite_body, read_call

log = logging.getLogger("tellwell.gateway")

T = TypeVar("T")
# A larger request is read in a thread, and a larger event is stored alone, since either could keep others waiting.
_SMALL_BYTES = 8192


class Intake:
    def __init__(self, database: Database, callers: Callers) -> None:
        self._database, self._callers = database, callers
        self._batches = Batches(database.connection, in_one_statement(events.STORE_BATCH))
        self._alert_batches = Batches(database.connection, events.report_together)
        # Large ones take turns, so that they leave the processor and the connections to the rest.
        self._reading_large, self._storing_large = asyncio.Lock(), asyncio.Lock()

    async def handle(self, http: web.BaseRequest, format: Format, path: dict[str, str]) -> web.Response:
        try:
            with self._callers.counting(format.name, is_format=True) as attempt:
                request = _head(http, path)
                key = await self._callers.admit_key(format.secret(request), attempt, source=http.remote)
                check_key(key)
                return await self._take(format, await _with_body(request, http, format), key)
        except Rejected as rejected:
            answer = format.refused(rejected.status, rejected.problem)
        except NotAlerts as error:
            answer = format.refused(400, str(error))
        except calls.Refusal as refusal:
            answer = format.refused(400 if refusal.status == 422 else refusal.status, str(refusal))
        except psycopg.Error as failure:
            log.warning("Could not use the database", extra=with_fields(error=diagnostic(failure)))
            answer = format.refused(503, "Tellwell could not store it. Repeat the request")
        # Some clients send their password only once they are asked for it.
        return _response(answer, {"WWW-Authenticate": 'Basic realm="Tellwell"'} if answer.status == 401 else None)

    async def _take(self, format: Format, request: Request, key: Key) -> web.Response:
        reading = await self._read(request, partial(format.read, request, key))
        receipt = Receipt(secrets.token_urlsafe(9), datetime.now(UTC))
        match reading:
            case Webhook(body):
                if len(request.body) > _SMALL_BYTES or not await self._alert_batches.add((key, body)):
                    await self._database.run(partial(events.report_alerts, key=key, body=body))
            case Ping():
                await self._database.run(partial(events.ping, key=key, given=reading))
            case Withdraw():
                await self._database.run(partial(events.withdraw, key=key, wanted=reading))
            case Publish(event):
                if stored := (await self._publish(key, addressed(event, key, receipt.id)))["notifications"]:
                    receipt = receipt._replace(notification=stored[0]["id"])
        echo = reading.echo if isinstance(reading, Publish | Withdraw) else {}
        headers = {NOTIFICATION_HEADER: str(receipt.notification)} if receipt.notification else None
        return _response(format.accepted(echo, receipt), headers)

    async def _read(self, request: Request, read: Callable[[], T]) -> T:
        if request.form is None and len(request.body) + sum(map(len, request.query.values())) <= _SMALL_BYTES:
            return read()
        async with self._reading_large:
            return await asyncio.to_thread(read)

    async def _publish(self, key: Key, event: Json) -> Json:
        alone = partial(events.publish, key=key, event=event)
        if "attachments" not in event and len(pair := to_json([key.name, event])) <= _SMALL_BYTES:
            published: Json | None = await self._batches.add(pair)
            return published or await self._database.run(alone)
        async with self._storing_large:
            return await self._database.run(alone)


def _head(http: web.BaseRequest, path: dict[str, str]) -> Request:
    headers = {name.decode("latin-1").lower(): _header(value) for name, value in reversed(http.raw_headers)}
    return Request(method=http.method, path=path, query=form_fields(http.rel_url.raw_query_string), headers=headers)


def _header(value: bytes) -> str:
    """curl and Go send UTF-8, and Python's libraries Latin-1."""
    try:
        return storable(value.decode())
    except UnicodeError:
        return storable(value.decode("latin-1"))


async def _with_body(request: Request, http: web.BaseRequest, format: Format) -> Request:
    if not format.most_bytes:
        return request
    too_large = Rejected(413, f"a request may take at most {format.most_bytes // MIB} MiB")
    if (http.content_length or 0) > format.most_bytes:
        raise too_large
    await invite_body(http)
    if format.takes_multipart and request.content_type == "multipart/form-data":
        return await _with_parts(request, http, format.most_bytes, too_large)
    body = bytearray()
    try:
        async for piece in http.content.iter_any():
            body += piece
            if len(body) > format.most_bytes:
                raise too_large
    except (HttpProcessingError, web.RequestPayloadError):
        raise Rejected(400, "the body cannot be read") from None
    return replace(request, body=bytes(body))


async def _with_parts(request: Request, http: web.BaseRequest, most_bytes: int, too_large: Rejected) -> Request:
    with ExitStack() as cleanup:
        try:
            call = await read_call(http, cleanup)
        except Refused as refused:
            raise (too_large if refused.reply[0] == 413 else Rejected(400, "the form cannot be read")) from None
        if sum(each.size for each in call.uploads) > most_bytes:
            raise too_large
        uploads = [Upload(each.name, b"".join([piece async for piece in each.pieces()])) for each in call.uploads]
    return replace(request, form=call.params, uploads=uploads)


def _response(answer: Answer, headers: dict[str, str] | None) -> web.Response:
    return web.Response(status=answer.status, text=answer.body, content_type=answer.content_type, headers=headers)
