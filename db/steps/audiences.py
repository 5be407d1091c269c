"""The SQL functions of audiences, called from Python."""

from db.core.calls import Json, body_json, call, storable
from db.core.connection import Conn, scalar


def put(conn: Conn, name: str, body: object) -> Json:
    return call(conn, "SELECT tellwell.put_audience(%s, %s::jsonb)", storable(name, "name"), body_json(body))


def get(conn: Conn, name: str) -> Json:
    return call(conn, "SELECT tellwell.get_audience(%s)", storable(name, "name"))


def delete(conn: Conn, name: str) -> Json:
    return call(conn, "SELECT tellwell.delete_audience(%s)", storable(name, "name"))


def page(conn: Conn, *, cursor: str | None = None, limit: int = 100) -> Json:
    return call(conn, "SELECT tellwell.list_audiences(%s, %s::integer)", storable(cursor, "cursor"), limit)


def change_members(conn: Conn, name: str, body: object) -> Json:
    return call(conn, "SELECT tellwell.change_members(%s, %s::jsonb)", storable(name, "name"), body_json(body))


def members(conn: Conn, name: str, *, cursor: str | None = None, limit: int = 100) -> Json:
    query = "SELECT tellwell.list_members(%s, %s, %s::integer)"
    return call(conn, query, storable(name, "name"), storable(cursor, "cursor"), limit)


def choose(conn: Conn, name: str, recipient: str, *, follows: bool, actor: str) -> bool:
    """A person's own joining or leaving. False if nothing changed."""
    return bool(scalar(conn, "SELECT tellwell.choose_audience(%s, %s, %s, %s)", [name, recipient, follows, actor]))
