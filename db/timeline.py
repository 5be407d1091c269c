"""All that is on record about one notification, in time order and in plain words."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from db.calls import Json
from db.connection import Conn
from domain.explanations import explain_reason
from domain.states import Outcome, Reason

StepType = Literal["created", "attempt", "decision", "audit", "withdrawn"]

_OUTCOMES = {
    Outcome.STARTED: "is under way",
    Outcome.SENT: "was confirmed by Telegram",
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
        WITH delivery AS (SELECT * FROM tellwell.deliveries WHERE id = %(id)s)
        SELECT d.created_at AS at, 0 AS place, d.id AS serial, 'created' AS type,
               jsonb_build_object('kind', d.kind, 'event_key', e.key,
                                  'due_at', tellwell.iso(CASE WHEN d.due_at > d.created_at THEN d.due_at END)) AS detail
          FROM delivery AS d LEFT JOIN tellwell.events AS e ON e.id = d.event_id
         UNION ALL
        SELECT a.started_at, CASE a.number WHEN 1 THEN 1 ELSE 3 END, a.number, 'attempt',
               jsonb_build_object('number', a.number, 'outcome', a.outcome, 'error', a.error,
                                  'completed_at', tellwell.iso(a.completed_at), 'elapsed_ms', a.elapsed_ms,
                                  'digest_id', nullif(a.delivery_id, d.id))
          FROM delivery AS d JOIN tellwell.attempts AS a ON a.delivery_id IN (d.id, d.digest_id)
         UNION ALL
        SELECT at, 2, id, 'audit', detail || jsonb_build_object('actor', actor, 'action', action)
          FROM tellwell.audit WHERE delivery_id = %(id)s
         UNION ALL
        SELECT withdrawn_at, 4, id, 'withdrawn', '{}' FROM tellwell.inbox WHERE id = %(id)s AND withdrawn_at IS NOT NULL
         UNION ALL
        SELECT at, 5, id, 'decision', jsonb_build_object('reason', reason, 'until', tellwell.iso(until), 'facts', facts)
          FROM tellwell.decisions WHERE delivery_id = %(id)s
         ORDER BY at, place, serial
        """,
        {"id": notification_id},
    )
    return [Step(row["at"], row["type"], _in_words(row["type"], row["detail"]), row["detail"]) for row in rows]


def _in_words(step: StepType, detail: Json) -> str:
    match step:
        case "created":
            origin = f"Published as the event {detail['event_key']}" if detail["event_key"] else "Made by Tellwell"
            due = f", to be sent at {detail['due_at']}" if detail["due_at"] else ""
            return f"{origin} ({detail['kind']}){due}."
        case "attempt":
            digest = f" at digest {detail['digest_id']}" if detail["digest_id"] else ""
            words = f"Attempt {detail['number']}{digest} {_OUTCOMES[detail['outcome']]}."
            return f"{words} {_reason(detail['error'].partition(':')[0])}" if detail["error"] else words
        case "decision":
            return f"{_verdict(detail)} {_reason(detail['reason'])}"
        case "withdrawn":
            return explain_reason(Reason.WITHDRAWN)
        case "audit":
            if detail["action"] == "retry":
                return f"{detail['actor']} asked for another attempt."
            return f"Recorded by {detail['actor']}: {_reason(detail['action'])}"


def _verdict(decision: Json) -> str:
    if decision["until"]:
        return f"Put off until {decision['until']}."
    return "Put off." if decision["reason"] == Reason.AWAITING_DIGEST else "Decided not to send it."


def _reason(code: str) -> str:
    try:
        return explain_reason(Reason(code))
    except ValueError:
        return code.replace("_", " ") + "."
