"""The audit trail."""

from datetime import datetime
from typing import Literal

from db.core.connection import Conn, column
from db.support.paging import SIZE, Cursor, Page, id_before, page_of


def page(
    conn: Conn,
    after: Cursor | None = None,
    *,
    actor: str | None = None,
    action: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Page:
    wanted = {"actor": actor, "action": action, "since": since, "until": until}
    rows = conn.execute(
        """
        SELECT * FROM tellwell.audit
         WHERE id < %(before)s AND (%(actor)s::text IS NULL OR actor = %(actor)s)
           AND (%(action)s::text IS NULL OR action = %(action)s)
           AND (%(since)s::timestamptz IS NULL OR at >= %(since)s)
           AND (%(until)s::timestamptz IS NULL OR at < %(until)s)
         ORDER BY id DESC LIMIT %(size)s
        """,
        wanted | {"before": id_before(after), "size": SIZE + 1},
        prepare=False,
    )
    return page_of(rows.fetchall(), "id")


def distinct(conn: Conn, name: Literal["actor", "action"]) -> list[str]:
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
