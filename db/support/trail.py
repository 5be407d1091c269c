"""The audit trail."""

from db.connection import Conn, column
from db.support.paging import SIZE, Cursor, Page, id_before, page_of


def page(conn: Conn, after: Cursor | None = None, *, actor: str | None = None, action: str | None = None) -> Page:
    rows = conn.execute(
        """
        SELECT * FROM tellwell.audit
         WHERE id < %(before)s AND (%(actor)s::text IS NULL OR actor = %(actor)s)
           AND (%(action)s::text IS NULL OR action = %(action)s)
         ORDER BY id DESC LIMIT %(size)s
        """,
        {"before": id_before(after), "actor": actor, "action": action, "size": SIZE + 1},
        prepare=False,
    )
    return page_of(rows.fetchall(), "id")


def actors(conn: Conn) -> list[str]:
    return _distinct(conn, "actor")


def actions(conn: Conn) -> list[str]:
    return _distinct(conn, "action")


def _distinct(conn: Conn, name: str) -> list[str]:
    # One index probe for each value, where DISTINCT would read the whole trail.
    return column(
        conn,
        f"""
        WITH RECURSIVE found (value) AS (
            SELECT min({name}) FROM tellwell.audit
             UNION ALL
            SELECT (SELECT min({name}) FROM tellwell.audit WHERE {name} > value) FROM found WHERE value IS NOT NULL
        )
        SELECT value FROM found WHERE value IS NOT NULL LIMIT 1000
        """,
    )
