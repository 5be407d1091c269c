"""Bots that are added and removed while the run goes on, and the check of what became of them."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from benchmarks.faults.stage.deployment import Deployment
from benchmarks.faults.traffic.notes import Notes
from benchmarks.rig import until
from bot import registration
from config import Settings
from db.core import calls
from db.core.connection import now
from db.senders import stored_bots
from sandbox import BotHandle

_FIRST_ID = 7_100_000_000
_CHAT = 40_000_000
# How many messages are due at the moment when a bot is removed.
_BURST = 5
_FIRST_RETRIES = (31, 121, 0)


@dataclass(slots=True)
class _Guest:
    name: str
    bot: BotHandle
    removed_at: datetime | None = None

    @property
    def has_worked(self) -> bool:
        return bool(self.bot.messages(_CHAT) and self.bot.calls("getUpdates"))


class Guests:
    """One is present at a time. No step waits for it."""

    def __init__(self, at: Deployment, notes: Notes) -> None:
        self._at, self._notes = at, notes
        own = {"secret_key": None, "secret_key_file": None, "telegram_url": at.receivers.telegram.url}
        self._settings = Settings.model_validate(own | {"state_dir": at.folder})
        self.all: list[_Guest] = []

    def take_turn(self) -> None:
        if not self.all or self.all[-1].removed_at:
            self._add(len(self.all) + 1)
        elif self.all[-1].has_worked:
            self._remove(self.all[-1])

    def remove_the_last(self) -> None:
        if not (last := self.all[-1]).removed_at:
            # If its message has met the last fault, its retry is not due until the clock has moved.
            for seconds in _FIRST_RETRIES:
                with suppress(TimeoutError):
                    until(lambda: last.has_worked, timeout=10)
                    break
                self._at.receivers.telegram.skip(seconds)
            self._remove(last)

    def violations(self) -> Iterator[str]:
        query = """
            SELECT d.sender, e.key, d.state, d.reason,
                   (SELECT max(started_at) FROM tellwell.attempts WHERE delivery_id = d.id)
              FROM tellwell.deliveries AS d JOIN tellwell.events AS e ON e.id = d.event_id WHERE d.sender = ANY (%s)
        """
        rows = self._at.conn.execute(query, [[guest.name for guest in self.all]]).fetchall()
        for guest in self.all:
            if not guest.has_worked:
                yield f"{guest.name}: it was added, and did not both poll and send"
            for row in (row for row in rows if row["sender"] == guest.name):
                if row["max"] and row["max"] > guest.removed_at:
                    yield f"{guest.name}: an attempt at {row['key']} began after it was removed"
                is_scheduled = row["key"].endswith("later")
                if row["state"] in ("pending", "sending") or (is_scheduled and row["reason"] != "no_sender"):
                    yield f"{guest.name}: {row['key']} is {row['state']}, as {row['reason']}"

    def _add(self, number: int) -> None:
        name, token = f"guest_{number}", f"{_FIRST_ID + number}:token-of-the-guest-number-{number}"
        self.all.append(_Guest(name, self._at.receivers.telegram.add_bot(token, f"{name}_bot")))
        self._notes.secrets.append((name, token))
        asyncio.run(registration.prepare(self._settings, name, {"token": token}, actor="run"))(self._at.conn)
        self._publish(name, "first", [_CHAT])
        self._publish(name, "later", [_CHAT + 1], send_at=(now(self._at.conn) + timedelta(days=60)).isoformat())

    def _remove(self, guest: _Guest) -> None:
        self._publish(guest.name, "last", list(range(_CHAT + 2, _CHAT + 2 + _BURST)))
        stored_bots.remove(self._at.conn, guest.name, actor="run")
        guest.removed_at = now(self._at.conn)

    def _publish(self, bot: str, key: str, chats: list[int], **more: str) -> None:
        event = {"key": f"{bot}-{key}", "kind": "message", "bot": bot, "data": {"text": "Hello"}, **more}
        calls.publish(self._at.conn, event | {"recipients": [f"chat:{chat}" for chat in chats]})
