"""What is wrong with a running service, if anything, and how to mend it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from domain.forwarding import conflict_fix
from domain.holds import Hold, Holds
from domain.polling import QUIET
from domain.senders import DEFAULT_BOT, EMAIL, TELEGRAM, token_variable
from domain.states import Reason

# Longer than any ordinary wait for a chat's turn, a lease or a live check.
STALLED_AFTER = timedelta(minutes=2)
# A refused account is tried again when its hold ends, which must not look like a recovery.
_TRIAL = timedelta(seconds=10)
SURGE_WINDOW = timedelta(minutes=5)
_WEBHOOK_BEHIND_AFTER = timedelta(minutes=5)
_UNHANDLED_AFTER = timedelta(minutes=1)
_SURGE_AT_LEAST = 20
_SURGE_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Problem:
    name: str
    summary: str
    fix: str
    stops_delivery: bool = True
    sender: str | None = None


DATABASE_UNREACHABLE = Problem(
    "database_unreachable",
    "The database cannot be reached.",
    "Check that PostgreSQL is running and that TELLWELL_DATABASE_URL is right. Nothing stored is lost.",
)
TOKEN_REFUSED = Problem(
    "token_refused",
    "Telegram refuses the bot's token, so nothing is being sent.",
    "Get the bot's token from @BotFather. Put it in TELLWELL_BOT_TOKEN_FILE, or in TELLWELL_BOT_TOKEN and restart.",
)
NO_WORKER = Problem("no_worker", "No worker is running.", "Start `tellwell worker`, or `tellwell up`.")
SENDING_PAUSED = Problem(
    "sending_paused", "An operator has paused all sending.", "Resume it on the console's Credentials page."
)
TELEGRAM_UNREACHABLE = Problem(
    "telegram_unreachable",
    "Telegram cannot be reached, so sending is on hold.",
    "Check the workers' network and TELLWELL_TELEGRAM_URL. Sending resumes by itself.",
)


@dataclass(frozen=True, slots=True)
class PollerHealth:
    polled_at: datetime | None
    is_silent: bool
    trouble: str | None
    # In a row, the last at `conflict_at`. Telegram answers so when something else takes the bot's updates.
    conflicts: int = 0
    conflict_at: datetime | None = None

    def is_contested(self, now: datetime) -> bool:
        """One conflict is usual after a restart, while the old process's poll is still open."""
        if self.conflict_at is None:
            return False
        if self.is_silent:
            return self.polled_at is None or self.polled_at <= self.conflict_at
        return self.conflicts > 1 and now - self.conflict_at < QUIET


@dataclass(frozen=True, slots=True)
class ForwardedHealth:
    # When the oldest update that still waits for the bot process was stored.
    unhandled_since: datetime | None

    def is_behind(self, now: datetime) -> bool:
        return self.unhandled_since is not None and now - self.unhandled_since >= _UNHANDLED_AFTER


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

    @property
    def held_for(self) -> Reason | None:
        return self.hold.reason if self.hold else None

    @property
    def title(self) -> str:
        if self.channel == TELEGRAM:
            return "the bot" if self.name == DEFAULT_BOT else f"the bot {self.name}"
        return "the mail server" if self.name == EMAIL else f"the channel {self.name}"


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
class Snapshot:
    now: datetime
    workers: int
    paused_at: datetime | None
    paused_by: str | None
    senders: Sequence[SenderHealth]
    webhook: WebhookHealth | None = None


def problems(seen: Snapshot) -> list[Problem]:
    found = ([] if seen.workers else [NO_WORKER]) + ([SENDING_PAUSED] if seen.paused_at else [])
    has_bots = any(each.channel == TELEGRAM for each in seen.senders)
    for sender in seen.senders:
        # With a bot that is well, a failing mail server or plug-in leaves the service ready.
        is_essential = sender.channel == TELEGRAM or not has_bots
        for problem in _of_sender(sender, seen):
            found.append(replace(problem, sender=sender.name, stops_delivery=problem.stops_delivery and is_essential))
    if seen.webhook and (of_webhook := _of_webhook(seen.webhook, seen.now)):
        found.append(of_webhook)
    return sorted(found, key=lambda each: each.name != TOKEN_REFUSED.name)


def _of_sender(sender: SenderHealth, seen: Snapshot) -> Iterator[Problem]:
    """One cause gives one problem: a refused token also stalls the queue and the poller."""
    if seen.workers and not sender.is_served:
        forget = f"tellwell forget-bot --bot {sender.name}"
        fix = f"Give the workers {token_variable(sender.name)}. If it is no longer used, run `{forget}`."
        yield Problem(
            "no_worker_for_sender",
            f"No running worker has {sender.title}, so nothing is sent through it.",
            fix,
            stops_delivery=sender.due_since is not None,
        )
        return
    if sender.held_for is Reason.TOKEN_REFUSED:
        yield token_refused(sender.name, is_only_sender=len(seen.senders) == 1)
        return
    refused_until = sender.holds.refused_until
    if refused_until is not None and seen.now < refused_until + _TRIAL:
        yield _account_refused(sender)
    elif not seen.paused_at:
        if sender.held_for in (Reason.TELEGRAM_UNREACHABLE, Reason.SENDER_UNREACHABLE):
            yield _unreachable(sender)
        if stalled := _stalled(sender, seen):
            yield stalled
    if of_updates := _of_updates(sender, seen.now):
        yield of_updates


def token_refused(bot: str, *, is_only_sender: bool = False) -> Problem:
    if bot == DEFAULT_BOT and is_only_sender:
        return TOKEN_REFUSED
    variable = token_variable(bot)
    return Problem(
        TOKEN_REFUSED.name,
        f"Telegram refuses the token of the bot {bot}, so nothing is being sent through it.",
        f"Get the bot's token from @BotFather. Put it in {variable}_FILE, or in {variable} and restart.",
    )


def _account_refused(sender: SenderHealth) -> Problem:
    if sender.channel == TELEGRAM:
        who = f"Telegram refuses the account of {sender.title}"
        fix = "Ask @BotFather or Telegram's support why. A paid broadcast needs enough Stars."
    elif sender.name == EMAIL:
        who, fix = "The mail server refuses Tellwell", "Check TELLWELL_SMTP_URL and TELLWELL_EMAIL_FROM."
    else:
        who, fix = f"The server of {sender.title} refuses Tellwell", "Check the plug-in's credentials."
    summary = f"{who} ({sender.holds.refusal or 'no reason given'}), so that sender is on hold."
    return Problem("account_refused", summary, f"{fix} It is tried again every minute, and its queue is kept.")


def _unreachable(sender: SenderHealth) -> Problem:
    if sender.name == DEFAULT_BOT:
        return TELEGRAM_UNREACHABLE
    if sender.channel == TELEGRAM:
        return replace(TELEGRAM_UNREACHABLE, summary=f"Telegram cannot be reached, so {sender.title} is on hold.")
    setting = " and TELLWELL_SMTP_URL" if sender.name == EMAIL else ""
    return Problem(
        "sender_unreachable",
        f"{_capital(sender.title)} cannot be reached, so its messages are on hold.",
        f"Check the workers' network{setting}. Sending resumes by itself.",
    )


def surge(*, failures: int, confirmed: int) -> Problem | None:
    """From the counts of the last SURGE_WINDOW."""
    if failures < _SURGE_AT_LEAST or failures < _SURGE_SHARE * (failures + confirmed):
        return None
    return Problem(
        "failure_surge",
        f"{failures} attempts or deliveries failed in five minutes, while {confirmed} were confirmed.",
        "The console's Failed and Uncertain pages group them by cause.",
        stops_delivery=False,
    )


def _stalled(sender: SenderHealth, seen: Snapshot) -> Problem | None:
    """A long queue that is moving is a broadcast, and no problem."""
    waiting_since = min(filter(None, (sender.due_since, sender.unanswered_checks_since)), default=None)
    if waiting_since is None or seen.now - max(waiting_since, sender.last_request_at or waiting_since) < STALLED_AFTER:
        return None
    minutes = (seen.now - waiting_since) // timedelta(minutes=1)
    if not seen.workers:
        fix = NO_WORKER.fix
    elif sender.held_for is Reason.BOT_HELD:
        asked = "Telegram asked the bot" if sender.channel == TELEGRAM else "Its server asked it"
        fix = f"{asked} to wait. Sending resumes by itself; a lower TELLWELL_RATE_PER_SECOND avoids it."
    elif sender.hold is not None:
        fix = _unreachable(sender).fix
    elif sender.unanswered_checks_since:
        fix = "The application does not answer live checks. Look at what serves TELLWELL_CHECK_URL."
    else:
        fix = "Read the workers' logs, and restart them."
    which = "Deliveries" if sender.name == DEFAULT_BOT else f"Deliveries for {sender.title}"
    return Problem("queue_stalled", f"{which} have been due for {minutes} minutes, and none is going out.", fix)


def _of_updates(sender: SenderHealth, now: datetime) -> Problem | None:
    poller, title = sender.poller, _capital(sender.title)
    if sender.forwarded and sender.forwarded.is_behind(now):
        since = f"{sender.forwarded.unhandled_since:%Y-%m-%d %H:%M} UTC"
        summary = f"{title} has forwarded updates that have waited since {since}, so links and presses go unheard."
        fix = "Start `tellwell bot`. If it runs, look for a transaction that the application has left open."
        return Problem("updates_unhandled", summary, fix, stops_delivery=False)
    if poller and poller.is_silent:
        since = f"since {poller.polled_at:%Y-%m-%d %H:%M} UTC" if poller.polled_at else "yet"
        summary = f"{title} has not polled successfully {since}, so commands such as /stop go unheard."
        if poller.is_contested(now):
            fix = f"Another process or a webhook takes its updates. {conflict_fix(sender.name)} Then restart Tellwell."
        else:
            fix = "Start `tellwell bot`." + (f" Its last trouble: {poller.trouble}" if poller.trouble else "")
        return Problem("poller_dead", summary, fix, stops_delivery=False)
    if poller and poller.is_contested(now):
        summary = f"{title} keeps meeting another process or a webhook that takes its updates."
        return Problem("poller_conflict", summary, conflict_fix(sender.name), stops_delivery=False)
    return None


def _of_webhook(webhook: WebhookHealth, now: datetime) -> Problem | None:
    if webhook.is_failing:
        since = f"{webhook.failing_since:%Y-%m-%d %H:%M} UTC"
        summary = f"The webhook has been failing since {since} ({webhook.last_error}). Changes are kept, and wait."
        return Problem("webhook_failing", summary, _webhook_fix(webhook), stops_delivery=False)
    if webhook.unposted_since is None or now - webhook.unposted_since < _WEBHOOK_BEHIND_AFTER:
        return None
    return Problem(
        "webhook_behind",
        f"The webhook is {(now - webhook.unposted_since) // timedelta(minutes=1)} minutes behind. Nothing is lost.",
        "Have the receiver answer before it does its work, narrow TELLWELL_WEBHOOK_TYPES, or read GET /changes.",
        stops_delivery=False,
    )


def _webhook_fix(webhook: WebhookHealth) -> str:
    match webhook.last_status:
        case None:
            return "Check the receiver, the workers' network and TELLWELL_WEBHOOK_URL. Posting resumes by itself."
        case 404 | 405 | 410:
            return "Correct TELLWELL_WEBHOOK_URL, or unset it if the receiver is gone for good."
        case status if 300 <= status < 400:
            return "Redirects are not followed. Put the final address in TELLWELL_WEBHOOK_URL."
    return (
        "Read the receiver's log, and check that it has the same TELLWELL_WEBHOOK_SECRET. Posting resumes by itself. "
        f"If it refuses only this one change, run `tellwell skip-change {webhook.failed_id}`."
    )


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
