"""The Bot API over HTTP: check the token, carry out the call, and answer or fail as scripted."""

import asyncio
import html
import json
from http.client import responses

from aiohttp import web

from sandbox import faults
from sandbox.errors import Conflict, Refusal
from sandbox.methods.call import Call
from sandbox.methods.table import METHODS, canonical_name
from sandbox.methods.updates import get_updates
from sandbox.records import Json, Request
from sandbox.server.courier import Courier
from sandbox.server.params import read_params
from sandbox.state.world import World, bot_id_of

MAX_POLL_SECONDS = 50
RIVAL_POLL = "terminated by other getUpdates request; make sure that only one bot instance is running"


class Endpoint:
    def __init__(self, world: World) -> None:
        self._world = world
        self.courier = Courier(world)

    async def handle(self, http: web.Request) -> web.Response:
        if http.method not in ("GET", "POST"):
            return web.Response(status=501)
        params: Json = {}
        unreadable = None
        try:
            params = await read_params(http)
        except Refusal as refusal:
            unreadable = refusal
        token = http.match_info["token"]
        method = canonical_name(http.match_info["method"] or str(params.get("method", "")))
        request = Request(method, params, None, self._world.now())

        with self._world.lock:
            call, fault, outcome = self._arrive(token, request, unreadable)
            self._world.changed()
        self.courier.serve(call.bot)
        while isinstance(fault, faults.Held):
            fault.arrived.set()
            await asyncio.wrap_future(fault.released)
            fault = fault.then
        if fault is None or isinstance(fault, faults.Succeed):
            if method == "getUpdates" and outcome == []:
                outcome = await self._long_poll(call)
            return self._answer(request, outcome)
        return await self._fail(http, request, fault)

    async def download(self, http: web.Request) -> web.Response:
        token = http.match_info["token"]
        with self._world.lock:
            bot = self._world.bots.get(bot_id_of(token) or 0)
            file = bot.files.at(http.match_info["path"]) if bot and bot.token == token and not bot.revoked else None
        return web.Response(body=file.content) if file else await not_found(http)

    def _arrive(
        self, token: str, request: Request, unreadable: Refusal | None
    ) -> tuple[Call, faults.Fault | None, object]:
        bots, bot_id = self._world.bots, bot_id_of(token)
        # A call that names no known bot is filed with the first, so that a test can still see it.
        bot = bots.get(bot_id or 0) or next(iter(bots.values()))
        request.chat_id = bot.numeric_id(request.params.get("chat_id"))
        bot.files.share_contents(request.params)
        bot.requests.append(request)
        call = Call(bot, request.params, request.at)
        if bot_id is None:
            return call, None, Refusal(401, "Unauthorized: invalid token specified")
        if token != bot.token or bot.revoked:
            return call, None, Refusal(401, "Unauthorized")
        if unreadable:
            return call, None, unreadable
        fault = bot.script.take(request.method, request.chat_id)
        if fault and not fault.accept:
            return call, fault, None
        if request.method not in METHODS:
            return call, fault, Refusal(404, "Not Found: method not found")
        try:
            if bot.flood:
                bot.flood.admit_upload(sum(len(file.content) for file in request.files), request.at)
            return call, fault, METHODS[request.method](call)
        except Refusal as refusal:
            return call, fault, refusal

    async def _long_poll(self, call: Call) -> object:
        timeout = min(call.integer("timeout"), MAX_POLL_SECONDS)
        if timeout <= 0:
            return []
        with self._world.lock:
            # Another thread may have queued an update since the call arrived.
            if call.bot.updates.pending(call.now):
                return self._pending(call)
            call.bot.updates.end_poll(Conflict(RIVAL_POLL))
            poll = call.bot.updates.begin_poll()
        try:
            refusal = await asyncio.wait_for(asyncio.wrap_future(poll), timeout)
        except TimeoutError:
            return []
        return refusal or self._pending(call)

    def _pending(self, call: Call) -> object:
        # The offset was applied on arrival; applied again, it could confirm what nobody has seen.
        batch = Call(call.bot, {"limit": call.params.get("limit", 100)}, call.now)
        with self._world.lock:
            try:
                return get_updates(batch)
            except Refusal as refusal:
                return refusal

    async def _fail(self, http: web.Request, request: Request, fault: faults.Fault) -> web.Response:
        match fault:
            case faults.Error():
                return self._answer(request, Refusal(fault.status, fault.description, fault.parameters))
            case faults.Raw():
                body = fault.body.encode() if isinstance(fault.body, str) else fault.body
                return self._respond(request, fault.status, body, "text/html")
            case faults.HtmlError():
                return self._respond(request, fault.status, _proxy_page(http, fault.status), "text/html")
            case faults.NotHttp() if http.transport:
                http.transport.write(b"\x15\x03\x01 this is not HTTP\r\n\r\n")
                http.transport.close()
            case faults.Disconnect() if http.transport:
                http.transport.close()
        # The end of the connection cancels this handler.
        return await asyncio.Future[web.Response]()

    def _answer(self, request: Request, outcome: object) -> web.Response:
        if not isinstance(outcome, Refusal):
            return self._respond(request, 200, json.dumps({"ok": True, "result": outcome}).encode())
        request.description = outcome.description
        response = self._respond(request, outcome.status, json.dumps(outcome.as_json()).encode())
        if outcome.parameters and "retry_after" in outcome.parameters:
            response.headers["Retry-After"] = str(outcome.parameters["retry_after"])
        return response

    def _respond(
        self, request: Request, status: int, body: bytes, content_type: str = "application/json"
    ) -> web.Response:
        with self._world.lock:
            request.status = status
            self._world.changed()
        return web.Response(status=status, body=body, content_type=content_type)


async def not_found(_: web.Request) -> web.Response:
    return web.json_response(Refusal(404, "Not Found").as_json(), status=404)


async def other_environment(_: web.Request) -> web.Response:
    """Telegram's test environment has bots of its own, and the sandbox has none of them."""
    return web.json_response(Refusal(401, "Unauthorized").as_json(), status=401)


def _proxy_page(http: web.Request, status: int) -> bytes:
    return (
        f"<html><body><h1>{status} {responses.get(status, 'Error')}</h1>"
        f"<p>The request for {html.escape(str(http.url))} could not be served.</p></body></html>"
    ).encode()
