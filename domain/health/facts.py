"""What is measured of a running service."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from operator import itemgetter

from domain.senders.channels import Channel, capitalized, channel_of
from domain.senders.holds import Hold, Holds
from domain.states import Reason
from domain.updates.polling import QUIET

SURGE_WINDOW = timedelta(minutes=5)
_UNHANDLED_AFTER = timedelta(minutes=1)
# A probe may itself take this long.
_CHECK_GRACE = timedelta(minutes=1)


class Polling(StrEnum):
    LISTENING = "listening"
    FAILING = "failing"
    CONTESTED = "contested"
    STOPPED = "stopped"
    SILENT = "silent"


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    REFUSED = "refused"
    NOT_CONFIRMED = "not_confirmed"
    NOT_CHECKED_LATELY = "not_checked_lately"


@dataclass(frozen=True, slots=True)
class PollerHealth:
    polled_at: datetime | None
    is_silent: bool
    trouble: str | None
    # In a row, the last at `conflict_at`. Telegram answers so when something else takes the bot's updates.
    conflicts: int = 0
    conflict_at: datetime | None = None
    # Every poll since then has failed.
    failing_since: datetime | None = None
    # No process holds its lease.
    is_stopped: bool = False

    def is_contested(self, now: datetime) -> bool:
        """One conflict is usual after a restart, while the old process's poll is still open."""
        if self.conflict_at is None:
            return False
        if self.is_silent:
            return self.polled_at is None or self.polled_at <= self.conflict_at
        return self.conflicts > 1 and now - self.conflict_at < QUIET

    def state(self, now: datetime) -> Polling:
        if self.is_stopped:
            return Polling.STOPPED
        if self.is_contested(now):
            return Polling.CONTESTED
        if self.failing_since:
            return Polling.FAILING
        return Polling.SILENT if self.is_silent else Polling.LISTENING


@dataclass(frozen=True, slots=True)
class BridgeHealth:
    poller: PollerHealth
    hold: Hold | None = None


@dataclass(frozen=True, slots=True)
class ForwardedHealth:
    # When the oldest update that still waits for the bot process was stored.
    unhandled_since: datetime | None

    def is_behind(self, now: datetime) -> bool:
        return self.unhandled_since is not None and now - self.unhandled_since >= _UNHANDLED_AFTER


@dataclass(frozen=True, slots=True, kw_only=True)
class CredentialHealth:
    fingerprint: str
    bot_id: int | None = None
    username: str | None = None
    probed_at: datetime | None = None
    probe_error: str | None = None
    # Why a running process does not take the token that has been put in this one's place.
    rejection: str | None = None
    rejected_since: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ChatQueue:
    """The deliveries that wait for their turn at one endpoint."""

    address: str
    length: int
    # Since when the oldest has been due, and its notification. None for a reply of the bot's own.
    since: datetime
    oldest_id: int | None
    done_at: datetime
    is_held: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class SenderHealth:
    name: str
    channel: str
    # Some running worker has it.
    is_served: bool
    holds: Holds
    # Its own, whether or not an operator has paused all sending.
    hold: Hold | None
    # Of the delivery that has been due for longest and could go now.
    due_since: datetime | None
    last_request_at: datetime | None
    unanswered_checks_since: datetime | None
    # A bot has one of these two, and any other sender neither.
    poller: PollerHealth | None
    forwarded: ForwardedHealth | None = None
    # The notification that has been due since `due_since`. None for a reply of the bot's own.
    due_id: int | None = None
    # Of the endpoint whose queue has waited longest.
    chat_queue: ChatQueue | None = None
    credential: CredentialHealth | None = None
    # Its pace, as the workers are set.
    per_second: int | None = None
    # Deliveries that are due or to be tried again. They are counted only while it is in trouble.
    waiting: int | None = None

    @property
    def held_for(self) -> Reason | None:
        return self.hold.reason if self.hold else None

    @property
    def sort(self) -> Channel:
        return channel_of(self.channel)

    @property
    def title(self) -> str:
        return self.sort.title(self.name)

    @property
    def capital_title(self) -> str:
        return capitalized(self.title)

    @property
    def server(self) -> str:
        """What it sends to, for the start of a sentence."""
        return self.sort.words.server if self.sort.has_bots else self.capital_title

    @property
    def checked_at(self) -> datetime | None:
        """A successful poll checks a bot's token as a probe does. With many bots, probes are far apart."""
        probed_at = self.credential.probed_at if self.credential else None
        polled_at = self.poller.polled_at if self.poller else None
        return max(probed_at, polled_at or probed_at) if probed_at else None

    @property
    def is_in_trouble(self) -> bool:
        return bool(self.hold or self.holds.is_failing or self.holds.refused_until) or not self.is_served

    def verdict(self, now: datetime) -> Verdict:
        """What is known of its credentials. An old success says nothing about now."""
        credential = self.credential
        if self.held_for is Reason.TOKEN_REFUSED:
            return Verdict.REFUSED
        if credential is None or self.checked_at is None or credential.probe_error or self.holds.unreachable_since:
            return Verdict.NOT_CONFIRMED
        is_recent = now - self.checked_at <= self.sort.probe_every + _CHECK_GRACE
        return Verdict.ACCEPTED if is_recent else Verdict.NOT_CHECKED_LATELY


@dataclass(frozen=True, slots=True, kw_only=True)
class WebhookHealth:
    # Since when the oldest change that is still to be posted has been in the log.
    unposted_since: datetime | None
    failing_since: datetime | None
    failed_id: str | None
    last_status: int | None
    last_error: str | None

    @property
    def is_failing(self) -> bool:
        return bool(self.failing_since and self.unposted_since)


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadKey:
    """A secret that callers have offered, and that opens nothing."""

    fingerprint: str
    # The key that it was until it was revoked, or else the bot whose token it was.
    name: str | None = None
    bot: str | None = None
    # Where the latest call came in, and from which address.
    via: str
    source: str | None = None
    calls: int
    first_at: datetime
    last_at: datetime
    longest_gap: timedelta = timedelta(0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    now: datetime
    workers: int
    paused_at: datetime | None
    paused_by: str | None
    senders: Sequence[SenderHealth]
    webhook: WebhookHealth | None = None
    # When a worker was last known to run.
    last_worker_at: datetime | None = None
    # Stored bots whose token some process cannot decrypt.
    unreadable_bots: Sequence[str] = ()
    # Each agent bridge that has run.
    bridges: Sequence[BridgeHealth] = ()
    dead_keys: Sequence[DeadKey] = ()
    # When the first step or schedule is to be looked at. It may lie ahead.
    steps_due_since: datetime | None = None
    # The name and the error of the first few.
    failing_schedules: Sequence[Sequence[str]] = ()
    # Of the last restore: when the record ends, when that was noticed, and how many notifications it put in doubt.
    lost_since: datetime | None = None
    restored_at: datetime | None = None
    doubted: int | None = None
    # Of all senders, within SURGE_WINDOW.
    recent_failures: int = 0
    recent_confirmations: int = 0

    @property
    def longest_due(self) -> tuple[datetime, int | None] | None:
        """Since when the oldest due delivery has been due, and its notification."""
        due = [(each.due_since, each.due_id) for each in self.senders if each.due_since]
        due += [(each.chat_queue.since, each.chat_queue.oldest_id) for each in self.senders if each.chat_queue]
        return min(due, key=itemgetter(0), default=None)

    @property
    def due_for(self) -> timedelta:
        return self.now - (self.longest_due[0] if self.longest_due else self.now)
