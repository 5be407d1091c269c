"""What an operator can do to sending as a whole. Each step is audited."""

import uuid

from db import broker, calls, dispatch
from db.connection import Conn, brief_transaction
from db.history import audit


def pause_sending(conn: Conn, *, actor: str) -> None:
    """No attempt starts after this has returned. Deadlines keep running."""
    query = "UPDATE tellwell.dispatch SET paused_at = tellwell.now(), paused_by = %s WHERE paused_at IS NULL"
    with conn.transaction():
        dispatch.lock(conn)
        if conn.execute(query, [actor]).rowcount:
            audit(conn, actor, "pause_sending")


def resume_sending(conn: Conn, *, actor: str) -> None:
    query = "UPDATE tellwell.dispatch SET paused_at = NULL, paused_by = NULL WHERE paused_at IS NOT NULL"
    with conn.transaction():
        dispatch.lock(conn)
        if conn.execute(query).rowcount:
            audit(conn, actor, "resume_sending")
            broker.nudge(conn)


def ask_for_probe(conn: Conn, *, actor: str) -> None:
    """A worker checks the token within a second or two, so the caller needs no token of its own."""
    with brief_transaction(conn):
        conn.execute("UPDATE tellwell.credentials SET probe_claimed_at = NULL")
        audit(conn, actor, "check_token")


def send_test(conn: Conn, recipient: str, *, actor: str, force_failure: bool, key: str | None = None) -> int:
    """A forced failure makes no request, and holds for the first attempt only. A repeated `key` sends once."""
    event = {
        "key": f"test:{key or uuid.uuid4()}",
        "kind": "message",
        "recipients": [recipient],
        "data": {"text": "This is a test message. You need not do anything."},
    }
    with conn.transaction():
        published = calls.publish(conn, event)
        notification_id: int = published["notifications"][0]["id"]
        if published["created"]:
            if force_failure:
                query = """UPDATE tellwell.deliveries SET payload = '{"force_failure": true}' WHERE id = %s"""
                conn.execute(query, [notification_id])
            audit(conn, actor, "send_test", delivery_id=notification_id, force_failure=force_failure)
    return notification_id
