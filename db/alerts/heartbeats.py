"""Stores pings, and fires the heartbeats that are late."""

import logging
from dataclasses import asdict, replace
from datetime import timedelta

from config import with_fields
from db.alerts import reports
from db.core.calls import Refusal
from db.core.connection import Conn, column, scalar
from db.keys import stored_keys
from domain.alerts.heartbeats import MOST_OF_A_KEY, Heartbeat, Ping, after_ping, resolved, when_late
from domain.keys.key import Key

log = logging.getLogger("tellwell.worker")

_READ = "SELECT name, every, grace, pinged_at, down_since, late_at FROM tellwell.heartbeats WHERE key_name = %s"
_AFTER_A_REFUSAL = timedelta(minutes=1)


def ping(conn: Conn, key: Key, given: Ping) -> None:
    reports.require_recipients(key)
    with conn.transaction():
        now = reports.lock(conn, [key.name])
        old = conn.execute(f"{_READ} AND name = %s", [key.name, given.name]).fetchone()
        count = "SELECT count(*) FROM tellwell.heartbeats WHERE key_name = %s"
        if old is None and scalar(conn, count, [key.name]) >= MOST_OF_A_KEY:
            raise Refusal("name", f"a key can have at most {MOST_OF_A_KEY:,} heartbeats")
        try:
            new, report = after_ping(Heartbeat(**old) if old else None, given, now)
        except ValueError as error:
            field, _, problem = str(error).partition(": ")
            raise Refusal(field, problem) from None
        _save(conn, key.name, new)
        if report:
            reports.apply(conn, key, [report], now)


def fire_late(conn: Conn, limit: int) -> int:
    """Returns for how many keys it did. A revoked key's heartbeats can get no ping, and are deleted."""
    query = "SELECT DISTINCT key_name FROM tellwell.heartbeats WHERE late_at <= tellwell.now() LIMIT %s"
    for name in (names := column(conn, query, [limit])):
        with conn.transaction():
            now = reports.lock(conn, [name])
            late = [Heartbeat(**row) for row in conn.execute(f"{_READ} AND late_at <= %s", [name, now])]
            if (key := stored_keys.named(conn, name)) is None:
                conn.execute("DELETE FROM tellwell.heartbeats WHERE key_name = %s", [name])
                continue
            fired = [when_late(each) for each in late]
            try:
                with conn.transaction():
                    reports.apply(conn, key, [report for _, report in fired], now)
                late = [heartbeat for heartbeat, _ in fired]
            except Refusal as refusal:
                log.error("A late heartbeat could not be told", extra=with_fields(key=name, error=str(refusal)))
                late = [replace(each, late_at=now + _AFTER_A_REFUSAL) for each in late]
            for heartbeat in late:
                _save(conn, name, heartbeat)
    return len(names)


def remove(conn: Conn, key_name: str, name: str, *, actor: str) -> bool:
    """For a job that no longer runs. Its alert resolves, and its next ping would bring it back."""
    delete = "DELETE FROM tellwell.heartbeats WHERE (key_name, name) = (%s, %s)"
    firing = "SELECT id FROM tellwell.alerts WHERE (key_name, fingerprint) = (%s, %s) AND resolved_at IS NULL"
    with conn.transaction():
        now = reports.lock(conn, [key_name])
        reports.resolve(
            conn, column(conn, firing, [key_name, resolved(name).fingerprint]), now, tells=True, actor=actor
        )
        return conn.execute(delete, [key_name, name]).rowcount == 1


def _save(conn: Conn, key_name: str, heartbeat: Heartbeat) -> None:
    query = """
        INSERT INTO tellwell.heartbeats
        VALUES (%(key_name)s, %(name)s, %(every)s, %(grace)s, %(pinged_at)s, %(down_since)s, %(late_at)s)
            ON CONFLICT (key_name, name) DO UPDATE SET (every, grace, pinged_at, down_since, late_at) = (
               excluded.every, excluded.grace, excluded.pinged_at, excluded.down_since, excluded.late_at)
    """
    conn.execute(query, asdict(heartbeat) | {"key_name": key_name})
