"""Finds the items that the next message of a digest, a batch or a backlog can carry."""

from dataclasses import dataclass, field, replace

from actors.dispatch.checks import Screening
from actors.dispatch.limits import Limits
from db.delivery import batches, digests
from db.delivery.facts import Candidate
from domain.content.composition import DIGEST_ITEMS
from domain.delivery import Result
from domain.delivery import lifecycle as rules
from domain.delivery.decision import Send, Stop, Wait, decide
from domain.delivery.facts import Facts
from domain.delivery.lifecycle import Delivery
from domain.states import Purpose, Reason, State

# The most that one message of a batch or a backlog stands for. All of them are checked in one transaction.
MOST_ITEMS = 500


@dataclass(slots=True)
class Listing:
    # The carrier has items beyond these.
    more: bool
    candidates: list[Candidate] = field(default_factory=list)
    items: list[Facts] = field(default_factory=list)
    # Whether the person's settings ask for no sound.
    silent: bool = False


def next_listing(screening: Screening, limits: Limits, carrier: Facts, send: Send) -> Listing:
    """Items that fail a check end here, and those that must wait for something of their own leave the carrier."""
    # Items join a carrier and leave it through the database, so it is brought up to date first.
    screening.ledger.save()
    is_digest = carrier.delivery.purpose is Purpose.DIGEST
    most = DIGEST_ITEMS if is_digest else MOST_ITEMS
    ids = digests.items(screening.conn, carrier.delivery.id, [State.PENDING], most + 1)
    listing = Listing(more=len(ids) > most, silent=send.silent)
    for candidate in screening.take(ids[:most]):
        facts = screening.facts(candidate)
        alone = replace(facts, delivery=rules.out_of_batch(facts.delivery))
        # A digest has a time of its own, which overrides its items' hours and caps.
        decision = decide(facts if is_digest else alone, screening.now)
        if isinstance(decision, Stop):
            screening.stop(facts, decision.reason)
        elif isinstance(decision, Wait) and decision.reason is Reason.EVENT_PAUSED:
            screening.ledger.put(rules.waiting(alone.delivery, decision.reason, until=decision.until))
        elif not (is_digest or isinstance(decision, Send)):
            screening.ledger.put(alone.delivery)
        elif screening.stop_if_declined(candidate, facts):
            continue
        elif not is_digest and (refusal := limits.over_cap(candidate, facts, beside=listing.items)):
            limits.refuse(alone, refusal)
        else:
            listing.silent |= isinstance(decision, Send) and decision.silent
            listing.candidates.append(candidate)
            listing.items.append(facts)
    return listing


def is_needless(carrier: Delivery, listing: Listing) -> bool:
    """A lone item reads better as its ordinary message, unless it is in a digest or its carrier has been tried."""
    return not listing.more and len(listing.items) <= _is_untried_batch(carrier)


def finish(screening: Screening, carrier: Facts, listing: Listing) -> None:
    """Ends a needless carrier, and lets go of its lone item."""
    delivery = carrier.delivery
    if _is_untried_batch(delivery):
        for item in listing.items:
            screening.ledger.put(rules.out_of_batch(item.delivery))
        screening.ledger.save()
        batches.discard(screening.conn, delivery.id)
    elif delivery.parts_sent:
        screening.ledger.put(rules.sent(replace(delivery, parts_total=delivery.parts_sent), screening.now))
        screening.close_attempt(delivery, Result(Reason.CONFIRMED))
    else:
        screening.stop(carrier, Reason.NOTHING_LEFT)


def _is_untried_batch(carrier: Delivery) -> bool:
    return carrier.purpose is not Purpose.DIGEST and not carrier.attempts and carrier.retried_at is None
