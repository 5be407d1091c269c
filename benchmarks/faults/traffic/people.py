"""The people: where they can be reached, and how they change their minds."""

import random

from benchmarks.faults.stage.receivers import BOTS, HOPELESS, MAIL, SENDERS, WITNESSES, Receivers, mailbox_of
from benchmarks.faults.traffic.notes import Ban, Notes
from db.core import calls
from db.core.connection import Conn, now
from db.senders import endpoints
from domain.states import Preference

_ZONES = {3: "America/Sao_Paulo", 7: "Asia/Kolkata"}


def zone_of(person: int) -> str | None:
    return _ZONES.get(person % 10)


class People:
    def __init__(self, receivers: Receivers, notes: Notes, rng: random.Random, count: int) -> None:
        # Each is also that person's chat id, which is the same with every bot.
        self.everyone = [*range(1, count + 1), *WITNESSES]
        self.ordinary = [person for person in range(1, count + 1) if person != HOPELESS]
        self._bots, self._notes, self._rng = receivers.bots, notes, rng
        self._refusing: dict[int, Ban] = {}
        self._blocking: list[tuple[str, int]] = []

    def introduce(self, conn: Conn) -> None:
        for start in range(0, len(self.everyone), 200):
            with conn.transaction():
                for person in self.everyone[start : start + 200]:
                    self._link(conn, person)
        for person in self.ordinary[9::11]:
            self._block(self._rng.choice(BOTS), person)

    def within_reach(self, bot: str) -> list[int]:
        notes = self._notes
        return [
            each
            for each in self.ordinary
            if (there := (bot, f"p{each}")) in notes.linked and there not in notes.blocked
        ]

    def change_minds(self, conn: Conn, count: int) -> None:
        for person in self._rng.sample(self.ordinary, count):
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
        # Or a long run would end with nobody left to write to.
        while len(self._refusing) > 20 * count:
            self._relent(conn, next(iter(self._refusing)))

    def _link(self, conn: Conn, person: int) -> None:
        recipient = f"p{person}"
        # Some lack an address with each sender.
        shares = zip(SENDERS, (13, 7, 6), strict=True)
        senders = [sender for sender, all_but_every in shares if person % all_but_every or person in WITNESSES]
        own = {
            "digest_at": "09:00" if person % 5 == 0 else None,
            "timezone": zone_of(person),
            "email": mailbox_of(person) if MAIL in senders else None,
        }
        chats: list[calls.Json] = [{"bot": sender, "chat_id": person} for sender in senders if sender != MAIL]
        for index, chat in enumerate(chats or [{}]):
            calls.put_recipient(conn, recipient, chat if index else chat | own)
        self._notes.linked.update((sender, recipient) for sender in senders)

    def _block(self, bot: str, person: int) -> None:
        self._bots[bot].block(person)
        self._notes.blocked.add((bot, f"p{person}"))

    def _refuse(self, conn: Conn, person: int) -> None:
        change = self._rng.choice([{"preference": "off"}, {"permitted": False}, {"eligible": False}, None])
        if change is None:
            # What the unsubscribe link in a mail does.
            endpoints.set_preference(conn, MAIL, mailbox_of(person), Preference.OFF)
        else:
            calls.put_recipient(conn, f"p{person}", change)
        self._refusing[person] = Ban(now(conn), recipient=f"p{person}", senders=SENDERS if change else (MAIL,))
        if change or (MAIL, f"p{person}") in self._notes.linked:
            self._notes.bans.append(self._refusing[person])

    def _relent(self, conn: Conn, person: int) -> None:
        self._refusing.pop(person).until = now(conn)
        calls.put_recipient(conn, f"p{person}", {"preference": "silent", "permitted": True, "eligible": True})
        endpoints.set_preference(conn, MAIL, mailbox_of(person), Preference.NORMAL)
