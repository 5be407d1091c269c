"""Tools that post through the gateway. Each has a chat of its own, and makes one call after another."""

import json
from concurrent.futures import Future, ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from itertools import cycle

from benchmarks.faults.notes import FOR_EVER, Event, Notes, Ok, marker
from benchmarks.faults.receivers import BOTS, CALLERS_CHATS, Receivers, recipient_at
from sandbox.listener import HOST


class Callers:
    def __init__(self, receivers: Receivers, notes: Notes, port: int) -> None:
        self._bots, self._notes, self._port = receivers.bots, notes, port
        self._threads = {chat: ThreadPoolExecutor(1) for chat in CALLERS_CHATS}
        self._turns = cycle(zip(CALLERS_CHATS, cycle(BOTS)))
        self._calls: list[tuple[int, Future[Ok | None]]] = []
        self.not_ok = 0

    @property
    def waiting(self) -> int:
        return len(self._calls)

    def call(self, times: int) -> None:
        for _ in range(times):
            chat, bot = next(self._turns)
            key = self._notes.add(Event("gateway", (bot,), FOR_EVER))
            self._calls.append((chat, self._threads[chat].submit(self._call, bot, chat, key)))

    def take_answers(self, *, wait: bool = False) -> None:
        calls, self._calls = self._calls, []
        for chat, call in calls:
            if not wait and not call.done():
                self._calls.append((chat, call))
            elif ok := call.result():
                self._notes.oks[recipient_at(chat)].append(ok)
                self._notes.stored(ok.key, [recipient_at(chat)])
            else:
                self.not_ok += 1

    def close(self) -> None:
        for thread in self._threads.values():
            thread.shutdown(cancel_futures=True)

    def _call(self, bot: str, chat: int, key: str) -> Ok | None:
        connection = HTTPConnection(HOST, self._port, timeout=60)
        body, headers = json.dumps({"chat_id": chat, "text": marker(key)}), {"Content-Type": "application/json"}
        try:
            connection.request("POST", f"/bot{self._bots[bot].token}/sendMessage", body, headers)
            response = connection.getresponse()
            content = response.read()
        except (OSError, HTTPException):
            return None
        finally:
            connection.close()
        if response.status != 200:
            return None
        notification = int(response.headers["Tellwell-Notification"])
        return Ok(bot, key, notification, json.loads(content)["result"]["message_id"])
