"""What a report means, given the occurrences that are on record. Tools repeat themselves, and not always in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from domain.alerts.report import Report

# For this long after a resolution, "firing" is a retry or a second node that is behind. Later it fires again: when
# Alertmanager loses touch with Prometheus for a while, it resolves an alert and then reports it with the same start.
STRAGGLERS_COME_FOR = timedelta(minutes=2)


@dataclass(frozen=True, slots=True, kw_only=True)
class Occurrence:
    id: int
    started_at: datetime
    resolved_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Ring:
    # The open occurrence that it follows, whose resolution was never reported.
    ends: int | None = None


@dataclass(frozen=True, slots=True)
class Resolve:
    id: int


@dataclass(frozen=True, slots=True)
class Repeat:
    id: int


@dataclass(frozen=True, slots=True)
class Remember:
    """It is over, and nobody has heard of it. It goes on record, so that a late "firing" does not ring."""


Meaning = Ring | Resolve | Repeat | Remember


def latest_of_each(reports: Sequence[Report], now: datetime) -> list[Report]:
    """Where one post speaks of a fingerprint twice, only its latest state matters."""
    in_order = sorted(reports, key=lambda each: (each.started_at or now, each.is_resolved))
    return list({each.fingerprint: each for each in in_order}.values())


def meaning(report: Report, known: Sequence[Occurrence], now: datetime) -> Meaning:
    """`known` are those of its fingerprint, in the order in which they were first reported. At most one is open."""
    start = report.started_at
    current = next((each for each in known if each.resolved_at is None), None)
    same = next((each for each in reversed(known) if each.started_at == start), None)
    if report.is_resolved:
        # Alertmanager moves a start back when it merges two Prometheus servers' views, so an overlap is enough.
        if current and (start is None or current.started_at <= max(start, report.ended_at or start)):
            return Resolve(current.id)
        return Repeat(same.id) if same else Remember()
    if current:
        return Ring(ends=current.id) if start and current.started_at < start and not same else Repeat(current.id)
    over = [each for each in known if start and start <= each.started_at]
    if recent := [each for each in over if each.resolved_at and now < each.resolved_at + STRAGGLERS_COME_FOR]:
        return Repeat(recent[-1].id)
    return Ring()
