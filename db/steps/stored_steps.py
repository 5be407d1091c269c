"""Reads the steps that are due, and carries out what has been decided for them."""

from collections.abc import Collection, Mapping
from datetime import datetime

from db.core.connection import Conn, Row, column, id_array, one, to_json
from domain.steps.decision import Decision, Expand, Finish, Step, Stop, Wait
from domain.steps.local_time import LocalTime

# Few enough that the first message of an audience need not wait for them.
_FIRST_PORTION = 100
# Shared by the steps of one transaction, which an erasure and a withdrawal have to wait for.
_PEOPLE = 5000

# An application that has a step's event locked holds up only that step.
_TAKE = """
    SELECT s.event_id, s.number, s.sends, s.due_at, s.started_at IS NOT NULL AS has_started,
           CASE WHEN s.reached IS NOT NULL THEN s.pass_began_at END AS pass_began_at,
           e.deadline, e.action_deadline, e.withdrawn_at IS NOT NULL AS is_withdrawn,
           e.paused_at IS NOT NULL AS is_paused, tellwell.action_is_open(e) AS action_is_open,
           tellwell.is_handled(e.alert_id) IS TRUE AS is_held,
           s.number > 0 AND tellwell.is_overtaken(s.key, NULL) AS is_superseded,
           s.number > 0 AND s.due_at > %(now)s AND tellwell.has_nobody_to_wait_for(s) AS has_nobody_to_wait_for,
           NOT s.sends AND NOT tellwell.can_be_taken(e)
               AND (SELECT asked = answered AND asked > 0 FROM tellwell.count_answers(s.key)) AS is_answered,
           e.audiences IS NOT NULL AS has_audiences,
           EXISTS (SELECT FROM tellwell.steps WHERE key = s.key AND number > s.number OFFSET 0) AS has_follow_ups,
           s.local_time AS reading, e.published_at, s.next_local_time AS next_reading, s.not_before, s.not_after
      FROM tellwell.steps AS s JOIN tellwell.events AS e ON e.id = s.event_id
     WHERE s.check_at <= %(now)s
     ORDER BY s.check_at, s.event_id LIMIT %(limit)s FOR NO KEY UPDATE OF s, e SKIP LOCKED
"""


def what_is_wanted(conn: Conn) -> Row:
    """Says by `sizes`, `checks`, `schedules`, `alerts` and `steps` where there is work. Each looks into an index."""
    query = """
        SELECT (SELECT min(audience) FROM tellwell.audience_sizes WHERE NOT is_summed) IS NOT NULL AS sizes,
               (SELECT min(id) FROM tellwell.step_checks) IS NOT NULL AS checks,
               ((SELECT min(check_at) FROM tellwell.schedules) <= now) IS TRUE AS schedules,
               (least((SELECT min(late_at) FROM tellwell.heartbeats), (SELECT min(until) FROM tellwell.silences))
                <= now) IS TRUE AS alerts,
               ((SELECT min(check_at) FROM tellwell.steps) <= now) IS TRUE AS steps
          FROM tellwell.now() AS now
    """
    return one(conn, query)


def check_steps_of(conn: Conn, event_ids: Collection[int]) -> None:
    conn.execute("SELECT tellwell.check_steps_of(%s::bigint[])", [id_array(event_ids)])


def take_checks(conn: Conn) -> None:
    conn.execute("SELECT tellwell.sum_audience_sizes(), tellwell.take_step_checks(tellwell.now())")


def take_due(conn: Conn, now: datetime, limit: int) -> list[Step]:
    """Locks them until the caller's transaction ends."""
    return [_step(row) for row in conn.execute(_TAKE, {"now": now, "limit": limit})]


def apply(conn: Conn, decisions: Mapping[Step, Decision], now: datetime) -> list[str]:
    """Returns the senders that have new deliveries."""
    share = max(_PEOPLE // (sum(step.pass_began_at is not None for step in decisions) or 1), _FIRST_PORTION)
    rows = [
        {"id": step.event_id, "most": share if step.pass_began_at else _FIRST_PORTION} | _order(decision)
        for step, decision in decisions.items()
    ]
    query = """
        SELECT tellwell.apply_to_step(id, verb, outcome, until, most, zones, %s) FROM jsonb_to_recordset(%s::jsonb)
            AS decided (id bigint, verb text, outcome text, until timestamptz, most integer, zones jsonb)
    """
    return sorted(set(column(conn, query, [now, to_json(rows)])) - {None})


def finished_passes(conn: Conn, event_ids: Collection[int]) -> dict[int, Row]:
    """Those of these steps that have been through all recipients, with `waiting_zones` and `has_notified`."""
    query = """
        SELECT event_id, waiting_zones,
               EXISTS (SELECT FROM tellwell.inbox WHERE event_id = s.event_id OFFSET 0) AS has_notified
          FROM tellwell.steps AS s WHERE event_id = ANY (%s::bigint[]) AND reached IS NULL
    """
    return {row.pop("event_id"): row for row in conn.execute(query, [id_array(event_ids)])}


def _step(row: Row) -> Step:
    local = {name: row.pop(name) for name in ("reading", "published_at", "next_reading", "not_before", "not_after")}
    return Step(**row, local_time=LocalTime(**local) if local["reading"] else None)


def _order(decision: Decision) -> Row:
    match decision:
        case Expand(zones):
            return {"verb": "expand", "zones": zones}
        case Wait(until):
            return {"verb": "wait", "until": until}
        case Finish(ending):
            return {"verb": "finish", "outcome": ending}
        case Stop(ending):
            return {"verb": "stop", "outcome": ending}
