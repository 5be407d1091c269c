"""When a sender must hold off altogether, and when to find out whether it still must."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from domain.delivery import Result
from domain.senders.channels import channel_of
from domain.senders.routes import EMAIL, TELEGRAM
from domain.states import MAY_HAVE_ARRIVED, REFUSES_SENDER, Reason

_FLOODED_CHATS = 3
# Reports further apart than this are not taken to have one cause. Shorter than the first retry delay,
# so that the retries of a single delivery never hold the sender.
_TOGETHER = timedelta(seconds=20)

# A frozen account still answers a probe, so only the next real request can tell that a refusal is over.
REFUSAL_HOLDS_FOR = timedelta(seconds=60)
_PROBE_WHEN_REFUSED = timedelta(seconds=60)
PROBE_WHEN_UNREACHABLE = timedelta(seconds=5)

_FAILING_AFTER = 3
# A shorter run of failures is forgotten after this long. It outlasts the wait for a second retry.
_FORGOTTEN_AFTER = timedelta(minutes=5)
# Each trial that fails costs its message an attempt, so they thin out. With a timeout, the longest rest still
# finds the end of an outage within half a minute.
_SHORTEST_REST, _LONGEST_REST = timedelta(seconds=4), timedelta(seconds=10)
# A trial that is still out after this long, as a dead worker's is, no longer keeps the next one back.
TRIAL_LASTS = timedelta(seconds=20)

SERVER_FAILURES = (MAY_HAVE_ARRIVED - {Reason.LEASE_LAPSED}) | {Reason.CONNECT_FAILED}
_ANSWERS_A_PROBE = REFUSES_SENDER | {Reason.CONFIRMED, Reason.RATE_LIMITED, Reason.MAIL_DEFERRED}
# No request left, or the answer may be a proxy's. Neither says whether the server works.
_PROVES_NOTHING = (Reason.LEASE_LAPSED, Reason.NOT_STARTED, Reason.FORCED_FAILURE, Reason.UNEXPECTED_REFUSAL)


@dataclass(frozen=True, slots=True)
class Flood:
    chat_id: int | str
    at: datetime
    until: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Holds:
    """What a sender's recent requests have met."""

    floods: tuple[Flood, ...] = ()
    held_since: datetime | None = None
    held_until: datetime | None = None
    # Until a message gets another answer.
    refusal: str | None = None
    refused_since: datetime | None = None
    refused_until: datetime | None = None
    # A run of messages and probes that got no proper answer.
    failures: int = 0
    failing_since: datetime | None = None
    failure: str | None = None
    # Of the last message in that run.
    request_failed_at: datetime | None = None
    resting_until: datetime | None = None
    # Lifted by a probe that gets an answer, so that finding out costs no delivery an attempt.
    unreachable_since: datetime | None = None

    @property
    def is_failing(self) -> bool:
        return self.failures >= _FAILING_AFTER

    @property
    def trials_since(self) -> datetime | None:
        """From then on, messages go one at a time. Each is a trial of whether the trouble is over."""
        refused_at = self.refused_until and self.refused_until - REFUSAL_HOLDS_FOR
        return max(filter(None, (self.request_failed_at, refused_at)), default=None)

    def after(self, result: Result, *, chat_id: int | str, now: datetime, asked_at: datetime | None = None) -> "Holds":
        """`asked_at` is when the request left, if that was noticeably before `now`."""
        if result.reason in SERVER_FAILURES:
            rest = min(max((now - (self.failing_since or now)) / 4, _SHORTEST_REST), _LONGEST_REST)
            return replace(self._failed(result, now), request_failed_at=now, resting_until=now + rest)
        if result.reason in _PROVES_NOTHING:
            return self
        # The answer to a request that left before the first failure shows only that a trial is worth making at once.
        is_straggler = asked_at is not None and self.failing_since is not None and asked_at < self.failing_since
        holds = replace(self, resting_until=None) if is_straggler else self._answered()
        # A refused token is held by its fingerprint instead, since another worker may have a newer one.
        if result.reason in REFUSES_SENDER and result.credential is None:
            since = self.refused_since or now
            return replace(holds, refusal=result.detail, refused_since=since, refused_until=now + REFUSAL_HOLDS_FOR)
        # An answer during the hold is to a request that left before it, and proves nothing.
        if self.refused_until is not None and self.refused_until <= now:
            holds = replace(holds, refusal=None, refused_since=None, refused_until=None)
        if result.reason is Reason.RATE_LIMITED:
            return holds._after_flood(Flood(chat_id, now, now + result.retry_after))
        return holds

    def after_probe(self, result: Result, now: datetime) -> "Holds":
        if result.reason in SERVER_FAILURES:
            since = self.unreachable_since or (now if self.failures else None)
            return replace(self._failed(result, now), unreachable_since=since)
        if result.reason not in _ANSWERS_A_PROBE:
            return self
        if self.request_failed_at is None:
            return self._answered()
        if self.unreachable_since is not None:
            # The failed probes explain the failed messages. But if the next message fails too, the outage goes on.
            return replace(self, failures=_FAILING_AFTER - 1, unreachable_since=None, resting_until=None)
        # A server can answer probes and fail every message, so only a message ends such an outage.
        if not self.is_failing and now - self.request_failed_at > _FORGOTTEN_AFTER:
            return self._answered()
        return replace(self, resting_until=None) if self.failures == 1 else self

    def _failed(self, result: Result, now: datetime) -> "Holds":
        return replace(self, failures=self.failures + 1, failing_since=self.failing_since or now, failure=result.error)

    def _answered(self) -> "Holds":
        if not self.failures:
            return self
        return replace(
            self,
            failures=0,
            failing_since=None,
            failure=None,
            request_failed_at=None,
            resting_until=None,
            unreachable_since=None,
        )

    def _after_flood(self, flood: Flood) -> "Holds":
        others = [old for old in self.floods if old.chat_id != flood.chat_id and flood.at - old.at < _TOGETHER]
        floods = tuple(sorted([*others, flood], key=lambda each: each.until, reverse=True)[:_FLOODED_CHATS])
        if len(floods) < _FLOODED_CHATS:
            return replace(self, floods=floods)
        # For as long as several chats agree: one chat's very long wait must not silence the bot.
        until = floods[-1].until
        goes_on = self.held_until is not None and flood.at < self.held_until + _TOGETHER
        since = self.held_since if goes_on else flood.at
        return replace(self, floods=floods, held_since=since, held_until=max(until, self.held_until or until))


@dataclass(frozen=True, slots=True)
class Hold:
    reason: Reason
    since: datetime
    until: datetime | None = None


def hold_of(
    holds: Holds,
    now: datetime,
    *,
    channel: str = TELEGRAM,
    paused_at: datetime | None = None,
    token_refused_at: datetime | None = None,
) -> Hold | None:
    """Why a sender sends nothing now. Of several reasons, the one that takes most to mend."""
    if paused_at is not None:
        return Hold(Reason.SENDING_PAUSED, paused_at)
    if token_refused_at is not None:
        return Hold(Reason.TOKEN_REFUSED, token_refused_at)
    if holds.refused_until is not None and now < holds.refused_until:
        return Hold(Reason.ACCOUNT_REFUSED, holds.refused_since or now, holds.refused_until)
    if holds.unreachable_since is not None:
        return Hold(channel_of(channel).unreachable, holds.unreachable_since)
    if holds.held_until is not None and now < holds.held_until:
        return Hold(Reason.BOT_HELD, holds.held_since or now, holds.held_until)
    if holds.is_failing and holds.resting_until is not None and now < holds.resting_until:
        return Hold(Reason.SENDER_FAILING, holds.failing_since or now, holds.resting_until)
    return None


def next_probe(
    last: datetime,
    *,
    token_refused_at: datetime | None,
    is_confirmed: bool,
    is_bot: bool = False,
    is_failing: bool = False,
    met_refusal: bool = False,
) -> datetime:
    """A probe is a request that sends nothing, such as getMe.

    `is_confirmed` says that one has ever succeeded. `is_failing` and `met_refusal` say that the last got no proper
    answer, or found the token refused.
    """
    if token_refused_at is not None:
        # One that timed out, or died with its worker, has found out nothing.
        is_open = last > token_refused_at and not met_refusal
        return max(last, token_refused_at) + (PROBE_WHEN_UNREACHABLE if is_open else _PROBE_WHEN_REFUSED)
    if is_failing or not is_confirmed:
        return last + PROBE_WHEN_UNREACHABLE
    return last + channel_of(TELEGRAM if is_bot else EMAIL).probe_every
