"""What the application, the people and the gateway's callers did, by their own account."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from benchmarks.faults.stage.receivers import SECRET_WORD, SENDERS

MARKER = re.compile(SECRET_WORD + r"(\d+)x")
FOR_EVER = datetime.max.replace(tzinfo=UTC)
CLOSING_CHOICE, CLOSING_LABEL = "accept", "Accept"


def marker(key: str) -> str:
    return f"{SECRET_WORD}{key}x"


@dataclass(slots=True)
class Ban:
    """From the commit of a change that forbids sending, until one that lifts it began."""

    since: datetime
    recipient: str | None = None
    event: str | None = None
    senders: tuple[str, ...] = SENDERS
    until: datetime = FOR_EVER


@dataclass(frozen=True, slots=True)
class Event:
    kind: str
    # The one that it is for, and then its fallback, if it has one.
    senders: tuple[str, ...]
    deadline: datetime
    has_file: bool = False
    series: str | None = None
    # The action that a choice closes.
    contest: str | None = None
    # Without a zone, it is on each recipient's clock.
    not_before: datetime | None = None
    # That of the tool which posted it.
    format: str | None = None

    @property
    def is_a_request(self) -> bool:
        """Its caller cannot know whether it was stored, unless the answer said so."""
        return self.kind == "gateway" or self.format is not None


@dataclass(frozen=True, slots=True)
class Ok:
    """An `ok` from the gateway."""

    sender: str
    key: str
    notification: int
    message_id: int


@dataclass(frozen=True, slots=True)
class Recovery:
    """From the end of a fault, until a message arrived."""

    fault: str
    sender: str
    seconds: float


@dataclass
class Notes:
    # Keys count up, so they give the order of publishing. A request to the gateway is here whatever it was told.
    events: dict[str, Event] = field(default_factory=dict)
    # By recipient: the keys.
    published: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notifications: int = 0
    oks: defaultdict[str, list[Ok]] = field(default_factory=lambda: defaultdict(list))
    bans: list[Ban] = field(default_factory=list)
    # By action: when the first closing choice was pressed.
    pressed_at: dict[str, datetime] = field(default_factory=dict)
    # Of the first message that was published after a fault, and of each that waited during one.
    recoveries: list[Recovery] = field(default_factory=list)
    waits: list[Recovery] = field(default_factory=list)
    # These two hold a sender and a recipient: who has an address there, and who has ever blocked that bot.
    linked: set[tuple[str, str]] = field(default_factory=set)
    blocked: set[tuple[str, str]] = field(default_factory=set)
    # A sender, and a token or password that it has had.
    secrets: list[tuple[str, str]] = field(default_factory=list)

    def add(self, event: Event) -> str:
        key = str(len(self.events) + 1)
        self.events[key] = event
        return key

    def stored(self, key: str, recipients: Iterable[str]) -> None:
        for recipient in recipients:
            self.published[recipient].append(key)
            self.notifications += 1
