"""A time on each recipient's own clock, and when that comes in each time zone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from domain.recipients.hours import moment_of, next_time_of_day

EASTMOST, WESTMOST = timezone(timedelta(hours=14)), timezone(timedelta(hours=-12))


@dataclass(frozen=True, slots=True, kw_only=True)
class LocalTime:
    # A date and a time, or a time of day, which means the next one after `published_at`.
    reading: str
    published_at: datetime
    # For an occurrence of a schedule: the next one, and the span in which the schedule holds.
    next_reading: datetime | None = None
    not_before: datetime | None = None
    not_after: datetime | None = None

    def turns(self, now: datetime) -> dict[str, datetime]:
        """The zones in which it has come, with when it did. Where the next occurrence has too, only that one goes."""
        later = _moments(self.next_reading) if self.next_reading else {}
        return {
            zone: moment
            for zone, moment in self._moments().items()
            if moment <= now and self._holds_at(moment) and not (later and later[zone] <= now)
        }

    def next_turn(self, zones: Iterable[str], now: datetime) -> datetime | None:
        """When it next comes in one of these zones."""
        moments = self._moments()
        ahead = (moments[zone] for zone in zones if zone in moments)
        return min((moment for moment in ahead if moment > now and self._holds_at(moment)), default=None)

    @property
    def last_turn(self) -> datetime:
        return max(self._moments().values())

    def _holds_at(self, moment: datetime) -> bool:
        return (self.not_before is None or self.not_before < moment) and moment <= (self.not_after or moment)

    def _moments(self) -> Mapping[str, datetime]:
        if "T" in self.reading:
            return _moments(datetime.fromisoformat(self.reading))
        return _next_moments(time.fromisoformat(self.reading), self.published_at.replace(second=0, microsecond=0))


@lru_cache(maxsize=256)
def _moments(reading: datetime) -> Mapping[str, datetime]:
    return {name: moment_of(reading, zone) for name, zone in _zones().items()}


@lru_cache(maxsize=64)
def _next_moments(clock: time, since: datetime) -> Mapping[str, datetime]:
    return {name: next_time_of_day(clock, zone, since.astimezone(UTC)) for name, zone in _zones().items()}


@cache
def _zones() -> Mapping[str, ZoneInfo]:
    return {name: ZoneInfo(name) for name in available_timezones()}
