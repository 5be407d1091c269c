"""A note that someone has looked into an uncertain delivery. It never changes the delivery."""

from db.calls import Refusal, storable
from db.connection import Conn
from db.history import audit

LONGEST_NOTE = 1000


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
