"""Each operator's draft of an announcement, and testing and sending it on the record."""

import hashlib
import secrets
from collections.abc import Mapping
from datetime import timedelta
from enum import Enum, auto

from db.core import calls
from db.core.calls import Json
from db.core.connection import Conn, Row, now, scalar, to_json
from db.delivery.history import audit
from domain.content.announcement import Draft

_DOUBLE_CLICK = timedelta(seconds=10)
_SENT, _TESTED = "send_announcement", "test_announcement"


class Sending(Enum):
    DONE = auto()
    DONE_BEFORE = auto()
    DRAFT_CHANGED = auto()


def draft_of(conn: Conn, author: str, *, lock: bool = False) -> Draft:
    query = "SELECT key, fields FROM tellwell.announcement_drafts WHERE author = %s"
    return Draft(**conn.execute(query + " FOR UPDATE" if lock else query, [author]).fetchone() or {})


def change(conn: Conn, author: str, fields: Mapping[str, object]) -> None:
    """Only these fields, so that a second tab does not undo what the first has written."""
    query = """
        INSERT INTO tellwell.announcement_drafts AS old
        VALUES (%s, 'announcement-' || to_char(tellwell.now() AT TIME ZONE 'UTC', 'YYYY-MM-DD-') || %s, %s::jsonb,
                tellwell.now())
            ON CONFLICT (author) DO UPDATE SET fields = old.fields || excluded.fields, saved_at = excluded.saved_at
    """
    conn.execute(query, [author, secrets.token_hex(5), calls.body_json(dict(fields))])


def discard(conn: Conn, author: str, shown: Draft) -> bool:
    """False if it is no longer the draft that was shown."""
    query = "DELETE FROM tellwell.announcement_drafts WHERE author = %s AND key = %s AND fields = %s::jsonb"
    return bool(conn.execute(query, [author, shown.key, to_json(shown.fields)]).rowcount)


def audiences(conn: Conn) -> dict[str, Row]:
    query = "SELECT name, label, bot, tellwell.audience_size(name) AS size FROM tellwell.audiences ORDER BY name"
    return {row["name"]: row for row in conn.execute(query)}


def send(conn: Conn, author: str, reviewed: Draft, event: Json, *, recipients: int) -> Sending:
    """Publishes `event`, if the author's draft is still the one that it was made from."""
    with conn.transaction():
        if not discard(conn, author, reviewed):
            return Sending.DONE_BEFORE if was_sent(conn, reviewed) else Sending.DRAFT_CHANGED
        calls.publish(conn, event | {"key": reviewed.key})
        about = {
            name: event[name] for name in ("kind", "bot", "audiences", "send_at", "send_at_local") if name in event
        }
        audit(conn, author, _SENT, event=reviewed.key, recipients=recipients, **about)
    return Sending.DONE


def was_sent(conn: Conn, draft: Draft) -> bool:
    return bool(scalar(conn, "SELECT EXISTS (SELECT FROM tellwell.events WHERE key = %s)", [draft.key]))


def last_sent(conn: Conn, author: str) -> Row | None:
    query = """
        SELECT e.key, e.withdrawn_at, sent.at
          FROM (SELECT detail ->> 'event' AS key, at FROM tellwell.audit WHERE action = %s AND actor = %s
                 ORDER BY id DESC LIMIT 1) AS sent
          JOIN tellwell.events AS e ON e.key = sent.key AND e.step = 0
    """
    return conn.execute(query, [_SENT, author]).fetchone()


def send_test(conn: Conn, author: str, content: Json, recipient: str) -> bool:
    """False if the very same test has only just been sent."""
    event = content | {"recipients": [recipient], "fallback": []}
    same = f"test:{hashlib.sha256(calls.body_json(event).encode()).hexdigest()[:12]}:"
    with conn.transaction():
        draft_of(conn, author, lock=True)
        last = last_test(conn, author)
        if last and last["key"].startswith(same) and now(conn) - last["at"] < _DOUBLE_CLICK:
            return False
        [notification] = calls.publish(conn, event | {"key": same + secrets.token_hex(5)})["notifications"]
        audit(conn, author, _TESTED, delivery_id=notification["id"])
    return True


def last_test(conn: Conn, author: str) -> Row | None:
    """Its `recipient` is read from the notification, so that an erasure forgets it here too."""
    query = """
        SELECT i.id, i.recipient_id AS recipient, e.key, test.at
          FROM (SELECT delivery_id, at FROM tellwell.audit WHERE action = %s AND actor = %s
                 ORDER BY id DESC LIMIT 1) AS test
          JOIN tellwell.inbox AS i ON i.id = test.delivery_id JOIN tellwell.events AS e ON e.id = i.event_id
    """
    return conn.execute(query, [_TESTED, author]).fetchone()
