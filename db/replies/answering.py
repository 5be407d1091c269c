"""People's messages as staff see them, and what staff do about one."""

import uuid

from db.core import calls
from db.core.connection import Conn, Row, scalar
from db.delivery.history import audit
from db.support.paging import SIZE, Cursor, Page, id_before, page_of

_HAS_ARRIVED = """answers <> '{}' AND EXISTS (
    SELECT FROM tellwell.deliveries WHERE inbox_id = answers[cardinality(answers)] AND purpose = 'notification'
                                      AND state = 'sent' OFFSET 0)"""
# An answer that waits or has failed has answered nobody.
_IS_UNANSWERED = f"is_open AND NOT ({_HAS_ARRIVED})"
_MESSAGES = f"""
    SELECT id, recipient_id AS recipient, sender, chat_id, at, notification_id, answers, dismissed_by,
           text <> '' AS has_text, tellwell.files_of_message(id) AS files, {_IS_UNANSWERED} AS is_unanswered
      FROM tellwell.received_messages
"""


def count_unanswered(conn: Conn) -> int:
    query = f"""
        SELECT (SELECT count(*) FROM tellwell.received_messages WHERE is_open)
             - (SELECT count(*) FROM tellwell.received_messages WHERE is_open AND {_HAS_ARRIVED})
    """
    return int(scalar(conn, query))


def unanswered(conn: Conn, after: Cursor | None) -> Page:
    """Whoever has waited longest comes first."""
    query = f"{_MESSAGES} WHERE {_IS_UNANSWERED} AND id > %s ORDER BY id LIMIT %s"
    return page_of(conn.execute(query, [after[0] if after else 0, SIZE + 1]).fetchall(), "id")


def settled(conn: Conn, after: Cursor | None) -> Page:
    query = f"{_MESSAGES} WHERE NOT ({_IS_UNANSWERED}) AND id < %s ORDER BY id DESC LIMIT %s"
    return page_of(conn.execute(query, [id_before(after), SIZE + 1]).fetchall(), "id")


def others_of(conn: Conn, message: Row, after: Cursor | None) -> Page:
    query = f"{_MESSAGES} WHERE recipient_id = %s AND id <> %s AND id < %s ORDER BY id DESC LIMIT %s"
    rows = conn.execute(query, [message["recipient"], message["id"], id_before(after), SIZE + 1]).fetchall()
    return page_of(rows, "id")


def read(conn: Conn, message_id: int) -> Row | None:
    return conn.execute(f"{_MESSAGES} WHERE id = %s", [message_id]).fetchone()


def text_of(conn: Conn, message_id: int) -> str:
    return scalar(conn, "SELECT text FROM tellwell.received_messages WHERE id = %s", [message_id]) or ""


def content_of(conn: Conn, file_id: int) -> bytes | None:
    query = "SELECT content FROM tellwell.received_files WHERE id = %s"
    row = conn.execute(query, [file_id], binary=True).fetchone()
    return row["content"] if row else None


def sent_before(conn: Conn, message: Row) -> int | None:
    """The notification that last reached the chat before a message, among its accounts' newest."""
    query = """
        SELECT i.id FROM tellwell.recipients_at(%(sender)s, %(chat_id)s::text) AS recipient,
               LATERAL (SELECT id FROM tellwell.inbox WHERE recipient_id = recipient ORDER BY id DESC LIMIT 200) AS i,
               LATERAL (SELECT * FROM tellwell.deliveries WHERE inbox_id = i.id OFFSET 0) AS d
         WHERE (d.purpose, d.state, d.sender) = ('notification', 'sent', %(sender)s) AND d.finished_at <= %(at)s
           AND i.id <> ALL (%(answers)s::bigint[])
         ORDER BY d.finished_at DESC, i.id DESC LIMIT 1
    """
    found: int | None = scalar(conn, query, message)
    return found


def answer(conn: Conn, shown: Row, text: str, *, actor: str) -> int | None:
    """The new notification. None if someone has dealt with the message since it was `shown`, or it is gone."""
    event = {
        "key": f"answer:{uuid.uuid4()}",
        "kind": "message",
        "recipients": [shown["recipient"]],
        "bot": shown["sender"],
        "data": {"text": text},
        "reply_to": f"received:{shown['id']}",
    }
    with conn.transaction():
        if not _is_as_shown(conn, shown):
            return None
        notification_id: int = calls.publish(conn, event)["notifications"][0]["id"]
        query = """
            UPDATE tellwell.received_messages SET answers = answers || %s::bigint, is_open = true, dismissed_by = NULL
             WHERE id = %s
        """
        conn.execute(query, [notification_id, shown["id"]])
        audit(conn, actor, "answer_reply", delivery_id=notification_id, reply=shown["id"])
    return notification_id


def answerers(conn: Conn, message: Row) -> dict[int, str]:
    query = "SELECT delivery_id, actor FROM tellwell.audit WHERE delivery_id = ANY (%s::bigint[]) AND action = %s"
    return {row["delivery_id"]: row["actor"] for row in conn.execute(query, [message["answers"], "answer_reply"])}


def dismiss(conn: Conn, shown: Row, *, actor: str, undo: bool = False) -> bool:
    """False if someone has dealt with the message since it was `shown`, or it is gone."""
    with conn.transaction():
        if not _is_as_shown(conn, shown):
            return False
        query = "UPDATE tellwell.received_messages SET dismissed_by = %s, is_open = %s WHERE id = %s"
        conn.execute(query, [None if undo else actor, undo, shown["id"]])
        audit(conn, actor, "reopen_reply" if undo else "dismiss_reply", reply=shown["id"])
    return True


def close_answered(conn: Conn, batch: int) -> int:
    """Keeps the open ones few, and the fact of an answer beyond the record of its delivery."""
    query = f"""
        UPDATE tellwell.received_messages SET is_open = false WHERE id = ANY (ARRAY(
            SELECT id FROM tellwell.received_messages WHERE is_open AND {_HAS_ARRIVED}
             LIMIT %s FOR NO KEY UPDATE SKIP LOCKED))
    """
    return conn.execute(query, [batch]).rowcount


def _is_as_shown(conn: Conn, shown: Row) -> bool:
    query = "SELECT answers, dismissed_by FROM tellwell.received_messages WHERE id = %s FOR NO KEY UPDATE"
    row = conn.execute(query, [shown["id"]]).fetchone()
    return row is not None and all(row[name] == shown[name] for name in row)
