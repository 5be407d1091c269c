"""What a tool says about one alert, and the event that tells people of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from domain.content.events import Link
from domain.keys.key import Key

KIND = "alert"


class Urgency(StrEnum):
    CRITICAL = "critical"
    USUAL = "usual"
    LOW = "low"


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    # The same for every occurrence of one trouble in one place.
    fingerprint: str
    # None stands for the occurrence that is open, or else for a new one.
    started_at: datetime | None = None
    is_resolved: bool = False
    ended_at: datetime | None = None
    urgency: Urgency = Urgency.USUAL
    data: Mapping[str, object] = field(default_factory=dict)
    links: tuple[Link, ...] = ()


def event_of(report: Report, key: Key, *, token: str, now: datetime) -> dict[str, object]:
    """The body to publish. `token` makes its key unique."""
    name = f"{key.prefix or ''}alert:{token}"
    return {
        "key": name,
        "kind": key.kind or KIND,
        "bot": key.bot,
        "recipients": key.recipients,
        "data": {"since": (report.started_at or now).isoformat(), **report.data},
        "action": {"id": name},
        "links": [{"label": each.label, "url": each.url} for each in report.links],
        "priority": {Urgency.CRITICAL: 0, Urgency.LOW: 5}.get(report.urgency),
        "silent": report.urgency is Urgency.LOW,
        # A critical alert must not be lost in a list of warnings.
        "batch_key": f"alert:{report.urgency}",
    }
