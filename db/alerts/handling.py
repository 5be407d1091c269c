"""What people do about alerts. Each function returns how many alerts it changed, and passes over resolved ones."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from db.alerts import reports
from db.core.connection import Conn, column, id_array, to_json


@dataclass(frozen=True, slots=True)
class Author:
    # As in the audit trail.
    actor: str
    # As the alert's readers see it.
    name: str | None = None


def acknowledge(conn: Conn, ids: Collection[int], author: Author) -> int:
    query = """
        UPDATE tellwell.alerts SET (acknowledged_at, acknowledged_by, acknowledged_name) = (%s, %s, %s)
         WHERE id = ANY (%s::bigint[]) AND resolved_at IS NULL AND acknowledged_at IS NULL RETURNING id
    """
    with _locked(conn, ids) as now:
        changed = column(conn, query, [now, author.actor, author.name, id_array(ids)])
        return _note(conn, changed, "acknowledged", by=author.actor)


def unacknowledge(conn: Conn, ids: Collection[int], author: Author) -> int:
    query = """
        UPDATE tellwell.alerts SET (acknowledged_at, acknowledged_by, acknowledged_name) = (NULL, NULL, NULL)
         WHERE id = ANY (%s::bigint[]) AND resolved_at IS NULL AND acknowledged_at IS NOT NULL RETURNING id
    """
    with _locked(conn, ids):
        return _note(conn, column(conn, query, [id_array(ids)]), "unacknowledged", by=author.actor)


def silence(conn: Conn, ids: Collection[int], length: timedelta, author: Author) -> int:
    """A silence that lasts longer stays as it is."""
    query = """
        WITH silenced AS (
            INSERT INTO tellwell.silences AS old
            SELECT key_name, fingerprint, %(until)s, %(actor)s, %(name)s FROM tellwell.alerts
             WHERE id = ANY (%(ids)s::bigint[]) AND resolved_at IS NULL
                ON CONFLICT (key_name, fingerprint) DO UPDATE
               SET (until, actor, actor_name) = (excluded.until, excluded.actor, excluded.actor_name)
             WHERE old.until < excluded.until
            RETURNING key_name, fingerprint
        )
        SELECT id FROM silenced JOIN tellwell.alerts USING (key_name, fingerprint) WHERE id = ANY (%(ids)s::bigint[])
    """
    with _locked(conn, ids) as now:
        until = (now + length).replace(microsecond=0)
        changed = column(
            conn, query, {"until": until, "actor": author.actor, "name": author.name, "ids": id_array(ids)}
        )
        return _note(conn, changed, "silenced", by=author.actor, until=until)


def unsilence(conn: Conn, ids: Collection[int], author: Author) -> int:
    """A silence outlasts its occurrence, so this takes resolved ones too."""
    chosen = "(key_name, fingerprint) IN (SELECT key_name, fingerprint FROM tellwell.alerts WHERE id = ANY (%s))"
    with _locked(conn, ids):
        return _delete_silences(conn, chosen, [list(ids)], by=author.actor)


def resolve(conn: Conn, ids: Collection[int], author: Author) -> int:
    """For an alert whose tool will never report its end. If the tool does speak of it again, it rings again."""
    query = "SELECT id FROM tellwell.alerts WHERE id = ANY (%s::bigint[]) AND resolved_at IS NULL"
    with _locked(conn, ids) as now:
        reports.resolve(conn, changed := column(conn, query, [id_array(ids)]), now, tells=True, actor=author.actor)
        return len(changed)


def end_silences(conn: Conn) -> int:
    """Those whose time is up."""
    with conn.transaction():
        keys = column(conn, "SELECT DISTINCT key_name FROM tellwell.silences WHERE until <= tellwell.now()")
        return _delete_silences(conn, "key_name = ANY (%s) AND until <= %s", [keys, reports.lock(conn, keys)], by=None)


@contextmanager
def _locked(conn: Conn, ids: Collection[int]) -> Iterator[datetime]:
    query = "SELECT DISTINCT key_name FROM tellwell.alerts WHERE id = ANY (%s::bigint[])"
    with conn.transaction():
        yield reports.lock(conn, column(conn, query, [id_array(ids)]))


def _delete_silences(conn: Conn, chosen: str, params: list[object], *, by: str | None) -> int:
    query = f"""
        WITH ended AS (DELETE FROM tellwell.silences WHERE {chosen} RETURNING key_name, fingerprint)
        SELECT (SELECT id FROM tellwell.alerts WHERE (key_name, fingerprint) = (ended.key_name, ended.fingerprint)
                 ORDER BY resolved_at DESC NULLS FIRST, id DESC LIMIT 1) FROM ended
    """
    return _note(conn, [each for each in column(conn, query, params) if each], "unsilenced", by=by)


def _note(conn: Conn, ids: Collection[int], what: str, **more: object) -> int:
    conn.execute("SELECT tellwell.note_alerts(%s::bigint[], %s, %s::jsonb)", [id_array(ids), what, to_json(more)])
    return len(ids)
