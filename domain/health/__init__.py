"""The one health model: measured facts go in, and a list of problems with their fixes comes out."""

from dataclasses import replace

from domain.health import receiving, sending, steps
from domain.health.dead_keys import of_dead_keys
from domain.health.facts import Snapshot
from domain.health.problem import DATABASE_UNREACHABLE, NO_WORKER, SENDING_PAUSED, TOKEN_REFUSED, Problem
from domain.health.restores import of_restore

__all__ = ["DATABASE_UNREACHABLE", "Problem", "Snapshot", "problems"]


def problems(seen: Snapshot) -> list[Problem]:
    """The gravest first."""
    found = [] if seen.workers else [replace(NO_WORKER, since=seen.last_worker_at)]
    if seen.paused_at:
        found.append(replace(SENDING_PAUSED, since=seen.paused_at))
    has_bots = any(each.sort.has_bots for each in seen.senders)
    for sender in seen.senders:
        # With a bot that is well, a failing mail server or plug-in leaves the service ready.
        is_essential = sender.sort.has_bots or not has_bots
        for problem in sending.of_sender(sender, seen):
            found.append(replace(problem, sender=sender.name, stops_delivery=problem.stops_delivery and is_essential))
    others = [
        of_restore(seen),
        sending.of_secret_key(seen.unreadable_bots),
        of_dead_keys(seen.dead_keys, seen.now),
        steps.of_steps(seen),
        steps.of_schedules(seen),
        sending.surge(failures=seen.recent_failures, confirmed=seen.recent_confirmations),
        sending.of_webhook(seen.webhook, seen.now) if seen.webhook else None,
        *(receiving.of_bridge(bridge.poller, seen.now) or sending.of_bridge(bridge.hold) for bridge in seen.bridges),
    ]
    found += filter(None, others)
    return sorted(found, key=lambda each: (each.name != TOKEN_REFUSED.name, not each.stops_delivery, each.is_minor))
