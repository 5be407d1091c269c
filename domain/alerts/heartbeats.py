"""A heartbeat is an alert that fires when a job's ping is late or reports a failure, and resolves at the next."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from domain.alerts.report import Report
from domain.text.durations import duration

MOST_OF_A_KEY = 1000
# A job does not always take equally long, so a ping may be later by this share of its period.
_GRACE, _LONGEST_GRACE = 0.1, timedelta(hours=1)
_PATH = re.compile(r"(?P<name>[\w.-]{1,100})(?:/(?P<status>fail|[0-9]{1,3}))?/?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Ping:
    name: str
    has_failed: bool = False
    exit_status: int | None = None
    # None keeps what the last ping said.
    every: timedelta | None = None
    grace: timedelta | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Heartbeat:
    name: str
    every: timedelta
    grace: timedelta | None
    pinged_at: datetime
    # It has exactly one of these two.
    down_since: datetime | None = None
    late_at: datetime | None = None


def read_ping(path: str, query: Mapping[str, str]) -> Ping:
    """`path` is what follows the key. Raises ValueError, with a message for the caller."""
    if not (found := _PATH.fullmatch(path)):
        raise ValueError(
            "name: must be 1 to 100 letters, digits, dots, dashes or underscores, "
            "and may be followed by /fail or by /<exit status>"
        )
    lengths = {}
    for name in ("every", "grace"):
        try:
            lengths[name] = duration(query[name]) if name in query else None
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    status = found["status"] or "0"
    exit_status = None if status == "fail" else int(status)
    return Ping(name=found["name"], has_failed=exit_status != 0, exit_status=exit_status, **lengths)


def after_ping(old: Heartbeat | None, ping: Ping, now: datetime) -> tuple[Heartbeat, Report | None]:
    """Raises ValueError for a first ping that does not say how often they come."""
    if (every := ping.every or (old.every if old else None)) is None:
        raise ValueError("every: the first ping must say how often the job runs, such as ?every=1h")
    grace, down_since = (ping.grace or old.grace, old.down_since) if old else (ping.grace, None)
    new = Heartbeat(name=ping.name, every=every, grace=grace, pinged_at=now)
    if ping.has_failed:
        return replace(new, down_since=down_since or now), _firing(ping.name, failed=True, exit_status=ping.exit_status)
    late_at = now + every + (grace or min(every * _GRACE, _LONGEST_GRACE))
    return replace(new, late_at=late_at), resolved(ping.name) if down_since else None


def when_late(heartbeat: Heartbeat) -> tuple[Heartbeat, Report]:
    due = heartbeat.pinged_at + heartbeat.every
    report = _firing(heartbeat.name, last_ping=heartbeat.pinged_at.isoformat(), since=due.isoformat())
    return replace(heartbeat, down_since=due, late_at=None), report


def resolved(name: str) -> Report:
    return Report(fingerprint=f"heartbeat:{name}", is_resolved=True)


def _firing(name: str, **data: object) -> Report:
    return replace(resolved(name), is_resolved=False, data={"title": name, "text": name, **data})
