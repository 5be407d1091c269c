"""A Bot API that checks nothing and notes each arrival, so that it takes little from the senders' two cores."""

import asyncio
import json
import threading
import time
from typing import Self
from urllib.parse import parse_qs

from aiohttp import web

TOKEN = "7000000001:benchmark-token-that-Telegram-refuses"


class Stub:
    def __init__(self, *, reply_after: float = 0) -> None:
        self.arrivals: list[tuple[int, float]] = []
        self._reply_after = reply_after
        self._loop = asyncio.new_event_loop()
        app = web.Application()
        app.router.add_post("/{bot}/sendMessage", self._send)
        app.router.add_post("/{bot}/getMe", self._me)
        self._runner = web.AppRunner(app, access_log=None)

    def __enter__(self) -> Self:
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def require_one_each(self, count: int) -> None:
        if sorted(chat for chat, _ in self.arrivals) != list(range(1, count + 1)):
            raise AssertionError(f"{len(self.arrivals)} requests arrived, and not one for each of {count} chats")

    async def _send(self, request: web.Request) -> web.Response:
        form = parse_qs((await request.read()).decode())
        chat = int(form["chat_id"][0])
        self.arrivals.append((chat, time.perf_counter()))
        if self._reply_after:
            await asyncio.sleep(self._reply_after)
        message = {"message_id": 1, "date": 1, "chat": {"id": chat, "type": "private"}, "text": form["text"][0]}
        return web.Response(body=json.dumps({"ok": True, "result": message}).encode(), content_type="application/json")

    async def _me(self, _: web.Request) -> web.Response:
        return web.json_response({"ok": True, "result": {"id": 7000000001, "username": "benchmark_bot"}})
