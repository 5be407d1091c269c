"""Schedules, those that fail first, and deleting one."""

from db.core.connection import Conn, Row, scalar
from db.delivery.history import audit
from db.steps import schedules
from db.support.paging import SIZE, Cursor, Page, page_of

# Without the event's content.
_SHOWN = """
    name, cron, timezone, until, since, published_through, key_name, last_key, last_error,
    event ->> 'kind' AS kind, event -> 'audiences' AS audiences, event -> 'recipients' AS recipients,
    event ->> 'bot' AS bot, last_error IS NULL OR check_at IS NULL AS is_well
"""
# Changes with anything that its author gave.
_VERSION = "md5(ROW(cron, timezone, until, event)::text)"


def page(conn: Conn, typed: str, after: Cursor | None = None) -> Page:
    query = f"""
        SELECT * FROM (SELECT {_SHOWN} FROM tellwell.schedules) AS s
         WHERE (is_well, name) > (%s, %s) AND strpos(lower(name COLLATE "default"), lower(%s)) > 0
         ORDER BY is_well, name LIMIT %s
    """
    return page_of(conn.execute(query, [*(after or (False, "")), typed, SIZE + 1]).fetchall(), "is_well", "name")


def find(conn: Conn, name: str) -> Row | None:
    query = f"SELECT {_SHOWN}, {_VERSION} AS version FROM tellwell.schedules WHERE name = %s"
    return conn.execute(query, [name]).fetchone()


def event(conn: Conn, seen: Row) -> Row | None:
    query = f"SELECT event FROM tellwell.schedules WHERE name = %(name)s AND {_VERSION} = %(version)s"
    found: Row | None = scalar(conn, query, seen)
    return found


def delete(conn: Conn, seen: Row, *, actor: str) -> bool:
    """False if it is gone, or is no longer as it was `seen`."""
    query = f"SELECT FROM tellwell.schedules WHERE name = %(name)s AND {_VERSION} = %(version)s FOR UPDATE"
    with conn.transaction():
        if not conn.execute(query, seen).rowcount:
            return False
        schedules.delete(conn, seen["name"])
        audit(conn, actor, "delete_schedule", name=seen["name"], cron=seen["cron"])
    return True
