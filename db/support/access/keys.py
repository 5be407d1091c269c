"""Keys as staff see them, what depends on one, and revoking the one that was shown."""

from db.core.connection import Conn, Row, one
from db.keys import stored_keys
from db.support.deliveries import waiting
from db.support.paging import SIZE, Cursor, Page, page_of

_KEYS = "SELECT * FROM tellwell.keys WHERE revoked_at IS NULL"


def page(conn: Conn, typed: str, after: Cursor | None = None) -> Page:
    query = f"{_KEYS} AND name > %s AND strpos(lower(concat(name, ' ', bot)), lower(%s)) > 0 ORDER BY name LIMIT %s"
    return page_of(conn.execute(query, [after[0] if after else "", typed, SIZE + 1]).fetchall(), "name")


def find(conn: Conn, name: str) -> Row | None:
    return conn.execute(f"{_KEYS} AND name = %s", [name]).fetchone()


def dependants(conn: Conn, name: str) -> Row:
    query = """
        SELECT (SELECT count(*) FROM tellwell.schedules WHERE key_name = %(name)s AND check_at IS NOT NULL)
                   AS schedules,
               (SELECT count(*) FROM tellwell.heartbeats WHERE key_name = %(name)s) AS heartbeats
    """
    return one(conn, query, {"name": name}) | {"waiting": waiting.preview(conn, waiting.Selection(key=name)).total}


def revoke(conn: Conn, seen: Row, *, actor: str) -> bool:
    """False if it was revoked meanwhile. Otherwise every process refuses it by the time this returns."""
    with conn.transaction():
        # A revoked key's name can be given again, so only the hash says which key was meant.
        if not conn.execute(f"{_KEYS} AND secret_hash = %(secret_hash)s FOR UPDATE", seen).rowcount:
            return False
        stored_keys.revoke(conn, seen["name"], actor=actor)
    stored_keys.wait_for_keyrings()
    return True
