"""What needs a person's attention, in words, with the steps that fix it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from config import PREFIX
from console import words
from console.ui import Tone
from db.connection import Row
from db.support.health import Health, SenderDetails
from domain.forwarding import conflict_fix
from domain.health import SenderHealth, Snapshot, problems
from domain.senders import DEFAULT_BOT, EMAIL, TELEGRAM, token_variable
from domain.states import Reason

LATE_AFTER = timedelta(minutes=2)
RECENT = timedelta(hours=24)
# Problems of the health model that staff are shown in its own words.
_AS_THEY_ARE = ("account_refused", "sender_unreachable", "no_worker_for_sender", "updates_unhandled")
_CONFLICT_MATTERS_FOR = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Concern:
    tone: Tone
    headline: str
    steps: str
    page: str | None = "credentials"


def of_the_service(health: Health, now: datetime) -> list[Concern]:
    found = [_workers(health.seen), _pause(health.seen)]
    for problem in problems(health.seen):
        if problem.name in _AS_THEY_ARE:
            # The health model names every sender but this one.
            prefix = f"{words.sender(DEFAULT_BOT, TELEGRAM)}: " if problem.sender == DEFAULT_BOT else ""
            found.append(Concern("bad", (prefix if len(health.bots) > 1 else "") + problem.summary, problem.fix))
        elif problem.name.startswith("webhook_"):
            found.append(Concern("warn", problem.summary, problem.fix, None))
    for sender in health.senders:
        own = (_credential(sender), _hold(sender.health, now), _poller(sender, now))
        prefix = f"{words.sender(sender.health.name, sender.health.channel)}: " if len(health.senders) > 1 else ""
        found += [replace(each, headline=prefix + each.headline) for each in own if each]
    if health.last_set_aside_at and now - health.last_set_aside_at < RECENT:
        headline = f"An update from Telegram was set aside {words.relative(health.last_set_aside_at, now)}."
        found.append(Concern("plain", headline, "Ask the person to try again, and pass the error to a developer."))
    return [concern for concern in found if concern]


def of_deliveries(now: datetime, *, oldest: Row | None, failed: int, expired: int, unreviewed: int) -> list[Concern]:
    found = []
    if oldest and now - oldest["since"] > LATE_AFTER:
        headline = f"A delivery has been due for {words.span(now - oldest['since'])}."
        found.append(Concern("warn", headline, "Unless sending is held or no worker runs, there is a backlog.", None))
    if failed:
        headline = f"{words.counted(failed, 'delivery', 'deliveries')} failed in the last 24 hours."
        found.append(Concern("bad", headline, "Each cause comes with what to do about it.", "failed"))
    if unreviewed:
        headline = (
            f"{words.counted(unreviewed, 'uncertain delivery has', 'uncertain deliveries have')} not been reviewed."
        )
        found.append(Concern("warn", headline, "These may have arrived.", "uncertain"))
    if expired:
        headline = f"{words.counted(expired, 'delivery', 'deliveries')} expired in the last 24 hours."
        found.append(Concern("late", headline, "It became too late to send them.", "failed?state=expired"))
    return found


def _workers(seen: Snapshot) -> Concern | None:
    if seen.workers:
        return None
    steps = "Start one with “tellwell worker” or “tellwell up”. Deadlines keep running."
    return Concern("bad", "No worker is running, so nothing is sent.", steps)


def _pause(seen: Snapshot) -> Concern | None:
    if seen.paused_at is None:
        return None
    headline = f"All sending was paused {words.relative(seen.paused_at, seen.now)} by {seen.paused_by}."
    return Concern("bad", headline, "Deadlines keep running until an operator resumes it.")


def _credential(sender: SenderDetails) -> Concern | None:
    credential, variable = sender.credential, token_variable(sender.health.name)
    if credential and credential["refused_at"]:
        steps = (
            f"Get a token from @BotFather. Put it in the file that {variable}_FILE names, or set "
            f"{variable} and restart the workers and the bot. Sending then resumes by itself."
        )
        return Concern("bad", "Telegram refuses the bot's token, so nothing is sent through it.", steps)
    # A hold has a notice of its own, which names the cause.
    if credential and credential["probe_error"] and sender.health.held_for in (None, Reason.BOT_HELD):
        what = "the token" if credential["bot_id"] else "its server"
        return Concern("warn", f"The last check of {what} failed.", "Read its error, and ask for another check.")
    return None


def _hold(sender: SenderHealth, now: datetime) -> Concern | None:
    if sender.held_for is Reason.TELEGRAM_UNREACHABLE:
        steps = f"Check the workers' network and {PREFIX}TELEGRAM_URL. Sending resumes by itself when it answers."
        return Concern("bad", "Telegram cannot be reached, so nothing is sent through the bot.", steps)
    if sender.held_for is Reason.BOT_HELD and sender.holds.held_until:
        ends = words.relative(sender.holds.held_until, now)
        steps = f"Sending resumes {ends}. If this keeps happening, lower {_rate_variable(sender)}."
        who = "Telegram asked the bot" if sender.channel == TELEGRAM else "Its server asked it"
        return Concern("warn", f"{who} to slow down.", steps)
    return None


def _rate_variable(sender: SenderHealth) -> str:
    if sender.channel == TELEGRAM and sender.name != DEFAULT_BOT:
        return f"{PREFIX}BOTS__{sender.name.upper()}__RATE_PER_SECOND"
    return f"{PREFIX}{'EMAIL_' if sender.name == EMAIL else ''}RATE_PER_SECOND"


def _poller(sender: SenderDetails, now: datetime) -> Concern | None:
    if sender.health.poller is None:
        return None
    poller = sender.poller or {}
    if poller.get("gave_up"):
        steps = f"{conflict_fix(sender.health.name)} Then restart Tellwell."
        is_contested = sender.health.poller.is_contested(now)
        return Concern("bad", "The bot has stopped receiving commands.", steps if is_contested else poller["gave_up"])
    if poller.get("conflict_at") and now - poller["conflict_at"] < _CONFLICT_MATTERS_FOR:
        return Concern("warn", "Something else is taking this bot's updates.", conflict_fix(sender.health.name))
    if not sender.is_polling:
        steps = "Commands, blocks and returns go unnoticed. Start “tellwell bot”, or read its log if it is running."
        return Concern("warn", "The bot is not receiving updates.", steps)
    return None
