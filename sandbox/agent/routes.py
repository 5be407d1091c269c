"""CodeWhale's runtime API over the scripted threads."""

import asyncio
import json
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

from sandbox.agent.steps import Wait
from sandbox.agent.threads import Pending, Thread, Threads
from sandbox.faults import Disconnect, Error, Fault, Held
from sandbox.records import Json

KEEP_ALIVE_SECONDS = 15
_PUBLIC = ("health", "info")


@dataclass(frozen=True, slots=True)
class Call:
    route: str
    path: str
    body: Json


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class Routes:
    def __init__(self, threads: Threads, token: str) -> None:
        self.calls: list[Call] = []
        self.faults: dict[str, list[Fault]] = {}
        self.streams: set[asyncio.BaseTransport] = set()
        # The seq of each event to leave out of a stream, once.
        self.skipped: set[int] = set()
        self._threads, self._token = threads, token

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard])
        thread = "/v1/threads/{thread}"
        app.add_routes(
            [
                web.get("/health", self._health, name="health"),
                web.get("/v1/runtime/info", self._info, name="info"),
                web.get("/v1/workspace/status", self._workspace, name="workspace"),
                web.post("/v1/threads", self._create, name="create"),
                web.get(thread, self._read, name="read"),
                web.get(thread + "/events", self._events, name="events"),
                web.post(thread + "/turns", self._start, name="start"),
                web.post(thread + "/compact", self._compact, name="compact"),
                web.post(thread + "/turns/{turn}/interrupt", self._interrupt, name="interrupt"),
                web.post("/v1/approvals/{id}", self._decide, name="decide"),
                web.post("/v1/user-input/{thread}/{id}", self._answer, name="answer"),
            ]
        )
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        route = request.match_info.route.name or ""
        try:
            if route not in _PUBLIC and request.headers.get("Authorization") != f"Bearer {self._token}":
                raise Refusal(401, "The runtime token is missing or wrong")
            self.calls.append(Call(route, request.path_qs, await _body(request)))
            if faults := self.faults.get(route):
                return await self._with_fault(faults.pop(0), request, handler)
            return await handler(request)
        except Refusal as refusal:
            error = {"message": refusal.message, "status": refusal.status}
            return web.json_response({"error": error}, status=refusal.status)

    async def _with_fault(self, fault: Fault, request: web.Request, handler: Handler) -> web.StreamResponse:
        response = await handler(request) if fault.accept else web.Response(status=500)
        if isinstance(fault, Held):
            fault.arrived.set()
            await asyncio.wrap_future(fault.released)
            fault = fault.then
        if isinstance(fault, Error):
            raise Refusal(fault.status, fault.description)
        if isinstance(fault, Disconnect) and request.transport:
            request.transport.abort()
        return response

    def _thread(self, request: web.Request) -> Thread:
        if (thread := self._threads.by_id.get(request.match_info["thread"])) is None:
            raise Refusal(404, "No such thread")
        return thread

    def _idle_thread(self, request: web.Request) -> Thread:
        if (thread := self._thread(request)).playing is not None:
            raise Refusal(409, "The thread already has a running turn")
        return thread

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _info(self, request: web.Request) -> web.Response:
        address = {"bind_host": request.url.host, "port": request.url.port}
        return web.json_response({"version": "(scripted)", "auth_required": True} | address)

    async def _workspace(self, request: web.Request) -> web.Response:
        changes = {"staged": 0, "unstaged": 2, "untracked": 1}
        return web.json_response({"workspace": "/made-up/project", "git_repo": True, "branch": "main"} | changes)

    async def _create(self, request: web.Request) -> web.Response:
        return web.json_response(self._threads.create(await _body(request)).record, status=201)

    async def _read(self, request: web.Request) -> web.Response:
        thread = self._thread(request)

        def own(pending: dict[str, Pending]) -> list[Json]:
            return [each.payload for each in pending.values() if each.thread is thread]

        return web.json_response(
            {
                "thread": thread.record,
                "turns": thread.turns,
                "items": [each["payload"]["item"] for each in thread.events if each["event"] == "item.completed"],
                "latest_seq": thread.latest_seq,
                "pending_approvals": own(self._threads.approvals),
                "pending_user_inputs": own(self._threads.questions | self._threads.expired),
            }
        )

    async def _start(self, request: web.Request) -> web.Response:
        prompt = (await _body(request)).get("prompt")
        if not isinstance(prompt, str) or not prompt.strip():
            raise Refusal(400, "A prompt is required")
        thread = self._idle_thread(request)
        turn = self._threads.start(thread, self._threads.script(prompt))
        return web.json_response({"thread": thread.record, "turn": turn}, status=201)

    async def _compact(self, request: web.Request) -> web.Response:
        thread = self._idle_thread(request)
        turn = self._threads.start(thread, [Wait(0.1)])
        return web.json_response({"thread": thread.record, "turn": turn}, status=202)

    async def _interrupt(self, request: web.Request) -> web.Response:
        thread = self._thread(request)
        if thread.playing is None or thread.turns[-1]["id"] != request.match_info["turn"]:
            raise Refusal(409, "The turn is not running")
        self._threads.ask_to_stop(thread)
        return web.json_response(thread.turns[-1])

    async def _decide(self, request: web.Request) -> web.Response:
        body, key = await _body(request), request.match_info["id"]
        if body.get("decision") not in ("allow", "deny"):
            raise Refusal(400, "The decision must be allow or deny")
        _settle(self._threads.approvals, key, {"decision": body["decision"], "remember": bool(body.get("remember"))})
        return web.json_response({"ok": True, "approval_id": key, "decision": body["decision"], "delivered": True})

    async def _answer(self, request: web.Request) -> web.Response:
        key = request.match_info["id"]
        _settle(
            self._threads.expired if key in self._threads.expired else self._threads.questions,
            key,
            await _body(request),
        )
        return web.json_response({"ok": True})

    async def _events(self, request: web.Request) -> web.StreamResponse:
        thread, since = self._thread(request), request.query.get("since_seq", "0")
        limit = request.query.get("replay_limit", str(len(thread.events)))
        if not (since.isdecimal() and limit.isdecimal()):
            raise Refusal(400, "since_seq and replay_limit must be numbers")
        position = max(sum(event["seq"] <= int(since) for event in thread.events), len(thread.events) - int(limit))
        response, transport = web.StreamResponse(headers={"Content-Type": "text/event-stream"}), request.transport
        if transport is None:
            return response
        self.streams.add(transport)
        try:
            await response.prepare(request)
            await self._stream(thread, position, response)
        except ConnectionError:
            pass
        finally:
            self.streams.discard(transport)
        return response

    async def _stream(self, thread: Thread, position: int, response: web.StreamResponse) -> None:
        while True:
            if position == len(thread.events):
                try:
                    async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                        await thread.grew.wait()
                except TimeoutError:
                    await response.write(b": keepalive\n\n")
                continue
            event, position = thread.events[position], position + 1
            if event["seq"] in self.skipped:
                self.skipped.remove(event["seq"])
            else:
                await response.write(f"event: {event['event']}\ndata: {json.dumps(event)}\n\n".encode())


async def _body(request: web.Request) -> Json:
    try:
        body = json.loads(await request.read() or "{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise Refusal(400, "The body must be a JSON object")
    return body


def _settle(waiting: dict[str, Pending], key: str, reply: Json) -> None:
    pending = waiting.pop(key, None)
    if pending is None or pending.reply.done():
        raise Refusal(404, "Nothing with that id is waiting")
    pending.reply.set_result(reply)
