"""Renders inside a claim, and keeps what it has made. Events never change, so a broadcast is rendered once."""

import asyncio
import logging
import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from cachetools import LRUCache

from config import diagnostic
from db.core.connection import Conn
from db.delivery.facts import read_events
from domain.content import composition
from domain.content.events import Event
from domain.delivery import Result
from domain.delivery.facts import Person
from domain.states import Reason
from domain.text.formatted import Text
from domain.text.templates import TemplateError, Templates

log = logging.getLogger("tellwell.worker")
T = TypeVar("T")
Events = Mapping[int, Event]

# The largest and oddest Markdown takes a second, for which the sender's other deliveries must not wait.
_SLOW_FROM_BYTES = 8192
_CACHED_BYTES = 8 * 1024 * 1024
_BYTES_OF_AN_ENTRY = 4096
_MOST_ASKED_ONCE, _LONGEST_ASKED_ONCE = 20_000, 500


class TooSlow(Exception):
    """Once `render` has run, outside the sender's lock, a later claim finds the text."""

    def __init__(self, render: Callable[[Conn], None]) -> None:
        self.render = render


class CannotRender(Exception):
    def __init__(self, failure: Result) -> None:
        self.failure = failure


class Renderer:
    """All senders share one."""

    def __init__(self) -> None:
        # One long text is rendered at a time, so that they take only one of the database's threads.
        self.slow_lane = asyncio.Lock()
        # What was made, and the room that it takes.
        self._made: LRUCache[Hashable, tuple[Any, int]] = LRUCache(_CACHED_BYTES, getsizeof=lambda entry: entry[1])
        self._lock = threading.Lock()
        self._asked_once: dict[Hashable, Text] = {}

    def text_of(self, templates: Templates, event: Event, person: Person, recipient: str | None) -> Text:
        """A sender and the inbox both ask for most texts, so a short one is kept until the second time."""
        key = event.id, recipient, person.timezone, person.locale
        if (text := self._asked_once.pop(key, None)) is None:
            text = composition.render_event(templates, event, person, recipient)
            if len(self._asked_once) >= _MOST_ASKED_ONCE:
                self._asked_once.clear()
            if len(text.text) <= _LONGEST_ASKED_ONCE:
                self._asked_once[key] = text
        return text

    def find(self, key: Hashable) -> Any:
        with self._lock:
            return self._made.get(key, (None,))[0]

    def make(self, key: Hashable, events: Events, make: Callable[[Events], Any]) -> Any:
        try:
            made = make(events)
        except TemplateError as error:
            made = Result(Reason.CANNOT_RENDER, str(error))
        except Exception as error:
            log.exception("Could not render a message")
            made = Result(Reason.INTERNAL_ERROR, diagnostic(error))
        room = _BYTES_OF_AN_ENTRY + sum(event.size for event in events.values())
        with self._lock:
            self._made[key] = made, min(room, _CACHED_BYTES // 16)
        return made


class Texts:
    """One claim's texts. The first that is missing reads the events of all its deliveries, in one statement."""

    def __init__(self, renderer: Renderer, conn: Conn, event_ids: Sequence[int]) -> None:
        self.text_of = renderer.text_of
        self._renderer, self._conn, self._unread = renderer, conn, set(event_ids)
        self._events: dict[int, Event | None] = {}

    def get(self, key: Hashable, event_ids: Collection[int], make: Callable[[Events], T]) -> T:
        """`key` holds everything that the result of `make` depends on."""
        made: T | Result = self._renderer.find(key) or self._make(key, event_ids, make)
        if isinstance(made, Result):
            raise CannotRender(made)
        return made

    def _make(self, key: Hashable, event_ids: Collection[int], make: Callable[[Events], Any]) -> Any:
        if missing := {each for each in event_ids if each not in self._events}:
            wanted, self._unread = missing | self._unread, set()
            self._events |= dict.fromkeys(wanted) | read_events(self._conn, wanted, stored_within=_SLOW_FROM_BYTES)
        own = {each: event for each in event_ids if (event := self._events[each])}
        if len(own) < len(set(event_ids)) or sum(event.size for event in own.values()) >= _SLOW_FROM_BYTES:
            raise TooSlow(partial(self._make_slowly, key, event_ids, make))
        return self._renderer.make(key, own, make)

    def _make_slowly(
        self, key: Hashable, event_ids: Collection[int], make: Callable[[Events], Any], conn: Conn
    ) -> None:
        self._renderer.make(key, read_events(conn, event_ids), make)
