"""Events as wholes: which are under way, and controlling one on the record."""

from collections.abc import Sequence

from db.core import calls
from db.core.connection import Conn, Row, id_array, scalar
from db.delivery.history import audit
from db.support.paging import SIZE, Cursor, Page, id_before, page_of
from domain.content.broadcasts import Broadcast, Control

# No index knows an event's audience, so the list of past broadcasts looks only among this many events.
LOOKS_BACK = 20_000

_HAS_SEVERAL = "EXISTS (SELECT FROM tellwell.inbox WHERE event_id = {}.id OFFSET 1)"
# Of an event's step 0. One whose steps each go to one person, as a reminder's or a waiting list's do, is none.
_IS_BROADCAST = f"""(found.audiences IS NOT NULL OR {_HAS_SEVERAL.format("found")} OR found.has_steps AND EXISTS (
    SELECT FROM tellwell.events AS step WHERE key = found.key AND ({_HAS_SEVERAL.format("step")} OR EXISTS (
        SELECT FROM tellwell.step_recipients WHERE event_id = step.id AND NOT is_excepted OFFSET 1)) OFFSET 0))"""
_OPEN = "state IN ('pending', 'sending') AND purpose = 'notification'"


def waiting(conn: Conn) -> dict[int, int]:
    """For each broadcast that has yet to finish, how many deliveries of all its steps are open."""
    query = f"""
        SELECT found.id, count FROM (
            SELECT key, sum(count)::bigint AS count FROM (
                SELECT (SELECT key FROM tellwell.events WHERE id = event_id), count(*)
                  FROM tellwell.deliveries WHERE {_OPEN} GROUP BY event_id
                 UNION ALL
                SELECT key, 0 FROM tellwell.steps WHERE ended_at IS NULL) AS parts GROUP BY key) AS open,
               LATERAL (SELECT id, key, audiences, has_steps, withdrawn_at FROM tellwell.events
                         WHERE key = open.key AND step = 0 OFFSET 0) AS found
         WHERE (count > 0 OR withdrawn_at IS NULL) AND {_IS_BROADCAST}
    """
    return {row["id"]: row["count"] for row in _without_jit(conn, query, [])}


def under_way(conn: Conn, counts: dict[int, int], after: Cursor | None = None) -> Page:
    ids = sorted((each for each in counts if each < id_before(after)), reverse=True)
    return page_of(_read(conn, ids[: SIZE + 1], counts), "id")


def ended(conn: Conn, counts: dict[int, int], after: Cursor | None = None) -> Page:
    query = f"""
        SELECT id
          FROM (SELECT id, key, step, audiences, has_steps FROM tellwell.events ORDER BY id DESC LIMIT %s) AS found
         WHERE id < %s AND step = 0 AND id <> ALL (%s::bigint[]) AND {_IS_BROADCAST} ORDER BY id DESC LIMIT %s
    """
    rows = _without_jit(conn, query, [LOOKS_BACK, id_before(after), id_array(counts), SIZE + 1])
    return page_of(_read(conn, [row["id"] for row in rows], counts), "id")


def find(conn: Conn, key: str) -> Broadcast | None:
    """Any event, whatever its audience."""
    event_id = scalar(conn, "SELECT id FROM tellwell.events WHERE key = %s AND step = 0", [key])
    if event_id is None:
        return None
    query = f"SELECT count(*) FROM tellwell.deliveries WHERE event_id = ANY (%s::bigint[]) AND {_OPEN}"
    steps = id_array(scalar(conn, "SELECT tellwell.events_under(%s)", [key]))
    [count] = conn.execute(query, [steps], prepare=False).fetchall()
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
        audit(conn, actor, wanted, event=key, recipients=event.recipients, waiting=event.waiting)
    return True


def _read(conn: Conn, ids: Sequence[int], counts: dict[int, int]) -> list[Row]:
    """The fields of a Broadcast, newest first."""
    query = """
        SELECT id, key, kind, published_at, due_at, deadline, paused_at, withdrawn_at, recalled_at,
               made + unexpanded AS total, unexpanded AS waiting,
               CASE WHEN cardinality(ids) = 1 THEN 0 ELSE made - (
                   SELECT count(DISTINCT recipient_id) FROM tellwell.inbox WHERE event_id = ANY (ids)) END AS repeats,
               EXISTS (SELECT FROM tellwell.steps WHERE key = e.key AND ended_at IS NULL) AS has_open_steps
          FROM tellwell.events AS e, tellwell.events_under(key) AS ids, tellwell.count_unexpanded(e) AS unexpanded,
               LATERAL (SELECT count(*) FROM tellwell.inbox WHERE event_id = ANY (ids)) AS records (made)
         WHERE id = ANY (%s::bigint[]) ORDER BY id DESC
    """
    rows = _without_jit(conn, query, [id_array(ids)])
    return [row | {"waiting": row["waiting"] + counts.get(row["id"], 0)} for row in rows]


def _without_jit(conn: Conn, query: str, params: Sequence[object]) -> list[Row]:
    # PostgreSQL would take longer to compile these than to run them.
    with conn.transaction():
        conn.execute("SET LOCAL jit = off")
        return conn.execute(query.encode(), params, prepare=False).fetchall()
