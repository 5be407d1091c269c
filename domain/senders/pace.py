"""How fast a sender may send."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from domain.senders.routes import is_group

# These are a little over a second, because requests do not reach Telegram as evenly as they leave. The window
# is the shortest, or every late wake-up would push back the send that comes a window after it, for good.
_SPREAD_OVER = timedelta(seconds=1.02)
_SPREAD_AT_A_HIGH_RATE = timedelta(seconds=1.01)
_WINDOW = timedelta(seconds=1.008)
# Slots that a late worker may make up for. A window later they leave a gap as long, in which an urgent message waits.
_CATCH_UP = timedelta(seconds=0.05)
# One round of a worker that sends hundreds a second can take that long by itself.
_CATCH_UP_AT_A_HIGH_RATE = timedelta(seconds=0.1)
_BOOKED_AHEAD = timedelta(seconds=0.25)
# Above this rate, sends within one tick are remembered as one entry, which keeps the memory short.
_HIGH_RATE = 100
_TICK_SECONDS = 0.01
_MINUTE, _GROUP_BURST = timedelta(minutes=1), 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Rates:
    bot_per_second: int = 30
    paid_per_second: int = 1000
    chat_per_second: float = 1
    group_per_minute: float = 20

    def per_second(self, *, paid: bool) -> int:
        return self.paid_per_second if paid else self.bot_per_second

    def chat_interval(self, chat_id: int | str) -> timedelta:
        """Between the messages of a long run."""
        seconds = 1 / self.chat_per_second
        return timedelta(seconds=max(seconds, 60 / self.group_per_minute) if is_group(chat_id) else seconds)

    def after_request(
        self, chat_id: int | str, recent: Sequence[datetime], weight: int, now: datetime
    ) -> tuple[datetime, list[datetime] | None]:
        """When the chat is ready again after that many messages, and for a group, the new `recent`.

        A group gets a short burst. The rest of its minute's allowance is spread evenly, so no gap is long.
        """
        interval, shortest = self.chat_interval(chat_id), timedelta(seconds=1 / self.chat_per_second)
        if interval == shortest or self.group_per_minute <= _GROUP_BURST:
            return now + weight * interval, None
        recent = _in_last_minute(recent, now) + [now] * weight
        ready_at = now + weight * shortest
        if weight and len(recent) >= _GROUP_BURST:
            left = max(int(self.group_per_minute) - len(recent), 0)
            ready_at = max(ready_at, now + (recent[0] + _MINUTE - now) / (left + 1))
        return max(ready_at, self.room_at(recent, 1, now)) if weight else now, recent

    def room_at(self, recent: Sequence[datetime], weight: int, now: datetime) -> datetime:
        """When a group's last minute has room for that many more messages."""
        if not (weight and recent):
            return now
        recent = _in_last_minute(recent, now)
        too_many = min(len(recent) + weight - int(self.group_per_minute), len(recent))
        return recent[too_many - 1] + _MINUTE if too_many > 0 else now


def _in_last_minute(times: Sequence[datetime], now: datetime) -> list[datetime]:
    return [each for each in times if now - _MINUTE < each <= now]


@dataclass(frozen=True, slots=True)
class Pace:
    """Slots are evenly spaced, and no window holds more than the rate. A worker books none ahead."""

    next_slot: datetime | None = None
    recent: tuple[tuple[datetime, int], ...] = ()

    def allowance(self, rate: int, now: datetime) -> int:
        spaced = math.floor((now - self._first_slot(rate, now)) / _spread(rate) * rate) + 1
        return max(0, min(spaced, self.room(rate, now)))

    def room(self, rate: int, now: datetime) -> int:
        return rate - sum(count for _, count in self._in_window(now))

    def spend(self, count: int, rate: int, now: datetime, *, leaving_in: timedelta = timedelta(0)) -> "Pace":
        """`leaving_in` is how long after `now` the requests are ready."""
        recent, at = self._in_window(now), now + leaving_in
        entry = (at, count)
        if rate > _HIGH_RATE and recent and _tick(recent[-1][0]) == _tick(at):
            recent, entry = recent[:-1], (at, recent[-1][1] + count)
        return Pace(self._first_slot(rate, now) + _spread(rate) * count / rate, (*recent, entry))

    def free_at(self, rate: int, now: datetime) -> datetime:
        recent = self._in_window(now)
        full = sum(count for _, count in recent) >= rate
        return max(now, self._first_slot(rate, now), recent[0][0] + _WINDOW if full else now)

    def _first_slot(self, rate: int, now: datetime) -> datetime:
        earliest = now - (_CATCH_UP_AT_A_HIGH_RATE if rate > _HIGH_RATE else _CATCH_UP)
        # A slot more than a window ahead means that the clock has been set back.
        if self.next_slot is None or self.next_slot > now + _SPREAD_OVER:
            return earliest
        return max(self.next_slot, earliest)

    def _in_window(self, now: datetime) -> tuple[tuple[datetime, int], ...]:
        start, end = now - _WINDOW, now + _WINDOW
        return tuple(entry for entry in self.recent if start < entry[0] <= end)


def next_turn(
    pace: Pace, rate: int, chat_ready_at: datetime | None, now: datetime, *, ahead: timedelta = _BOOKED_AHEAD
) -> tuple[datetime, Pace | None]:
    """For a request that is in no queue, such as the bridge's.

    If its turn is at most `ahead` away: that time, and the pace with the slot booked. Otherwise when to ask again.
    A worker takes each slot the moment that it is free, so a caller beside it that could not book would never get one.
    """
    at = max(pace.free_at(rate, now), chat_ready_at or now)
    return (at, pace.spend(1, rate, now, leaving_in=at - now)) if at - now <= ahead else (at - ahead, None)


def _spread(rate: int) -> timedelta:
    return _SPREAD_AT_A_HIGH_RATE if rate > _HIGH_RATE else _SPREAD_OVER


def _tick(at: datetime) -> float:
    return at.timestamp() // _TICK_SECONDS


class Budget:
    """How many requests one claim may start. Free and paid messages each have a pace, and share the slots."""

    def __init__(self, paces: Mapping[bool, Pace], rates: Rates, now: datetime, *, slots: int) -> None:
        self._paces, self._now, self._slots = paces, now, slots
        self._rates = {paid: rates.per_second(paid=paid) for paid in paces}
        self._allowed = {paid: pace.allowance(self._rates[paid], now) for paid, pace in paces.items()}
        self._spent = dict.fromkeys(paces, 0)
        self.most = min(slots, sum(self._allowed.values()))

    def allows(self, *, paid: bool, weight: int = 1) -> bool:
        """An album leaves in its first slot and uses up those that follow, but the window must hold all of it."""
        spent, rate = self._spent[paid], self._rates[paid]
        if weight > 1 and spent + min(weight, rate) > self._paces[paid].room(rate, self._now):
            return False
        return sum(self._spent.values()) < self._slots and spent < self._allowed[paid]

    def spend(self, *, paid: bool, weight: int = 1) -> None:
        self._spent[paid] += weight

    def paces(self, *, leaving_in: timedelta = timedelta(0)) -> dict[bool, Pace]:
        return {
            paid: pace.spend(spent, self._rates[paid], self._now, leaving_in=leaving_in)
            if (spent := self._spent[paid])
            else pace
            for paid, pace in self._paces.items()
        }

    def free_in(self) -> float:
        """Seconds from the claim's beginning until the pace allows another."""
        if any(self._spent[paid] < allowed for paid, allowed in self._allowed.items()):
            return 0
        free_at = min(pace.free_at(self._rates[paid], self._now) for paid, pace in self.paces().items())
        return (free_at - self._now).total_seconds()
