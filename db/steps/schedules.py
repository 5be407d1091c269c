"""Stores schedules, and publishes their occurrences."""

import logging
from dataclasses import replace
from datetime import datetime, timedelta

from psycopg.errors import LockNotAvailable

from config import with_fields
from db.core import calls
from db.core.calls import Json, Refusal, storable
from db.core.connection import Conn, Row, now, read_as, scalar, to_json
from domain.steps.schedule import Schedule

log = logging.getLogger("tellwell.worker")

_TRY_AGAIN_AFTER = timedelta(seconds=1)
_COLUMNS = "name, cron, timezone, since, until, published_through"


def put(conn: Conn, name: str, body: object) -> Json:
    """As the SQL function, but the answer always has the coming times."""
    with conn.transaction():
        calls.call(conn, "SELECT tellwell.put_schedule(%s, %s::jsonb)", storable(name, "name"), calls.body_json(body))
        query = f"SELECT {_COLUMNS} FROM tellwell.schedules WHERE name = %s AND coming IS NULL"
        if row := conn.execute(query, [name]).fetchone():
            schedule, at = read_as(Schedule, row), now(conn)
            check_at = at if schedule.due(at) else schedule.next_at(at)
            _save(conn, [{"name": name, "check_at": check_at, "coming": schedule.coming(at)}])
        return get(conn, name)


def get(conn: Conn, name: str) -> Json:
    return calls.call(conn, "SELECT tellwell.get_schedule(%s)", storable(name, "name"))


def delete(conn: Conn, name: str) -> Json:
    return calls.call(conn, "SELECT tellwell.delete_schedule(%s)", storable(name, "name"))


def page(conn: Conn, *, cursor: str | None = None, limit: int = 100) -> Json:
    return calls.call(conn, "SELECT tellwell.list_schedules(%s, %s::integer)", storable(cursor, "cursor"), limit)


def publish_due(conn: Conn, at: datetime, limit: int) -> int:
    """In the caller's transaction, so that an occurrence and the record of it are stored together."""
    query = f"""
        SELECT {_COLUMNS} FROM tellwell.schedules WHERE check_at <= %s ORDER BY check_at LIMIT %s FOR UPDATE SKIP LOCKED
    """
    rows = conn.execute(query, [at, limit]).fetchall()
    if rows:
        _save(conn, [{"name": row["name"]} | _publish(conn, row["name"], read_as(Schedule, row), at) for row in rows])
    return len(rows)


def _publish(conn: Conn, name: str, schedule: Schedule, at: datetime) -> Row:
    query = "SELECT tellwell.publish_occurrence(s, %s, %s, %s) FROM tellwell.schedules AS s WHERE name = %s"
    outcome: Row = {}
    check_at = schedule.next_at(at)
    for each in schedule.due(at):
        try:
            with calls.refusals(), conn.transaction():
                outcome = {"last_key": scalar(conn, query, [each.reading, each.moment, each.next_reading, name])}
        # Its kind or its bot may have been removed since.
        except Refusal as refusal:
            log.error("A schedule could not publish", extra=with_fields(schedule=name, error=str(refusal)))
            outcome = {"last_error": str(refusal)}
        # An application's open transaction has its key or its action, and must not hold up the others.
        except LockNotAvailable:
            check_at = at + _TRY_AGAIN_AFTER
            break
        schedule = replace(schedule, published_through=each.reading)
    timing = {"check_at": check_at, "coming": schedule.coming(at)}
    return outcome | timing | {"published_through": schedule.published_through}


def _save(conn: Conn, rows: list[Row]) -> None:
    query = """
        UPDATE tellwell.schedules AS s
           SET check_at = new.check_at, coming = new.coming, last_key = coalesce(new.last_key, s.last_key),
               published_through = coalesce(new.published_through, s.published_through),
               last_error = CASE WHEN new.last_key IS NULL THEN coalesce(new.last_error, s.last_error) END
          FROM json_populate_recordset(NULL::tellwell.schedules, %s::json) AS new WHERE s.name = new.name
    """
    conn.execute(query, [to_json(rows)])
