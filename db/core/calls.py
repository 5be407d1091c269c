"""The public SQL functions, called from Python."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, LiteralString

import psycopg

from db.core.connection import Conn, scalar

Json = dict[str, Any]
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# The body's own levels, on top of the 16 that `data` may have. SQL applies the exact limit.
_DEEPEST = 20
# The limits of tellwell.publish_many.
MOST_EVENTS = 10_000
MOST_NOTIFICATIONS = 200_000


class Refusal(Exception):
    """The input was not accepted, and nothing was stored."""

    def __init__(self, field: str, problem: str, status: int = 422) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem
        self.status = status


@contextmanager
def refusals() -> Iterator[None]:
    """Turns what `tellwell.refuse` raises into a Refusal."""
    try:
        yield
    except psycopg.Error as error:
        if not (error.sqlstate or "").startswith("TW"):
            raise
        field = error.diag.column_name or ""
        problem = (error.diag.message_primary or "").removeprefix(f"{field}: ")
        raise Refusal(field, problem, int((error.sqlstate or "")[2:])) from None


def storable(value: Any, field: str = "body", depth: int = 0) -> Any:
    """Refuses what JSON can say and PostgreSQL cannot hold, which SQL would report without the field."""
    if isinstance(value, str):
        if _UNSTORABLE.search(value):
            raise Refusal(field, "must not contain NUL characters or lone surrogates")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Refusal(field, "must be a finite number")
    elif isinstance(value, dict | list):
        if depth > _DEEPEST:
            raise Refusal(re.split(r"[.\[]", field)[0], "may be nested at most 16 deep")
        if isinstance(value, list):
            for index, entry in enumerate(value):
                storable(entry, f"{field}[{index}]", depth + 1)
        else:
            for key, entry in value.items():
                name = storable(key, field)[:60]
                storable(entry, f"{field}.{name}" if depth else name, depth + 1)
    return value


def call(conn: Conn, query: LiteralString, *params: object) -> Json:
    with refusals():
        answer: Json = scalar(conn, query, params)
    return answer


def body_json(body: object) -> str:
    return json.dumps(storable(body), ensure_ascii=False)


def publish(conn: Conn, body: object) -> Json:
    return call(conn, "SELECT tellwell.publish(%s::jsonb)", body_json(body))


def publish_many(conn: Conn, events: object) -> Json:
    if not isinstance(events, list):
        storable(events, "events", 1)
    elif len(events) > MOST_EVENTS:
        # SQL refuses it by its length alone.
        events = [None] * (MOST_EVENTS + 1)
    else:
        for position, event in enumerate(events):
            try:
                storable(event)
            except Refusal as refusal:
                inner = f".{refusal.field}" if isinstance(event, dict) else ""
                raise Refusal(f"events[{position}]{inner}", refusal.problem) from None
    return call(conn, "SELECT tellwell.publish_many(%s::jsonb)", json.dumps(events, ensure_ascii=False))


def publish_batch(conn: Conn, body: Any) -> Json:
    """Takes the body of `POST /events/batch`, where the list is the field `events`."""
    outline = dict.fromkeys(body) if isinstance(body, dict) else None
    call(conn, "SELECT tellwell.check_object(%s::jsonb, 'body', '{events}')", body_json(outline))
    return publish_many(conn, body.get("events"))


def withdraw(conn: Conn, key: str, body: object) -> Json:
    return call(conn, "SELECT tellwell.withdraw(%s, %s::jsonb)", storable(key, "key"), body_json(body))


def get_event(conn: Conn, key: str) -> Json:
    return call(conn, "SELECT tellwell.get_event(%s)", storable(key, "key"))


def get_steps(conn: Conn, key: str) -> list[Json]:
    """The `steps` of `get_event`, without counting the states of all its notifications."""
    steps: list[Json] = scalar(conn, "SELECT tellwell.steps_json(%s)", [key])
    return steps


def pause_event(conn: Conn, key: str) -> Json:
    return call(conn, "SELECT tellwell.pause_event(%s)", storable(key, "key"))


def resume_event(conn: Conn, key: str) -> Json:
    return call(conn, "SELECT tellwell.resume_event(%s)", storable(key, "key"))


def get_action(conn: Conn, action_id: str) -> Json:
    return call(conn, "SELECT tellwell.get_action(%s)", storable(action_id, "id"))


def put_action(conn: Conn, action_id: str, body: object) -> Json:
    return call(conn, "SELECT tellwell.put_action(%s, %s::jsonb)", storable(action_id, "id"), body_json(body))


def put_recipient(conn: Conn, recipient: str, body: object) -> Json:
    return call(conn, "SELECT tellwell.put_recipient(%s, %s::jsonb)", storable(recipient, "id"), body_json(body))


def change_recipient(conn: Conn, recipient: str, body: object, *, actor: str) -> None:
    query = "SELECT tellwell.change_recipient(%s, %s::jsonb, %s)"
    call(conn, query, storable(recipient, "id"), body_json(body), actor)


def put_recipient_as(conn: Conn, recipient: str, body: object, *, actor: str) -> Json:
    query = "SELECT tellwell.get_recipient(%s) FROM tellwell.change_recipient(%s, %s::jsonb, %s)"
    return call(conn, query, storable(recipient, "id"), recipient, body_json(body), actor)


def get_recipient(conn: Conn, recipient: str) -> Json:
    return call(conn, "SELECT tellwell.get_recipient(%s)", storable(recipient, "id"))


def get_inbox(conn: Conn, recipient: str, *, cursor: str | None = None, limit: int = 100) -> Json:
    query = "SELECT tellwell.get_inbox(%s, %s, %s::integer)"
    return call(conn, query, storable(recipient, "id"), storable(cursor, "cursor"), limit)


def get_settings(conn: Conn, recipient: str) -> Json:
    return call(conn, "SELECT tellwell.get_settings(%s)", storable(recipient, "id"))


def list_recipients(conn: Conn, prefix: str = "", *, cursor: str | None = None, limit: int = 100) -> Json:
    query = "SELECT tellwell.list_recipients(%s, %s, %s::integer)"
    return call(conn, query, storable(prefix, "prefix"), storable(cursor, "cursor"), limit)


def view_inbox(
    conn: Conn, recipient: str, *, cursor: str | None = None, limit: int = 100, unread_only: bool = False
) -> Json:
    query = "SELECT tellwell.view_inbox(%s, %s, %s::integer, %s)"
    return call(conn, query, storable(recipient, "id"), storable(cursor, "cursor"), limit, unread_only)


def count_unread(conn: Conn, recipient: str) -> Json:
    return call(conn, "SELECT tellwell.count_unread(%s)", storable(recipient, "id"))


def mark_read(conn: Conn, recipient: str, body: object) -> Json:
    return call(conn, "SELECT tellwell.mark_read(%s, %s::jsonb)", storable(recipient, "id"), body_json(body))


def list_messages(conn: Conn, recipient: str, *, cursor: str | None = None, limit: int = 100) -> Json:
    query = "SELECT tellwell.list_messages(%s, %s, %s::integer)"
    return call(conn, query, storable(recipient, "id"), storable(cursor, "cursor"), limit)


def get_message_file(conn: Conn, file_id: int) -> Json:
    return call(conn, "SELECT tellwell.get_message_file(%s::bigint)", file_id)


def get_notification(conn: Conn, notification_id: int) -> Json:
    return call(conn, "SELECT tellwell.get_notification(%s::bigint)", notification_id)


def list_notifications(
    conn: Conn,
    *,
    recipient: str | None,
    event_key: str | None,
    kind: str | None,
    state: str | None,
    cursor: str | None,
    limit: int,
) -> Json:
    texts = storable({"recipient": recipient, "event_key": event_key, "kind": kind, "state": state, "cursor": cursor})
    return call(conn, "SELECT tellwell.list_notifications(%s, %s, %s, %s, %s, %s::integer)", *texts.values(), limit)


def make_link(conn: Conn, recipient: str, body: object) -> Json:
    return call(conn, "SELECT tellwell.make_link(%s, %s::jsonb)", storable(recipient, "id"), body_json(body))


def post_feed(conn: Conn, body: object) -> Json:
    return call(conn, "SELECT tellwell.post_feed(%s::jsonb)", body_json(body))


def get_feed(conn: Conn, subject: str | None) -> Json:
    return call(conn, "SELECT tellwell.get_feed(%s)", storable(subject, "subject"))


def may_only_call(conn: Conn) -> bool:
    """True for an application's role, which has Tellwell's functions and none of its tables."""
    return bool(scalar(conn, "SELECT NOT has_table_privilege(to_regclass('tellwell.migrations'), 'SELECT')"))
