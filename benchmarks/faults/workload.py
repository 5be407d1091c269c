"""The application and the people: what they do, and their own note of it."""

import random
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from db import calls
from db.connection import Conn, now
from sandbox import Sandbox, faults

SECRET_WORD = "Moonlight"
MARKER = re.compile(SECRET_WORD + r"(\d+)x")
FOR_EVER = datetime.max.replace(tzinfo=UTC)
_AUDIENCE = 10
_KINDS = ("message", "invitation", "commitment_update", "seat_offer", "reminder", "feed", "discovery", "long")
_WEIGHTS = (6, 4, 3, 2, 1, 2, 3, 1)
# Every send to this chat is refused in a way that is retried, so that all six attempts get used.
_HOPELESS_CHAT = 1


@dataclass(slots=True)
class Ban:
    """From the commit of a change that forbids sending, until one that lifts it began."""

    since: datetime
    recipient: str | None = None
    event: str | None = None
    until: datetime = FOR_EVER


@dataclass
class Notes:
    published: set[tuple[str, str]] = field(default_factory=set)
    bans: list[Ban] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)


class Workload:
    def __init__(self, telegram: Sandbox, rng: random.Random, *, people: int) -> None:
        self.notes = Notes(tokens=[telegram.token])
        self.chats = range(1, people + 1)
        self._telegram, self._rng = telegram, rng
        self._events = 0
        self._refusing: dict[int, Ban] = {}
        self._blocking: list[int] = []

    def introduce(self, conn: Conn) -> None:
        with conn.transaction():
            for chat in self.chats:
                digest_at = "09:00" if chat % 5 == 0 else None
                calls.put_recipient(conn, f"p{chat}", {"chat_id": chat, "digest_at": digest_at})
        self._telegram.will_answer(faults.Error(408, "Request Timeout"), chat_id=_HOPELESS_CHAT, times=None)
        self._publish(conn, "message", [_HOPELESS_CHAT, *self.chats[1:_AUDIENCE]])

    def publish_some(self, conn: Conn, notifications: int) -> None:
        for kind in self._rng.choices(_KINDS, _WEIGHTS, k=notifications // _AUDIENCE):
            self._publish(conn, kind, self._rng.sample(self.chats[1:], _AUDIENCE))

    def change_minds(self, conn: Conn, count: int) -> None:
        for chat in self._rng.sample(self.chats[1:], count):
            if chat in self._refusing:
                self._refusing.pop(chat).until = now(conn)
                calls.put_recipient(conn, f"p{chat}", {"preference": "silent", "permitted": True, "eligible": True})
            elif self._rng.random() < 0.6:
                change = self._rng.choice([{"preference": "off"}, {"permitted": False}, {"eligible": False}])
                calls.put_recipient(conn, f"p{chat}", change)
                self._refusing[chat] = Ban(now(conn), recipient=f"p{chat}")
                self.notes.bans.append(self._refusing[chat])
            else:
                self._telegram.block(chat)
                self._blocking.append(chat)
        while len(self._blocking) > count:
            self._telegram.unblock(self._blocking.pop(0))
        if self._rng.random() < 0.3 and self._events > 1:
            calls.withdraw(conn, str(self._events), {})
            self.notes.bans.append(Ban(now(conn), event=str(self._events)))

    def _publish(self, conn: Conn, kind: str, chats: list[int]) -> None:
        self._events += 1
        key, text = str(self._events), f"{SECRET_WORD}{self._events}x"
        if kind == "long":
            kind, text = "message", "\n".join([f"{text} {'word ' * 600}"] * 3)
        deadline = now(conn) + timedelta(minutes=self._rng.choice([3, 20, 180]))
        action = {"url": f"https://example.com/{SECRET_WORD}", "deadline": deadline.isoformat()}
        recipients = [f"p{chat}" for chat in chats]
        event = {"key": key, "kind": kind, "recipients": recipients, "data": {"title": text[:99], "text": text}}
        calls.publish(conn, event | ({"action": action} if kind == "seat_offer" else {}))
        self.notes.published |= {(key, recipient) for recipient in recipients}
