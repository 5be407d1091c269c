"""Previews of events. Each is really published and then rolled back, so it meets every check that publishing makes."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from db.core import calls, catalog
from db.core.calls import Json, Refusal
from db.core.connection import Conn
from db.delivery import facts
from domain.content.previewer import Previewer, Subject, message_json
from domain.delivery.facts import Person
from domain.text.templates import TemplateError

# The id that a template sees where the event names nobody, as with an audience.
_SOMEONE = "someone"
_OF_THE_READER = ("locale", "timezone")


@contextmanager
def rehearsal(conn: Conn, body: object) -> Iterator[Json]:
    """Gives the answer to publishing. Only this connection sees the event, and only until the block ends."""
    with conn.transaction(force_rollback=True):
        yield calls.publish(conn, body)


def preview(conn: Conn, previewer: Previewer, body: Any) -> Json:
    """Takes the body of `POST /events/preview`."""
    fields = body if isinstance(body, dict) else {}
    person = reader(conn, locale=fields.get("locale"), timezone=fields.get("timezone"))
    event = {name: value for name, value in fields.items() if name not in _OF_THE_READER} if fields else body
    with rehearsal(conn, event) as published:
        return of_published(conn, previewer, published, person)


def subject_of(conn: Conn, content: Json) -> Subject:
    """Takes an event that has neither a key nor recipients yet."""
    with rehearsal(conn, content | {"key": str(uuid.uuid4()), "recipients": [_SOMEONE]}) as published:
        return _subjects(conn, published["key"])[0]


def reader(conn: Conn, *, locale: object, timezone: object) -> Person:
    query = """
        SELECT jsonb_strip_nulls(jsonb_build_object(
                   'locale', tellwell.as_known_name(given -> 'locale', 'locale', 'de or pt-BR'),
                   'timezone', tellwell.as_known_name(given -> 'timezone', 'timezone', 'Europe/Lisbon')))
          FROM (SELECT %s::jsonb) AS body (given)
    """
    return Person(**calls.call(conn, query, calls.body_json({"locale": locale, "timezone": timezone})))


def of_published(conn: Conn, previewer: Previewer, published: Json, person: Person) -> Json:
    def shown(step: int, subject: Subject) -> Json:
        try:
            return {"messages": list(map(message_json, previewer.messages(subject, person)))}
        except TemplateError as error:
            raise Refusal(f"then[{step - 1}].data" if step else "data", f"cannot be rendered: {error}") from None

    steps = _subjects(conn, published["key"])
    return {
        **{name: published[name] for name in ("key", "not_sending")},
        "is_repeat": bool(steps) and not published["created"],
        "locale": person.locale,
        "timezone": person.timezone,
        **(shown(0, steps.pop(0)) if steps else {"messages": []}),
        "then": [{"step": step, "channel": each.channel, **shown(step, each)} for step, each in steps.items()],
    }


def _subjects(conn: Conn, key: str) -> dict[int, Subject]:
    """The event as step 0, and those of its follow-ups that send something. Each names one of its recipients."""
    query = """
        SELECT id, step, channel, coalesce(
                   (SELECT min(recipient_id) FROM tellwell.inbox WHERE event_id = e.id AND NOT by_audience),
                   (SELECT min(recipient_id) FROM tellwell.step_recipients WHERE event_id = e.id AND NOT is_excepted)
               ) AS recipient
          FROM tellwell.events AS e
         WHERE key = %s AND NOT EXISTS (SELECT FROM tellwell.steps WHERE event_id = e.id AND NOT sends) ORDER BY step
    """
    rows, kinds = conn.execute(query, [key]).fetchall(), catalog.read_kinds(conn)
    events = facts.read_events(conn, [row["id"] for row in rows])
    return {
        row["step"]: Subject(
            event=events[row["id"]],
            kind=kinds[events[row["id"]].kind],
            channel=row["channel"],
            recipient=row["recipient"] or rows[0]["recipient"] or _SOMEONE,
        )
        for row in rows
    }
