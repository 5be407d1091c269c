"""What is true at the moment of a decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, tzinfo
from zoneinfo import ZoneInfo

from domain.alerts.state import Alert
from domain.content.attachments import Album
from domain.content.choices import Chosen
from domain.content.kinds import Kind
from domain.delivery.lifecycle import Delivery
from domain.messages.sent import SentMessage
from domain.recipients.hours import Window, next_opening
from domain.states import ActionStatus, Preference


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
    snoozed_until: datetime | None = None

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone)

    def is_snoozing(self, now: datetime) -> bool:
        return self.snoozed_until is not None and now < self.snoozed_until

    def opens_at(self, now: datetime) -> datetime:
        """The first moment from now on that lies within their hours, and after their snooze."""
        return next_opening(self.hours, self.zone, max(now, self.snoozed_until or now))


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    """Where a sender reaches someone: a chat or topic for one bot, or a mailbox."""

    address: str
    thread_id: int | None = None
    paused: bool = False
    # Counts changes of access, so that a slow refusal cannot undo a later return.
    access_epoch: int = 0
    resumed_at: datetime | None = None
    ready_at: datetime | None = None
    held_until: datetime | None = None
    # For a group: when its latest messages were sent.
    recent: Sequence[datetime] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class ReplyTarget:
    """What has become, for this person, of the event that a notification replies to."""

    message_id: int | None = None
    is_open: bool = False
    may_have_arrived: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    delivery: Delivery
    kind: Kind | None
    person: Person
    endpoint: Endpoint | None
    organizer: str | None = None
    withdrawn: bool = False
    recalled: bool = False
    superseded: bool = False
    event_paused: bool = False
    has_attachments: bool = False
    has_choices: bool = False
    has_links: bool = False
    # It is pinned, protected or has a preview, each of which is true of a whole message.
    has_options: bool = False
    alert: Alert | None = None
    reply_target: ReplyTarget | None = None
    replaces: bool = False
    # It has no attachments, in a series whose files outlast their versions.
    may_carry_files: bool = False
    # Those of a version that it overtook, as its latest request had them.
    carried: Album = ()
    chosen: Chosen | None = None
    # What the person answered to another step of the same event.
    chosen_elsewhere: Chosen | None = None
    # They had it only as a member of an audience, and are one no longer.
    left_audience: bool = False
    # When they last linked a chat. Given only where the chat has been paused before.
    linked_at: datetime | None = None
    action_available: bool = True
    # The action was closed because this recipient took it.
    taken: bool = False
    action_deadline: datetime | None = None
    # Given where that is not when the delivery was made, as for a fallback.
    published_at: datetime | None = None
    # It is a fallback, and the delivery before it has been confirmed after all.
    sent_otherwise: bool = False
    # For an ordered kind: when the last one before it that is still to be sent to this endpoint is next looked at.
    earlier_goes_at: datetime | None = None
    earlier_failing_since: datetime | None = None
    # False where it may be the application's own bot answering, whose commands the person uses instead of ours.
    heeds_settings: bool = True
    # For a revision: the message that it is of.
    sent: SentMessage | None = None

    @property
    def answer(self) -> Chosen | None:
        return self.chosen or self.chosen_elsewhere

    @property
    def was_pressed(self) -> bool:
        """Which proves that its message arrived."""
        return self.chosen is not None and not self.chosen.by_link


def action_status(*, withdrawn: bool, available: bool, deadline: datetime | None, now: datetime) -> ActionStatus:
    if withdrawn:
        return ActionStatus.WITHDRAWN
    if not available:
        return ActionStatus.CLOSED
    return ActionStatus.EXPIRED if deadline is not None and now >= deadline else ActionStatus.AVAILABLE
