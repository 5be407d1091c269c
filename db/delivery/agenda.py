"""Which senders have work that nothing announces. One statement finds that out for all of them."""

from dataclasses import dataclass

from db.core.connection import Conn
from db.delivery import rechecks
from db.delivery.fallback import WAITS_FOR_SENDER_FROM
from db.delivery.queue import QUEUED_SENDERS, RECALLS_DUE
from db.senders.registry import BY_INDEX_ONLY


@dataclass(frozen=True, slots=True, kw_only=True)
class Pending:
    sender: str
    is_bot: bool
    # For `actors/upkeep/sweep.py`.
    has_chores: bool
    is_due: bool
    is_held: bool
    # It has deliveries open, and a probe may be what they wait for.
    is_in_trouble: bool
    # Of its current credential.
    fingerprint: str | None
    # How many requests other workers have begun within the last second, and still have out.
    out_elsewhere: int


# OFFSET 0 keeps each EXISTS an index lookup. Without it, the planner may hash the whole queue.
_PENDING = f"""
    WITH RECURSIVE clock AS MATERIALIZED (SELECT tellwell.now() AS now), {QUEUED_SENDERS}, leased AS MATERIALIZED (
        SELECT (SELECT sender FROM tellwell.deliveries WHERE id = delivery_id) AS name,
               lease_until <= now AS has_lapsed,
               worker <> %(worker)s AND started_at > now - interval '1 s' AS is_elsewhere
          FROM tellwell.attempts, clock WHERE lease_until IS NOT NULL
    ), work (name, has_chores, is_due, hold, is_failing, is_elsewhere) AS (
        SELECT queued.name,
               EXISTS (SELECT FROM tellwell.deliveries
                        WHERE sender = queued.name AND finished_at IS NULL AND NOT on_wire AND deadline <= now
                       OFFSET 0)
               OR hold IS NOT NULL AND EXISTS (
                   SELECT FROM tellwell.deliveries
                    WHERE sender = queued.name AND fallback IS NOT NULL AND NOT outwaits_hold
                      AND (check_at IS NOT NULL OR waits_on IS NOT NULL)
                      AND {WAITS_FOR_SENDER_FROM} <= now OFFSET 0),
               EXISTS (SELECT FROM generate_series(0, 9) AS level, LATERAL (
                           SELECT FROM tellwell.deliveries
                            WHERE sender = queued.name AND priority = level AND check_at <= now LIMIT 1) AS head)
               OR EXISTS (SELECT FROM tellwell.endpoints
                           WHERE has_waiting AND sender = queued.name AND ready_at <= now OFFSET 0),
               hold, is_failing, false
          FROM queued CROSS JOIN clock LEFT JOIN LATERAL (
               SELECT (tellwell.hold_of(s, now)).reason AS hold, failures > 0 AS is_failing
                 FROM tellwell.senders AS s WHERE s.name = queued.name OFFSET 0) AS s ON true
         WHERE name IS NOT NULL
         UNION ALL
        SELECT name, has_lapsed, false, NULL, false, is_elsewhere FROM leased
         UNION ALL
        SELECT name, true, false, NULL, false, false FROM tellwell.senders AS s, clock
         WHERE EXISTS (SELECT FROM tellwell.sent_messages WHERE sender = s.name AND check_at <= now OFFSET 0)
            OR EXISTS (SELECT FROM tellwell.deliveries WHERE sender = s.name AND touched AND NOT on_wire OFFSET 0)
         UNION ALL
        SELECT DISTINCT sender, true, false, NULL, false, false FROM ({RECALLS_DUE} LIMIT 1000) AS recalls
         WHERE (SELECT paused_at FROM tellwell.sending_pause) IS NOT NULL
         UNION ALL
        SELECT DISTINCT sender, true, false, NULL, false, false FROM tellwell.rechecks WHERE delivery_id IS NOT NULL
         UNION ALL
        SELECT sender, true, false, NULL, false, false FROM tellwell.endpoints AS e, clock
         WHERE has_waiting AND ready_at <= now
           AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on = e.address AND sender = e.sender OFFSET 0)
    )
    SELECT name AS sender, bool_or(has_chores) AS has_chores, bool_or(is_due) AS is_due, count(hold) > 0 AS is_held,
           bool_or(is_failing OR hold <> 'sending_paused') IS TRUE AS is_in_trouble,
           count(*) FILTER (WHERE is_elsewhere) AS out_elsewhere,
           (tellwell.current_credential(name)).fingerprint,
           EXISTS (SELECT FROM tellwell.routes AS r WHERE r.name = work.name AND channel = 'telegram') AS is_bot
      FROM work GROUP BY name HAVING bool_or(has_chores OR is_due OR is_failing OR hold IS NOT NULL)
"""


def read(conn: Conn, *, worker: str) -> list[Pending]:
    rechecks.resolve(conn)
    with conn.transaction():
        conn.execute(f"SELECT {BY_INDEX_ONLY}")
        return [Pending(**row) for row in conn.execute(_PENDING, {"worker": worker})]
