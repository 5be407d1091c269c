"""What no message announces: lapsed leases, passed deadlines, due retries, dead buttons and lost nudges."""

from collections.abc import Callable

from actors.batch import Batch
from actors.recording import Report, record
from actors.setup import Setup
from db import attempts, broker, buttons, chats, deliveries, dispatch
from db.connection import Conn
from domain.delivery import Result
from domain.states import Reason

_BATCH = 500
# Enough for any ordinary second. A larger heap is worked off over several, with claims in between.
_MOST_ROUNDS = 10


def sweep(conn: Conn, setup: Setup, *, fingerprint: str) -> None:
    for _ in range(_MOST_ROUNDS):
        with conn.transaction():
            shared = dispatch.lock(conn)
            if not any([chore(conn, setup, shared) for chore in _CHORES]):  # noqa: C419 (every chore runs)
                break
    with conn.transaction():
        shared = dispatch.lock(conn)
        chats.forget_emptied(conn, shared.now)
        if setup.only is None and not shared.hold(fingerprint) and deliveries.due(conn, shared.now, 1):
            broker.nudge(conn)


def _lapse_leases(conn: Conn, setup: Setup, shared: dispatch.Shared) -> bool:
    lapsed = attempts.lapsed(conn, shared.now, _BATCH)
    if lapsed:
        reports = [Report(delivery_id, lease, Result(Reason.LEASE_LAPSED)) for delivery_id, lease in lapsed]
        record(conn, shared, reports, setup.rates)
    return len(lapsed) == _BATCH


def _apply_changes(conn: Conn, _: Setup, shared: dispatch.Shared) -> bool:
    return deliveries.apply_rechecks(conn, shared.now, _BATCH) == _BATCH


def _end_the_hopeless(conn: Conn, setup: Setup, shared: dispatch.Shared) -> bool:
    ids = deliveries.hopeless(conn, shared.now, channels=list(setup.senders), limit=_BATCH)
    if setup.only is not None:
        ids = [each for each in ids if each in setup.only]
    if ids:
        Batch(conn, setup, shared, budget=None).run(ids)
    return len(ids) >= _BATCH


def _retire_buttons(conn: Conn, _: Setup, shared: dispatch.Shared) -> bool:
    return buttons.queue_removals(conn, shared.now, _BATCH) == _BATCH


# Each says whether it has left work undone.
_CHORES: tuple[Callable[[Conn, Setup, dispatch.Shared], bool], ...] = (
    _lapse_leases,
    _apply_changes,
    _end_the_hopeless,
    _retire_buttons,
)
