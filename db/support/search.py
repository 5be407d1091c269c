"""Everything that one term can name."""

import re
from typing import Literal, LiteralString

from db.core.connection import Conn, Row
from db.support.deliveries import entries
from db.support.paging import LAST_ID, SIZE, Cursor, Page, id_before, page_of

Source = Literal["event", "action", "feed"]

_IDS: dict[Source, LiteralString] = {
    "event": "SELECT id FROM tellwell.inbox WHERE event_id = ANY (tellwell.events_under(%s))",
    "action": """
        SELECT id FROM tellwell.inbox WHERE event_id = ANY (ARRAY(SELECT id FROM tellwell.events WHERE action_id = %s))
    """,
    "feed": "SELECT notification_id AS id FROM tellwell.feed_signatures WHERE subject = %s",
}


def as_number(term: str) -> int | None:
    number = int(term.removeprefix("#")) if re.fullmatch(r"[#-]?[0-9]{1,19}", term) else None
    return number if number is not None and abs(number) <= LAST_ID else None


def people(conn: Conn, term: str, after: Cursor | None = None) -> Page:
    """Those whose id begins with the term, and those who are at the chat or the mailbox that it names."""
    number = as_number(term)
    rows = conn.execute(
        """
        SELECT id, tellwell.get_recipient(id) AS person FROM (
            SELECT id COLLATE "C" FROM tellwell.known_recipients(%(term)s, %(after)s, %(size)s) AS id
             UNION
            SELECT id COLLATE "C"
              FROM (SELECT name FROM tellwell.routes UNION SELECT 'email') AS s,
                   unnest(ARRAY[%(address)s, lower(%(address)s), tellwell.current_address(s.name, %(address)s)]) AS at,
                   tellwell.recipients_at(s.name, at) AS id
             WHERE id COLLATE "C" > %(after)s
             ORDER BY id LIMIT %(size)s) AS found
        """,
        {"term": term, "address": str(number or term), "after": after[0] if after else "", "size": SIZE + 1},
    )
    return page_of([row["person"] for row in rows], "id")


def to_chat(conn: Conn, term: str, after: Cursor | None = None) -> Page:
    """What was addressed to the chat itself, as every call of the gateway is: in any topic, under any of its ids."""
    rows = conn.execute(
        """
        WITH names AS (
            SELECT s.name AS sender, named.address
              FROM tellwell.routes AS s, tellwell.current_address(s.name, %(address)s) AS present, LATERAL (
                   SELECT present UNION SELECT address FROM tellwell.endpoints
                                         WHERE migrated_to = present AND sender = s.name) AS named (address)
             WHERE s.channel = 'telegram'
        )
        SELECT latest.id
          FROM (SELECT DISTINCT id FROM names, tellwell.recipients_at(sender, address) AS id
                 WHERE id LIKE 'chat:%%') AS chat (recipient)
         -- Read as a range of the index by recipient. Otherwise the planner may walk every id for a chat that has long
         -- been quiet.
         CROSS JOIN LATERAL (SELECT id FROM tellwell.inbox
                              WHERE recipient_id >= chat.recipient AND (recipient_id, id) < (chat.recipient, %(before)s)
                              ORDER BY recipient_id DESC, id DESC LIMIT %(size)s) AS latest
         ORDER BY latest.id DESC LIMIT %(size)s
        """,
        {"address": str(as_number(term) or term.lower()), "before": id_before(after), "size": SIZE + 1},
        prepare=False,
    )
    return entries.page(conn, rows.fetchall(), "id")


def numbered(conn: Conn, term: str) -> list[Row]:
    number = as_number(term)
    return [] if number is None else entries.read(conn, [number])


def notifications(conn: Conn, source: Source, term: str, after: Cursor | None = None) -> Page:
    # Materialized, or the planner may walk every id from the newest down in search of an old event.
    query = f"WITH found AS MATERIALIZED ({_IDS[source]}) SELECT id FROM found WHERE id < %s ORDER BY id DESC LIMIT %s"
    return entries.page(conn, conn.execute(query, [term, id_before(after), SIZE + 1]).fetchall(), "id")
