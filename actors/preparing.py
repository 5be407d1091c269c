"""Says what the message for a delivery's next request is made of, and takes it from the renderer."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from actors.catalog import Catalog
from actors.rendering import CannotRender, Events, Renderer
from db import sent_messages, splits
from db.connection import Conn
from db.facts import Candidate
from domain import composing
from domain.composing import Event, Plan, Split
from domain.decision import Send, why_button_is_dead
from domain.delivery import Delivery, Result
from domain.facts import Facts, Person
from domain.message import Button, Message, message_from_json
from domain.states import Purpose, Reason


@dataclass(slots=True)
class Prepared:
    message: Message
    part: int = 0
    total: int = 1
    # Those that a digest's message lists.
    items: Sequence[Delivery] = ()


class Preparer:
    """Its methods run under the sender's lock, and raise NotRendered. The functions that they define run outside."""

    def __init__(self, catalog: Catalog, renderer: Renderer, *, max_parts: int | None) -> None:
        self.renderer = renderer
        self._catalog, self._templates, self._max_parts = catalog, catalog.templates, max_parts

    def prepare(self, conn: Conn, candidate: Candidate, facts: Facts, send: Send, now: datetime) -> Prepared:
        match facts.delivery.purpose:
            case Purpose.REPLY:
                return Prepared(self._reply(candidate))
            case Purpose.BUTTON_REMOVAL:
                return Prepared(self._button_removal(conn, facts, now))
            case Purpose.WELCOME_BACK:
                return Prepared(replace(self._welcome_back(candidate, facts), silent=send.silent))
            case _:
                return self._notification(conn, facts, send)

    def anticipate(self, candidate: Candidate) -> None:
        """For one that the next claim is likely to take."""
        if candidate.delivery.purpose is Purpose.NOTIFICATION:
            self.renderer.want(*self._whole(candidate.delivery, candidate.reader))

    def digest(self, digest: Facts, send: Send, items: Sequence[Facts], *, more: bool) -> Prepared:
        """The next message of a digest. `more` says that it has items beyond those given."""
        delivery, person = digest.delivery, digest.person
        ids, continued = tuple(_event_id(item.delivery) for item in items), delivery.parts_sent > 0

        def make(events: Events) -> tuple[Message, int]:
            listed = [events[each] for each in ids]
            text, count = composing.digest_part(
                self._templates, listed, person, continued=continued, plain=delivery.plain
            )
            return Message(text, silent=all(event.silent for event in listed[:count])), count

        message, count = self.renderer.get((Purpose.DIGEST, ids, continued, *_form(delivery, person)), ids, make)
        return Prepared(
            replace(message, silent=message.silent or send.silent),
            delivery.parts_sent,
            delivery.parts_sent + (2 if more or count < len(items) else 1),
            [item.delivery for item in items[:count]],
        )

    def _notification(self, conn: Conn, facts: Facts, send: Send) -> Prepared:
        delivery = facts.delivery
        # At another endpoint nothing of it has arrived, so it starts again from its first part.
        begun = delivery.parts_total > 1 and delivery.address == send.endpoint.address
        stored = splits.load(conn, delivery.id) if begun and (delivery.parts_sent or delivery.doubts) else None
        part = 0 if stored is None else delivery.parts_sent
        recipe = self._whole(delivery, facts.person) if stored is None else self._rest(delivery, stored)
        messages, split = self.renderer.get(*recipe)
        if len(messages) > 1 and split != stored:
            splits.save(conn, delivery.id, split)
        return Prepared(replace(messages[part], silent=True) if send.silent else messages[part], part, len(messages))

    def _whole(self, delivery: Delivery, person: Person) -> "_Recipe":
        event_id = _event_id(delivery)

        def make(events: Events) -> _Parts:
            return _parts(self._plan(delivery, events[event_id], person), events[event_id])

        return (event_id, self._named(delivery), *_form(delivery, person)), [event_id], make

    def _rest(self, delivery: Delivery, stored: Split) -> "_Recipe":
        event_id = _event_id(delivery)

        def make(events: Events) -> _Parts:
            event = events[event_id]
            plan = composing.resumed(stored, self._button(event), plain=delivery.plain, parts_sent=delivery.parts_sent)
            return _parts(plan, event)

        return (event_id, stored, delivery.plain, delivery.parts_sent), [event_id], make

    def _button_removal(self, conn: Conn, facts: Facts, now: datetime) -> Message:
        delivery, person, event_id = facts.delivery, facts.person, _event_id(facts.delivery)
        sent = sent_messages.with_button(conn, delivery.message_of)
        if sent is None or delivery.message_of is None:
            raise CannotRender(Result(Reason.MESSAGE_GONE, "its record has been pruned"))
        stored, why = splits.load(conn, delivery.message_of) if sent["part"] else None, why_button_is_dead(facts, now)

        def make(events: Events) -> Message:
            plan = Plan(stored) if stored else self._plan(delivery, events[event_id], person)
            edit = composing.without_button(plan, composing.render(self._templates, "button_gone", person, why=why))
            return composing.in_plain(edit) if delivery.plain else edit

        key = (Purpose.BUTTON_REMOVAL, event_id, stored, why, self._named(delivery), *_form(delivery, person))
        return replace(self.renderer.get(key, [event_id], make), edits=sent["message_id"])

    def _welcome_back(self, candidate: Candidate, facts: Facts) -> Message:
        delivery, button = facts.delivery, Button("Current notifications", candidate.payload["url"])

        def make(_: Events) -> Message:
            text = composing.render(self._templates, "welcome_back", facts.person)
            return composing.plan(text, button, plain=delivery.plain, max_parts=1).message(0)

        return self.renderer.get((Purpose.WELCOME_BACK, button, *_form(delivery, facts.person)), [], make)

    def _reply(self, candidate: Candidate) -> Message:
        message = message_from_json(candidate.payload)
        if not candidate.delivery.plain:
            return message
        return self.renderer.get((Purpose.REPLY, message), [], lambda _: composing.in_plain(message))

    def _plan(self, delivery: Delivery, event: Event, person: Person) -> Plan:
        text = composing.render_event(self._templates, event, person, self._named(delivery))
        if self._max_parts is None:
            return composing.letter(text, self._button(event), event)
        return composing.plan(text, self._button(event), plain=delivery.plain, max_parts=self._max_parts)

    def _named(self, delivery: Delivery) -> str | None:
        return delivery.recipient_id if self._catalog.names_recipient else None

    def _button(self, event: Event) -> Button | None:
        return event.button(self._catalog.kinds[event.kind])


_Parts = tuple[list[Message], Split]
_Recipe = tuple[Hashable, list[int], Callable[[Events], _Parts]]


def _parts(plan: Plan, event: Event) -> _Parts:
    # One message makes one sound, however many parts it has.
    return [replace(plan.message(part), silent=event.silent or part > 0) for part in range(plan.total)], plan.split


def _form(delivery: Delivery, person: Person) -> tuple[str, str, bool]:
    return person.timezone, person.locale, delivery.plain


def _event_id(delivery: Delivery) -> int:
    assert delivery.event_id is not None
    return delivery.event_id
