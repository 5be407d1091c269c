"""Retrying from a preview: what was shown is retried, once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from db import catalog, deliveries, facts, retrying
from db.calls import Refusal
from db.connection import Conn, now
from domain.decision import is_still_on_offer
from domain.delivery import Delivery
from domain.states import Reason, State

# Causes that last until someone mends them, and that no check before sending can see.
_BEYOND_THE_CHECKS = frozenset(
    {Reason.NO_SENDER, Reason.CANNOT_RENDER, Reason.MALFORMED_REQUEST, Reason.TOPIC_CLOSED, Reason.TOPIC_UNKNOWN}
    | {Reason.MAIL_REFUSED}
)


@dataclass(frozen=True, slots=True)
class Seen:
    """A delivery as the preview found it. Any retry since then changes one of these."""

    id: int
    attempts: int
    retried_at: datetime | None


@dataclass(frozen=True, slots=True)
class Preview:
    will_send: list[Seen]
    may_duplicate: int
    may_fail_again: int
    # Each obstacle in words, and how many it stops.
    cannot: Counter[str]


@dataclass(frozen=True, slots=True)
class Prospect:
    """What can still be done about a notification, from the facts that a retry would be decided on."""

    obstacle: retrying.CannotRetry | None = None
    # Of an offer that has a deadline: until when it is still open, or that the deadline has passed.
    open_until: datetime | None = None
    ran_out: bool = False


def prospect(conn: Conn, delivery_id: int | None) -> Prospect:
    found = facts.read(conn, [delivery_id] if delivery_id else [])
    if not found:
        return Prospect()
    at, known = now(conn), found[0].facts(catalog.read_kinds(conn))
    return Prospect(
        obstacle=retrying.obstacles(conn, found, at)[known.delivery.id],
        open_until=known.action_deadline if is_still_on_offer(known, at) else None,
        ran_out=known.action_deadline is not None and at >= known.action_deadline,
    )


def obstacles_by_cause(conn: Conn, ids: Sequence[int]) -> dict[str, list[retrying.CannotRetry | None]]:
    found = facts.read(conn, ids)
    obstacles = retrying.obstacles(conn, found, now(conn))
    by_cause: dict[str, list[retrying.CannotRetry | None]] = {}
    for each in found:
        by_cause.setdefault(each.delivery.reason, []).append(obstacles[each.delivery.id])
    return by_cause


def preview(conn: Conn, ids: Sequence[int]) -> Preview:
    found = facts.read(conn, deliveries.latest(conn, ids))
    obstacles = retrying.obstacles(conn, found, now(conn))
    able: list[Delivery] = []
    cannot = Counter({"Its delivery is no longer on record.": len(ids) - len(found)})
    for each in found:
        if obstacle := obstacles[each.delivery.id]:
            cannot[obstacle.explanation] += 1
        else:
            able.append(each.delivery)
    return Preview(
        will_send=[_seen(each) for each in able],
        may_duplicate=sum(each.state is State.UNCERTAIN for each in able),
        may_fail_again=sum(each.reason in _BEYOND_THE_CHECKS for each in able),
        cannot=+cannot,
    )


def carry_out(conn: Conn, shown: Sequence[Seen], *, actor: str) -> int:
    """How many were queued. One transaction each, since workers wait while one is open."""
    queued = 0
    reopened_digests: set[int] = set()
    for seen in shown:
        try:
            with conn.transaction():
                retrying.lock_latest(conn, seen.id)
                delivery = deliveries.load(conn, [seen.id]).get(seen.id)
                if delivery is None:
                    continue
                # A digest and its items go back together, on the retry of the first of them.
                whole = delivery.digest_id or delivery.id
                if whole not in reopened_digests:
                    if _seen(delivery) != seen:
                        continue
                    retrying.retry(conn, seen.id, actor=actor)
        except Refusal:
            continue
        reopened_digests.add(whole)
        queued += 1
    return queued


def _seen(delivery: Delivery) -> Seen:
    return Seen(delivery.id, delivery.attempts, delivery.retried_at)
