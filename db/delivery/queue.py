"""Which of a sender's deliveries are to go next."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from db.core.connection import Conn, Row, column, id_array, one
from domain.delivery.turns import Queued, in_turns

# Given a sender, the time and a limit.
Queue = Callable[[Conn, str, datetime, int], list[int]]

_LAST_LEVEL = 9
_BOOKMARK_LASTS = timedelta(seconds=1)
# More than a sender sends in that time.
_MOST_LISTED = 3000
# That many broadcasts take turns, and what comes after them waits until one of them is done.
_MOST_BROADCASTS = 50

# For a WITH RECURSIVE: the senders with deliveries in the queue, and a null. It skips through an index from one to the
# next, so an idle sender costs nothing.
QUEUED_SENDERS = """
    queued (name) AS (
        SELECT min(sender) FROM tellwell.deliveries WHERE finished_at IS NULL AND NOT on_wire
         UNION ALL
        SELECT (SELECT min(sender) FROM tellwell.deliveries
                 WHERE finished_at IS NULL AND NOT on_wire AND sender > queued.name)
          FROM queued WHERE name IS NOT NULL
    )
"""

# Passes over deliveries that an erasure is deleting, which would otherwise fill the head of the queue.
_UNLESS_BEING_ERASED = "FOR KEY SHARE SKIP LOCKED"
_FIRST_AT_READY_ENDPOINTS = f"""
    SELECT d.* FROM tellwell.endpoints AS e CROSS JOIN LATERAL (
        SELECT id, priority, not_before, coalesce(event_id, 0) AS event FROM tellwell.deliveries
         WHERE waits_on = e.address AND sender = e.sender ORDER BY priority, not_before, id LIMIT 1) AS d
     WHERE e.has_waiting AND e.sender = %(sender)s AND e.ready_at <= %(now)s
       AND EXISTS (SELECT FROM tellwell.deliveries WHERE id = d.id {_UNLESS_BEING_ERASED})
"""

# `shared_level` is the most urgent priority at which a broadcast is first in line, and something else is due too.
_NEXT = f"""
    WITH ready AS MATERIALIZED (
        SELECT d.* FROM generate_series(0, %(level)s::integer) AS level CROSS JOIN LATERAL (
            SELECT id, priority, not_before, coalesce(event_id, 0) AS event, check_at FROM tellwell.deliveries
             WHERE sender = %(sender)s AND priority = level AND check_at <= %(now)s
               AND (check_at, coalesce(event_id, 0), id) >= (
                       CASE WHEN level = %(level)s AND %(from_at)s::timestamptz IS NOT NULL
                            THEN %(from_at)s ELSE '-infinity' END, %(from_event)s::bigint, %(from_id)s::bigint)
             ORDER BY check_at, coalesce(event_id, 0), id LIMIT %(limit)s {_UNLESS_BEING_ERASED}) AS d
    ), waiting AS MATERIALIZED ({_FIRST_AT_READY_ENDPOINTS}
    ), chosen AS (
        SELECT id, priority, not_before FROM ready UNION ALL SELECT id, priority, not_before FROM waiting
         ORDER BY priority, not_before, id LIMIT %(limit)s
    ), heads AS (
        SELECT DISTINCT ON (priority) * FROM ready ORDER BY priority, check_at, event, id
    ), shared AS (
        SELECT min(priority) AS level FROM heads AS h
         WHERE priority <= (SELECT max(priority) FROM chosen) AND CASE
               WHEN EXISTS (SELECT FROM waiting WHERE priority = h.priority AND event <> h.event) OR (
                    SELECT true FROM tellwell.deliveries
                     WHERE sender = %(sender)s AND priority = h.priority AND check_at <= %(now)s
                       AND (check_at, coalesce(event_id, 0)) > (h.check_at, h.event)
                     ORDER BY check_at, coalesce(event_id, 0) LIMIT 1)
               THEN (SELECT true FROM tellwell.deliveries
                      WHERE sender = %(sender)s AND priority = h.priority AND check_at = h.check_at
                        AND coalesce(event_id, 0) = h.event AND id >= h.id
                      ORDER BY coalesce(event_id, 0), id OFFSET tellwell.largest_small_event() LIMIT 1) END
    )
    SELECT ARRAY(SELECT id FROM chosen) AS ids, shared.level AS shared_level,
           (SELECT count(*) FROM chosen WHERE priority < shared.level) AS more_urgent,
           ARRAY(SELECT id FROM ready WHERE priority = %(level)s) AS at_level,
           h.check_at AS first_at, h.event AS first_event, h.id AS first_id,
           (SELECT last_value FROM tellwell.rewinds) AS rewinds
      FROM shared LEFT JOIN heads AS h ON h.priority = %(level)s
"""

# Steps from one event's due deliveries to the next event's, reading only as many of each as one claim can need.
_EVENTS = f"""
    WITH RECURSIVE runs (check_at, event, kind, ids, times, is_broadcast, small, broadcasts) AS (
        SELECT '-infinity'::timestamptz, 0::bigint, ''::text COLLATE "C", '{{}}'::bigint[], '{{}}'::timestamptz[],
               false, 0, 0
         UNION ALL
        SELECT head.check_at, head.event, head.kind COLLATE "C", run.ids, run.times, run.is_broadcast,
               small + CASE WHEN run.is_broadcast THEN 0 ELSE cardinality(run.ids) END,
               broadcasts + run.is_broadcast::integer
          FROM runs CROSS JOIN LATERAL (
               SELECT check_at, coalesce(event_id, 0) AS event, id, kind FROM tellwell.deliveries
                WHERE sender = %(sender)s AND priority = %(level)s AND check_at <= %(now)s
                  AND (check_at, coalesce(event_id, 0)) > (runs.check_at, runs.event)
                ORDER BY 1, 2, 3 LIMIT 1 {_UNLESS_BEING_ERASED}) AS head
         CROSS JOIN LATERAL (
               SELECT array_agg(id) AS ids, array_agg(not_before) AS times,
                      count(*) > tellwell.largest_small_event() AS is_broadcast
                 FROM (SELECT id, not_before FROM tellwell.deliveries
                        WHERE sender = %(sender)s AND priority = %(level)s AND check_at = head.check_at
                          AND coalesce(event_id, 0) = head.event AND id >= head.id ORDER BY coalesce(event_id, 0), id
                        LIMIT greatest(%(limit)s / (broadcasts + 1), tellwell.largest_small_event()) + 1) AS d) AS run
         WHERE small < %(limit)s AND broadcasts < {_MOST_BROADCASTS}
    )
    SELECT event, ids, times, is_broadcast, kind = ANY (ARRAY(SELECT name FROM tellwell.kinds WHERE ordered)) AS ordered
      FROM runs
     UNION ALL
    SELECT NULL, ARRAY[id], ARRAY[not_before], false, false FROM ({_FIRST_AT_READY_ENDPOINTS}) AS waiting
     WHERE priority = %(level)s
"""

# For each delivery of an ordered kind, the older ones that these events have queued for the same chat.
_EARLIER_IN_CHAT = """
    SELECT d.id, array_agg(earlier.id ORDER BY earlier.not_before, earlier.id) AS earlier
      FROM tellwell.deliveries AS d CROSS JOIN tellwell.address_of(d.recipient_id, d.sender) AS link
     CROSS JOIN LATERAL (
           SELECT d.recipient_id UNION SELECT other COLLATE "C"
             FROM (SELECT link.address UNION SELECT tellwell.current_address(d.sender, link.address)) AS chat (name),
                  tellwell.recipients_at(d.sender, chat.name) AS other) AS sharing (id)
     CROSS JOIN LATERAL (SELECT i.id FROM unnest(%(events)s::bigint[]) AS passed, LATERAL (
                                SELECT id FROM tellwell.inbox WHERE event_id = passed AND recipient_id = sharing.id
                                OFFSET 0) AS i WHERE passed <> d.event_id) AS i
     CROSS JOIN LATERAL (SELECT * FROM tellwell.deliveries WHERE inbox_id = i.id OFFSET 0) AS earlier
     WHERE d.id = ANY (%(ids)s::bigint[]) AND d.kind = ANY (ARRAY(SELECT name FROM tellwell.kinds WHERE ordered))
       AND earlier.sender = d.sender AND earlier.check_at <= %(now)s
       AND (earlier.not_before, earlier.id) < (d.not_before, d.id)
     GROUP BY d.id
"""

# The revisions of recalled notifications that can go now. A pause lets them, since they only take something back.
# The order is that of the index `deliveries_holding_their_place`, which leaves out what has never been tried.
RECALLS_DUE = """
    SELECT id, sender FROM tellwell.deliveries AS d
     WHERE state = 'pending' AND address IS NOT NULL AND purpose = 'revision'
       AND coalesce(check_at, (SELECT ready_at FROM tellwell.endpoints
                                WHERE address = d.waits_on AND sender = d.sender)) <= (SELECT tellwell.now())
       AND coalesce((SELECT recalled_at FROM tellwell.events WHERE id = d.event_id),
                    (SELECT recalled_at FROM tellwell.inbox WHERE id = d.inbox_id)) IS NOT NULL
     ORDER BY address, sender, due_at, id
"""


def recalls_due(conn: Conn, sender: str, limit: int) -> list[int]:
    return column(conn, f"SELECT id FROM ({RECALLS_DUE}) AS due WHERE sender = %s LIMIT %s", [sender, limit])


def due(conn: Conn, sender: str, now: datetime, limit: int) -> list[int]:
    """By priority, then age, except that broadcasts take turns with what is behind them.

    Of all that wait on one endpoint, only the first counts, once that is ready.
    """
    found = _next(conn, sender, now, limit)
    ids: list[int] = found["ids"]
    if found["shared_level"] is None:
        return ids
    params = {"sender": sender, "now": now, "limit": limit, "level": found["shared_level"]}
    return list(dict.fromkeys([*ids[: found["more_urgent"]], *_taking_turns(conn, params, limit), *ids]))[:limit]


def _taking_turns(conn: Conn, params: Row, limit: int) -> list[int]:
    """A delivery that passes a broadcast brings along, ahead of itself, what that has for the same chat."""
    small: list[Queued] = []
    broadcasts: list[list[Queued]] = []
    ordered: list[Row] = []
    for run in conn.execute(_EVENTS, params):
        queued = list(zip(run["times"], run["ids"], strict=True))
        if not run["is_broadcast"]:
            small += queued
        else:
            broadcasts.append(queued)
            ordered += [run] if run["ordered"] else []
    ids = [each for _, each in in_turns(small, broadcasts)[:limit]]
    if not ordered:
        return ids
    passing = {"ids": id_array(set(ids) - set(ordered[0]["ids"])), "events": id_array(run["event"] for run in ordered)}
    earlier = {row["id"]: row["earlier"] for row in conn.execute(_EARLIER_IN_CHAT, params | passing)}
    return [each for later in ids for each in (*earlier.get(later, ()), later)]


def due_among(notification_ids: Collection[int], conn: Conn, sender: str, now: datetime, limit: int) -> list[int]:
    return column(
        conn,
        """
        SELECT d.id FROM unnest(%s::bigint[]) AS wanted (id)
          JOIN tellwell.deliveries AS d ON d.id = tellwell.latest_delivery(wanted.id)
          LEFT JOIN tellwell.endpoints AS e ON e.address = d.waits_on AND e.sender = d.sender
         WHERE d.sender = %s AND coalesce(d.check_at, e.ready_at) <= %s
         ORDER BY priority, not_before, d.id LIMIT %s
        """,
        [id_array(notification_ids), sender, now, limit],
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class _Place:
    level: int
    # The `check_at`, event and id of the delivery to read on from.
    start: tuple[datetime, int, int]
    listed: frozenset[int]
    rewinds: int


class Bookmark:
    """`due`, for one sender's claims, without passing each time over what has left the queue.

    PostgreSQL cannot clear that away while any transaction is left open. So the backlog of one priority is listed once
    a second, and a claim reads on from where the last one began. A delivery that is published meanwhile with an earlier
    time waits for the next listing. Nothing committed after it can pass it, since only what was listed is taken so.
    """

    def __init__(self) -> None:
        self._listed_at: datetime | None = None
        self._place: _Place | None = None

    def due(self, conn: Conn, sender: str, now: datetime, limit: int) -> list[int]:
        """The caller holds the sender's lock, and so does whoever rewinds that sender's queue."""
        if self._listed_at is None or not self._listed_at <= now < self._listed_at + _BOOKMARK_LASTS:
            self._place, self._listed_at = _backlog(conn, sender, now, limit), now
        if place := self._place:
            found = _next(conn, sender, now, limit, place)
            at_level = found["at_level"]
            is_listed = len(at_level) == limit and place.listed.issuperset(at_level)
            if is_listed and found["rewinds"] == place.rewinds and found["shared_level"] is None:
                self._place = replace(place, start=(found["first_at"], found["first_event"], found["first_id"]))
                ids: list[int] = found["ids"]
                return ids
            self._place = None
        return due(conn, sender, now, limit)


def _next(conn: Conn, sender: str, now: datetime, limit: int, place: _Place | None = None) -> Row:
    """With a place, what is more urgent is read from its start, and what is less urgent is not read."""
    level, (at, event, first) = (place.level, place.start) if place else (_LAST_LEVEL, (None, 0, 0))
    start = {"from_at": at, "from_event": event, "from_id": first}
    return one(conn, _NEXT, {"sender": sender, "now": now, "limit": limit, "level": level} | start)


def _backlog(conn: Conn, sender: str, now: datetime, limit: int) -> _Place | None:
    """Of the most urgent priority that has more than one claim can take."""
    row = conn.execute(
        f"""
        SELECT level, ids, first_at, events[1] AS first_event, (SELECT last_value FROM tellwell.rewinds) AS rewinds
          FROM generate_series(0, {_LAST_LEVEL}) AS level CROSS JOIN LATERAL (
               SELECT array_agg(id) AS ids, array_agg(event) AS events, min(check_at) AS first_at FROM (
                      SELECT check_at, coalesce(event_id, 0) AS event, id FROM tellwell.deliveries
                       WHERE sender = %s AND priority = level AND check_at <= %s
                       ORDER BY 1, 2, 3 LIMIT {_MOST_LISTED}) AS d) AS backlog
         WHERE cardinality(ids) > %s LIMIT 1
        """,
        [sender, now, limit],
    ).fetchone()
    if row is None:
        return None
    start = (row["first_at"], row["first_event"], row["ids"][0])
    return _Place(level=row["level"], start=start, listed=frozenset(row["ids"]), rewinds=row["rewinds"])
