"""What time brings: schedules, late heartbeats, the ends of silences, and steps. It takes no sender's lock."""

import logging
from collections.abc import Sequence
from datetime import datetime

import psycopg

from config import with_fields
from db.alerts import handling, heartbeats
from db.backups import lineage
from db.core.connection import Conn
from db.senders import registry
from db.steps import schedules, stored_steps
from domain.steps.decision import Expand, Step, Stop, after_pass, decide_step
from domain.steps.states import Ending

log = logging.getLogger("tellwell.worker")

_BATCH = 50


def advance(conn: Conn) -> tuple[bool, list[str]]:
    """One short turn. Says whether more may be due, and which senders have new deliveries."""
    wanted, published = stored_steps.what_is_wanted(conn), 0
    if not any(wanted.values()) or lineage.is_unchecked(conn):
        return False, []
    if wanted["alerts"]:
        published += heartbeats.fire_late(conn, _BATCH) + handling.end_silences(conn)
    if wanted["sizes"] or wanted["checks"]:
        stored_steps.take_checks(conn)
    if wanted["schedules"]:
        with conn.transaction():
            published += schedules.publish_due(conn, registry.hold_off_erasure(conn), _BATCH)
    with conn.transaction():
        now = registry.hold_off_erasure(conn)
        steps = stored_steps.take_due(conn, now, _BATCH)
        senders = _carry_out(conn, steps, now) if steps else []
    # A paused step can be woken again and again, and must not keep the worker turning.
    return bool(published) or len(steps) == _BATCH or any(not each.is_paused for each in steps), senders


def _carry_out(conn: Conn, steps: Sequence[Step], now: datetime) -> list[str]:
    """A step that makes the code raise fails alone."""
    try:
        with conn.transaction():
            return _decide_and_apply(conn, steps, now)
    except (psycopg.DataError, psycopg.IntegrityError, ArithmeticError, LookupError, ValueError):
        if len(steps) > 1:
            return sorted({sender for step in steps for sender in _carry_out(conn, [step], now)})
        log.exception("Could not carry out a step", extra=with_fields(event=steps[0].event_id))
        return stored_steps.apply(conn, {steps[0]: Stop(Ending.INTERNAL_ERROR)}, now)


def _decide_and_apply(conn: Conn, steps: Sequence[Step], now: datetime) -> list[str]:
    decisions = {step: decide_step(step, now) for step in steps}
    senders = stored_steps.apply(conn, decisions, now)
    local = {step.event_id: step for step in steps if step.local_time and isinstance(decisions[step], Expand)}
    if local and (passes := stored_steps.finished_passes(conn, local)):
        stored_steps.apply(
            conn, {local[id]: after_pass(local[id], **each, now=now) for id, each in passes.items()}, now
        )
    return senders
