"""Finds what a digest's next message can list."""

from dataclasses import dataclass, replace

from actors.screening import Screening
from db import digests
from db.facts import Candidate
from domain import delivery as rules
from domain.decision import Stop, Wait, decide
from domain.delivery import Result
from domain.facts import Facts
from domain.states import Reason, State

_ITEMS_IN_A_MESSAGE = 30


@dataclass(frozen=True, slots=True)
class Listing:
    candidates: list[Candidate]
    items: list[Facts]
    # The digest has items beyond these.
    more: bool


def next_listing(screening: Screening, digest: Facts) -> Listing:
    """Items that fail a check end here, and so does a digest that is left with none."""
    # Items join a digest and leave it through the database, so it is brought up to date first.
    screening.ledger.save()
    ids = digests.items(screening.conn, digest.delivery.id, [State.PENDING], _ITEMS_IN_A_MESSAGE + 1)
    listing = Listing([], [], more=len(ids) > _ITEMS_IN_A_MESSAGE)
    for candidate in screening.take(ids[:_ITEMS_IN_A_MESSAGE]):
        facts = screening.facts(candidate)
        if isinstance(decision := decide(facts, screening.now), Stop):
            screening.stop(facts, decision.reason)
        elif isinstance(decision, Wait) and decision.reason is Reason.EVENT_PAUSED:
            screening.ledger.put(rules.out_of_digest(facts.delivery, decision.reason, until=decision.until))
        elif not screening.stop_if_declined(candidate, facts):
            listing.candidates.append(candidate)
            listing.items.append(facts)
    if not listing.items and not listing.more:
        _finish(screening, digest)
    return listing


def _finish(screening: Screening, digest: Facts) -> None:
    delivery = digest.delivery
    if delivery.parts_sent:
        screening.ledger.put(rules.sent(replace(delivery, parts_total=delivery.parts_sent), screening.now))
        screening.close_attempt(delivery, Result(Reason.CONFIRMED))
    else:
        screening.stop(digest, Reason.NOTHING_LEFT)
