"""When a sender must hold off altogether, and when to find out whether it still must."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from domain.delivery import Result
from domain.senders import TELEGRAM
from domain.states import MAY_HAVE_ARRIVED, REFUSES_SENDER, Outcome, Reason

_FLOODED_CHATS = 3
_CONNECT_FAILURES = 5
# Reports further apart than this are not taken to have one cause. Shorter than the first retry delay,
# so that the retries of a single delivery never hold the sender.
_TOGETHER = timedelta(seconds=20)
# A frozen account still answers a probe, so only the next real request can tell that a refusal is over.
REFUSAL_HOLDS_FOR = timedelta(seconds=60)
_PROBE_WHEN_REFUSED = timedelta(seconds=60)
PROBE_WHEN_UNREACHABLE = timedelta(seconds=5)
# So that a revoked token shows within a minute, even while nothing is sent.
PROBE_A_BOT_EVERY = timedelta(seconds=30)
PROBE_OTHERS_EVERY = timedelta(minutes=10)
_FAILING_AFTER = 3
_SERVER_FAILURES = (MAY_HAVE_ARRIVED - {Reason.LEASE_LAPSED}) | {Reason.CONNECT_FAILED}
_ANSWERS_A_PROBE = REFUSES_SENDER | {Reason.CONFIRMED, Reason.RATE_LIMITED, Reason.MAIL_DEFERRED}
_WITHOUT_A_REQUEST = (Reason.LEASE_LAPSED, Reason.NOT_STARTED, Reason.FORCED_FAILURE)
# A server can answer probes and fail every message. This outlasts the wait for a second retry.
_QUIET_FOR = timedelta(seconds=150)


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
    connect_failures: int = 0
    connect_failed_at: datetime | None = None
    # Lifted by a probe that gets an answer, so that finding out costs no delivery an attempt.
    unreachable_since: datetime | None = None
    refusal: str | None = None
    refused_since: datetime | None = None
    refused_until: datetime | None = None
    # A run of requests and probes that got no proper answer. It holds nothing, since any next one may get through.
    failures: int = 0
    failing_since: datetime | None = None
    failure: str | None = None
    # Of the last in that run which was no probe. None once a probe has failed since.
    request_failed_at: datetime | None = None

    @property
    def is_failing(self) -> bool:
        return self.failures >= _FAILING_AFTER

    def reason(self, now: datetime) -> Reason | None:
        hold = hold_of(self, now)
        return hold.reason if hold else None

    def after(self, result: Result, *, chat_id: int | str, now: datetime) -> "Holds":
        holds = self._held_after(result, chat_id, now)
        if result.reason in _SERVER_FAILURES:
            return replace(holds._failed(result, now), request_failed_at=now)
        return holds._answered() if holds.failures and result.reason not in _WITHOUT_A_REQUEST else holds

    def after_probe(self, result: Result, now: datetime) -> "Holds":
        if result.reason in _SERVER_FAILURES:
            return replace(self._failed(result, now), request_failed_at=None)
        holds = self.reachable() if result.reason in _ANSWERS_A_PROBE else self
        only_messages_fail = self.request_failed_at is not None and now - self.request_failed_at < _QUIET_FOR
        return holds if only_messages_fail and self.unreachable_since is None else holds._answered()

    def _failed(self, result: Result, now: datetime) -> "Holds":
        return replace(self, failures=self.failures + 1, failing_since=self.failing_since or now, failure=result.error)

    def _answered(self) -> "Holds":
        return replace(self, failures=0, failing_since=None, failure=None, request_failed_at=None)

    def _held_after(self, result: Result, chat_id: int | str, now: datetime) -> "Holds":
        if result.reason is Reason.CONNECT_FAILED:
            return self._after_connect_failure(now)
        if result.reason is Reason.RATE_LIMITED:
            return self._after_flood(Flood(chat_id, now, now + result.retry_after))
        # A refused token is held by its fingerprint instead, since another worker may have a newer one.
        if result.reason in REFUSES_SENDER and result.credential is None:
            return self.refused(result, now)
        if result.outcome is Outcome.SENT and self.connect_failures:
            return replace(self, connect_failures=0)
        return self

    def refused(self, result: Result, now: datetime) -> "Holds":
        goes_on = self.refused_until is not None and now < self.refused_until + _TOGETHER
        since = self.refused_since if goes_on else now
        return replace(self, refusal=result.detail, refused_since=since, refused_until=now + REFUSAL_HOLDS_FOR)

    def reachable(self) -> "Holds":
        return replace(self, connect_failures=0, unreachable_since=None)

    def _after_connect_failure(self, now: datetime) -> "Holds":
        in_a_row = self.connect_failed_at is not None and now - self.connect_failed_at < _TOGETHER
        failures = self.connect_failures + 1 if in_a_row else 1
        since = self.unreachable_since or (now if failures >= _CONNECT_FAILURES else None)
        return replace(self, connect_failures=failures, connect_failed_at=now, unreachable_since=since)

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
        reason = Reason.TELEGRAM_UNREACHABLE if channel == TELEGRAM else Reason.SENDER_UNREACHABLE
        return Hold(reason, holds.unreachable_since)
    if holds.held_until is not None and now < holds.held_until:
        return Hold(Reason.BOT_HELD, holds.held_since or now, holds.held_until)
    return None


def next_probe(
    last: datetime,
    *,
    token_refused_at: datetime | None,
    unreachable_since: datetime | None,
    is_confirmed: bool,
    is_bot: bool = False,
    failing_since: datetime | None = None,
    met_refusal: bool = False,
) -> datetime:
    """A probe is a request that sends nothing, such as getMe.

    `is_confirmed` says that one has ever succeeded, and `met_refusal` that the last found the token refused.
    """
    if token_refused_at is not None:
        # One that timed out, or died with its worker, has found out nothing.
        is_open = last > token_refused_at and not met_refusal
        return max(last, token_refused_at) + (PROBE_WHEN_UNREACHABLE if is_open else _PROBE_WHEN_REFUSED)
    trouble_since = unreachable_since or failing_since
    if trouble_since is not None or not is_confirmed:
        return max(last, trouble_since or last) + PROBE_WHEN_UNREACHABLE
    return last + (PROBE_A_BOT_EVERY if is_bot else PROBE_OTHERS_EVERY)
