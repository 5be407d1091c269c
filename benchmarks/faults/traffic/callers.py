"""Tools that post through the gateway. Each has a chat of its own, and makes one call after another."""

import json
from concurrent.futures import Future, ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException, HTTPMessage
from itertools import cycle

from benchmarks.faults.stage.receivers import BOTS, CALLERS_CHATS, Receivers, recipient_at
from benchmarks.faults.traffic.notes import FOR_EVER, Event, Notes, Ok, marker
from db.core import calls
from db.core.connection import Conn
from db.keys import stored_keys
from sandbox.listener import HOST


class Callers:
    def __init__(self, receivers: Receivers, notes: Notes, port: int) -> None:
        self._bots, self._notes, self._port = receivers.bots, notes, port
        self._threads = {chat: ThreadPoolExecutor(1) for chat in CALLERS_CHATS}
        self._turns = cycle(zip(CALLERS_CHATS, cycle(BOTS)))
        self._calls: list[tuple[int, Future[Ok | None]]] = []
        self._keys: dict[int, str] = {}
        self.not_ok = 0

    def introduce(self, conn: Conn) -> None:
        """Half of them get a key to use in place of the bot's token."""
        for chat, bot in zip(CALLERS_CHATS[len(CALLERS_CHATS) // 2 :], cycle(BOTS)):
            secret = add_key(conn, self._notes, chat, bot)["secret"]
            self._keys[chat] = f"{self._bots[bot].token.partition(':')[0]}:{secret}"

    @property
    def waiting(self) -> int:
        return len(self._calls)

    def call(self, times: int) -> None:
        for _ in range(times):
            chat, bot = next(self._turns)
            key = self._notes.add(Event("gateway", (bot,), FOR_EVER))
            self._calls.append((chat, self._threads[chat].submit(self._call, bot, chat, key)))

    def take_answers(self, *, wait: bool = False) -> None:
        made, self._calls = self._calls, []
        for chat, call in made:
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
        token = self._keys.get(chat, self._bots[bot].token)
        if not (answer := post(self._port, f"/bot{token}/sendMessage", {"chat_id": chat, "text": marker(key)}, {})):
            return None
        headers, content = answer
        return Ok(bot, key, int(headers["Tellwell-Notification"]), json.loads(content)["result"]["message_id"])


def add_key(conn: Conn, notes: Notes, chat: int, bot: str) -> calls.Json:
    wanted = {"name": f"tool-{chat}", "scopes": ["send"], "recipients": [recipient_at(chat)], "bot": bot}
    key = stored_keys.add(conn, wanted, None, actor="run")
    notes.secrets.append((bot, key["secret"]))
    return key


def post(port: int, path: str, body: object, headers: dict[str, str]) -> tuple[HTTPMessage, bytes] | None:
    """None unless the answer is a 2xx."""
    connection = HTTPConnection(HOST, port, timeout=60)
    try:
        connection.request("POST", path, json.dumps(body), headers | {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()
    return (response.headers, content) if response.status // 100 == 2 else None
