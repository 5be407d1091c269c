"""What an operator can do to sending as a whole. Each step is audited."""

import uuid
from datetime import datetime

from db.core import calls
from db.core.connection import Conn, brief_transaction
from db.delivery.history import audit
from db.senders import registry
from domain.senders.routes import DEFAULT_BOT


def pause_sending(conn: Conn, *, actor: str) -> bool:
    """No attempt starts after this has returned, but a recall's. Deadlines keep running. False if it was paused."""
    query = "UPDATE tellwell.sending_pause SET paused_at = tellwell.now(), paused_by = %s WHERE paused_at IS NULL"
    with conn.transaction():
        registry.lock_all(conn)
        if is_changed := bool(conn.execute(query, [actor]).rowcount):
            audit(conn, actor, "pause_sending")
    return is_changed


def resume_sending(conn: Conn, *, actor: str, paused_at: datetime | None = None) -> bool:
    """Given `paused_at`, it lifts only the pause that began then. False if there was none to lift."""
    query = """
        UPDATE tellwell.sending_pause SET paused_at = NULL, paused_by = NULL WHERE paused_at = coalesce(%s, paused_at)
    """
    with conn.transaction():
        registry.lock_all(conn)
        if is_changed := bool(conn.execute(query, [paused_at]).rowcount):
            audit(conn, actor, "resume_sending")
    return is_changed


def ask_for_probe(conn: Conn, *, actor: str) -> None:
    """A worker probes every sender within a second or two, so the caller needs no credentials of its own."""
    with brief_transaction(conn):
        conn.execute("UPDATE tellwell.credentials SET probe_claimed_at = NULL")
        audit(conn, actor, "check_token")


def send_test(conn: Conn, recipient: str, *, actor: str, sender: str = DEFAULT_BOT) -> int:
    route = {"bot": sender} if sender in registry.bots(conn) else {"channel": sender}
    event = {
        "key": f"test:{uuid.uuid4()}",
        "kind": "message",
        "recipients": [recipient],
        "data": {"text": "This is a test message. You need not do anything."},
        "fallback": [],
    }
    with conn.transaction():
        notification_id: int = calls.publish(conn, event | route)["notifications"][0]["id"]
        audit(conn, actor, "send_test", delivery_id=notification_id, sender=sender)
    return notification_id
