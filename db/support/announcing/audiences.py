"""Audiences and their members, and an operator's changes to them."""

from db.core.connection import Conn, Row
from db.delivery.history import audit
from db.steps import audiences
from db.support.paging import SIZE, Cursor, Page, page_of

_SHOWN = "name, created_at, tellwell.audience_json(a) AS about"
# Sorts after any other character, so that a search for a beginning is a range of the index.
_LAST_CHARACTER = "\U0010ffff"


def page(conn: Conn, typed: str, after: Cursor | None = None) -> Page:
    query = f"""
        SELECT {_SHOWN} FROM tellwell.audiences AS a WHERE name = ANY (ARRAY(
            SELECT name FROM tellwell.audiences
             WHERE name > %s AND strpos(lower(label || ' ' || name COLLATE "default"), lower(%s)) > 0
             ORDER BY name LIMIT %s))
         ORDER BY name
    """
    rows = conn.execute(query, [after[0] if after else "", typed, SIZE + 1])
    return page_of([row | row["about"] for row in rows], "name")


def find(conn: Conn, name: str) -> Row | None:
    row = conn.execute(f"SELECT {_SHOWN} FROM tellwell.audiences AS a WHERE name = %s", [name]).fetchone()
    return row and row | row["about"]


def members(conn: Conn, name: str, beginning: str, after: Cursor | None = None, *, have_left: bool = False) -> Page:
    query = """
        SELECT recipient_id, joined_at FROM tellwell.members
         WHERE audience = %s AND has_left = %s AND recipient_id BETWEEN %s AND %s AND recipient_id > %s
         ORDER BY recipient_id LIMIT %s
    """
    asked = [name, have_left, beginning, beginning + _LAST_CHARACTER, after[0] if after else "", SIZE + 1]
    with conn.transaction():
        # An audience that has just been filled has no statistics, and would be read whole and sorted.
        conn.execute("SELECT set_config('enable_sort', 'off', true), set_config('jit', 'off', true)")
        return page_of(conn.execute(query, asked, prepare=False).fetchall(), "recipient_id")


def membership(conn: Conn, name: str, recipient: str) -> Row | None:
    query = "SELECT joined_at, has_left FROM tellwell.members WHERE audience = %s AND recipient_id = %s"
    return conn.execute(query, [name, recipient]).fetchone()


def change_member(conn: Conn, audience: Row, recipient: str, *, seen: Row | None, actor: str) -> bool:
    """Removes them if they were `seen` as a member, and else adds them. False if they or the audience have changed."""
    name = audience["name"]
    with conn.transaction():
        query = "SELECT true FROM tellwell.audiences WHERE name = %s AND created_at = %s FOR KEY SHARE"
        if not conn.execute(query, [name, audience["created_at"]]).rowcount:
            return False
        query = "SELECT FROM tellwell.members WHERE audience = %s AND recipient_id = %s FOR UPDATE"
        conn.execute(query, [name, recipient])
        if membership(conn, name, recipient) != seen:
            return False
        done = audiences.change_members(conn, name, {"remove" if seen else "add": [recipient]})
        if not done["added"] and not done["removed"]:
            return False
        audit(conn, actor, "remove_member" if seen else "add_member", audience=name, recipient=recipient)
    return True
