"""What is true at the moment of a decision."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time
from zoneinfo import ZoneInfo

from domain.delivery import Delivery
from domain.hours import Window
from domain.kinds import Kind
from domain.states import Preference


@dataclass(frozen=True, slots=True, kw_only=True)
class Person:
    timezone: str = "UTC"
    locale: str = "en"
    preference: Preference = Preference.NORMAL
    permitted: bool = True
    eligible: bool = True
    muted: frozenset[str] = frozenset()
    ignored_organizers: frozenset[str] = frozenset()
    hours: tuple[Window, ...] = ()
    digest_at: time | None = None
    schedule_changed_at: datetime | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


@dataclass(frozen=True, slots=True, kw_only=True)
class Chat:
    id: int
    thread_id: int | None = None
    paused: bool = False
    # Counts changes of access, so that a slow refusal cannot undo a later return.
    access_epoch: int = 0
    resumed_at: datetime | None = None
    ready_at: datetime | None = None
    held_until: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    delivery: Delivery
    kind: Kind | None
    person: Person
    chat: Chat | None
    organizer: str | None = None
    withdrawn: bool = False
    superseded: bool = False
    action_available: bool = True
    action_deadline: datetime | None = None


def strictest(preferences: Iterable[Preference]) -> Preference:
    """The preference that holds for an address in a chat that belongs to several people."""
    return max(preferences, key=list(Preference).index)
