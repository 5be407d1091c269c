"""Made-up data with which a kind's template can be tried."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from domain.content.kinds import Kind

_BY_NAME = {
    "title": "Book club",
    "body": "Bring a book that you could not finish.",
    "text": "The library opens an hour later tomorrow.",
    "format": "markdown",
}
_OF_AN_ALERT = {"title": "DiskFull", "severity": "critical", "summary": "The disk is 97% full.", "where": "db-1"}
_OF_A_FEED = {"subject": "Pull request 12", "kind": "Comment", "author": "ada", "text": "This looks right to me."}


def fields_of(kind: Kind, read: Iterable[str]) -> dict[str, str]:
    """The types of its data. `read` are the fields that its template reads, which it need not declare."""
    return kind.data | {name: "any?" for name in read if name not in kind.data}


def sample(kind: Kind, read: Iterable[str], now: datetime) -> dict[str, str]:
    """Each field as it would be typed. An empty one is left out of the data."""
    hour = now.replace(minute=0, second=0, microsecond=0)
    known = {
        "alert": _OF_AN_ALERT | {"text": _OF_AN_ALERT["summary"], "since": hour.isoformat()},
        "feed": _OF_A_FEED,
    }.get(kind.like or kind.name)
    by_type = {"time": (hour + timedelta(days=1)).isoformat(), "number": "3", "format": "markdown"}

    def made_up(name: str, type: str) -> str:
        if known is not None and (name in known or type.endswith("?")):
            return known.get(name, "")
        # Nothing tells what shape an optional field of any type has.
        return by_type.get(type.rstrip("?")) or _BY_NAME.get(name) or ("" if type == "any?" else f"Sample {name}")

    return {name: made_up(name, type) for name, type in fields_of(kind, read).items()}
