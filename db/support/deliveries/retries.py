"""Retrying from a preview: what was shown is retried, once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from db.core import catalog
from db.core.calls import Refusal
from db.core.connection import Conn, Row, id_array, now
from db.delivery import deliveries, digests, facts, fallback, manual_retry
from db.delivery.facts import Candidate
from db.delivery.notifications import UNDELIVERED
from db.monitoring import workers
from db.support.reading import uncompiled
from domain.delivery.decision import JoinDigest, Wait, is_still_on_offer
from domain.delivery.explanations import explain_reason
from domain.delivery.lifecycle import Delivery
from domain.senders.channels import channel_of
from domain.states import Reason, State

# Causes of failure that last until someone fixes them, and that no check before sending can detect.
_BEYOND_THE_CHECKS = frozenset(
    {Reason.CANNOT_RENDER, Reason.MALFORMED_REQUEST, Reason.TOPIC_CLOSED, Reason.TOPIC_UNKNOWN}
    | {Reason.MAIL_REFUSED, Reason.MAILBOX_UNKNOWN}
)
_UNSERVED = "No running worker has its sender."
_GONE = "Its delivery is no longer on record."
_CHANGED = "It has been retried, or has changed, since the preview."


@dataclass(frozen=True, slots=True)
class Seen:
    """A delivery as the preview found it. Any retry or review since then changes one of these."""

    id: int
    attempts: int
    retried_at: datetime | None
    notification_id: int
    # The audit trail's id of the latest note on it.
    review: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Line:
    """What a retry would do to one notification."""

    id: int
    recipient: str | None = None
    # Why it cannot be retried, or why it would not go at once, in words.
    obstacle: str = ""
    waits: str = ""
    may_duplicate: bool = False
    # What it will fail on unless that is mended first.
    fails_on: str = ""
    # The latest note on it, in words.
    review: str = ""
    # True for a notification that was not selected, but shares a digest with one that was.
    is_taken_along: bool = False


@dataclass(frozen=True, slots=True)
class Preview:
    will_send: list[Seen]
    # Those that cannot go come first.
    lines: list[Line]

    @property
    def may_duplicate(self) -> int:
        return sum(each.may_duplicate for each in self.lines)


@dataclass(frozen=True, slots=True)
class Prospect:
    """What can still be done about a notification, from the facts that a retry would be decided on."""

    obstacle: manual_retry.CannotRetry | None = None
    # Of an offer that has a deadline: until when it is still open, or that the deadline has passed.
    open_until: datetime | None = None
    ran_out: bool = False


def prospect(conn: Conn, delivery_id: int | None) -> Prospect:
    found = facts.read(conn, [delivery_id] if delivery_id else [])
    if not found:
        return Prospect()
    at, known = now(conn), found[0].facts(catalog.read_kinds(conn))
    return Prospect(
        obstacle=manual_retry.obstacles(conn, found, at)[known.delivery.id],
        open_until=known.action_deadline if is_still_on_offer(known, at) else None,
        ran_out=known.action_deadline is not None and at >= known.action_deadline,
    )


def obstacles_by_cause(conn: Conn, ids: Sequence[int]) -> dict[str, list[manual_retry.CannotRetry | None]]:
    found = facts.read(conn, ids)
    obstacles = manual_retry.obstacles(conn, found, now(conn))
    by_cause: dict[str, list[manual_retry.CannotRetry | None]] = {}
    for each in found:
        by_cause.setdefault(each.delivery.reason, []).append(obstacles[each.delivery.id])
    return by_cause


def preview(conn: Conn, ids: Sequence[int]) -> Preview:
    at, kinds = now(conn), catalog.read_kinds(conn)
    with uncompiled(conn):
        asked = facts.read(conn, deliveries.latest(conn, ids))
    obstacles = manual_retry.obstacles(conn, asked, at)
    along = _rest_of_their_digests(conn, [each.delivery for each in asked if not obstacles[each.delivery.id]])
    others = facts.read(conn, sorted(along - obstacles.keys()))
    obstacles |= manual_retry.obstacles(conn, others, at)
    served = workers.senders_served(conn)
    held, after_a_doubt = _held(conn, served), fallback.after_a_doubt(conn, obstacles.keys())
    notes = _latest_notes(conn, [each.delivery for each in (*asked, *others)])

    def line(candidate: Candidate, *, is_taken_along: bool) -> Line:
        delivery = candidate.delivery
        if obstacle := obstacles[delivery.id]:
            return Line(id=_notification(delivery), recipient=delivery.recipient_id, obstacle=obstacle.explanation)
        decision, waits = manual_retry.decision(candidate, kinds, at), held.get(delivery.sender, "")
        if isinstance(decision, Wait):
            waits = explain_reason(decision.reason, delivery.channel)
        elif isinstance(decision, JoinDigest) and delivery.digest_id is None:
            waits = explain_reason(Reason.AWAITING_DIGEST)
        return Line(
            id=_notification(delivery),
            recipient=delivery.recipient_id,
            waits=waits,
            may_duplicate=delivery.state is State.UNCERTAIN or delivery.id in after_a_doubt,
            fails_on=_fails_on(delivery, served),
            review=_in_words(notes[delivery.id]) if delivery.id in notes else "",
            is_taken_along=is_taken_along,
        )

    lines = [line(each, is_taken_along=False) for each in asked] + [line(each, is_taken_along=True) for each in others]
    on_record = {each.id for each in lines} | obstacles.keys()
    lines += [Line(id=each, obstacle=_GONE) for each in ids if each not in on_record]
    return Preview(
        will_send=[_seen(each.delivery, notes) for each in (*asked, *others) if not obstacles[each.delivery.id]],
        lines=sorted(lines, key=lambda each: not each.obstacle),
    )


def carry_out(conn: Conn, shown: Sequence[Seen], *, actor: str) -> dict[int, str]:
    """Retries what the preview showed, and returns why each skipped notification was skipped.

    Each retry has its own transaction, since workers wait while one is open.
    """
    left_out: dict[int, str] = {}
    reopened_digests: set[int] = set()
    as_shown = {each.id: each for each in shown}
    for seen in shown:
        try:
            with conn.transaction():
                latest, _ = manual_retry.lock_latest(conn, seen.id)
                delivery = deliveries.load(conn, [seen.id]).get(seen.id)
                if delivery is None:
                    raise manual_retry.CannotRetry("gone", _GONE)
                # A digest and its items go back together, on the retry of the first of them.
                whole = delivery.digest_id or delivery.id
                if whole not in reopened_digests:
                    if latest != seen.id:
                        raise manual_retry.CannotRetry("changed", _CHANGED)
                    _check_unchanged(conn, delivery, as_shown)
                    manual_retry.retry(conn, seen.id, actor=actor)
            reopened_digests.add(whole)
        except Refusal as refusal:
            left_out[seen.notification_id] = (
                refusal.explanation if isinstance(refusal, manual_retry.CannotRetry) else _GONE
            )
    return left_out


def _check_unchanged(conn: Conn, delivery: Delivery, as_shown: Mapping[int, Seen]) -> None:
    """Of all that would go with it. Loading them locks them, so that no review can commit in between."""
    together = deliveries.load(conn, {delivery.id} | _rest_of_their_digests(conn, [delivery]) & as_shown.keys())
    notes = _latest_notes(conn, together.values())
    for each in together.values():
        if each.id in notes and notes[each.id]["id"] != as_shown[each.id].review:
            which = "" if each.id == delivery.id else f"It goes with #{_notification(each)}. "
            raise manual_retry.CannotRetry("reviewed", f"{which}Since the preview: {_in_words(notes[each.id])}")
        if _seen(each, notes) != as_shown[each.id]:
            raise manual_retry.CannotRetry("changed", _CHANGED)


def _latest_notes(conn: Conn, found: Collection[Delivery]) -> dict[int, Row]:
    """By delivery, for those whose present doubt has been reviewed."""
    query = """
        SELECT DISTINCT ON (d.id) d.id AS delivery, a.id, a.actor, a.detail ->> 'note' AS note
          FROM tellwell.deliveries AS d JOIN tellwell.reviews AS r ON (r.delivery_id, r.attempts) = (d.id, d.attempts)
          JOIN tellwell.audit AS a ON a.delivery_id = d.notification_id AND a.action = 'review'
         WHERE d.id = ANY (%s::bigint[]) ORDER BY d.id, a.id DESC
    """
    return {row["delivery"]: row for row in conn.execute(query, [id_array([each.id for each in found])], prepare=False)}


def _in_words(note: Row) -> str:
    return f"{note['actor']} reviewed it" + (f": “{note['note']}”" if note["note"] else ".")


def _rest_of_their_digests(conn: Conn, able: Sequence[Delivery]) -> set[int]:
    wholes = {each.digest_id or each.id for each in able if each.digest_id or each.purpose.policy.carries_items}
    return wholes.union(*(digests.items(conn, each, UNDELIVERED) for each in wholes))


def _fails_on(delivery: Delivery, served: set[str]) -> str:
    if not channel_of(delivery.channel).has_bots and delivery.sender not in served:
        return _UNSERVED
    if delivery.reason in _BEYOND_THE_CHECKS:
        return f"The last attempt found: {explain_reason(delivery.reason, delivery.channel)}"
    return ""


def _held(conn: Conn, served: set[str]) -> dict[str, str]:
    """For each sender that is not sending at present, the reason."""
    held = {}
    query = "SELECT name, channel, (tellwell.hold_of(s, tellwell.now())).reason FROM tellwell.senders AS s"
    for row in conn.execute(query):
        # Only a bot's deliveries wait for a worker that has their sender. Others fail.
        if row["name"] not in served and (channel_of(row["channel"]).has_bots or not served):
            held[row["name"]] = _UNSERVED
        elif row["reason"]:
            held[row["name"]] = explain_reason(Reason(row["reason"]), row["channel"])
    return held


def _notification(delivery: Delivery) -> int:
    return delivery.inbox_id or delivery.id


def _seen(delivery: Delivery, notes: Mapping[int, Row]) -> Seen:
    review = notes[delivery.id]["id"] if delivery.id in notes else None
    return Seen(delivery.id, delivery.attempts, delivery.retried_at, _notification(delivery), review)
