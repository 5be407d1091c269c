"""The application and the people: what they do, and their own note of it."""

import random
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from benchmarks.faults.receivers import BOTS, HOPELESS, MAIL, MAIL_PASSWORD, SECRET_WORD, SENDERS, Receivers, mailbox_of
from db import calls, endpoints
from db.connection import Conn, now
from domain.states import Preference

MARKER = re.compile(SECRET_WORD + r"(\d+)x")
FOR_EVER = datetime.max.replace(tzinfo=UTC)
_AUDIENCE = 10
_KINDS = ("message", "invitation", "commitment_update", "seat_offer", "reminder", "feed", "discovery", "long")
_WEIGHTS = (6, 4, 3, 2, 1, 2, 3, 1)
_SHARES_OF_SENDERS = (2, 2, 1)
_INTRODUCTORY_EVENTS = 3 * len(SENDERS)
_LIFETIMES = {"reminder": timedelta(minutes=2), "discovery": timedelta(days=7)}
_USUAL_LIFETIME = timedelta(hours=24)


@dataclass(slots=True)
class Ban:
    """From the commit of a change that forbids sending, until one that lifts it began."""

    since: datetime
    recipient: str | None = None
    event: str | None = None
    senders: tuple[str, ...] = SENDERS
    until: datetime = FOR_EVER


@dataclass(frozen=True, slots=True)
class Event:
    kind: str
    # The one that it is for, and then its fallback, if it has one.
    senders: tuple[str, ...]
    deadline: datetime


@dataclass
class Notes:
    published: set[tuple[str, str]] = field(default_factory=set)
    events: dict[str, Event] = field(default_factory=dict)
    bans: list[Ban] = field(default_factory=list)
    # These two hold a sender and a recipient: who has an address there, and who has ever blocked that bot.
    linked: set[tuple[str, str]] = field(default_factory=set)
    blocked: set[tuple[str, str]] = field(default_factory=set)
    # A sender, and a token or password that it has had.
    secrets: list[tuple[str, str]] = field(default_factory=list)


class Workload:
    def __init__(self, receivers: Receivers, rng: random.Random, *, people: int) -> None:
        tokens = [(name, bot.token) for name, bot in receivers.bots.items()]
        self.notes = Notes(secrets=[*tokens, (MAIL, MAIL_PASSWORD)])
        # Each is also that person's chat id, which is the same with every bot.
        self.people = range(1, people + 1)
        self._bots, self._rng = receivers.bots, rng
        self._ordinary = [person for person in self.people if person != HOPELESS]
        self._refusing: dict[int, Ban] = {}
        self._blocking: list[tuple[str, int]] = []

    def introduce(self, conn: Conn) -> None:
        with conn.transaction():
            for person in self.people:
                self._link(conn, person)
        for person in self.people[10::11]:
            self._block(self._rng.choice(BOTS), person)
        for sender in SENDERS:
            self._publish(conn, "message", [HOPELESS, *self._ordinary[:3]], sender, falls_back=False)
            self._publish(conn, "commitment_update", [HOPELESS], sender)
            self._publish(conn, "reminder", self._ordinary[:5], sender, late_by=timedelta(minutes=10))

    def publish_some(self, conn: Conn, notifications: int, *, first_by: str | None = None) -> None:
        """`first_by` is a sender that must have work at once, and with a fallback."""
        for index, kind in enumerate(self._rng.choices(_KINDS, _WEIGHTS, k=notifications // _AUDIENCE)):
            audience = self._rng.sample(self._ordinary, _AUDIENCE)
            if first_by and index < 2:
                self._publish(conn, ("commitment_update", "message")[index], audience, first_by)
            else:
                [sender] = self._rng.choices(SENDERS, _SHARES_OF_SENDERS)
                self._publish(conn, kind, audience, sender, falls_back=self._rng.random() < 0.5)

    def change_minds(self, conn: Conn, count: int) -> None:
        for person in self._rng.sample(self._ordinary, count):
            if person in self._refusing:
                self._relent(conn, person)
            elif self._rng.random() < 0.6:
                self._refuse(conn, person)
            else:
                self._blocking.append((self._rng.choice(BOTS), person))
                self._block(*self._blocking[-1])
        while len(self._blocking) > count:
            bot, person = self._blocking.pop(0)
            self._bots[bot].unblock(person)
        if self._rng.random() < 0.3 and len(self.notes.events) > _INTRODUCTORY_EVENTS:
            latest = str(len(self.notes.events))
            calls.withdraw(conn, latest, {})
            self.notes.bans.append(Ban(now(conn), event=latest))

    def _link(self, conn: Conn, person: int) -> None:
        recipient = f"p{person}"
        calls.put_recipient(conn, recipient, {"digest_at": "09:00" if person % 5 == 0 else None})
        # Some lack an address with each sender.
        for sender, all_but_every in zip(SENDERS, (13, 7, 6), strict=True):
            if person % all_but_every:
                address = {"email": mailbox_of(person)} if sender == MAIL else {"bot": sender, "chat_id": person}
                calls.put_recipient(conn, recipient, address)
                self.notes.linked.add((sender, recipient))

    def _block(self, bot: str, person: int) -> None:
        self._bots[bot].block(person)
        self.notes.blocked.add((bot, f"p{person}"))

    def _refuse(self, conn: Conn, person: int) -> None:
        change = self._rng.choice([{"preference": "off"}, {"permitted": False}, {"eligible": False}, None])
        if change is None:
            # What the unsubscribe link in a mail does.
            endpoints.set_preference(conn, MAIL, mailbox_of(person), Preference.OFF)
        else:
            calls.put_recipient(conn, f"p{person}", change)
        self._refusing[person] = Ban(now(conn), recipient=f"p{person}", senders=SENDERS if change else (MAIL,))
        if change or (MAIL, f"p{person}") in self.notes.linked:
            self.notes.bans.append(self._refusing[person])

    def _relent(self, conn: Conn, person: int) -> None:
        self._refusing.pop(person).until = now(conn)
        calls.put_recipient(conn, f"p{person}", {"preference": "silent", "permitted": True, "eligible": True})
        endpoints.set_preference(conn, MAIL, mailbox_of(person), Preference.NORMAL)

    def _publish(
        self,
        conn: Conn,
        kind: str,
        people: list[int],
        sender: str,
        *,
        falls_back: bool = True,
        late_by: timedelta = timedelta(0),
    ) -> None:
        key = str(len(self.notes.events) + 1)
        text = f"{SECRET_WORD}{key}x"
        if kind == "long":
            kind, text = "message", "\n".join([f"{text} {'word ' * 600}"] * 3)
        bot = self._rng.choice(BOTS) if sender == MAIL else sender
        senders = ((MAIL, bot) if sender == MAIL else (bot, MAIL))[: 1 + falls_back]
        channel, *fallback = ("email" if each == MAIL else "telegram" for each in senders)
        occurred_at, recipients = now(conn) - late_by, [f"p{person}" for person in people]
        event: calls.Json = {
            "key": key,
            "kind": kind,
            "recipients": recipients,
            "data": {"title": text[:99], "text": text},
            "occurred_at": occurred_at.isoformat(),
            "bot": bot,
            "channel": channel,
            "fallback": fallback,
        }
        deadline = occurred_at + _LIFETIMES.get(kind, _USUAL_LIFETIME)
        if kind == "seat_offer":
            deadline = occurred_at + timedelta(minutes=self._rng.choice([3, 20, 180]))
            event["action"] = {"url": f"https://example.com/{SECRET_WORD}", "deadline": deadline.isoformat()}
        calls.publish(conn, event)
        self.notes.events[key] = Event(kind, senders, deadline)
        self.notes.published |= {(key, recipient) for recipient in recipients}
