"""What is wrong with a running service, if anything, and how to mend it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from domain.states import Reason

# Longer than any ordinary wait for a chat's turn, a lease or a live check.
STALLED_AFTER = timedelta(minutes=2)
SURGE_WINDOW = timedelta(minutes=5)
_SURGE_AT_LEAST = 20
_SURGE_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Problem:
    name: str
    summary: str
    fix: str
    stops_delivery: bool = True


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


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    now: datetime
    workers: int
    hold: Reason | None
    # Apart from the hold, which names only a pause when there are both.
    token_is_refused: bool
    # Of the delivery that has been due for longest and could go now.
    due_since: datetime | None
    last_request_at: datetime | None
    unanswered_checks_since: datetime | None
    polled_at: datetime | None
    poller_is_silent: bool
    poller_trouble: str | None


def problems(seen: Snapshot) -> list[Problem]:
    """One cause gives one problem: a refused token also stalls the queue and the poller."""
    found = [] if seen.workers else [NO_WORKER]
    is_paused = seen.hold is Reason.SENDING_PAUSED
    if is_paused:
        found.append(SENDING_PAUSED)
    if seen.token_is_refused:
        return [TOKEN_REFUSED, *found]
    if not is_paused:
        found += [TELEGRAM_UNREACHABLE] if seen.hold is Reason.TELEGRAM_UNREACHABLE else []
        found += [stalled] if (stalled := _stalled(seen)) else []
    if seen.poller_is_silent:
        found.append(_dead_poller(seen))
    return found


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


def _stalled(seen: Snapshot) -> Problem | None:
    """A long queue that is moving is a broadcast, and no problem."""
    waiting_since = min(filter(None, (seen.due_since, seen.unanswered_checks_since)), default=None)
    if waiting_since is None or seen.now - max(waiting_since, seen.last_request_at or waiting_since) < STALLED_AFTER:
        return None
    minutes = (seen.now - waiting_since) // timedelta(minutes=1)
    if not seen.workers:
        fix = NO_WORKER.fix
    elif seen.hold is Reason.BOT_HELD:
        fix = "Telegram asked the bot to wait. Sending resumes by itself; a lower TELLWELL_RATE_PER_SECOND avoids it."
    elif seen.hold is Reason.TELEGRAM_UNREACHABLE:
        fix = TELEGRAM_UNREACHABLE.fix
    elif seen.unanswered_checks_since:
        fix = "The application does not answer live checks. Look at what serves TELLWELL_CHECK_URL."
    else:
        fix = "Read the workers' logs, and restart them."
    return Problem("queue_stalled", f"Deliveries have been due for {minutes} minutes, and none is going out.", fix)


def _dead_poller(seen: Snapshot) -> Problem:
    since = f"since {seen.polled_at:%Y-%m-%d %H:%M} UTC" if seen.polled_at else "yet"
    return Problem(
        "poller_dead",
        f"The bot has not polled successfully {since}, so commands such as /stop go unheard.",
        f"Start `tellwell bot`. Its last trouble: {seen.poller_trouble}"
        if seen.poller_trouble
        else "Start `tellwell bot`.",
        stops_delivery=False,
    )
