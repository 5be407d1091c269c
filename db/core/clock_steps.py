"""Keeps a clock that has been set back from making anything wait.

A time that was chosen, such as `send_at` or a deadline, stays as it is. One that was counted from the clock moves back
with it.
"""

import logging
from datetime import datetime, timedelta

from config import with_fields
from db.core.connection import Conn, now, scalar
from db.monitoring import workers
from db.senders import registry

log = logging.getLogger("tellwell.worker")

# A smaller step back is ignored, since the delay that it causes is too short to matter.
_LEAST_STEP = timedelta(seconds=1)

# For each table, the columns whose times were counted from the clock.
_COUNTED_TIMES = {
    "attempts": "lease_until",
    "credentials": "refused_at probe_claimed_at probed_at probe_not_before rejected_at",
    "endpoints": "ready_at held_until resumed_at",
    "incidents": "started_at ended_at",
    "paces": "last_request_at",
    "pollers": "lease_until polled_at conflict_at",
    "senders": "held_since held_until refused_since refused_until unreachable_since failing_since request_failed_at "
    "resting_until",
    # Safe for an action's deadline too: a check that comes too early only schedules the next one.
    "sent_messages": "check_at",
    "uploads": "busy_until",
    "webhook": "retry_at lease_until",
    "workers": "seen_at",
}
_WAS_SCHEDULED = "purpose <> 'batch' AND due_at > created_at AND due_at > %(now)s"


def absorb(conn: Conn, *, last_seen: datetime | None) -> None:
    """Moves stored times back if the clock has gone back.

    `last_seen` is when a worker last read the clock. It runs in the caller's transaction.
    """
    if last_seen is not None and -_LEAST_STEP < now(conn) - last_seen < workers.SILENT_FOR:
        return
    # If no worker was running, only the newest pending delivery shows how far the clock had got.
    query = "SELECT max(created_at) FROM tellwell.deliveries WHERE state = 'pending'"
    published_at, at = scalar(conn, query), now(conn)
    if (step := max(last_seen or at, published_at or at) - at) >= _LEAST_STEP:
        log.warning("The clock has been set back", extra=with_fields(seconds=step.total_seconds()))
        _move_back(conn, {"now": at, "step": step})


def _move_back(conn: Conn, params: dict[str, object]) -> None:
    # An application's open transaction may have locked an event, and must stall nobody.
    conn.execute(
        """
        UPDATE tellwell.events SET due_at = %(now)s WHERE id IN (
            SELECT id FROM tellwell.events WHERE due_at > %(now)s AND due_at <= published_at
               FOR NO KEY UPDATE SKIP LOCKED)
        """,
        params,
    )
    conn.execute(
        f"""
        UPDATE tellwell.steps
           SET {_moved("check_at")}, {_moved("due_at", unless="(due_at - after > %(now)s + %(step)s) IS NOT FALSE")}
         WHERE event_id IN (SELECT event_id FROM tellwell.steps WHERE check_at > %(now)s FOR NO KEY UPDATE SKIP LOCKED)
        """,
        params,
    )
    registry.lock_all(conn)
    conn.execute(
        f"""
        UPDATE tellwell.deliveries
           SET {_moved("created_at")}, {_moved("verdict_until")}, {_moved("unanswered_since")},
               {_moved("due_at", unless=_WAS_SCHEDULED)},
               {_moved("not_before", unless=_WAS_SCHEDULED)}, {_moved("check_at", unless=_WAS_SCHEDULED)}
         WHERE state IN ('pending', 'sending') AND greatest(created_at, not_before, check_at) > %(now)s
        """,
        params,
    )
    # A window lies ahead by its nature, so it moves by the whole step. A cap stays, and is only stricter for a while.
    conn.execute("UPDATE tellwell.batch_windows SET closes_at = closes_at - %(step)s", params)
    for table, names in _COUNTED_TIMES.items():
        changes, latest = ", ".join(map(_moved, names.split())), f"greatest({', '.join(names.split())})"
        conn.execute(f"UPDATE tellwell.{table} SET {changes} WHERE {latest} > %(now)s", params)
    # The credential that was adopted last is the current one, so all move alike and keep their order.
    conn.execute("UPDATE tellwell.credentials SET adopted_at = adopted_at - %(step)s", params)
    conn.execute("UPDATE tellwell.senders SET floods = '[]'")
    conn.execute("DELETE FROM tellwell.readings WHERE minute > %(now)s", params)


def _moved(column: str, *, unless: str = "false") -> str:
    """No time moves into the past, so what was written since the step keeps its place."""
    moved = f"greatest({column} - %(step)s, %(now)s)"
    return f"{column} = CASE WHEN {column} > %(now)s AND NOT ({unless}) THEN {moved} ELSE {column} END"
