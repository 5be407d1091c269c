"""Claims what is due, as far as the pace and the holds allow. All of it is one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass

from actors.batch import Batch
from actors.budget import Budget
from actors.live_check import Question
from actors.setup import Setup
from actors.wire import Request
from db import broker, chats, deliveries, dispatch
from db.connection import Conn


@dataclass(frozen=True, slots=True)
class Claim:
    requests: Sequence[Request] = ()
    questions: Sequence[Question] = ()
    # How many were dealt with in another way than by a request.
    set_aside: int = 0
    # Seconds from the claim's beginning until looking again can find more. None leaves that to the sweep and to nudges.
    again_in: float | None = None


def claim(
    conn: Conn, setup: Setup, shared: dispatch.Shared, *, fingerprint: str, slots: int, look_further: int
) -> Claim:
    """Starts no more than can go on the wire at once. The caller holds the lock."""
    now = shared.now
    budget = Budget(shared, setup.rates, slots=slots, any_paid=setup.catalog.has_paid_kinds)
    batch = Batch(conn, setup, shared, budget)
    broker.drop_nudges(conn)
    if shared.hold(fingerprint):
        return Claim()
    if not budget.most:
        return Claim(again_in=budget.free_in())
    if setup.only is None:
        ids = deliveries.due(conn, now, budget.most + look_further)
    else:
        ids = deliveries.due_among(conn, setup.only, now)
    if not ids:
        ready = chats.next_ready(conn, now)
        return Claim(again_in=None if ready is None else (ready - now).total_seconds())
    batch.run(ids)
    if batch.requests:
        dispatch.save_paces(conn, budget.paces(), now)
    if batch.requests or batch.set_aside:
        return Claim(batch.requests, batch.questions, batch.set_aside, budget.free_in())
    # The next row is waiting for its own pace or a live check's turn. Both are brief.
    return Claim(again_in=0.015)
