"""Makes the message for a delivery's next request."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, TypeVar

from actors.catalog import Catalog
from db import splits
from db.connection import Conn
from db.facts import Candidate, read_event, read_events
from domain import composing
from domain.composing import Event, Plan
from domain.decision import Send, why_button_is_dead
from domain.facts import Facts
from domain.message import Button, Message, message_from_json
from domain.states import Purpose
from domain.text.formatted import Text, as_plain
from domain.text.splitting import fits

T = TypeVar("T")

# The largest and oddest Markdown takes seconds, during which the claim would hold up every worker.
_RENDERED_ASIDE_FROM_BYTES = 8192
_WAIT_FOR_RENDERING_SECONDS = 0.5
_EVENTS_KEPT = 128


class StillRendering(Exception):
    """The message is being made in another thread. Ask again shortly."""


@dataclass(frozen=True, slots=True)
class Prepared:
    message: Message
    part: int = 0
    total: int = 1
    digest_items: tuple[int, ...] | None = None
    force_failure: bool = False


class _Recent(Generic[T]):
    """A few recent values. Events never change, so a broadcast is read and rendered once."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, T] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        return self.put(key, self._values.pop(key) if key in self._values else make())

    def put(self, key: Hashable, value: T) -> T:
        self._values[key] = value
        if len(self._values) > self._size:
            del self._values[next(iter(self._values))]
        return value


class Preparer:
    def __init__(self, catalog: Catalog, *, max_parts: int) -> None:
        self._catalog = catalog
        self._max_parts = max_parts
        self._events: _Recent[Event] = _Recent(_EVENTS_KEPT)
        self._plans: _Recent[Plan] = _Recent(256)
        self._large_plans: _Recent[Future[Plan]] = _Recent(16)
        self._renderer = ThreadPoolExecutor(1, "render")
        self._rendering: Future[Plan] | None = None

    def read_ahead(self, conn: Conn, candidates: Sequence[Candidate]) -> None:
        """One query for a batch's events, in place of one for each."""
        ids = {each.delivery.event_id for each in candidates[:_EVENTS_KEPT]}
        if missing := [each for each in ids if each is not None and each not in self._events]:
            for event_id, event in read_events(conn, missing).items():
                self._events.put(event_id, event)

    def prepare(self, conn: Conn, candidate: Candidate, facts: Facts, send: Send, now: datetime) -> Prepared:
        match facts.delivery.purpose:
            case Purpose.REPLY:
                return Prepared(self._reply(candidate))
            case Purpose.BUTTON_REMOVAL:
                return Prepared(self._button_removal(conn, candidate, facts, now))
            case Purpose.WELCOME_BACK:
                return Prepared(replace(self._welcome_back(candidate, facts), silent=send.silent))
            case _:
                forced = "force_failure" in (candidate.payload or ()) and facts.delivery.retried_at is None
                return replace(self._notification(conn, facts, send), force_failure=forced)

    def digest(self, conn: Conn, facts: Facts, send: Send, items: Sequence[Facts], *, more: bool) -> Prepared:
        """The next message of a digest. `more` says that it has items beyond those given."""
        delivery = facts.delivery
        events = [self._event(conn, item) for item in items]
        text, count = composing.digest_part(
            self._catalog.templates,
            events,
            facts.person,
            continued=delivery.parts_sent > 0,
            plain=delivery.plain,
        )
        return Prepared(
            Message(text, silent=send.silent or all(event.silent for event in events[:count])),
            delivery.parts_sent,
            delivery.parts_sent + (2 if more or count < len(items) else 1),
            tuple(item.delivery.id for item in items[:count]),
        )

    def whole(self, conn: Conn, facts: Facts) -> Plan:
        """Every part of a notification, rendered for the person as they are now."""
        delivery, person = facts.delivery, facts.person
        event, button = self._event(conn, facts), self._button(conn, facts)
        recipient = delivery.recipient_id if self._catalog.names_recipient else None

        def make() -> Plan:
            text = composing.render_event(self._catalog.templates, event, person, recipient)
            return composing.plan(text, button, plain=delivery.plain, max_parts=self._max_parts)

        key = (delivery.event_id, person.timezone, person.locale, delivery.plain, recipient)
        if event.size < _RENDERED_ASIDE_FROM_BYTES:
            return self._plans.get(key, make)
        rendering = self._large_plans.get(key, lambda: self._render_aside(make))
        if not rendering.done():
            raise StillRendering
        return rendering.result()

    def _render_aside(self, make: Callable[[], Plan]) -> Future[Plan]:
        if self._rendering is not None and not self._rendering.done():
            raise StillRendering
        self._rendering = self._renderer.submit(make)
        wait([self._rendering], _WAIT_FOR_RENDERING_SECONDS)
        return self._rendering

    def _notification(self, conn: Conn, facts: Facts, send: Send) -> Prepared:
        delivery = facts.delivery
        # In another chat nothing of it has arrived, so it starts again from its first part.
        begun = delivery.parts_total > 1 and delivery.chat_id == send.chat.id
        stored = splits.load(conn, delivery.id) if begun and (delivery.parts_sent or delivery.doubts) else None
        if stored is None:
            plan, part = self.whole(conn, facts), 0
        else:
            part = delivery.parts_sent
            plan = composing.resumed(stored, self._button(conn, facts), plain=delivery.plain, parts_sent=part)
        if plan.total > 1 and plan.split != stored:
            splits.save(conn, delivery.id, plan.split)
        # One message makes one sound, however many parts it has.
        silent = send.silent or self._event(conn, facts).silent or part > 0
        return Prepared(replace(plan.message(part), silent=silent), part, plan.total)

    def _button_removal(self, conn: Conn, candidate: Candidate, facts: Facts, now: datetime) -> Message:
        original = candidate.payload
        stored = splits.load(conn, original["of"]) if original["parts"] > 1 else None
        sent = Plan(stored) if stored else self.whole(conn, facts)
        why = why_button_is_dead(facts, now)
        notice = composing.render(self._catalog.templates, "button_gone", facts.person, why=why)
        edit = composing.without_button(sent, notice, original["message_id"])
        return _plain(edit) if facts.delivery.plain else edit

    def _welcome_back(self, candidate: Candidate, facts: Facts) -> Message:
        text = composing.render(self._catalog.templates, "welcome_back", facts.person)
        button = Button("Current notifications", candidate.payload["url"])
        return composing.plan(text, button, plain=facts.delivery.plain, max_parts=1).message(0)

    def _reply(self, candidate: Candidate) -> Message:
        message = message_from_json(candidate.payload)
        return _plain(message) if candidate.delivery.plain else message

    def _event(self, conn: Conn, facts: Facts) -> Event:
        event_id = facts.delivery.event_id
        assert event_id is not None
        return self._events.get(event_id, lambda: read_event(conn, event_id))

    def _button(self, conn: Conn, facts: Facts) -> Button | None:
        event = self._event(conn, facts)
        return event.button(self._catalog.kinds[event.kind])


def _plain(message: Message) -> Message:
    links = [button for row in message.buttons for button in row if button.url]
    text = as_plain(message.text) + "".join(f"\n\n{button.label}: {button.url}" for button in links)
    return replace(
        message,
        text=text if fits(text) else Text(message.text.text),
        buttons=() if links else message.buttons,
    )
