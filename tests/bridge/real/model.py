"""A model that follows a script, on loopback. It speaks the streaming forms of OpenAI's and Gemini's APIs."""

import asyncio
import itertools
import json
from dataclasses import dataclass

from aiohttp import web

from sandbox.agent import Gate
from sandbox.listener import HOST, Listener


@dataclass(frozen=True)
class Use:
    tool: str
    input: dict


class Endless:
    """Counts until the agent hangs up. Some agents notice an interrupt only when the next piece comes."""


@dataclass(frozen=True)
class Refuse:
    message: str


class ScriptedModel:
    def __init__(self):
        # The bodies of the requests that offered tools. The others are an agent's chores, such as naming a session.
        self.requests = []
        # What an agent asked for when it took this server for its proxy, and so the hosts that it meant to reach.
        self.strays = []
        self._replies, self._ids = [], itertools.count(1)

    def __enter__(self):
        app = web.Application(middlewares=[self._handle], client_max_size=10**8)
        self._listener = Listener(app, 0)
        self.url = f"http://{HOST}:{self._listener.port}"
        return self

    def __exit__(self, *_):
        self._listener.stop()

    def will_reply(self, *replies):
        """One for each request: a list of text, `Use`, `Gate` and `Endless`, or a `Refuse`."""
        self._replies = list(replies)

    @web.middleware
    async def _handle(self, request, handler):
        if request.method == "CONNECT" or not request.host.startswith(HOST):
            self.strays.append(request.host)
            return web.Response(status=403)
        is_gemini = ":streamGenerateContent" in request.path
        if not is_gemini and not request.path.endswith("/chat/completions"):
            return web.Response(status=404)
        body, reply = await request.json(), ["A chore"]
        if body.get("tools"):
            self.requests.append(json.dumps(body))
            reply = self._replies.pop(0) if self._replies else Refuse("The script has run out")
        if isinstance(reply, Refuse):
            return web.json_response({"error": {"code": 400, "message": reply.message}}, status=400)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        frame = _gemini if is_gemini else self._openai(uses_tool=isinstance(reply[-1], Use))
        async for piece in _pieces(reply):
            await response.write(f"data: {json.dumps(frame(piece))}\n\n".encode())
        if not is_gemini:
            await response.write(b"data: [DONE]\n\n")
        return response

    def _openai(self, *, uses_tool):
        number = next(self._ids)

        def frame(piece):
            choice = {"index": 0, "delta": {"role": "assistant", "content": piece}, "finish_reason": None}
            if piece is None:
                choice |= {"delta": {}, "finish_reason": "tool_calls" if uses_tool else "stop"}
            elif isinstance(piece, Use):
                function = {"name": piece.tool, "arguments": json.dumps(piece.input)}
                call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
                choice["delta"] = {"role": "assistant", "tool_calls": [call]}
            return {
                "id": f"reply-{number}",
                "object": "chat.completion.chunk",
                "model": "scripted",
                "choices": [choice],
            }

        return frame


def _gemini(piece):
    part = (
        {"functionCall": {"name": piece.tool, "args": piece.input}} if isinstance(piece, Use) else {"text": piece or ""}
    )
    ending = {"finishReason": "STOP"} if piece is None else {}
    return {"candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}} | ending]}


async def _pieces(reply):
    """None comes last."""
    for step in reply:
        if isinstance(step, Gate):
            await asyncio.wrap_future(step.opened)
        elif isinstance(step, Endless):
            for number in itertools.count():
                yield f" {number}"
                await asyncio.sleep(0.1)
        else:
            yield step
    yield None
