"""The application's webhook, which fails now and then, and its own log."""

import json
from collections import deque
from itertools import cycle
from sys import intern
from typing import NamedTuple

from aiohttp import web

from sandbox.listener import HOST, Listener

SECRET = "whsec_dGhlLXNlY3JldC1vZi10aGUtZmF1bHQtcnVuLTEyMzQ="


class Posted(NamedTuple):
    type: str
    key: str | None
    recipient: str
    choice: str | None
    by: str | None


class Webhook:
    def __init__(self) -> None:
        # By id, in the order in which each was first taken.
        self.taken: dict[str, Posted] = {}
        self.repeats = 0
        self._faults = cycle(("refuse", "take and hang up", "hang up"))
        # One at most, or the waits between tries would climb to minutes.
        self._next_fault: deque[str] = deque(maxlen=1)
        app = web.Application()
        app.router.add_post("/", self._handle)
        self._listener = Listener(app, 0)
        self.url = f"http://{HOST}:{self._listener.port}/"

    def misbehave(self) -> None:
        self._next_fault.append(next(self._faults))

    def close(self) -> None:
        self._listener.stop()

    async def _handle(self, request: web.Request) -> web.Response:
        change = json.loads(await request.read())
        fault = self._next_fault.pop() if self._next_fault else ""
        if fault in ("", "take and hang up"):
            data = change["data"]
            self.repeats += change["id"] in self.taken
            about = (data.get("event_key"), data.get("recipient", ""), data.get("choice"), data.get("by"))
            posted = Posted(intern(change["type"]), *about)
            self.taken.setdefault(change["id"], posted)
        if fault.endswith("hang up") and request.transport:
            request.transport.abort()
        return web.Response(status=500 if fault else 204)
