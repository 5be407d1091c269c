"""Lays a text, its buttons and its attachments out as the messages that carry them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from domain.content.attachments import Album, MediaType
from domain.messages.message import Button, Keyboard, Message
from domain.messages.sent import NOTICE_ROOM
from domain.text.characters import is_visible
from domain.text.formatted import Text, as_plain
from domain.text.locales import DEFAULT_LOCALE
from domain.text.splitting import MAX_CAPTION_UNITS, MAX_UNITS, fits, lead, marked, split
from domain.text.templates import TemplateError
from domain.text.urls import usable_url

_MARK_ROOM = 16
_LEAD_UNITS = 600
# Two longer labels do not fit side by side on a phone.
_SHORT_LABEL = 16


@dataclass(frozen=True, slots=True)
class Split:
    pieces: tuple[Text, ...]
    plain: bool


@dataclass(frozen=True, slots=True)
class Plan:
    """All the messages of one delivery: its albums, and then its text."""

    split: Split
    buttons: Keyboard = ()
    document: str | None = None
    subject: str | None = None
    albums: tuple[Album, ...] = ()
    # The text goes together with the last album.
    is_caption: bool = False

    @property
    def total(self) -> int:
        return len(self.albums) + len(self.split.pieces) - self.is_caption

    @property
    def last(self) -> Message:
        return self.message(self.total - 1)

    def message(self, part: int, *, silent: bool = False, locale: str = DEFAULT_LOCALE) -> Message:
        pieces, album = self.split.pieces, self.albums[part] if part < len(self.albums) else ()
        piece = part - (self.total - len(pieces))
        if piece < 0:
            return Message(Text(""), silent=silent, locale=locale, attachments=album)
        text, buttons = marked(pieces[piece], piece + 1, len(pieces)), self.buttons if part + 1 == self.total else ()
        return Message(text, buttons, silent, self.document, subject=self.subject, locale=locale, attachments=album)


@dataclass(frozen=True, slots=True)
class Offered:
    """All that a message offers to press."""

    action: Button | None = None
    choices: tuple[Button, ...] = ()
    links: tuple[Button, ...] = ()

    @property
    def notice_room(self) -> int:
        return NOTICE_ROOM if self.action or self.choices else 0

    @property
    def with_addresses(self) -> tuple[Button, ...]:
        return (self.action, *self.links) if self.action else self.links

    def keyboard(self, *, plain: bool) -> Keyboard:
        action = ((self.action,),) if self.action and _is_a_button(self.action, plain=plain) else ()
        return (*_rows(self.choices), *action, *_rows([each for each in self.links if _is_a_button(each, plain=plain)]))


def plan(text: Text, offered: Offered, *, plain: bool, max_parts: int) -> Plan:
    written_out = [each for each in offered.with_addresses if not _is_a_button(each, plain=plain)]
    body = _with_links_shown(as_plain(text) if plain else text, written_out)
    pieces = split(body, reserve=offered.notice_room)
    if not pieces:
        raise TemplateError("the message has no visible text")
    buttons = offered.keyboard(plain=plain)
    if len(pieces) <= max_parts:
        return Plan(Split(tuple(pieces), plain), buttons)
    return Plan(Split((lead(body, _LEAD_UNITS),), plain), buttons, as_plain(body).text)


def with_albums(text: Plan, albums: tuple[Album, ...], *, parts_sent: int, has_action: bool) -> Plan:
    """The text is the last album's caption if it fits there, and that album has not gone without it."""
    pieces = text.split.pieces
    is_caption = (
        parts_sent < len(albums)
        and albums[-1][0].type is not MediaType.LOCATION
        and len(pieces) == 1
        and text.document is None
        and pieces[0].units + NOTICE_ROOM * has_action <= MAX_CAPTION_UNITS
        # Telegram silently drops the buttons of an album.
        and not (text.buttons and len(albums[-1]) > 1)
    )
    return replace(text, albums=albums, is_caption=is_caption)


def letter(text: Text, offered: Offered, *, subject: str | None, enclosed: Album) -> Plan:
    """For a channel that takes a text of any length in one piece, with its files. A URL is only linked to."""
    if not is_visible(text.text):
        raise TemplateError("the message has no visible text")
    links = [Button(each.name or each.url, each.url) for each in enclosed if each.url]
    buttons = tuple((each,) for each in (*offered.choices, *links, *offered.with_addresses))
    albums = (files,) if (files := tuple(each for each in enclosed if not each.url)) else ()
    return Plan(Split((text,), plain=False), buttons, subject=subject, albums=albums, is_caption=bool(albums))


def resumed(stored: Split, offered: Offered, *, plain: bool, parts_sent: int) -> Plan:
    """The plan of a text that is partly in the chat. Only refused formatting changes what is left."""
    pieces = stored.pieces
    if plain and not stored.plain:
        left = [as_plain(piece) for piece in pieces[parts_sent:]]
        if left:
            were_buttons = [each for each in offered.with_addresses if _is_a_button(each, plain=False)]
            left[-1] = _with_links_shown(left[-1], were_buttons)
        room = _MARK_ROOM + offered.notice_room
        pieces = (*pieces[:parts_sent], *(part for piece in left for part in _refitted(piece, room)))
    return Plan(Split(pieces, plain), offered.keyboard(plain=plain))


def in_plain(message: Message) -> Message:
    """The same without formatting, and with the addresses of its buttons written out."""
    links = [button for row in message.buttons for button in row if button.url]
    text = _with_links_shown(as_plain(message.text), links)
    others = tuple(row for row in message.buttons if not any(button.url for button in row))
    return replace(message, text=text if fits(text) else Text(message.text.text), buttons=others)


def _rows(buttons: Sequence[Button]) -> Keyboard:
    width = 2 if all(len(each.label) <= _SHORT_LABEL for each in buttons) else 1
    return tuple(tuple(buttons[start : start + width]) for start in range(0, len(buttons), width))


def _is_a_button(button: Button, *, plain: bool) -> bool:
    return not plain and usable_url(button.url or "")


def _with_links_shown(text: Text, links: Sequence[Button]) -> Text:
    return text + "".join(f"\n\n{each.label}: {each.url}" for each in links) if links else text


def _refitted(piece: Text, room: int) -> list[Text]:
    return [piece] if piece.units + room <= MAX_UNITS else split(piece, reserve=room)
