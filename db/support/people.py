"""Who is paused, and one person's record."""

from db.calls import Json
from db.connection import Conn, scalar
from db.support import entries
from db.support.paging import LAST_ID, SIZE, Cursor, Page, id_before, page_of


def person(conn: Conn, recipient: str) -> Json | None:
    query = """
        SELECT tellwell.get_recipient(r.id) || jsonb_build_object('chat_preference', chat.preference)
          FROM tellwell.recipients AS r
          LEFT JOIN tellwell.chats AS chat
            ON (r.is_address OR r.chat_id < 0) AND chat.id = tellwell.current_chat(r.chat_id)
         WHERE r.id = %s
    """
    found: Json | None = scalar(conn, query, [recipient])
    return found


def paused_count(conn: Conn) -> int:
    return int(scalar(conn, "SELECT count(*) FROM tellwell.chats WHERE paused_at IS NOT NULL"))


def paused(conn: Conn, after: Cursor | None = None) -> Page:
    """Paused chats, the latest first, each with some of the recipients who are reached there."""
    at, chat_id = after or ("infinity", LAST_ID)
    # Ordered by the bare id, the planner may walk all recipients in search of a chat's few.
    rows = conn.execute(
        """
        SELECT id, paused_at, pause_reason,
               ARRAY(SELECT id FROM tellwell.recipients WHERE chat_id = chat.id ORDER BY id || '' LIMIT 5) AS recipients
          FROM (SELECT * FROM tellwell.chats WHERE paused_at IS NOT NULL AND (paused_at, id) < (%s::timestamptz, %s)
                 ORDER BY paused_at DESC, id DESC LIMIT %s) AS chat
        """,
        [at, chat_id, SIZE + 1],
    )
    return page_of(rows.fetchall(), "paused_at", "id")


def changes(conn: Conn, recipient: str, after: Cursor | None = None) -> Page:
    query = "SELECT * FROM tellwell.recipient_changes WHERE recipient_id = %s AND id < %s ORDER BY id DESC LIMIT %s"
    return page_of(conn.execute(query, [recipient, id_before(after), SIZE + 1]).fetchall(), "id")


def inbox(conn: Conn, recipient: str, after: Cursor | None = None, *, only_missed: bool = False) -> Page:
    rows = conn.execute(
        """
        SELECT id FROM tellwell.inbox AS i
         WHERE recipient_id = %s AND id < %s
           AND (NOT %s OR (SELECT finished_at IS NOT NULL AND state <> 'sent' FROM tellwell.deliveries WHERE id = i.id))
         ORDER BY id DESC LIMIT %s
        """,
        [recipient, id_before(after), only_missed, SIZE + 1],
    )
    return entries.page(conn, rows.fetchall(), "id")
