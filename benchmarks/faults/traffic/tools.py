"""Other tools, which post to the gateway in their own formats. Each has a key and a chat, and posts in turn."""

from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle, product
from typing import NamedTuple

from benchmarks.faults.stage.receivers import BOTS, TOOLS_CHATS, recipient_at
from benchmarks.faults.traffic.callers import add_key, post
from benchmarks.faults.traffic.notes import FOR_EVER, Event, Notes, marker
from db.core import calls
from db.core.connection import Conn

_ALERTS = "Alertmanager"
# In each path, {} stands for the key.
_PATHS = {
    **{"ntfy": "/", "Slack": "/hooks/{}", "Gotify": "/message", "Apprise": "/notify", "any JSON": "/in/{}"},
    _ALERTS: "/alerts",
}


class _Tool(NamedTuple):
    chat: int
    bot: str
    format: str
    secret: str
    thread: ThreadPoolExecutor


class Tools:
    def __init__(self, notes: Notes, port: int) -> None:
        self._notes, self._port = notes, port
        self._all: list[_Tool] = []
        self._posts: list[tuple[_Tool, str, Future[bool]]] = []
        self.not_accepted = 0

    def introduce(self, conn: Conn) -> None:
        for chat, (bot, format) in zip(TOOLS_CHATS, cycle(product(BOTS, _PATHS))):
            secret = add_key(conn, self._notes, chat, bot)["secret"]
            self._all.append(_Tool(chat, bot, format, secret, ThreadPoolExecutor(1)))
        self._turns = cycle(self._all)

    @property
    def waiting(self) -> int:
        return len(self._posts)

    def post(self, times: int) -> None:
        for _ in range(times):
            tool = next(self._turns)
            kind = "alert" if tool.format == _ALERTS else "message"
            key = self._notes.add(Event(kind, (tool.bot,), FOR_EVER, format=tool.format))
            self._posts.append((tool, key, tool.thread.submit(self._post, tool, key)))

    def take_answers(self, *, wait: bool = False) -> None:
        posts, self._posts = self._posts, []
        for tool, key, answer in posts:
            if not wait and not answer.done():
                self._posts.append((tool, key, answer))
            elif answer.result():
                self._notes.stored(key, [recipient_at(tool.chat)])
            else:
                self.not_accepted += 1

    def close(self) -> None:
        for tool in self._all:
            tool.thread.shutdown(cancel_futures=True)

    def _post(self, tool: _Tool, key: str) -> bool:
        """Alertmanager repeats an alert whatever it was told, and that must not ring again."""
        path, headers = _PATHS[tool.format].format(tool.secret), {"Authorization": f"Bearer {tool.secret}"}
        times = 2 if tool.format == _ALERTS else 1
        answers = [post(self._port, path, _body(tool.format, key), headers) for _ in range(times)]
        return any(answers)


def _body(format: str, key: str) -> calls.Json:
    text = marker(key)
    if format == _ALERTS:
        return {"alerts": [{"status": "firing", "fingerprint": key, "labels": {"alertname": text}}]}
    field = {"ntfy": "message", "Gotify": "message", "Apprise": "body"}.get(format, "text")
    return {field: text} | ({"topic": "news"} if format == "ntfy" else {})
