"""From an event to the messages that carry it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from domain.facts import Person
from domain.kinds import Kind
from domain.message import Button, Keyboard, Message
from domain.text.characters import is_visible
from domain.text.formatted import Text, as_plain, usable_url
from domain.text.splitting import MAX_UNITS, fits, lead, marked, split
from domain.text.templates import TemplateError, Templates

# Kept free in a message with an action, for the line that says when the action has gone.
_NOTICE_ROOM = 100
_MARK_ROOM = 16
_LEAD_UNITS = 600
_DIGEST_TITLE_UNITS = 200


@dataclass(frozen=True, slots=True)
class Action:
    id: str | None = None
    url: str | None = None
    label: str | None = None
    deadline: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    kind: str
    data: Mapping[str, Any]
    occurred_at: datetime
    organizer: str | None = None
    action: Action | None = None
    silent: bool = False
    # Of `data`, in bytes of JSON.
    size: int = 0

    def button(self, kind: Kind) -> Button | None:
        if self.action is None or self.action.url is None:
            return None
        return Button(self.action.label or kind.button, self.action.url)


@dataclass(frozen=True, slots=True)
class Split:
    pieces: tuple[Text, ...]
    plain: bool


@dataclass(frozen=True, slots=True)
class Plan:
    """All the messages of one delivery."""

    split: Split
    buttons: Keyboard = ()
    document: str | None = None
    subject: str | None = None

    @property
    def total(self) -> int:
        return len(self.split.pieces)

    def message(self, part: int) -> Message:
        text = marked(self.split.pieces[part], part + 1, self.total)
        buttons = self.buttons if part + 1 == self.total else ()
        return Message(text, buttons, document=self.document, subject=self.subject)


def render(templates: Templates, name: str, person: Person, **values: object) -> Text:
    return templates.render(name, values, timezone=person.timezone, locale=person.locale)


def render_event(templates: Templates, event: Event, person: Person, recipient: str | None) -> Text:
    return render(
        templates,
        event.kind,
        person,
        data=event.data,
        kind=event.kind,
        action=event.action and asdict(event.action),
        organizer=event.organizer,
        occurred_at=event.occurred_at,
        recipient=recipient,
    )


def plan(text: Text, button: Button | None, *, plain: bool, max_parts: int) -> Plan:
    body = _with_link_shown(as_plain(text) if plain else text, button, plain=plain)
    pieces = split(body, reserve=_NOTICE_ROOM if button else 0)
    if not pieces:
        raise TemplateError("the message has no visible text")
    if len(pieces) <= max_parts:
        return Plan(Split(tuple(pieces), plain), _keyboard(button, plain=plain))
    return Plan(Split((lead(body, _LEAD_UNITS),), plain), _keyboard(button, plain=plain), as_plain(body).text)


def letter(text: Text, button: Button | None, event: Event) -> Plan:
    """For a channel that takes a text of any length in one piece."""
    if not is_visible(text.text):
        raise TemplateError("the message has no visible text")
    # Without a title, the text's first line serves.
    subject = headline(event.kind, event.data) if event.data.get("title") else None
    return Plan(Split((text,), plain=False), ((button,),) if button else (), subject=subject)


def in_plain(message: Message) -> Message:
    """The same without formatting, and with the addresses of its buttons written out."""
    links = [button for row in message.buttons for button in row if button.url]
    text = as_plain(message.text) + "".join(f"\n\n{button.label}: {button.url}" for button in links)
    return replace(
        message, text=text if fits(text) else Text(message.text.text), buttons=() if links else message.buttons
    )


def resumed(stored: Split, button: Button | None, *, plain: bool, parts_sent: int) -> Plan:
    """The plan of a message that is partly in the chat. Only refused formatting changes what is left."""
    pieces = stored.pieces
    if plain and not stored.plain:
        left = [as_plain(piece) for piece in pieces[parts_sent:]]
        if _keyboard(button, plain=False):
            left[-1] = _with_link_shown(left[-1], button, plain=True)
        room = _MARK_ROOM + (_NOTICE_ROOM if button else 0)
        pieces = (*pieces[:parts_sent], *(part for piece in left for part in _refitted(piece, room)))
    return Plan(Split(pieces, plain), _keyboard(button, plain=plain))


def without_button(sent: Plan, notice: Text) -> Message:
    last = sent.message(sent.total - 1)
    return replace(last, text=last.text + "\n\n" + lead(notice, _NOTICE_ROOM - 2), buttons=())


def digest_part(
    templates: Templates, events: Sequence[Event], person: Person, *, continued: bool, plain: bool
) -> tuple[Text, int]:
    """A message with as many of the events as fit, and how many that is. No item is ever cut in two."""
    items = [_digest_item(event) for event in events]
    for count in range(len(items), 0, -1):
        text = render(templates, "digest", person, items=items[:count], continued=continued)
        text = as_plain(text) if plain else text
        if fits(text):
            return text, count
    return lead(text, MAX_UNITS), 1


def headline(kind: str, data: Mapping[str, Any]) -> str:
    """One line that stands for an event in a list."""
    title = str(data.get("title") or data.get("text") or kind.replace("_", " ").capitalize())
    return lead(Text(" ".join(title[: 4 * _DIGEST_TITLE_UNITS].split())), _DIGEST_TITLE_UNITS).text


def _digest_item(event: Event) -> dict[str, object]:
    return {
        "title": headline(event.kind, event.data),
        "starts_at": event.data.get("starts_at"),
        "url": event.action and event.action.url,
    }


def _keyboard(button: Button | None, *, plain: bool) -> Keyboard:
    return ((button,),) if button and not plain and usable_url(button.url or "") else ()


def _with_link_shown(text: Text, button: Button | None, *, plain: bool) -> Text:
    if button is None or _keyboard(button, plain=plain):
        return text
    return text + f"\n\n{button.label}: {button.url}"


def _refitted(piece: Text, room: int) -> list[Text]:
    return [piece] if piece.units + room <= MAX_UNITS else split(piece, reserve=room)
