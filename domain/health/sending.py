"""What is wrong with one sender, with sending as a whole, and with posting changes to the application."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from domain.health.facts import SenderHealth, Snapshot, WebhookHealth
from domain.health.problem import NO_WORKER, TOKEN_REFUSED, Problem
from domain.health.receiving import of_updates
from domain.senders.channels import capitalized
from domain.senders.holds import Hold
from domain.senders.routes import DEFAULT_BOT, token_variable
from domain.states import CONFIRMS, REFUSES_SENDER, Reason

# Longer than any ordinary wait for a chat's turn, a lease or a live check.
STALLED_AFTER = timedelta(minutes=2)
# A chat's queue with less than this ahead of it is about to be gone.
_LONG_QUEUE = timedelta(seconds=30)
_MINUTE = timedelta(minutes=1)
_SURGE_AT_LEAST = 20
_SURGE_SHARE = 0.25
_WITHOUT_AN_ATTEMPT = (Reason.NO_SENDER, Reason.UNKNOWN_KIND, Reason.CANNOT_RENDER, Reason.INTERNAL_ERROR)
_BEHIND_AFTER = timedelta(minutes=5)


def of_sender(sender: SenderHealth, seen: Snapshot) -> Iterator[Problem]:
    """One cause gives one problem: a refused token also stalls the queue and the poller."""
    if seen.workers and not sender.is_served:
        yield _unserved(sender)
        return
    if rejected := _replacement_rejected(sender):
        yield rejected
    if sender.hold and sender.held_for is Reason.TOKEN_REFUSED:
        refused = token_refused(sender.name, is_only_sender=len(seen.senders) == 1)
        yield replace(refused, since=sender.hold.since, waiting=sender.waiting)
        return
    outage = _outage(sender)
    if outage:
        yield replace(outage, waiting=sender.waiting)
    elif not seen.paused_at and (late := _stalled(sender, seen) or _slowed(sender)):
        yield late
    if not outage and not seen.paused_at and (backlog := _chat_backlog(sender, seen.now)):
        yield backlog
    if not outage and (doubt := _check_failed(sender)):
        yield doubt
    unheard = of_updates(sender, seen.now)
    if unheard and not (outage and unheard.is_minor):
        yield unheard


def of_bridge(hold: Hold | None) -> Problem | None:
    if hold is None:
        return None
    if hold.reason is Reason.ACCOUNT_REFUSED:
        cause, fix = "refuses the account of its bot", "Ask @BotFather or Telegram's support why."
    elif hold.reason is Reason.BOT_HELD:
        cause, fix = "has asked its bot to slow down", "If this keeps happening, lower TELLWELL_RATE_PER_SECOND."
    else:
        cause = "is failing" if hold.reason is Reason.SENDER_FAILING else "cannot be reached"
        fix = "Check the bridge's network and any proxy."
    return Problem.of(
        "bridge_slowed" if hold.reason is Reason.BOT_HELD else "bridge_held",
        f"The agent bridge's messages are on hold, because Telegram {cause}.",
        f"{fix} Sending resumes by itself.",
        since=hold.since,
    )


def of_secret_key(unreadable_bots: Sequence[str]) -> Problem | None:
    if not unreadable_bots:
        return None
    first, others = unreadable_bots[0], len(unreadable_bots) - 1
    return Problem.of(
        "wrong_secret_key",
        f"A process has another secret key, so it cannot decrypt the token of the bot {first}"
        + (f", nor those of {others:,} more." if others else "."),
        "Give every process the same TELLWELL_SECRET_KEY. If that key is lost, add those bots again.",
    )


def _unserved(sender: SenderHealth) -> Problem:
    forget = f"tellwell forget-bot --bot {sender.name}"
    fix = f"Give the workers {token_variable(sender.name)}. If it is no longer used, run `{forget}`."
    if sender.sort.has_bots:
        fix += " A bot that is added at run time needs no setting: workers take it up within seconds."
    if sender.name == DEFAULT_BOT and sender.credential is None:
        fix = "Add one with `tellwell bots add default`, or set TELLWELL_BOT_TOKEN."
    problem = Problem.of(
        "no_worker_for_sender",
        f"No running worker has {sender.title}, so nothing is sent through it.",
        fix,
        waiting=sender.waiting,
    )
    return replace(problem, stops_delivery=sender.due_since is not None)


def _outage(sender: SenderHealth) -> Problem | None:
    holds = sender.holds
    if holds.refused_until is not None:
        return replace(_account_refused(sender), since=holds.refused_since)
    if sender.hold and sender.held_for is sender.sort.unreachable:
        return replace(_unreachable(sender), since=min(sender.hold.since, holds.failing_since or sender.hold.since))
    if not holds.is_failing:
        return None
    whose = f" for {sender.title}" if sender.sort.has_bots and sender.name != DEFAULT_BOT else ""
    return Problem.of(
        "sender_failing",
        f"{sender.server} is failing: the last {holds.failures:,} requests{whose} got no proper answer "
        f"({holds.failure}).",
        "Messages go one at a time, and this ends when one gets through. If none is waiting, send one with "
        "`tellwell send`. If it lasts, check the workers' network and any proxy. Afterwards, look at the console's "
        "Uncertain page.",
        since=holds.failing_since,
    )


def token_refused(bot: str, *, is_only_sender: bool = False) -> Problem:
    if bot == DEFAULT_BOT and is_only_sender:
        return TOKEN_REFUSED
    variable = token_variable(bot)
    return Problem.of(
        TOKEN_REFUSED.name,
        f"Telegram refuses the token of the bot {bot}, so nothing is being sent through it.",
        f"Get the bot's token from @BotFather. Put it in {variable}_FILE, or in {variable} and restart. "
        f"If the bot was added at run time, run `tellwell bots add {bot}`.",
    )


def _account_refused(sender: SenderHealth) -> Problem:
    words = sender.sort.words
    who, why = words.refuses.format(title=sender.title), sender.holds.refusal or "no reason given"
    fix = f"{words.when_refused} It is tried again every minute, and its queue is kept."
    return Problem.of("account_refused", f"{who} ({why}), so that sender is on hold.", fix)


def _unreachable(sender: SenderHealth) -> Problem:
    channel = sender.sort
    held = f"{'sending' if sender.name == DEFAULT_BOT else sender.title} is" if channel.has_bots else "its messages are"
    fix = f"{channel.words.when_unreachable} Sending resumes by itself."
    return Problem.of(channel.unreachable.value, f"{sender.server} cannot be reached, so {held} on hold.", fix)


def _replacement_rejected(sender: SenderHealth) -> Problem | None:
    if sender.credential is None or sender.credential.rejection is None:
        return None
    return Problem.of(
        "token_rejected",
        f"The new token of {sender.title} cannot be used, so the old one stays. A restart would fail.",
        sender.credential.rejection,
        since=sender.credential.rejected_since,
    )


def _check_failed(sender: SenderHealth) -> Problem | None:
    if sender.credential is None or sender.credential.probe_error is None:
        return None
    summary = f"The last check of {sender.title} failed ({sender.credential.probe_error})."
    return Problem.of("check_failed", summary, "It is checked again by itself.")


def _slowed(sender: SenderHealth) -> Problem | None:
    if sender.hold is None or sender.hold.reason is not Reason.BOT_HELD:
        return None
    return Problem.of(
        "sender_slowed",
        f"{_asked(sender)} to slow down.",
        _after_a_flood(sender),
        since=sender.hold.since,
        waiting=sender.waiting,
    )


def _asked(sender: SenderHealth) -> str:
    return capitalized(sender.sort.words.asks.format(title=sender.title))


def _after_a_flood(sender: SenderHealth) -> str:
    return f"Sending resumes by itself. If this keeps happening, lower {sender.sort.rate_setting(sender.name)}."


def _stalled(sender: SenderHealth, seen: Snapshot) -> Problem | None:
    """A long queue that is moving is a broadcast, and no problem."""
    waiting_since = min(filter(None, (sender.due_since, sender.unanswered_checks_since)), default=None)
    if waiting_since is None or seen.now - max(waiting_since, sender.last_request_at or waiting_since) < STALLED_AFTER:
        return None
    minutes = (seen.now - waiting_since) // timedelta(minutes=1)
    if not seen.workers:
        fix = NO_WORKER.fix
    elif sender.held_for is Reason.BOT_HELD:
        fix = f"{_asked(sender)} to wait. {_after_a_flood(sender)}"
    elif sender.unanswered_checks_since:
        fix = "The application does not answer live checks. Look at what serves TELLWELL_CHECK_URL."
    else:
        fix = "Read the workers' logs, and restart them."
    which = "Deliveries" if sender.name == DEFAULT_BOT else f"Deliveries for {sender.title}"
    summary = f"{which} have been due for {minutes} minutes, and none is going out."
    return Problem.of("queue_stalled", summary, fix, since=waiting_since, waiting=sender.waiting)


def _chat_backlog(sender: SenderHealth, now: datetime) -> Problem | None:
    queue = sender.chat_queue
    if queue is None or now - queue.since < STALLED_AFTER or queue.done_at - now < _LONG_QUEUE:
        return None
    where = f"chat {queue.address}" if sender.sort.has_bots else "one address"
    whose = "" if sender.name == DEFAULT_BOT else f" of {sender.title}"
    waited, ahead = ((span + _MINUTE / 2) // _MINUTE for span in (now - queue.since, queue.done_at - now))
    cause = "A rate limit has closed it for now" if queue.is_held else "It gets more than its rate limit allows"
    command = f"with `tellwell drop --chat={queue.address}`" if sender.sort.has_bots else "by withdrawing it"
    return Problem.of(
        "chat_backlog",
        f"Messages{whose} for {where} have waited {waited} minutes, and the last needs about {ahead} more.",
        f"{cause}. Publish less to it, or drop what waits {command}. Others are not delayed.",
        since=queue.since,
        waiting=queue.length,
    )


def failures_among(attempts: Mapping[str, int], failed_deliveries: Mapping[str, int]) -> int:
    """Of counts by reason, those that make a surge. A refused sender is a problem of its own."""
    unconfirmed = sum(count for reason, count in attempts.items() if reason not in CONFIRMS | REFUSES_SENDER)
    return unconfirmed + sum(failed_deliveries.get(reason, 0) for reason in _WITHOUT_AN_ATTEMPT)


def surge(*, failures: int, confirmed: int) -> Problem | None:
    """From the counts of the last SURGE_WINDOW."""
    if failures < _SURGE_AT_LEAST or failures < _SURGE_SHARE * (failures + confirmed):
        return None
    return Problem.of(
        "failure_surge",
        f"{failures} attempts or deliveries failed in five minutes, while {confirmed} were confirmed.",
        "The console's page Failed groups the latest attempts by cause.",
    )


def of_webhook(webhook: WebhookHealth, now: datetime) -> Problem | None:
    if webhook.is_failing:
        summary = f"The webhook is failing ({webhook.last_error}). Changes are kept, and wait."
        return Problem.of("webhook_failing", summary, _webhook_fix(webhook), since=webhook.failing_since)
    if webhook.unposted_since is None or now - webhook.unposted_since < _BEHIND_AFTER:
        return None
    return Problem.of(
        "webhook_behind",
        f"The webhook is {(now - webhook.unposted_since) // timedelta(minutes=1)} minutes behind. Nothing is lost.",
        "Have the receiver answer before it does its work, narrow TELLWELL_WEBHOOK_TYPES, or read GET /changes.",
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
