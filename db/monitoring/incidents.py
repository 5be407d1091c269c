"""Spans of trouble: those of the service and its senders, and the pauses of endpoints."""

from datetime import datetime

from db.core import clock_steps
from db.core.connection import Conn, Row, to_json
from db.monitoring import health, readings, workers
from domain.health import problems
from domain.health.incidents import OUTAGES, Incident, reconcile
from domain.health.problem import NO_WORKER

# While no worker runs, nobody can write down that none does.
_OF_THE_SERVICE = """(
    SELECT cause, sender, started_at, ended_at FROM tellwell.incidents
     WHERE address IS NULL AND coalesce(ended_at, 'infinity') >= %(since)s
     UNION ALL
    SELECT 'no_worker', NULL, noted_at, NULL FROM tellwell.watch WHERE noted_at < tellwell.now() - %(silence)s
)"""
# A problem may date itself from before its own last incident ended.
_BEGIN = """
    INSERT INTO tellwell.incidents (cause, sender, started_at, ended_at)
    SELECT cause, sender, greatest(started_at, (
               SELECT max(ended_at) FROM tellwell.incidents AS old
                WHERE address IS NULL AND coalesce(ended_at, 'infinity') >= new.started_at
                  AND old.cause = new.cause AND old.sender IS NOT DISTINCT FROM new.sender)), ended_at
      FROM json_populate_recordset(NULL::tellwell.incidents, %s::json) AS new
"""
_ONGOING = "address IS NULL AND coalesce(ended_at, 'infinity') = 'infinity'"
_END = f"""
    UPDATE tellwell.incidents SET ended_at = %s WHERE {_ONGOING} AND (cause, coalesce(sender, '')) IN (
        SELECT cause, coalesce(sender, '') FROM json_populate_recordset(NULL::tellwell.incidents, %s::json))
"""
# A look costs in proportion to the senders, so looks are a second further apart for each 200 of them. They must stay
# well within workers.SILENT_FOR, after which the gap would be taken for a time without workers.
_WATCH = """
    SELECT noted_at, set_config('idle_in_transaction_session_timeout', '5s', true), set_config('jit', 'off', true)
      FROM tellwell.watch
     WHERE (tellwell.now() >= noted_at AND tellwell.now()
            < noted_at + (SELECT least(count(*) / 200, 5) FROM tellwell.senders) * interval '1 s') IS NOT TRUE
       AND NOT tellwell.is_unchecked()
       FOR UPDATE SKIP LOCKED
"""


def bring_up_to_date(conn: Conn) -> None:
    """From the health model, unless another worker is doing so or it is too soon."""
    with conn.transaction():
        watch = conn.execute(_WATCH).fetchone()
        if watch is None:
            return
        clock_steps.absorb(conn, last_seen=watch["noted_at"])
        seen, last = health.snapshot(conn, count_waiting=False), watch["noted_at"]
        rows = conn.execute(f"SELECT cause, sender, started_at FROM tellwell.incidents WHERE {_ONGOING}")
        begun, over = reconcile([Incident(**row) for row in rows], problems(seen), seen.now)
        if last is not None and seen.now - last > workers.SILENT_FOR:
            begun.append(Incident(cause=NO_WORKER.name, sender=None, started_at=last, ended_at=seen.now))
        if begun:
            conn.execute(_BEGIN, [to_json(begun)])
        if over:
            conn.execute(_END, [seen.now, to_json(over)])
        if last is None or last.timestamp() // 60 != seen.now.timestamp() // 60:
            readings.take(conn, seen.now)
        conn.execute("UPDATE tellwell.watch SET noted_at = %s", [seen.now])


def since(conn: Conn, moment: datetime, *, senders: list[str] | None = None) -> list[Incident]:
    """Those of the service and its senders, or only these, that had not ended by then, the latest first."""
    query = f"""
        SELECT * FROM {_OF_THE_SERVICE} AS found WHERE sender IS NULL OR (sender = ANY (%(senders)s)) IS NOT FALSE
         ORDER BY started_at DESC, cause
    """
    asked = {"since": moment, "silence": workers.SILENT_FOR, "senders": senders}
    return [Incident(**row) for row in conn.execute(query, asked)]


def met_by(conn: Conn, delivery: Row) -> list[Incident]:
    """The outages of its sender, and of all, while it was due. It has the fields of a row of `deliveries`."""
    query = f"""
        SELECT * FROM {_OF_THE_SERVICE} AS found
         WHERE cause = ANY (%(causes)s) AND coalesce(sender, %(sender)s) = %(sender)s
           AND coalesce(ended_at, 'infinity') > %(since)s
           AND greatest(started_at, %(since)s) <= least(%(finished_at)s, %(deadline)s, tellwell.now())
         ORDER BY started_at, cause LIMIT 50
    """
    due = max(delivery["due_at"], delivery["created_at"])
    asked = {**delivery, "since": due, "silence": workers.SILENT_FOR, "causes": OUTAGES}
    return [Incident(**row) for row in conn.execute(query, asked)]
