"""The gateway's routes. A path can hold a token or a key, so none is ever logged."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from http import HTTPStatus
from socket import socket
from typing import cast

import psycopg
from aiohttp import http_parser, web, web_protocol

from config import Settings, connections, diagnostic, with_fields
from db.core import calls
from domain.gateway.call import Relay
from domain.gateway.methods import STORED
from domain.gateway.replies import Handling, Refused, Reply, error, handling
from domain.intake import routes
from domain.keys.gateway_rule import DOWNLOAD
from domain.updates.forwarding import forwarded_setting
from gateway import passed_calls
from gateway.bots import Bots
from gateway.callers import Caller, Callers
from gateway.database import Database
from gateway.intake import Intake
from gateway.request import MAX_PARAMETER_BYTES, NOTIFICATION_HEADER, Call, invite_body, read_call
from gateway.stored_calls import Store
from gateway.waiting_room import WaitingRoom

log = logging.getLogger("tellwell.gateway")

_CALL = re.compile(r"/bot(?P<token>[^/]*)/(?P<method>\w*)", re.ASCII)
_DOWNLOAD = re.compile(r"/file/bot(?P<token>[^/]*)/(?P<path>(?:[\w-][\w.-]*/)*[\w-][\w.-]*)", re.ASCII)
_CONNECTIONS = 3
_LOCAL_DOWNLOAD = re.compile(r"/file/bot[^/]*//.*")
# The notification of a call that was stored, and the reply.
_Answer = tuple[int | None, Reply]


class _LenientParser(http_parser.HttpRequestParserPy):
    """Telegram takes UTF-8 and spaces in a URL, as scripts send them. aiohttp's compiled parser refuses both."""

    def parse_message(self, lines: list[bytes]) -> http_parser.RawRequestMessage:
        verb, _, rest = lines[0].partition(b" ")
        url, _, version = rest.rpartition(b" ")
        first = b" ".join((verb, url.replace(b" ", b"%20"), version))
        return super().parse_message([first, *lines[1:]])


web_protocol.HttpRequestParser = _LenientParser  # type: ignore[attr-defined]


class Gateway:
    def __init__(self, settings: Settings, database_url: str) -> None:
        self._database = Database(database_url, size=_CONNECTIONS, pgbouncer=settings.pgbouncer)
        self._bots = Bots(settings, self._database)
        self._callers = Callers(self._bots, self._database)
        # Its own connection, so that no answer waits behind the messages that are being stored.
        self._lookout = Database(database_url, size=1, pgbouncer=settings.pgbouncer, check=False)
        self.room = WaitingRoom(self._lookout)
        self._store = Store(self._database, self.room, wait=settings.gateway_wait)
        self._passage = passed_calls.Passage(self._database, wait=settings.gateway_wait)
        self._intake = Intake(self._database, self._callers)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = cast(_Connection, request.protocol)
        connection.begin(request)
        try:
            return await self._route(request)
        except Refused as refusal:
            return _response(refusal.reply)
        except (psycopg.OperationalError, calls.Refusal) as failure:
            log.warning("Could not use the database", extra=with_fields(error=diagnostic(failure)))
            return _response(error(503, "Service Unavailable: Tellwell's database is not available. Repeat the call"))
        except Exception as failure:
            log.error("A call failed", extra=with_fields(error=diagnostic(failure)))
            return _response(error(500, "Internal Server Error"))
        finally:
            connection.end()

    async def close(self) -> None:
        with suppress(psycopg.Error):
            await self.room.forget_answered()
        await self._callers.close()
        await self._bots.close()
        self._database.close()
        self._lookout.close()

    async def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        wanted = _CALL.fullmatch(request.path)
        if not wanted and (other := routes.route(request.method, request.path)):
            return await self._intake.handle(request, *other)
        if request.method not in ("GET", "POST"):
            raise Refused(501, "Not Implemented: use GET or POST")
        if request.path == "/health":
            return web.json_response({"status": "ok"})
        if file := _DOWNLOAD.fullmatch(request.path):
            with self._callers.counting(DOWNLOAD) as attempt:
                caller = await self._callers.admit(file["token"], attempt, source=request.remote)
                await self._callers.allowed_calls(caller, DOWNLOAD, {})
                return await passed_calls.download(request, caller.bot.transport, file["path"])
        if _LOCAL_DOWNLOAD.fullmatch(request.path):
            raise Refused(404, "Not Found: a Bot API server in local mode serves no files. Read that path on its disk")
        if not wanted:
            raise Refused(404, "Not Found")
        with self._callers.counting(wanted["method"]) as attempt, ExitStack() as cleanup:
            caller = await self._callers.admit(wanted["token"], attempt, source=request.remote)
            await invite_body(request)
            call = await read_call(request, cleanup)
            method = attempt.method = wanted["method"] or call.params.pop("method", "")
            if not re.fullmatch(r"\w{1,64}", method, re.ASCII):
                raise Refused(404, "Not Found: method not found")
            allowed = await self._callers.allowed_calls(caller, method, call.params)
            notification, reply = await _as_one(
                [self._call(caller, method, Call(dict(params), call.uploads)) for params in allowed]
            )
            return _response(caller.may_see(reply), {NOTIFICATION_HEADER: str(notification)} if notification else None)

    async def _call(self, caller: Caller, method: str, call: Call) -> _Answer:
        bot = caller.bot
        how = handling(method, call.params, is_polled=bot.settings.is_polled)
        if how is Handling.STORE:
            relay = Relay(STORED[method.lower()].name, tuple(call.params.items()))
            return await self._store.send(bot, relay, call.uploads, caller.key)
        if how is Handling.REFUSE:
            setting = forwarded_setting(bot.settings.name)
            raise Refused(409, f"Conflict: Tellwell polls this bot. To take its updates yourself, set {setting}")
        if how is Handling.SIFT:
            return None, await bot.sieve.poll(call)
        return None, await self._passage.call(bot.transport, bot.settings.name, method, call)


async def _as_one(calls: Sequence[Awaitable[_Answer]]) -> _Answer:
    """For a message to each of a key's recipients. It counts as sent if any has it, or the rest would get it twice."""
    if len(calls) == 1:
        return await calls[0]
    answers = []
    # All must have ended before their files are closed.
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        answers.append(outcome)
    return min(answers, key=lambda answer: answer[1][0] != HTTPStatus.OK)


def _response(reply: Reply, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(status=reply[0], body=reply[1], content_type="application/json", headers=headers)


class _Connection(connections.TimedConnection, web.RequestHandler):
    _serving: web.BaseRequest | None = None

    def begin(self, request: web.BaseRequest) -> None:
        self._serving = request
        self.note_progress()

    def end(self) -> None:
        self._serving = None
        self.await_request(connections.KEEP_ALIVE_SECONDS)

    def is_serving(self) -> bool:
        return self._serving is not None

    def has_whole_request(self) -> bool:
        return self._serving is not None and self._serving.content.is_eof()

    def handle_error(self, request: web.BaseRequest, status: int = 500, *_: object, **__: object) -> web.Response:
        """aiohttp's own answers and log lines quote a request that it cannot read, token and all."""
        response = _response(error(status, f"{HTTPStatus(status).phrase}: the request is not valid HTTP"))
        response.force_close()
        return response


class _Server(web.Server):
    def __call__(self) -> web.RequestHandler:
        silent, loop = logging.Logger("aiohttp", logging.CRITICAL + 1), asyncio.get_running_loop()
        return _Connection(self, loop=loop, logger=silent, access_log=silent, max_line_size=MAX_PARAMETER_BYTES)


@asynccontextmanager
async def listening(settings: Settings, database_url: str, port: socket) -> AsyncIterator[None]:
    """On leaving, callers that are waiting get their answers."""
    gateway = Gateway(settings, database_url)
    server = _Server(gateway.handle, handler_cancellation=True)
    runner = web.ServerRunner(server, shutdown_timeout=settings.gateway_wait + 1)
    await runner.setup()
    looking = asyncio.create_task(gateway.room.run())
    try:
        await web.SockSite(runner, port, backlog=1024).start()
        log.info("The gateway is listening", extra=with_fields(port=settings.gateway_port))
        yield
    finally:
        await runner.cleanup()
        looking.cancel()
        await asyncio.gather(looking, return_exceptions=True)
        await gateway.close()


async def serve(settings: Settings, database_url: str, port: socket) -> None:
    """Until it is cancelled."""
    async with listening(settings, database_url, port):
        await asyncio.Future()
