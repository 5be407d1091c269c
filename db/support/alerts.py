"""Open alerts, silences and heartbeats, as staff see them."""

from db.core.connection import Conn, Row
from db.support.paging import SIZE, Cursor, Page, page_of

_SAID = "e.data ->> 'title' AS title, concat_ws(' · ', e.data ->> 'severity', e.data ->> 'where') AS about"
_OPEN = """
    SELECT a.*, s.until, s.actor AS silenced_by, s.actor_name AS silenced_name,
           a.acknowledged_at IS NOT NULL OR s.until IS NOT NULL AS is_handled
      FROM tellwell.alerts AS a LEFT JOIN tellwell.silences AS s USING (key_name, fingerprint) WHERE resolved_at IS NULL
"""


def standing(conn: Conn) -> Row:
    """The ids of the alerts that nobody has acknowledged or silenced, and how many are open in all."""
    query = f"""
        SELECT coalesce(array_agg(id) FILTER (WHERE NOT is_handled), '{{}}') AS firing, count(*) AS open
          FROM ({_OPEN}) AS a
    """
    return conn.execute(query).fetchall()[0]


def open_page(conn: Conn, after: Cursor | None) -> Page:
    """Those that nobody has handled come first, oldest first."""
    query = f"""
        SELECT a.*, {_SAID}, e.key AS event_key
          FROM (SELECT * FROM ({_OPEN}) AS a WHERE (is_handled, id) > (%s, %s) ORDER BY is_handled, id LIMIT %s) AS a
          LEFT JOIN tellwell.events AS e ON e.id = event_id ORDER BY is_handled, a.id
    """
    return page_of(conn.execute(query, [*(after or (False, 0)), SIZE + 1]).fetchall(), "is_handled", "id")


def lasting_silences(conn: Conn, after: Cursor | None) -> Page:
    """Those whose alert has resolved, and which will keep it quiet if it comes back."""
    query = f"""
        SELECT s.*, a.id, {_SAID} FROM tellwell.silences AS s
          JOIN LATERAL (SELECT * FROM tellwell.alerts WHERE (key_name, fingerprint) = (s.key_name, s.fingerprint)
                           AND event_id IS NOT NULL ORDER BY resolved_at DESC NULLS FIRST, id DESC LIMIT 1) AS a ON true
          LEFT JOIN tellwell.events AS e ON e.id = event_id
         WHERE a.resolved_at IS NOT NULL AND a.id > %s ORDER BY a.id LIMIT %s
    """
    return page_of(conn.execute(query, [*(after or (0,)), SIZE + 1]).fetchall(), "id")


def heartbeats(conn: Conn, after: Cursor | None) -> Page:
    """Those that are down come first."""
    query = """
        SELECT *, down_since IS NULL AS is_up FROM tellwell.heartbeats
         WHERE (down_since IS NULL, key_name, name) > (%s, %s, %s) ORDER BY is_up, key_name, name LIMIT %s
    """
    return page_of(conn.execute(query, [*(after or (False, "", "")), SIZE + 1]).fetchall(), "is_up", "key_name", "name")
