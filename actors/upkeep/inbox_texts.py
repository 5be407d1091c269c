"""Renders the texts of the inbox, which SQL can then hand to an application."""

import logging
import time
from collections.abc import Callable, Mapping

from actors.render.catalog import Catalog
from db.content import inbox_texts
from db.content.inbox_texts import Missing
from db.core.connection import Conn
from db.delivery.facts import read_events
from domain.content.composition import RenderEvent, render_event
from domain.content.events import Event
from domain.content.inbox import inbox_words
from domain.delivery.facts import Person
from domain.text.templates import TemplateError

log = logging.getLogger("tellwell.worker")

_REQUESTS = 200
# An event and its texts can take megabytes.
_TEXTS = 50
# Shared equally, so that an event with a text for each of 100,000 people holds up no other.
_READERS_IN_A_TURN = 2000


def render_wanted(
    conn: Conn,
    catalog: Catalog,
    text_of: RenderEvent = render_event,
    *,
    is_stopping: Callable[[], bool] = lambda: False,
) -> None:
    """All that is wanted by now. It opens no transaction, and works inside one that the caller has open."""
    while requests := inbox_texts.take_wanted(conn, _REQUESTS):
        share = _READERS_IN_A_TURN // len(requests)
        missing, unfinished = inbox_texts.missing(conn, requests, personal=catalog.personal_kinds, readers=share)
        repeated: set[int] = set()
        for start in range(0, len(missing), _TEXTS):
            if is_stopping():
                return
            some = missing[start : start + _TEXTS]
            events = read_events(conn, {each.event_id for each in some})
            words = {each: _words(catalog, text_of, events[each.event_id], each) for each in some}
            repeated |= inbox_texts.store(conn, words)
        inbox_texts.advance(conn, {each: unfinished.get(each) for each in requests if each not in repeated})


def _words(catalog: Catalog, text_of: RenderEvent, event: Event, reader: Missing) -> Mapping[str, object] | None:
    """None if the event cannot be rendered. Its delivery's record says why."""
    # Lets a round's thread run at once. It would otherwise wait 5 ms for this one after each of its statements.
    time.sleep(0)
    if (kind := catalog.kinds.get(event.kind)) is None:
        return None
    try:
        person = Person(timezone=reader.timezone, locale=reader.locale)
        text = text_of(catalog.templates, event, person, reader.recipient_id or None)
        return inbox_words(catalog.templates, event, kind, person, text)
    except TemplateError:
        return None
    except Exception:
        log.exception("Could not render a text of the inbox")
        return None
