"""Renders the texts of the inbox, which SQL can then hand to an application."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from actors.catalog import Catalog
from db import inbox_texts
from db.connection import Conn, now
from db.facts import read_events
from db.inbox_texts import Missing
from domain.events import Event
from domain.facts import Person
from domain.inbox import inbox_words
from domain.text.templates import TemplateError

log = logging.getLogger("tellwell.worker")

_REQUESTS = 200
# An event and its texts can take megabytes.
_TEXTS = 50
_BUSY_FROM_CORES = 0.6
_LONGEST_REST_SECONDS = 0.5


class SpareTime:
    """Sending comes first, so texts are rendered only as fast as the process has time left, though never not at all."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._since: tuple[float, float] | None = None

    def rest(self) -> bool:
        """True if the process is stopping."""
        before, self._since = self._since, (time.process_time(), time.monotonic())
        if before is None:
            return self._stopping.is_set()
        used, passed = self._since[0] - before[0], self._since[1] - before[1]
        return self._stopping.wait(min(max(used / _BUSY_FROM_CORES - passed, 0), _LONGEST_REST_SECONDS))


def render_wanted(
    conn: Conn, catalog: Catalog, retention: timedelta, *, is_stopping: Callable[[], bool] = lambda: False
) -> None:
    """All that is wanted by now. It opens no transaction, and works inside one that the caller has open."""
    personal = [kind for kind in catalog.kinds if catalog.templates.reads(kind, "recipient")]
    while wanted := inbox_texts.take_wanted(conn, at := now(conn), _REQUESTS):
        missing, is_whole = inbox_texts.missing(conn, wanted, personal=personal, due_after=at - retention), True
        for start in range(0, len(missing), _TEXTS):
            if is_stopping():
                return
            some = missing[start : start + _TEXTS]
            events = read_events(conn, {each.event_id for each in some})
            texts = {}
            for each in some:
                texts[each] = _words(catalog, events[each.event_id], each)
                # Otherwise a sender's thread waits for the interpreter after each of its statements.
                time.sleep(0)
            is_whole &= inbox_texts.store(conn, texts, at)
        # Otherwise the requests come again, for those who shared a text with someone who has been erased.
        if is_whole:
            inbox_texts.finish(conn, wanted)


def _words(catalog: Catalog, event: Event, text: Missing) -> Mapping[str, object] | None:
    """None if the event cannot be rendered. Its delivery's record says why."""
    if (kind := catalog.kinds.get(event.kind)) is None:
        return None
    person = Person(timezone=text.timezone, locale=text.locale)
    try:
        return inbox_words(catalog.templates, event, kind, person, text.recipient_id or None)
    except TemplateError:
        return None
    except Exception:
        log.exception("Could not render a text of the inbox")
        return None
