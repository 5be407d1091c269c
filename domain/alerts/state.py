"""Where an alert stands, and what follows from that for its notifications."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from domain.content.kinds import Kind

# The batch window of alerts whose kind has none.
STORM_WINDOW = timedelta(seconds=10)


class Status(StrEnum):
    """In the order in which they need attention."""

    FIRING = "firing"
    ACKNOWLEDGED = "acknowledged"
    SILENCED = "silenced"
    RESOLVED = "resolved"


@dataclass(frozen=True, slots=True, kw_only=True)
class Alert:
    """As one of its events sees it."""

    id: int
    event_id: int
    is_follow_up: bool = False
    tells_resolution: bool = False
    resolved_at: datetime | None = None
    # These two are names, and can be empty.
    acknowledged_by: str | None = None
    silenced_by: str | None = None
    silenced_until: datetime | None = None

    @property
    def status(self) -> Status:
        if self.resolved_at:
            return Status.RESOLVED
        if self.acknowledged_by is not None:
            return Status.ACKNOWLEDGED
        return Status.SILENCED if self.silenced_until else Status.FIRING


def mark_of(alerts: Sequence[Alert]) -> str | None:
    """Differs whenever a message about them would. None for one that only tells of resolutions, and never changes."""
    if all(each.tells_resolution for each in alerts):
        return None
    shown = sorted(
        (each.id, each.status, str(each.acknowledged_by), str(each.silenced_by), str(each.silenced_until))
        for each in alerts
    )
    return hashlib.sha256(str(shown).encode()).hexdigest()[:16]


def storm_proof(kind: Kind) -> Kind:
    return kind if kind.batch else replace(kind, batch=STORM_WINDOW, join_backlog=False)
