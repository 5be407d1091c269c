"""A club that uses batches, caps, follow-ups, an audience and schedules during the run. Its people are its own."""

import random
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

from benchmarks.faults.stage.deployment import Deployment
from benchmarks.faults.stage.receivers import BOTS, FIRST_BOT
from db.core import calls
from db.core.connection import now
from db.steps import audiences, schedules

KEY = re.compile(r"club-[a-z]+-\d+(?=x)")
# More than a worker expands at first.
MEMBERS = range(41_000_000, 41_000_110)
READERS, SHOPPERS, CANDIDATES, TRAVELLERS = MEMBERS[:6], MEMBERS[6:10], MEMBERS[10:70], MEMBERS[70:73]
_ZONES = ("Asia/Tokyo", "Asia/Kolkata", "Europe/Lisbon", "America/New_York")
_CHOICES = [{"id": "take", "label": "Take", "closes": True}, {"id": "pass", "label": "Pass"}]
_TURNS_FOR_A_LIST, _TURNS_FOR_NEWS = 4, 16


def member(chat: int) -> str:
    return f"member-{chat}"


class Club:
    def __init__(self, at: Deployment, rng: random.Random) -> None:
        self._at, self._rng, self._numbers = at, rng, count(1)
        # By key: whom it was published for.
        self.published: dict[str, list[int]] = {}
        # By key and recipient, or by key alone for a closing choice: a time by which the answer had been committed.
        self.answered_by: dict[tuple[str, str | None], datetime] = {}
        # Times at which all that was due has since been done, each with the travellers' zones.
        self.quiet: list[tuple[datetime, dict[int, str]]] = []
        self.schedules_since: datetime | None = None
        self._zones = dict.fromkeys(TRAVELLERS, "UTC")
        self._lists: list[str] = []
        self._pressed: set[tuple[int, int]] = set()

    def introduce(self) -> None:
        conn = self._at.conn
        with conn.transaction():
            for chat in MEMBERS:
                for bot in BOTS:
                    calls.put_recipient(conn, member(chat), {"bot": bot, "chat_id": chat})
        for name, chats in (("members", MEMBERS), ("travellers", TRAVELLERS)):
            audiences.put(conn, name, {})
            audiences.change_members(conn, name, {"set": [*map(member, chats)]})
        event = {"kind": "commitment_update", "data": {"title": "The time has come"}, "audiences": ["travellers"]}
        schedules.put(conn, "minutely", {"cron": "* * * * *", "timezone": "UTC", "event": event})
        schedules.put(conn, "hourly", {"cron": "10 * * * *", "timezone": "recipient", "event": event})
        self.schedules_since = now(conn)

    def take_turn(self, turn: int) -> None:
        self._answer()
        for _ in range(2):
            self._publish("comment", self._rng.sample(READERS, 2), bot=self._rng.choice(BOTS))
        # Through both bots at once, whose workers hold different locks.
        shopper = self._rng.choice(SHOPPERS)
        with self._at.conn.transaction():
            for bot in BOTS:
                self._publish("promotion", [shopper], bot=bot)
        if turn % _TURNS_FOR_A_LIST == 0:
            self._open_list()
        if turn % _TURNS_FOR_NEWS == 1:
            self._publish("message", [*MEMBERS], recipients=[], audiences=["members", "travellers"])
        if turn % 5 == 0:
            self._zones[mover := self._rng.choice(TRAVELLERS)] = self._rng.choice(_ZONES)
            calls.put_recipient(self._at.conn, member(mover), {"timezone": self._zones[mover]})

    def wind_down(self, *, is_over: bool) -> None:
        self._answer()
        if is_over and self._zones:
            for name in ("minutely", "hourly"):
                schedules.delete(self._at.conn, name)
            self._zones = {}

    def note_quiet(self, since: datetime) -> None:
        if self._zones:
            self.quiet.append((since, dict(self._zones)))

    def _open_list(self) -> None:
        """Three are asked and then reminded, and after that the seat goes to one person after another."""
        first, others = (people := self._rng.sample(CANDIDATES, 5))[:3], people[3:]
        then = [
            {"after": "15s"},
            *({"after": "30s", "recipients": [member(each)], "exclusive": True} for each in others),
        ]
        deadline = (now(self._at.conn) + timedelta(hours=3)).isoformat()
        action = {"id": f"club-seat-{len(self._lists)}", "choices": _CHOICES, "deadline": deadline}
        self._lists.append(self._publish("seat_offer", first, action=action, then=[*then, {"after": "30s"}]))

    def _answer(self) -> None:
        bot = self._at.receivers.bots[FIRST_BOT]
        for chat in CANDIDATES:
            for message in bot.messages(chat):
                if message.buttons and (chat, message.message_id) not in self._pressed:
                    self._pressed.add((chat, message.message_id))
                    if label := self._rng.choice(["Take", "Pass", "Pass", None, None]):
                        with suppress(LookupError):
                            bot.press(chat, label, message_id=message.message_id, late=True)
        query = """
            SELECT e.key, CASE choice WHEN 'pass' THEN i.recipient_id END AS recipient
              FROM tellwell.answers JOIN tellwell.inbox AS i ON i.id = notification_id
              JOIN tellwell.events AS e ON e.id = i.event_id WHERE choice IN ('take', 'pass')
        """
        found, at = self._at.conn.execute(query).fetchall(), now(self._at.conn).astimezone(UTC)
        for row in found:
            self.answered_by.setdefault((row["key"], row["recipient"]), at)

    def _publish(self, kind: str, chats: list[int], **more: object) -> str:
        key = f"club-{kind.partition('_')[0]}-{next(self._numbers)}"
        event = {"key": key, "kind": kind, "recipients": [*map(member, chats)]}
        calls.publish(self._at.conn, event | {"data": {"title": f"{key}x", "text": f"{key}x"}} | more)
        self.published[key] = chats
        return key
