"""The lasting record: decisions not to send, and who did what."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from db.core.connection import Conn, to_json
from domain.delivery.facts import Facts
from domain.recipients.hours import DAYS
from domain.states import Reason


@dataclass(frozen=True, slots=True)
class Note:
    facts: Facts
    reason: Reason
    until: datetime | None = None


def note_decisions(conn: Conn, notes: Collection[Note], now: datetime) -> None:
    rows = [
        {"id": note.facts.delivery.id, "reason": note.reason, "until": note.until, "facts": _seen(note.facts)}
        for note in notes
    ]
    conn.execute(
        """
        INSERT INTO tellwell.decisions (delivery_id, at, reason, until, facts)
        SELECT id, %s, reason, until, facts
          FROM json_to_recordset(%s::json) AS note (id bigint, reason text, until timestamptz, facts jsonb)
        """,
        [now, to_json(rows)],
    )


def audit(
    conn: Conn, actor: str, action: str, *, delivery_id: int | None = None, at: datetime | None = None, **detail: object
) -> None:
    """`at` is the time that the action stored, where `tellwell.operator_behind` must find this row by it."""
    conn.execute(
        """
        INSERT INTO tellwell.audit (at, actor, action, delivery_id, detail)
        VALUES (coalesce(%s, tellwell.now()), %s, %s, %s, %s::jsonb)
        """,
        [at, actor, action, delivery_id, to_json(detail)],
    )


def _seen(facts: Facts) -> dict[str, object]:
    person, endpoint = facts.person, facts.endpoint
    return {
        "access": "unlinked" if endpoint is None else "paused" if endpoint.paused else "active",
        "preference": person.preference,
        "permitted": person.permitted,
        "eligible": person.eligible,
        "muted": facts.delivery.kind in person.muted,
        "organizer_ignored": facts.organizer in person.ignored_organizers,
        "timezone": person.timezone,
        "hours": [
            f"{' '.join(DAYS[day] for day in sorted(window.days))} {window.start:%H:%M}-{window.end:%H:%M}"
            for window in person.hours
        ],
        "digest_at": person.digest_at and f"{person.digest_at:%H:%M}",
        "snoozed_until": person.snoozed_until and person.snoozed_until.isoformat(),
        "withdrawn": facts.withdrawn,
        "superseded": facts.superseded,
        "action_available": facts.action_available,
    }
