"""Events as wholes: which are under way, and controlling one on the record."""

from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest

from db.core import calls
from db.core.connection import Conn, Row, id_array, one, scalar
from db.delivery.history import audit
from db.support.paging import SIZE, Cursor, Page, id_before, page_of
from db.support.reading import without_jit
from domain.content.broadcasts import Broadcast, Control

# No index knows an event's audience, so the list of past broadcasts looks only among this many events.
LOOKS_BACK = 20_000
RECALLS_CHECKED = 5000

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
    return {row["id"]: row["count"] for row in without_jit(conn, query, [])}


def under_way(conn: Conn, counts: dict[int, int], after: Cursor | None = None) -> Page:
    ids = sorted((each for each in counts if each < id_before(after)), reverse=True)
    return page_of(_read(conn, ids[: SIZE + 1], counts), "id")


def ended(conn: Conn, counts: dict[int, int], after: Cursor | None = None) -> Page:
    query = f"""
        SELECT id
          FROM (SELECT id, key, step, audiences, has_steps FROM tellwell.events ORDER BY id DESC LIMIT %s) AS found
         WHERE id < %s AND step = 0 AND id <> ALL (%s::bigint[]) AND {_IS_BROADCAST} ORDER BY id DESC LIMIT %s
    """
    rows = without_jit(conn, query, [LOOKS_BACK, id_before(after), id_array(counts), SIZE + 1])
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


def control(conn: Conn, shown: Broadcast, wanted: Control, *, actor: str) -> bool:
    """False if the event no longer allows it, as after a second click, or has been paused anew since it was shown."""
    with conn.transaction():
        _lock(conn, shown.key)
        event = find(conn, shown.key)
        if event is None or not event.allows(wanted):
            return False
        if wanted is Control.RESUME and event.paused_at != shown.paused_at:
            return False
        apply(conn, shown.key, wanted, actor=actor)
    return True


def apply(conn: Conn, key: str, wanted: Control, *, actor: str, recipients: list[str] | None = None) -> calls.Json:
    """The application's call, made by an operator. It is audited if it changed anything."""
    with conn.transaction():
        _lock(conn, key)
        event, before = find(conn, key), _stamps(conn, key, recipients)
        if wanted is Control.PAUSE:
            answer = calls.pause_event(conn, key)
        elif wanted is Control.RESUME:
            answer = calls.resume_event(conn, key)
        else:
            answer = calls.withdraw(conn, key, {"recipients": recipients, "recall": wanted is Control.RECALL})
        stored = [new for old, new in zip_longest(before, _stamps(conn, key, recipients)) if old != new]
        # Someone whose notification is still to be made is only taken off the list.
        if event and (stored or answer.get("withdrawn")):
            whole: Row = {"recipients": event.recipients, "waiting": event.waiting}
            extent: Row = {"recipients": len(set(recipients))} if recipients else whole
            audit(conn, actor, wanted, at=next(iter(stored), None), event=key, **extent)
    return answer


def operators(conn: Conn, event: Broadcast) -> Row:
    """Who `paused`, `withdrawn` and `recalled` it: an actor, or None for the application."""
    query = """
        SELECT tellwell.operator_behind(key, 'paused', paused_at) AS paused,
               tellwell.operator_behind(key, 'withdrawn', withdrawn_at) AS withdrawn,
               tellwell.operator_behind(key, 'recalled', recalled_at) AS recalled FROM tellwell.events WHERE id = %s
    """
    return one(conn, query, [event.id])


def recalls(conn: Conn, events: Sequence[Broadcast]) -> dict[int, dict[str, int]]:
    """For each that is recalled, a count of each outcome, among at most RECALLS_CHECKED notifications in all."""
    found: dict[int, dict[str, int]] = {each.id: {} for each in events if each.recalled_at}
    query = """
        SELECT e.id, outcome, count(*) FROM tellwell.events AS e,
               LATERAL (SELECT id, recalled_at FROM tellwell.inbox
                         WHERE event_id = ANY (tellwell.events_under(e.key)) LIMIT %s) AS i,
               tellwell.recall_of(i.id, coalesce(i.recalled_at, e.recalled_at))
         WHERE e.id = ANY (%s::bigint[]) GROUP BY 1, 2
    """
    for row in without_jit(conn, query, [RECALLS_CHECKED // len(found), id_array(found)]) if found else ():
        found[row["id"]][row["outcome"]] = row["count"]
    return found


def _lock(conn: Conn, key: str) -> None:
    query = "SELECT FROM tellwell.events WHERE key = %s AND step = 0 FOR NO KEY UPDATE"
    conn.execute(query, [calls.storable(key, "key")])


def _stamps(conn: Conn, key: str, recipients: list[str] | None) -> list[datetime | None]:
    """Every time that a control can store: the event's, and those of these recipients' notifications."""
    query = """
        SELECT ARRAY[paused_at, withdrawn_at, recalled_at] || ARRAY(
                   SELECT unnest(ARRAY[withdrawn_at, recalled_at]) FROM (
                       SELECT * FROM tellwell.inbox WHERE event_id = ANY (tellwell.events_under(e.key))
                          AND recipient_id = ANY (%s::text[]) ORDER BY id) AS theirs)
          FROM tellwell.events AS e WHERE key = %s AND step = 0
    """
    return scalar(conn, query, [calls.storable(recipients or [], "recipients"), key]) or []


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
    rows = without_jit(conn, query, [id_array(ids)])
    return [row | {"waiting": row["waiting"] + counts.get(row["id"], 0)} for row in rows]
