"""How fast a bot may send, and when it must hold off altogether."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from domain.delivery import Result
from domain.states import Outcome, Reason

# Both are a little over a second, because requests do not reach Telegram as evenly as they leave. The window
# is the shorter, or every late wake-up would push back the send that comes a window after it, for good.
_SPREAD_OVER = timedelta(seconds=1.02)
_WINDOW = timedelta(seconds=1.008)
# Slots that a late worker may make up for. Small, so that an urgent message soon finds one free.
_CATCH_UP = timedelta(seconds=0.1)
# At high rates, sends within one tick are remembered as one entry, which keeps the memory short.
_MERGED_ABOVE_RATE = 100
_TICK_SECONDS = 0.01
_FLOODED_CHATS = 3
_CONNECT_FAILURES = 5
# Reports further apart than this are not taken to have one cause. Shorter than the first retry delay,
# so that the retries of a single delivery never hold the bot.
_TOGETHER = timedelta(seconds=20)


@dataclass(frozen=True, slots=True, kw_only=True)
class Rates:
    bot_per_second: int = 30
    paid_per_second: int = 1000
    chat_per_second: float = 1
    group_per_minute: float = 20

    def per_second(self, *, paid: bool) -> int:
        return self.paid_per_second if paid else self.bot_per_second

    def chat_interval(self, chat_id: int) -> timedelta:
        seconds = 1 / self.chat_per_second
        return timedelta(seconds=max(seconds, 60 / self.group_per_minute) if chat_id < 0 else seconds)


@dataclass(frozen=True, slots=True)
class Pace:
    """Slots are evenly spaced, and no window holds more than the rate. None is booked ahead."""

    next_slot: datetime | None = None
    recent: tuple[tuple[datetime, int], ...] = ()

    def allowance(self, rate: int, now: datetime) -> int:
        spaced = math.floor((now - self._first_slot(now)) / _SPREAD_OVER * rate) + 1
        return max(0, min(spaced, rate - sum(count for _, count in self._in_window(now))))

    def spend(self, count: int, rate: int, now: datetime, *, leaving_in: timedelta = timedelta(0)) -> "Pace":
        """`leaving_in` is how long after `now` the requests are ready, which a first rendering can make long."""
        recent, at = self._in_window(now), now + leaving_in
        entry = (at, count)
        if rate > _MERGED_ABOVE_RATE and recent and _tick(recent[-1][0]) == _tick(at):
            recent, entry = recent[:-1], (at, recent[-1][1] + count)
        return Pace(self._first_slot(now) + _SPREAD_OVER * count / rate, (*recent, entry))

    def free_at(self, rate: int, now: datetime) -> datetime:
        recent = self._in_window(now)
        full = sum(count for _, count in recent) >= rate
        return max(now, self._first_slot(now), recent[0][0] + _WINDOW if full else now)

    def _first_slot(self, now: datetime) -> datetime:
        # A slot more than a window ahead means that the clock has been set back.
        if self.next_slot is None or self.next_slot > now + _SPREAD_OVER:
            return now - _CATCH_UP
        return max(self.next_slot, now - _CATCH_UP)

    def _in_window(self, now: datetime) -> tuple[tuple[datetime, int], ...]:
        start, end = now - _WINDOW, now + _WINDOW
        return tuple(entry for entry in self.recent if start < entry[0] <= end)


def _tick(at: datetime) -> float:
    return at.timestamp() // _TICK_SECONDS


@dataclass(frozen=True, slots=True)
class Flood:
    chat_id: int
    at: datetime
    until: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Holds:
    floods: tuple[Flood, ...] = ()
    held_until: datetime | None = None
    connect_failures: int = 0
    connect_failed_at: datetime | None = None
    # Lifted by a probe that gets an answer, so that finding out costs no delivery an attempt.
    unreachable_since: datetime | None = None

    def reason(self, now: datetime) -> Reason | None:
        if self.unreachable_since is not None:
            return Reason.TELEGRAM_UNREACHABLE
        return Reason.BOT_HELD if self.held_until is not None and now < self.held_until else None

    def after(self, result: Result, *, chat_id: int, now: datetime) -> "Holds":
        if result.reason is Reason.CONNECT_FAILED:
            return self._after_connect_failure(now)
        if result.reason is Reason.RATE_LIMITED:
            return self._after_flood(Flood(chat_id, now, now + result.retry_after))
        if result.outcome is Outcome.SENT and self.connect_failures:
            return replace(self, connect_failures=0)
        return self

    def reachable(self) -> "Holds":
        return replace(self, connect_failures=0, unreachable_since=None)

    def _after_connect_failure(self, now: datetime) -> "Holds":
        in_a_row = self.connect_failed_at is not None and now - self.connect_failed_at < _TOGETHER
        failures = self.connect_failures + 1 if in_a_row else 1
        since = self.unreachable_since or (now if failures >= _CONNECT_FAILURES else None)
        return replace(self, connect_failures=failures, connect_failed_at=now, unreachable_since=since)

    def _after_flood(self, flood: Flood) -> "Holds":
        others = [old for old in self.floods if old.chat_id != flood.chat_id and flood.at - old.at < _TOGETHER]
        floods = tuple(sorted([*others, flood], key=lambda each: each.until, reverse=True)[:_FLOODED_CHATS])
        if len(floods) < _FLOODED_CHATS:
            return replace(self, floods=floods)
        # For as long as several chats agree: one chat's very long wait must not silence the bot.
        until = floods[-1].until
        return replace(self, floods=floods, held_until=max(until, self.held_until or until))
