"""When a schedule publishes. An occurrence is a reading of the wall clock, so no clock change doubles one."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import chain, islice, pairwise, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim

from domain.recipients.hours import moment_of
from domain.steps.local_time import EASTMOST, WESTMOST

_COMING = 5
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class Occurrence:
    reading: datetime
    # None for a time on each recipient's own clock.
    moment: datetime | None
    next_reading: datetime | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule:
    cron: str
    # None for each recipient's own.
    timezone: str | None
    since: datetime
    until: datetime | None = None
    published_through: datetime | None = None

    def due(self, now: datetime) -> list[Occurrence]:
        """Of those that have come in a zone, only the latest counts there."""
        first, last = self._zones
        readings = self._readings_from(self._latest(last, min(now, self.until or now)))
        found = []
        for reading, following in pairwise(chain(readings, [None])):
            if reading is None or moment_of(reading, first) > min(now, self.until or now):
                break
            is_new = self.published_through is None or reading > self.published_through
            if is_new and moment_of(reading, last) > self.since:
                found.append(Occurrence(reading, moment_of(reading, first) if self.timezone else None, following))
        return found

    def next_at(self, now: datetime) -> datetime | None:
        """When the next occurrence comes in the first of its zones. None if there are no more."""
        first, _ = self._zones
        return next((moment_of(each, first) for each in self._after(first, now)), None)

    def coming(self, now: datetime) -> list[str]:
        """In one zone, each with its offset. In each recipient's, the readings that are still ahead in UTC."""
        zone = ZoneInfo(self.timezone) if self.timezone else UTC
        readings = islice(self._after(zone, now), _COMING)
        return [(moment_of(each, zone).astimezone(zone) if self.timezone else each).isoformat() for each in readings]

    @property
    def _zones(self) -> tuple[tzinfo, tzinfo]:
        """Those in which a reading comes first and last."""
        return (ZoneInfo(self.timezone), ZoneInfo(self.timezone)) if self.timezone else (EASTMOST, WESTMOST)

    def _after(self, zone: tzinfo, now: datetime) -> Iterator[datetime]:
        ahead = (each for each in self._readings_from(_wall(zone, now)) if moment_of(each, zone) > now)
        return takewhile(lambda each: self.until is None or moment_of(each, zone) <= self.until, ahead)

    def _latest(self, zone: tzinfo, now: datetime) -> datetime:
        """The last reading that has come, or the wall's own if none has."""
        wall = _wall(zone, now)
        latest: datetime = next(CronSim(self.cron, wall + _SECOND, reverse=True), wall)
        # A clock that has gone back has been further than it shows.
        return max(takewhile(lambda each: moment_of(each, zone) <= now, self._readings_from(latest)), default=latest)

    def _readings_from(self, start: datetime) -> Iterator[datetime]:
        return CronSim(self.cron, start - _SECOND)


def _wall(zone: tzinfo, at: datetime) -> datetime:
    return at.astimezone(zone).replace(tzinfo=None, microsecond=0, fold=0)
