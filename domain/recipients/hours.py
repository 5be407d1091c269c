"""A person's hours, which are readings of the clock on their wall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Window:
    """Opens at `start` on each of `days` (Monday is 0). An `end` at or before `start` is on the next day."""

    days: frozenset[int]
    start: time
    end: time

    def contains(self, wall: datetime) -> bool:
        today, clock = wall.weekday(), wall.time()
        if self.start < self.end:
            return today in self.days and self.start <= clock < self.end
        return (today in self.days and clock >= self.start) or ((today - 1) % 7 in self.days and clock < self.end)


def is_open(windows: Sequence[Window], zone: tzinfo, at: datetime) -> bool:
    """Someone who has set no hours is always available."""
    if not windows:
        return True
    wall = at.astimezone(zone)
    return any(window.contains(wall) for window in windows)


def next_opening(windows: Sequence[Window], zone: tzinfo, at: datetime) -> datetime:
    """The first moment from `at` on that lies within the hours."""
    if is_open(windows, zone, at):
        return at
    # Two weeks, because a clock change can swallow a weekly window whole.
    for day in _days_from(at, zone, count=16):
        starts = [window.start for window in windows if day.weekday() in window.days]
        openings = [moment for start in starts for moment in _moments(day, start, zone)]
        # A clock that goes back can re-enter a window without passing its start.
        openings += _clock_changes(day, zone)
        found = [moment for moment in openings if moment > at and is_open(windows, zone, moment)]
        if found:
            return min(found)
    raise ValueError("the hours never open")


def next_time_of_day(clock: time, zone: tzinfo, at: datetime) -> datetime:
    """When the wall clock next reaches `clock`, from `at` on. That happens once on every day."""
    firsts = (_moments(day, clock, zone)[0] for day in _days_from(at, zone, count=3))
    return next(moment for moment in firsts if moment >= at)


def moment_of(wall: datetime, zone: tzinfo) -> datetime:
    """When the wall clock first reaches this reading, which has no zone."""
    return _moments(wall.date(), wall.time(), zone)[0]


def _days_from(at: datetime, zone: tzinfo, *, count: int) -> Iterator[date]:
    today = at.astimezone(zone).date()
    return (today + timedelta(days=offset) for offset in range(count))


def _moments(day: date, clock: time, zone: tzinfo) -> list[datetime]:
    """When the wall shows `clock`: twice if it goes back over it, and at the jump if it skips it."""
    first, second = (datetime.combine(day, clock.replace(fold=fold), zone).astimezone(UTC) for fold in (0, 1))
    return [first, second] if first <= second else [_change_between(second, first, zone)]


def _clock_changes(day: date, zone: tzinfo) -> list[datetime]:
    start = datetime.combine(day, time(), zone).astimezone(UTC)
    end = start + timedelta(days=1)
    return [] if _offset(start, zone) == _offset(end, zone) else [_change_between(start, end, zone)]


def _change_between(before: datetime, after: datetime, zone: tzinfo) -> datetime:
    while after - before > _MINUTE:
        middle = before + (after - before) // _MINUTE // 2 * _MINUTE
        if _offset(middle, zone) == _offset(before, zone):
            before = middle
        else:
            after = middle
    return after


def _offset(at: datetime, zone: tzinfo) -> timedelta | None:
    return at.astimezone(zone).utcoffset()
