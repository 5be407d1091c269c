"""A note that someone has looked into an uncertain delivery. It never changes the delivery."""

from dataclasses import dataclass

from db.core.calls import Refusal, storable
from db.core.connection import Conn, Row
from db.delivery.history import audit

LONGEST_NOTE = 1000


@dataclass(frozen=True, slots=True)
class Result:
    is_kept: bool
    # The `actor` and `note` of a review that came before it.
    first: Row | None = None


def add(conn: Conn, seen: Row, note: str, *, actor: str) -> Result:
    """For the entry that the reviewer saw. The first review stands, and a later note joins it in the audit trail."""
    with conn.transaction():
        # The delivery is locked, so that no retry can commit between this read and the note.
        is_the_same_doubt = conn.execute(
            """
            SELECT FROM tellwell.deliveries
             WHERE id = %(delivery_id)s AND id = tellwell.latest_delivery(%(id)s) AND state = 'uncertain'
               AND attempts = %(attempts)s AND retried_at IS NOT DISTINCT FROM %(retried_at)s FOR SHARE
            """,
            seen,
        ).rowcount
        if not is_the_same_doubt:
            return Result(is_kept=False)
        if mark(conn, seen["id"], note, actor=actor):
            return Result(is_kept=True)
        first = conn.execute(
            "SELECT actor, note FROM tellwell.reviews WHERE delivery_id = %(delivery_id)s", seen
        ).fetchone()
        if first == {"actor": actor, "note": note.strip()}:
            return Result(is_kept=True)
        audit(conn, actor, "review", delivery_id=seen["id"], note=storable(note.strip(), "note"))
        return Result(is_kept=True, first=first)


def mark(conn: Conn, notification_id: int, note: str, *, actor: str) -> bool:
    """False if it is no longer uncertain, or has been reviewed already."""
    note = storable(note.strip(), "note")
    if not 0 < len(note) <= LONGEST_NOTE:
        raise Refusal("note", f"must say what you found, in at most {LONGEST_NOTE:,} characters")
    with conn.transaction():
        marked = conn.execute(
            """
            INSERT INTO tellwell.reviews AS old
            SELECT id, attempts, %s, tellwell.now(), %s FROM tellwell.deliveries
             WHERE id = ANY (tellwell.deliveries_of(%s)) AND listed AND state = 'uncertain'
                ON CONFLICT (delivery_id) DO UPDATE
               SET attempts = excluded.attempts, actor = excluded.actor, at = excluded.at, note = excluded.note
             WHERE old.attempts <> excluded.attempts
            """,
            [actor, note, notification_id],
        ).rowcount
        if marked:
            audit(conn, actor, "review", delivery_id=notification_id, note=note)
    return bool(marked)
