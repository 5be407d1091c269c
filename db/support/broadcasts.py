"""Events as wholes: which are under way, and controlling one on the record."""

from collections.abc import Sequence

from db.core import calls
from db.core.connection import Conn, Row, id_array, scalar
from db.delivery.history import audit
from db.support.paging import SIZE, Cursor, Page, id_before, page_of
from domain.content.broadcasts import Broadcast, Control

# No index knows an event's audience, so the list of past broadcasts looks only among this many events.
LOOKS_BACK = 20_000

_HAS_SEVERAL = "EXISTS (SELECT FROM tellwell.inbox WHERE event_id = found.id OFFSET 1)"
_OPEN = "state IN ('pending', 'sending') AND purpose = 'notification'"


def waiting(conn: Conn) -> dict[int, int]:
    """By event, how many notifications are still open. Only events for several people are among them."""
    query = f"""
        SELECT id, count
          FROM (SELECT event_id AS id, count(*) FROM tellwell.deliveries WHERE {_OPEN} GROUP BY 1) AS found
         WHERE count > 1 OR {_HAS_SEVERAL}
    """
    return {row["id"]: row["count"] for row in conn.execute(query, prepare=False)}


def under_way(conn: Conn, counts: dict[int, int], after: Cursor | None = None) -> Page:
    ids = sorted((each for each in counts if each < id_before(after)), reverse=True)
    return page_of(_read(conn, ids[: SIZE + 1], counts), "id")


def ended(conn: Conn, counts: dict[int, int], after: Cursor | None = None) -> Page:
    query = f"""
        SELECT id FROM (SELECT id FROM tellwell.events ORDER BY id DESC LIMIT %s) AS found
         WHERE id < %s AND id <> ALL (%s::bigint[]) AND {_HAS_SEVERAL} ORDER BY id DESC LIMIT %s
    """
    rows = conn.execute(query, [LOOKS_BACK, id_before(after), id_array(counts), SIZE + 1], prepare=False)
    return page_of(_read(conn, [row["id"] for row in rows], counts), "id")


def find(conn: Conn, key: str) -> Broadcast | None:
    """Any event, whatever its audience."""
    event_id = scalar(conn, "SELECT id FROM tellwell.events WHERE key = %s AND step = 0", [key])
    if event_id is None:
        return None
    query = f"SELECT count(*) FROM tellwell.deliveries WHERE event_id = %s AND {_OPEN}"
    [count] = conn.execute(query, [event_id], prepare=False).fetchall()
    return Broadcast(**_read(conn, [event_id], {event_id: count["count"]})[0])


def control(conn: Conn, key: str, wanted: Control, *, actor: str) -> bool:
    """False if the event no longer allows it, as after a second click. Nothing is recorded then."""
    with conn.transaction():
        conn.execute("SELECT FROM tellwell.events WHERE key = %s AND step = 0 FOR NO KEY UPDATE", [key])
        event = find(conn, key)
        if event is None or not event.allows(wanted):
            return False
        if wanted is Control.PAUSE:
            calls.pause_event(conn, key)
        elif wanted is Control.RESUME:
            calls.resume_event(conn, key)
        else:
            calls.withdraw(conn, key, {"recall": wanted is Control.RECALL})
        audit(conn, actor, wanted, event=key, recipients=event.total, waiting=event.waiting)
    return True


def _read(conn: Conn, ids: Sequence[int], counts: dict[int, int]) -> list[Row]:
    """The fields of a Broadcast, newest first."""
    query = """
        SELECT id, key, kind, published_at, due_at, deadline, paused_at, withdrawn_at, recalled_at,
               (SELECT count(*) FROM tellwell.inbox WHERE event_id = e.id) AS total
          FROM tellwell.events AS e WHERE id = ANY (%s::bigint[]) ORDER BY id DESC
    """
    return [row | {"waiting": counts.get(row["id"], 0)} for row in conn.execute(query, [id_array(ids)], prepare=False)]
