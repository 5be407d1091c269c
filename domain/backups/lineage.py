"""Whether a database has lost writes, judged by where it was left and where it is found."""

from dataclasses import dataclass
from datetime import datetime, timedelta

# A standby takes over within this. Recovering a backup to a point in time also begins a new timeline, and takes longer.
_LONGEST_FAILOVER = timedelta(minutes=5)


@dataclass(frozen=True, slots=True, kw_only=True)
class Whereabouts:
    # The transaction that wrote the row. Loading a dump changes it.
    written_by: str
    database: int
    # PostgreSQL begins a new one when a standby takes over, or a backup has been recovered.
    timeline: str
    # Of the embedded server's files. A copy has another.
    folder: str


@dataclass(frozen=True, slots=True)
class Pulse:
    """The last time at which a worker ran, by the database of this name or by a worker's own memory of it."""

    name: str
    at: datetime


def has_lost_writes(
    left: Whereabouts,
    found: Whereabouts,
    pulse: Pulse,
    *,
    remembered: Pulse | None,
    was_synchronous: bool,
    now: datetime,
) -> bool:
    """A copy of an outside server's disk looks like a crash from within. Only a worker's memory gives that away."""
    if remembered and remembered.name == pulse.name and pulse.at < remembered.at:
        return True
    if (left.written_by, left.database, left.folder) != (found.written_by, found.database, found.folder):
        return True
    return left.timeline != found.timeline and not (was_synchronous and now - pulse.at <= _LONGEST_FAILOVER)
