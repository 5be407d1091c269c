"""All that is on record about one notification, in time order and in plain words."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from db.core.calls import Json
from db.core.connection import Conn
from db.monitoring import incidents
from domain.delivery.explanations import BY_LINK, explain_reason
from domain.health.incidents import Incident, in_words
from domain.senders.channels import channel_of
from domain.states import Outcome, Reason

StepType = Literal["created", "attempt", "decision", "audit", "withdrawn", "recalled", "answered", "incident"]

_OPEN_ENDED = (Reason.AWAITING_DIGEST, Reason.AWAITING_BATCH, Reason.AWAITING_LINK, Reason.EVENT_PAUSED)
_DEEDS = {"retry": "asked for another attempt", "pause_event": "paused the event", "resume_event": "resumed the event"}
_OUTCOMES = {
    Outcome.STARTED: "is under way",
    Outcome.SENT: "was confirmed by {}",
    Outcome.FAILED: "failed",
    Outcome.UNCERTAIN: "was not confirmed, and may have arrived",
}


@dataclass(frozen=True, slots=True)
class Step:
    at: datetime
    type: StepType
    text: str
    detail: Json


def timeline(conn: Conn, notification_id: int) -> list[Step]:
    """Empty for an unknown id. An item of a digest also shows the attempts to send that digest."""
    # `place` orders the steps of one instant, as each is the cause of the next.
    rows = conn.execute(
        """
        WITH delivery AS (SELECT * FROM tellwell.deliveries WHERE id = ANY (tellwell.deliveries_of(%(id)s)))
        SELECT d.created_at AS at, d.id AS delivery, 0 AS place, d.id AS serial, 'created' AS type, d.channel,
               jsonb_build_object('kind', d.kind, 'event_key', e.key,
                                  'due_at', tellwell.iso(CASE WHEN d.due_at > d.created_at THEN d.due_at END))
                   || CASE WHEN d.purpose = 'notification' AND d.id <> d.inbox_id
                           THEN jsonb_build_object('fell_back_to', d.channel) ELSE '{}' END AS detail
          FROM delivery AS d LEFT JOIN tellwell.events AS e ON e.id = d.event_id
         UNION ALL
        SELECT a.started_at, d.id, CASE a.number WHEN 1 THEN 1 ELSE 3 END, a.number, 'attempt', d.channel,
               jsonb_build_object('number', a.number, 'outcome', a.outcome, 'error', a.error,
                                  'completed_at', tellwell.iso(a.completed_at), 'elapsed_ms', a.elapsed_ms,
                                  'digest_id', nullif(a.delivery_id, d.id))
                   || CASE WHEN (SELECT purpose <> 'digest' FROM tellwell.deliveries WHERE id = d.digest_id)
                           THEN '{"is_batch": true}'::jsonb ELSE '{}' END
          FROM delivery AS d JOIN tellwell.attempts AS a ON a.delivery_id IN (d.id, d.digest_id)
         UNION ALL
        SELECT at, delivery_id, 2, id, 'audit', 'telegram',
               detail || jsonb_build_object('actor', actor, 'action', action)
          FROM tellwell.audit WHERE delivery_id = ANY (tellwell.deliveries_of(%(id)s))
         UNION ALL
        SELECT at, tellwell.latest_delivery(i.id), 4, serial, type, 'telegram',
               jsonb_strip_nulls(jsonb_build_object('by', tellwell.operator_behind(e.key, type, at)))
          FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id,
               LATERAL (VALUES (0, 'withdrawn', tellwell.withdrawn_at(i, e)),
                               (1, 'recalled', least(i.recalled_at, e.recalled_at))) AS step (serial, type, at)
         WHERE i.id = %(id)s AND at IS NOT NULL
         UNION ALL
        SELECT a.at, d.id, 2, a.id, 'audit', 'telegram', jsonb_build_object('actor', actor, 'action', action)
          FROM delivery AS d JOIN tellwell.events AS e ON e.id = d.event_id JOIN tellwell.audit AS a
            ON action IN ('pause_event', 'resume_event') AND detail ->> 'event' = e.key
           AND a.at >= d.created_at AND a.at < coalesce(d.finished_at, 'infinity')
         UNION ALL
        SELECT at, tellwell.latest_delivery(notification_id), 3, 1000, 'answered', 'telegram',
               jsonb_build_object('choice', choice, 'by', actor)
          FROM tellwell.answers WHERE notification_id = %(id)s
         UNION ALL
        SELECT at, d.id, 5, noted.id, 'decision', d.channel,
               jsonb_build_object('reason', noted.reason, 'until', tellwell.iso(until), 'facts', facts)
          FROM delivery AS d JOIN tellwell.decisions AS noted ON noted.delivery_id = d.id
         ORDER BY at, delivery, place, serial
        """,
        {"id": notification_id},
    )
    steps = [
        Step(row["at"], row["type"], _in_words(row["type"], row["detail"], row["channel"]), row["detail"])
        for row in rows
    ]
    for outage in _outages(conn, notification_id):
        # After the publishing that it met, and before what it caused.
        earlier = sum(step.at < outage.at or (step.at == outage.at and step.type == "created") for step in steps)
        steps.insert(earlier, outage)
    return steps


def _outages(conn: Conn, notification_id: int) -> list[Step]:
    query = "SELECT * FROM tellwell.deliveries WHERE id = ANY (tellwell.deliveries_of(%s)) ORDER BY id"
    found: dict[Incident, Step] = {}
    for delivery in conn.execute(query, [notification_id]).fetchall():
        for each in incidents.met_by(conn, delivery):
            start, end = _iso(each.started_at), each.ended_at and _iso(each.ended_at)
            at = max(each.started_at, delivery["due_at"], delivery["created_at"])
            detail = {"cause": each.cause, "sender": each.sender, "started_at": start, "ended_at": end}
            found.setdefault(each, Step(at, "incident", _in_words("incident", detail, delivery["channel"]), detail))
    return list(found.values())


def _iso(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _in_words(step: StepType, detail: Json, channel: str) -> str:
    match step:
        case "created" if "fell_back_to" in detail:
            return f"Fell back to {channel}."
        case "created":
            origin = f"Published as the event {detail['event_key']}" if detail["event_key"] else "Made by Tellwell"
            due = f", to be sent at {detail['due_at']}" if detail["due_at"] else ""
            return f"{origin} ({detail['kind']}){due}."
        case "attempt":
            carrier = "batch" if detail.get("is_batch") else "digest"
            digest = f" at {carrier} {detail['digest_id']}" if detail["digest_id"] else ""
            outcome = _OUTCOMES[detail["outcome"]].format(channel_of(channel).words.server)
            words = f"Attempt {detail['number']}{digest} {outcome}."
            return f"{words} {_reason(detail['error'].partition(':')[0], channel)}" if detail["error"] else words
        case "decision":
            return f"{_verdict(detail)} {_reason(detail['reason'], channel)}"
        case "withdrawn":
            return f"{detail.get('by', 'The application')} withdrew the event."
        case "recalled":
            return f"{detail.get('by', 'The application')} asked for what had been sent to be taken back."
        case "answered" if detail["by"] in BY_LINK:
            return f"The person chose {detail['choice']}, {BY_LINK[detail['by']]}."
        case "answered":
            return f"{detail['by']} chose {detail['choice']}."
        case "incident":
            lasted = f"until {detail['ended_at']}" if detail["ended_at"] else "and it has not ended"
            return f"{in_words(detail['cause'], channel)}, from {detail['started_at']} {lasted}."
        case "audit":
            if did := _DEEDS.get(detail["action"]):
                return f"{detail['actor']} {did}."
            return f"Recorded by {detail['actor']}: {_reason(detail['action'], channel)}"


def _verdict(decision: Json) -> str:
    if decision["until"]:
        return f"Put off until {decision['until']}."
    return "Put off." if decision["reason"] in _OPEN_ENDED else "Decided not to send it."


def _reason(code: str, channel: str) -> str:
    try:
        return explain_reason(Reason(code), channel, past=True)
    except ValueError:
        return code.replace("_", " ") + "."
