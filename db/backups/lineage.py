"""Keeps the record of where the database is, and acts when it turns out to have gone back in time."""

import logging
from datetime import datetime

from config import with_fields
from db.core.connection import Conn, Row, brief_transaction, now, one, scalar
from db.senders import registry
from db.steps import schedules
from domain.backups.lineage import Pulse, Whereabouts, has_lost_writes

log = logging.getLogger("tellwell.worker")

_SCHEDULES_AT_ONCE = 500
_BEAT = """
    UPDATE tellwell.pulse AS p SET at = greatest(at, clock_timestamp()), is_synchronous = tellwell.is_synchronous()
      FROM tellwell.lineage AS l
     WHERE p.only_row AND l.only_row AND NOT tellwell.is_unchecked()
       AND (name::text = %(name)s AND at < %(at)s) IS NOT TRUE
    RETURNING name::text, at
"""
_READ = """
    SELECT name::text, at, is_synchronous, clock_timestamp() AS now,
           json_build_object('written_by', written_by::text, 'database', l.database::bigint, 'timeline', l.timeline,
                             'folder', l.folder) AS left,
           json_build_object('written_by', l.xmin::text, 'database', w.database::bigint, 'timeline', w.timeline,
                             'folder', w.folder) AS found
      FROM tellwell.lineage AS l JOIN tellwell.pulse USING (only_row), tellwell.whereabouts() AS w
"""
# What waits for a time that has yet to come cannot have gone. A pause or a missing link may have ended at any time.
_DOUBT_DELIVERIES = """
    SELECT tellwell.doubt_after_restore(ARRAY(
        SELECT id FROM tellwell.deliveries AS d
         WHERE state IN ('pending', 'sending') AND purpose = 'notification' AND not_before <= %(now)s
           AND (id <= (SELECT last_value FROM tellwell.ids_skipped_after) OR id > %(newest)s)
           AND (reason IN ('event_paused', 'awaiting_link') OR coalesce(
                check_at, (SELECT check_at FROM tellwell.deliveries WHERE id = d.digest_id), %(now)s) <= %(now)s)))
"""
# A follow-up's time counts from the step before it, which may itself have gone in the lost time.
_DOUBT_STEPS = """
    UPDATE tellwell.steps SET doubted_until = %(now)s WHERE event_id = ANY (ARRAY(
        SELECT event_id FROM (
            SELECT event_id, first_value(coalesce(CASE WHEN local_time IS NULL THEN due_at END, check_at)) OVER chain
                             + coalesce(sum(after) OVER chain - coalesce(first_value(after) OVER chain, '0'), '0') AS at
              FROM tellwell.steps WHERE ended_at IS NULL WINDOW chain AS (PARTITION BY key ORDER BY number)) AS timed
         WHERE at <= %(now)s))
"""


def begin(conn: Conn) -> None:
    """From then on a restore is noticed, even of a backup that is taken before any worker has run."""
    if not scalar(conn, "SELECT EXISTS (SELECT FROM tellwell.lineage)"):
        accept(conn)
        # This may be an old backup of an earlier version, and ids must skip all the time since its workers ran.
        conn.execute(
            """
            UPDATE tellwell.pulse SET at = least(at, coalesce(
                (SELECT noted_at FROM tellwell.watch), (SELECT min(applied_at) FROM tellwell.migrations)))
            """
        )


def check(conn: Conn, remembered: Pulse | None) -> Pulse:
    """Notes that a worker runs, after dealing with any restore. The caller remembers the answer for the next time."""
    known = {"name": remembered and remembered.name, "at": remembered and remembered.at}
    if row := conn.execute(_BEAT, known).fetchone():
        return Pulse(**row)
    with brief_transaction(conn):
        _take_turn(conn)
        if (row := conn.execute(_READ).fetchone()) and _has_lost_writes(row, remembered):
            since, doubted = absorb(conn)
            log.warning("The database has been restored", extra=with_fields(lost_since=since, doubted=doubted))
        return accept(conn)


def is_unchecked(conn: Conn) -> bool:
    return bool(scalar(conn, "SELECT tellwell.is_unchecked()"))


def accept(conn: Conn) -> Pulse:
    """Takes the database to be whole, where it now is."""
    with conn.transaction():
        _take_turn(conn)
        conn.execute(
            """
            INSERT INTO tellwell.lineage DEFAULT VALUES ON CONFLICT DO NOTHING;
            UPDATE tellwell.lineage SET server_start = pg_postmaster_start_time(),
                   (database, timeline, folder) = (SELECT * FROM tellwell.whereabouts());
            -- Apart, since only now is the row's xmin that of this transaction.
            UPDATE tellwell.lineage SET written_by = xmin;
            INSERT INTO tellwell.pulse AS old VALUES (true, clock_timestamp(), tellwell.is_synchronous())
                ON CONFLICT (only_row)
                DO UPDATE SET at = greatest(old.at, excluded.at), is_synchronous = excluded.is_synchronous
            """,
            prepare=False,
        )
        return Pulse(**one(conn, "SELECT (SELECT name::text FROM tellwell.lineage), at FROM tellwell.pulse"))


def absorb(conn: Conn) -> tuple[datetime, int]:
    """Takes the database to have lost writes. Says when its record ends, and how many notifications are in doubt."""
    with conn.transaction():
        _take_turn(conn)
        registry.lock_all(conn)
        conn.execute("SELECT tellwell.skip_ids()")
        at, newest = now(conn), scalar(conn, "SELECT last_value FROM tellwell.notification_ids")
        # First, since what the schedules owe by now may have gone too.
        while schedules.publish_due(conn, at, _SCHEDULES_AT_ONCE):
            pass
        doubted: int = scalar(conn, _DOUBT_DELIVERIES, {"now": at, "newest": newest})
        conn.execute(_DOUBT_STEPS, {"now": at})
        last_known = """
            SELECT least(%s, coalesce(noted_at, (SELECT published_at FROM tellwell.events ORDER BY id DESC LIMIT 1)))
              FROM tellwell.watch
        """
        told = {"since": scalar(conn, last_known, [at]), "now": at, "doubted": doubted}
        begin(conn)
        conn.execute(
            """
            WITH incident AS (
                INSERT INTO tellwell.incidents (cause, started_at, ended_at) VALUES ('restored', %(since)s, %(now)s)
            ), watched AS (
                -- Or the lost time would go on record as one without a worker, which nobody knows.
                UPDATE tellwell.watch SET noted_at = %(now)s
            )
            UPDATE tellwell.lineage SET lost_since = %(since)s, restored_at = %(now)s, doubted = %(doubted)s
            """,
            told,
        )
        accept(conn)
    return told["since"], doubted


def _take_turn(conn: Conn) -> None:
    conn.execute("LOCK TABLE tellwell.pulse IN EXCLUSIVE MODE")


def _has_lost_writes(row: Row, remembered: Pulse | None) -> bool:
    return has_lost_writes(
        Whereabouts(**row["left"]),
        Whereabouts(**row["found"]),
        Pulse(row["name"], row["at"]),
        remembered=remembered,
        was_synchronous=row["is_synchronous"],
        now=row["now"],
    )
