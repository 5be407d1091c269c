"""A manual retry."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from db.core import broker, calls, catalog
from db.core.calls import Refusal
from db.core.connection import Conn
from db.core.writes import write
from db.delivery import deliveries, digests, facts
from db.delivery.facts import Candidate
from db.delivery.history import audit
from db.delivery.notifications import UNDELIVERED
from db.senders import mailboxes, registry
from domain.content.kinds import Kind
from domain.delivery.decision import Decision, Stop, decide
from domain.delivery.explanations import explain_reason
from domain.delivery.lifecycle import Delivery, retried_by_hand
from domain.senders.routes import EMAIL
from domain.states import Reason


class CannotRetry(Refusal):
    def __init__(self, reason: str, explanation: str) -> None:
        super().__init__("id", f"cannot be retried. {explanation}", 409)
        self.reason = reason
        self.explanation = explanation


def obstacle(candidate: Candidate, kinds: Mapping[str, Kind], now: datetime) -> CannotRetry | None:
    """Why a retry would send nothing. Refusing keeps the delivery on the failed list, for when it can."""
    delivery = candidate.delivery
    if delivery.followed_by is not None:
        return CannotRetry("fell_back", "It has just gone on to its next channel.")
    if delivery.state not in UNDELIVERED:
        return CannotRetry(
            f"is_{delivery.state}", f"It is {delivery.state}, and only a failed or uncertain one can be."
        )
    decided = decision(candidate, kinds, now)
    if isinstance(decided, Stop):
        return CannotRetry(decided.reason, explain_reason(decided.reason, delivery.channel))
    return None


def decision(candidate: Candidate, kinds: Mapping[str, Kind], now: datetime) -> Decision:
    """What a worker would do with a failed or uncertain delivery, were it retried now."""
    known = replace(candidate.facts(kinds), delivery=retried_by_hand(candidate.delivery, now))
    if known.endpoint and _resumes_mailbox(candidate.delivery):
        known = replace(known, endpoint=replace(known.endpoint, paused=False))
    return decide(known, now)


def obstacles(conn: Conn, found: Sequence[Candidate], now: datetime) -> dict[int, CannotRetry | None]:
    """What `retry` would say to each, by the id of the delivery. An item of a digest needs its digest to pass too."""
    kinds = catalog.read_kinds(conn)
    digest_ids = {each.delivery.digest_id for each in found if each.delivery.digest_id is not None}
    wholes = {each.delivery.id: obstacle(each, kinds, now) for each in facts.read(conn, digest_ids)}
    return {each.delivery.id: obstacle(each, kinds, now) or wholes.get(each.delivery.digest_id or 0) for each in found}


def retry(conn: Conn, notification_id: int, *, actor: str) -> None:
    """Put a failed or uncertain delivery back in the queue. For an item, that is its carrier."""
    with conn.transaction():
        delivery_id, locked = lock_latest(conn, notification_id)
        now, kinds = locked.now, catalog.read_kinds(conn)
        delivery = _retryable(conn, delivery_id, kinds, now).delivery
        _keep_from_feed(conn, delivery.inbox_id)
        reopened = [delivery]
        if delivery.digest_id is not None:
            delivery = _retryable(conn, delivery.digest_id, kinds, now).delivery
        if delivery.purpose.policy.carries_items:
            items = deliveries.load(conn, digests.items(conn, delivery.id, UNDELIVERED))
            reopened = [delivery, *items.values()]
        if _resumes_mailbox(delivery):
            mailboxes.resume(conn, mailboxes.of(conn, delivery.recipient_id), now, actor=actor)
        write(conn, deliveries.saving([retried_by_hand(each, now, carrier=delivery.purpose) for each in reopened]))
        # A review is of one doubt. The count of attempts cannot tell the next apart for an item of a digest.
        conn.execute("DELETE FROM tellwell.reviews WHERE delivery_id = ANY (%s)", [[each.id for each in reopened]])
        for each in reopened:
            audit(conn, actor, "retry", delivery_id=each.id, was=each.state, reason=each.reason)
        broker.nudge(conn, locked.name)


def lock_latest(conn: Conn, notification_id: int) -> tuple[int, registry.Locked]:
    """The delivery that speaks for a notification, and the lock of its sender."""
    query = "SELECT id, sender FROM tellwell.deliveries WHERE id = tellwell.latest_delivery(%s)"
    found = conn.execute(query, [notification_id]).fetchone()
    if found is None:
        raise Refusal("id", "there is no such notification", 404)
    return found["id"], registry.lock(conn, found["sender"])


def who_asks(conn: Conn, body: object, *, caller: str) -> str:
    """The name for the audit trail: the caller, and the person whom it gives as `by`."""
    by = calls.call(
        conn,
        """
        SELECT jsonb_build_object('by', tellwell.as_name(body -> 'by', 'by'))
          FROM (SELECT %s::jsonb) AS given (body), tellwell.check_object(body, 'body', '{by}')
        """,
        calls.body_json(body),
    )["by"]
    # A key's name may hold a colon but no space, so no `by` can make it read as another key's.
    return f"{caller}{':' if caller == 'application' else ' for '}{by}" if by else caller


def _resumes_mailbox(delivery: Delivery) -> bool:
    """Telegram tells when a chat is back. Nothing tells that of a mailbox, so asking for another try resumes it."""
    return delivery.sender == EMAIL


def _keep_from_feed(conn: Conn, notification_id: int | None) -> None:
    """Its feed may be queuing the same item afresh, and only one of the two may send it."""
    query = "SELECT FROM tellwell.feed_signatures WHERE notification_id = %s"
    is_in_a_feed = conn.execute(query, [notification_id]).rowcount
    if is_in_a_feed and not conn.execute(query + " FOR UPDATE SKIP LOCKED", [notification_id]).rowcount:
        raise CannotRetry(Reason.SUPERSEDED, "Its feed is queuing it afresh.")


def _retryable(conn: Conn, delivery_id: int, kinds: Mapping[str, Kind], now: datetime) -> Candidate:
    found = facts.read(conn, [delivery_id])
    if not found:
        raise Refusal("id", "there is no such notification", 404)
    if refusal := obstacle(found[0], kinds, now):
        raise refusal
    return found[0]
