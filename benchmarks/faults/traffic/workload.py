"""The application: what it publishes, and the presses that its offers draw."""

import random
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice

from benchmarks.faults.stage.receivers import BOTS, HOPELESS, SECRET_WORD, SENDERS, WITNESSES, Receivers
from benchmarks.faults.traffic.features import Features, Way
from benchmarks.faults.traffic.notes import CLOSING_CHOICE, CLOSING_LABEL, Ban, Notes, marker
from benchmarks.faults.traffic.people import People
from benchmarks.faults.traffic.publisher import Publisher
from db.core import calls
from db.core.connection import Conn, now
from sandbox import faults, png

_AUDIENCE = 10
_SHAPES = {
    **{"message": 6, "invitation": 4, "commitment_update": 3, "seat_offer": 2, "reminder": 1, "feed": 2},
    **{"discovery": 3, "long": 1, "photo": 2, "document": 2, "played": 3, "pinned": 1, "linked": 1},
}
_SHARES_OF_SENDERS = (2, 2, 1)
_CHOICES = [{"id": CLOSING_CHOICE, "label": CLOSING_LABEL, "closes": True}, {"id": "decline", "label": "Decline"}]
_FOLLOWERS = 3
_CONTESTANTS = 3
# Of the bulk, so many lots go in these ways for one in each way of features.py.
_LOTS_OF_SINGLES, _LOTS_OF_BROADCASTS = 2, 11
_MOST_AT_ONCE = 1000
_FEATURED = 12
_PLAYED = ("video", "animation", "audio", "voice")


@dataclass(slots=True)
class _Contest:
    action: str
    # A bot, a person, and the key of the event that offers it to them.
    offers: list[tuple[str, int, str]]
    turns_left: int = 8


class Workload:
    def __init__(self, receivers: Receivers, people: People, notes: Notes, rng: random.Random) -> None:
        self._receivers, self._people, self._notes, self._rng = receivers, people, notes, rng
        self._bots_in_turn, self._witnesses = cycle(BOTS), {sender: cycle(WITNESSES) for sender in SENDERS}
        self._scenes = cycle((self._open_contest, self._send_a_pair, self._send_a_pair))
        self._contests: list[_Contest] = []
        self._latest: str | None = None
        self._publisher = Publisher(notes)
        self._publish = self._publisher.publish
        features = Features(self._publisher).ways
        self._features = cycle(features)
        plain = [*[self._an_event_for_each] * _LOTS_OF_SINGLES, *[self._broadcast] * _LOTS_OF_BROADCASTS]
        self._ways_of_the_bulk = cycle(rng.sample([*features, *plain], len(features) + len(plain)))

    def introduce(self, conn: Conn) -> None:
        self._reachable = {bot: self._people.within_reach(bot) for bot in BOTS}
        self._crowds = {bot: cycle(people) for bot, people in self._reachable.items()}
        ordinary = self._people.ordinary
        for sender in SENDERS:
            self._publish(conn, "message", [HOPELESS, *ordinary[:3]], sender, falls_back=False)
            self._publish(conn, "commitment_update", [HOPELESS], sender)
            self._publish(conn, "reminder", ordinary[:5], sender, late_by=timedelta(minutes=10))

    def publish_varied(self, conn: Conn, notifications: int, *, first_by: str | None = None) -> None:
        """`first_by` is a sender that must have work at once, and with a fallback."""
        goal, rng = self._notes.notifications + notifications, self._rng
        for kind in ("commitment_update", "message") if first_by else ():
            self._publish(conn, kind, rng.sample(self._people.ordinary, _AUDIENCE // 2), first_by or "")
        self._next_version(conn)
        next(self._scenes)(conn)
        self._reach(conn, next(self._features), _FEATURED, rng.choice(BOTS))
        while (left := goal - self._notes.notifications) > 0:
            [shape], [sender] = rng.choices([*_SHAPES], [*_SHAPES.values()]), rng.choices(SENDERS, _SHARES_OF_SENDERS)
            audience = rng.sample(self._people.ordinary, _AUDIENCE)[:left]
            self._latest = self._publish_shape(conn, shape, audience, sender, falls_back=rng.random() < 0.5)

    def publish_bulk(self, conn: Conn, notifications: int) -> None:
        """Short texts from the bots, which cost least. Each lot goes in one way."""
        way, left, half = next(self._ways_of_the_bulk), notifications, (notifications + 1) // 2
        while left > 0:
            left -= self._reach(conn, way, min(left, half), next(self._bots_in_turn))

    def _reach(self, conn: Conn, way: Way, most: int, bot: str) -> int:
        people = list(islice(self._crowds[bot], min(most, len(self._reachable[bot]), _MOST_AT_ONCE)))
        way(conn, people, bot)
        return len(people)

    def _broadcast(self, conn: Conn, people: list[int], bot: str) -> None:
        self._publish(conn, "invitation", people, bot, falls_back=False)

    def _an_event_for_each(self, conn: Conn, people: list[int], bot: str) -> None:
        at, write = now(conn), self._publisher.write
        calls.publish_many(conn, [write(at, "invitation", [each], bot, falls_back=False) for each in people])

    def tell_a_witness(self, conn: Conn, sender: str, kind: str = "commitment_update") -> str:
        return self._publish(conn, kind, [next(self._witnesses[sender])], sender, falls_back=False)

    def maybe_withdraw(self, conn: Conn) -> None:
        if self._rng.random() < 0.3 and self._latest:
            calls.withdraw(conn, self._latest, {})
            self._notes.bans.append(Ban(now(conn), event=self._latest))
            self._latest = None

    def press(self) -> None:
        """All who have an offer accept it at the same moment, as soon as most of them have it."""
        bots = self._receivers.bots
        for contest in list(self._contests):
            contest.turns_left -= 1
            shown = {
                (bot, person): message.message_id
                for bot, person, key in contest.offers
                for message in bots[bot].messages(person)
                if marker(key) in message.text
            }
            if len(shown) > _CONTESTANTS or not contest.turns_left:
                self._contests.remove(contest)
                self._notes.pressed_at[contest.action] = datetime.fromtimestamp(self._receivers.telegram.now(), UTC)
                for (bot, person), message_id in shown.items():
                    # A message that went as plain text can lack its buttons.
                    with suppress(LookupError):
                        bots[bot].press(person, CLOSING_LABEL, message_id=message_id, late=True)

    def _next_version(self, conn: Conn) -> None:
        bot = next(self._bots_in_turn)
        followers = self._reachable[bot][-_FOLLOWERS:]
        self._publish(conn, "commitment_update", followers, bot, falls_back=False, series=bot, replace=True)

    def _send_a_pair(self, conn: Conn) -> None:
        """The first fails once, so that the second would pass it if it could."""
        bot = self._rng.choice(BOTS)
        person = self._rng.choice(self._reachable[bot])
        self._receivers.bots[bot].will_answer(faults.Error(408, "Request Timeout"), chat_id=person)
        for is_long in (self._rng.random() < 0.3, False):
            self._publish(conn, "message", [person], bot, falls_back=False, is_long=is_long)

    def _open_contest(self, conn: Conn) -> None:
        """One seat, offered through both bots."""
        contest = _Contest(f"seat-{len(self._notes.events)}", [])
        crowd = self._rng.sample(self._people.ordinary, 2 * _CONTESTANTS)
        for bot, people in zip(BOTS, (crowd[::2], crowd[1::2]), strict=True):
            action = {"id": contest.action, "choices": _CHOICES}
            key = self._publish(conn, "seat_offer", people, bot, lasts=timedelta(hours=3), action=action)
            contest.offers += [(bot, person, key) for person in people]
        self._contests.append(contest)

    def _publish_shape(self, conn: Conn, shape: str, people: list[int], sender: str, *, falls_back: bool) -> str:
        if shape == "seat_offer":
            lasts = timedelta(minutes=self._rng.choice([3, 20, 180]))
            return self._publish(conn, shape, people, sender, falls_back=falls_back, lasts=lasts, action={})
        if shape in ("photo", "document", "played"):
            # Few enough that most go by an id that Telegram gave earlier.
            size = self._rng.randint(20, 60)
            type = self._rng.choice(_PLAYED) if shape == "played" else shape
            file = {"type": type, "name": f"{size}.png", "content": b64encode(png(size, size)).decode()}
            return self._publish(conn, "message", people, sender, falls_back=falls_back, attachments=[file])
        if shape == "pinned":
            return self._publish(conn, "message", people, sender, falls_back=falls_back, pin=True, protect=True)
        if shape == "linked":
            links = [{"label": "Map", "url": f"https://example.com/{SECRET_WORD}"}]
            return self._publish(conn, "message", people, sender, falls_back=falls_back, links=links)
        if shape == "long":
            return self._publish(conn, "message", people, sender, falls_back=falls_back, is_long=True)
        return self._publish(conn, shape, people, sender, falls_back=falls_back)
