"""Gathers the plain texts at the head of a chat's queue into one carrier, when too many are waiting."""

from contextlib import suppress
from datetime import timedelta

from actors.dispatch.checks import Screening
from actors.dispatch.limits import Limits
from actors.dispatch.listing import MOST_ITEMS
from actors.render.preparer import Preparer
from actors.render.renderer import CannotRender, TooSlow
from db.delivery import batches
from db.delivery.facts import Candidate
from domain.delivery import lifecycle as rules
from domain.delivery.backlog import can_follow, most_unjoined
from domain.delivery.decision import Send, decide, is_listable
from domain.delivery.facts import Facts
from domain.delivery.limits import Window
from domain.gateway.call import relay_from_json
from domain.gateway.joined_texts import envelope_of
from domain.messages.message import Message
from domain.states import Purpose

# The carrier stands just before its first item, and so before all that was published in the same instant.
_AHEAD = timedelta(microseconds=1)


def gather(
    screening: Screening, limits: Limits, preparer: Preparer, first: Candidate, facts: Facts, *, interval: timedelta
) -> Candidate | None:
    """None if `first` goes by itself. `interval` is the time that its chat needs for each message."""
    # A chat that takes more than that in a minute would have its whole queue read for each message.
    if most_unjoined(first.delivery, None, interval) > MOST_ITEMS or not _may_be_plain(first, facts):
        return None
    screening.ledger.save()
    ids = batches.waiting_behind(screening.conn, first.delivery, MOST_ITEMS)
    if not ids or len(ids) < (most := most_unjoined(first.delivery, limits.window(first.delivery), interval)):
        return None
    line = [(first, facts), *_in_the_same_topic(screening, ids, facts)]
    if sum(_may_be_plain(*each) for each in line) <= most:
        return None
    items = [each.delivery for each, _ in line[: _count_neighbours(screening, preparer, line[:MOST_ITEMS])]]
    if len(items) < 2:
        return None
    head, deadline = items[0], max(each.deadline for each in items)
    times = {"created_at": head.created_at, "due_at": head.due_at - _AHEAD, "deadline": deadline}
    carrier_id = batches.begin(screening.conn, Purpose.BACKLOG, head.id, **times)
    for each in items:
        screening.ledger.put(rules.in_batch(each, carrier_id, Purpose.BACKLOG))
    limits.set_window(head, Window(screening.now + interval))
    [carrier] = screening.take([carrier_id])
    return carrier


def _in_the_same_topic(screening: Screening, ids: list[int], first: Facts) -> list[tuple[Candidate, Facts]]:
    line = []
    # One whose facts cannot be read ends the line. Its own turn will end it, with the cause.
    with suppress(ValueError, LookupError, TypeError):
        for each in screening.take(ids):
            facts = screening.facts(each)
            if not (facts.endpoint and first.endpoint) or facts.endpoint.thread_id == first.endpoint.thread_id:
                line.append((each, facts))
    return line


def _may_be_plain(candidate: Candidate, facts: Facts) -> bool:
    """As far as that shows without rendering. One that has met trouble goes alone, to keep that from others."""
    delivery = facts.delivery
    if not (facts.kind and facts.kind.join_backlog) or delivery.attempts or delivery.last_error:
        return False
    if delivery.purpose is Purpose.GATEWAY_CALL:
        return envelope_of(relay_from_json(candidate.payload)) is not None
    return is_listable(facts)


def _count_neighbours(screening: Screening, preparer: Preparer, line: list[tuple[Candidate, Facts]]) -> int:
    head = line[0][0].delivery
    messages: list[Message] = []
    with suppress(TooSlow, CannotRender):
        for candidate, facts in line:
            delivery = facts.delivery
            if (delivery.recipient_id, delivery.kind) != (head.recipient_id, head.kind):
                break
            if not _may_be_plain(candidate, facts) or not isinstance(decide(facts, screening.now), Send):
                break
            message = preparer.plain_text(candidate, facts)
            if message is None or (messages and not can_follow(messages, message)):
                break
            messages.append(message)
    return len(messages)
