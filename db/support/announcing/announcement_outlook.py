"""Who would get an announcement, who would not and why, and how long it would take."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from db.content import previews
from db.core import catalog
from db.core.calls import Json
from db.core.connection import Conn, column, one, scalar
from db.delivery import caps, facts, fallback
from db.monitoring import workers
from db.senders import registry
from domain.content.announcement import Draft, Timing
from domain.content.kinds import Kind
from domain.delivery.prospects import Prospect, Way, prospect, scaled
from domain.states import Reason

# Up to this many people are all checked. Of more, about this many are.
CHECKED = 2000
_HASHES = 2**30


@dataclass(frozen=True, slots=True, kw_only=True)
class Outlook:
    total: int
    checked: int
    counts: Counter[Prospect]
    # At the bot's full pace, for those who get it at once.
    takes: timedelta
    held_for: Reason | None
    has_worker: bool

    def count(self, *ways: Way) -> int:
        return sum(count for each, count in self.counts.items() if each.way in ways)


def outlook(conn: Conn, draft: Draft, content: Json, kind: Kind, now: datetime, *, weight: int) -> Outlook:
    """`weight` is how many messages Telegram counts for each person."""
    total, bot = head_count(conn, draft.audiences), content["bot"]
    sample = _prospects(conn, draft, content, kind, _sample(conn, draft.audiences, total), now)
    counts = scaled(sample, total)
    people_per_second = registry.noted_rates(conn, bot).per_second(paid=kind.paid_broadcast) / weight
    # On each person's own clock, every zone has the whole lifetime to itself.
    if kind.lifetime and draft.timing is not Timing.LOCAL:
        too_late = max(counts[Prospect(Way.AT_ONCE)] - int(people_per_second * kind.lifetime.total_seconds()), 0)
        counts.update({Prospect(Way.AT_ONCE): -too_late, Prospect(Way.NEVER, Reason.DEADLINE_PASSED): too_late})
    held = scalar(
        conn, "SELECT (tellwell.hold_of(s, %s)).reason FROM tellwell.senders AS s WHERE name = %s", [now, bot]
    )
    return Outlook(
        total=total,
        checked=len(sample),
        counts=+counts,
        takes=timedelta(seconds=counts[Prospect(Way.AT_ONCE)] / people_per_second),
        held_for=held and Reason(held),
        has_worker=bool(workers.alive(conn)),
    )


def head_count(conn: Conn, audiences: Sequence[str]) -> int:
    """Someone in several audiences counts once. The largest has its size on record, so only the others are read."""
    query = "SELECT name, tellwell.audience_size(name) AS size FROM unnest(%s::text[]) AS name ORDER BY 2 DESC LIMIT 1"
    largest = one(conn, query, [list(audiences)])
    query = """
        SELECT count(DISTINCT recipient_id) FROM tellwell.members AS m
         WHERE audience = ANY (%s) AND NOT has_left AND NOT EXISTS (
               SELECT FROM tellwell.members WHERE audience = %s AND recipient_id = m.recipient_id AND NOT has_left)
    """
    others = [each for each in audiences if each != largest["name"]]
    [beyond] = conn.execute(query, [others, largest["name"]], prepare=False).fetchall()
    return int(largest["size"] + beyond["count"])


def _sample(conn: Conn, audiences: Sequence[str], total: int) -> list[str]:
    # By a hash of the id, so that being in two audiences makes nobody likelier to be drawn.
    query = """
        SELECT DISTINCT recipient_id FROM tellwell.members
         WHERE audience = ANY (%s) AND NOT has_left AND hashtext(recipient_id) & %s < %s::bigint
    """
    return column(conn, query, [list(audiences), _HASHES - 1, _HASHES * CHECKED // max(total, CHECKED)])


def _prospects(conn: Conn, draft: Draft, content: Json, kind: Kind, people: list[str], now: datetime) -> list[Prospect]:
    event = content | {"key": f"outlook:{draft.key}", "recipients": people, "allow_empty": True}
    with previews.rehearsal(conn, event) as published:
        ids, kinds = [each["id"] for each in published["notifications"]], catalog.read_kinds(conn)
        known = [each.facts(kinds) for each in facts.read(conn, ids)]
        next_senders = fallback.next_senders(conn, ids) if kind.fallback else {}
    uses = caps.read(conn, [(each, kind.name) for each in people], now) if kind.cap else {}
    return [
        prospect(
            each,
            uses.get((each.delivery.recipient_id or "", kind.name), {}),
            due_at=draft.moment(now, each.person.timezone),
            now=now,
            has_fallback=each.delivery.id in next_senders,
        )
        for each in known
    ]
