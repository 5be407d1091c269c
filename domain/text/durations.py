"""Durations as people type them. `tellwell.as_seconds` in db/functions/input.sql is this rule's twin."""

import re
from datetime import timedelta

_DURATION = re.compile(r"([0-9]{1,9}) *([a-z]+)")
_UNIT_SECONDS = {
    spelling: seconds
    for seconds, spellings in (
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
    )
    for spelling in spellings.split()
}
_LONGEST = timedelta(days=366)


def duration(value: object, *, or_else: str = "") -> timedelta:
    """Raises ValueError, with words that can follow a field's name."""
    match = _DURATION.fullmatch(str(value).strip().lower())
    if not match or match[2] not in _UNIT_SECONDS:
        raise ValueError(f'must be a duration such as "90s", "2m", "24h" or "7d"{or_else}')
    seconds = int(match[1]) * _UNIT_SECONDS[match[2]]
    if not 0 < seconds <= _LONGEST.total_seconds():
        raise ValueError(f"must lie between 1 second and {_LONGEST.days} days")
    return timedelta(seconds=seconds)
