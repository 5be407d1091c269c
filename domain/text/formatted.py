"""Text with entities: the form in which a message is rendered, measured, split and sent."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import regex

from domain.text.characters import Offsets, is_visible, utf16_length
from domain.text.cleaning import clean
from domain.text.spans import Span
from domain.text.urls import usable_url

__all__ = [
    "Entity",
    "Position",
    "Text",
    "Writer",
    "as_plain",
    "bold",
    "cleaned",
    "italic",
    "join",
    "link",
    "usable_url",
]

# These attach to the character before them, so on their own they leave nothing to tap.
_COMBINING = regex.compile(r"[\p{GCB=Extend}\p{GCB=SpacingMark}]+")


@dataclass(frozen=True, slots=True)
class Entity:
    """A range of formatting, with the Bot API's names and in its UTF-16 units."""

    type: str
    offset: int
    length: int
    url: str | None = None
    language: str | None = None


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    entities: tuple[Entity, ...] = ()

    @property
    def units(self) -> int:
        return utf16_length(self.text)

    def __add__(self, other: "Text | str") -> "Text":
        return join((self, other))

    def __radd__(self, other: str) -> "Text":
        return join((other, self))

    def spans(self) -> list[Span]:
        """The entities as ranges of the Python string."""
        if not self.entities:
            return []
        index = Offsets(self.text).index
        return [Span(index(e.offset), index(e.offset + e.length), e.type, e.url, e.language) for e in self.entities]

    @staticmethod
    def from_spans(string: str, spans: list[Span]) -> "Text":
        if not spans:
            return Text(string)
        offset = Offsets(string).offset
        entities = (Entity(s.type, offset(s.start), offset(s.end) - offset(s.start), s.url, s.language) for s in spans)
        return Text(string, tuple(entities))


class Position(NamedTuple):
    units: int
    pieces: int
    entities: int


class Writer:
    """Builds a text from left to right, in linear time. Formatting is added once its end is written."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._entities: list[Entity] = []
        self._units = 0

    @property
    def position(self) -> Position:
        return Position(self._units, len(self._pieces), len(self._entities))

    def write(self, piece: Text | str) -> None:
        if isinstance(piece, Text):
            self._entities += (
                Entity(e.type, e.offset + self._units, e.length, e.url, e.language) for e in piece.entities
            )
            piece = piece.text
        self._pieces.append(piece)
        self._units += utf16_length(piece)

    def format_from(self, start: Position, type: str, *, language: str | None = None) -> None:
        if self._units > start.units:
            self._entities.append(Entity(type, start.units, self._units - start.units, language=language))

    def link_from(self, start: Position, url: str) -> None:
        """Make a link of what was written since `start`; where that cannot work, write the URL out."""
        label = "".join(self._pieces[start.pieces :])
        if not is_visible(_COMBINING.sub("", label)):
            self.write(url)
            label = url
        holds_a_link = any(entity.type == "text_link" for entity in self._entities[start.entities :])
        if usable_url(url) and not holds_a_link:
            self._entities.append(Entity("text_link", start.units, self._units - start.units, url))
        else:
            self.write(_written_target(label, url))

    def finish(self) -> Text:
        return Text("".join(self._pieces), tuple(self._entities))


def join(pieces: Iterable[Text | str], separator: str = "") -> Text:
    writer = Writer()
    for number, piece in enumerate(pieces):
        if number:
            writer.write(separator)
        writer.write(piece)
    return writer.finish()


def bold(text: str) -> Text:
    return _styled("bold", text)


def italic(text: str) -> Text:
    return _styled("italic", text)


def link(label: str, url: str) -> Text:
    """A link. A URL that Telegram would refuse is shown as text instead."""
    writer = Writer()
    start = writer.position
    writer.write(label)
    writer.link_from(start, url)
    return writer.finish()


def as_plain(text: Text) -> Text:
    """The text without entities and with its links' targets written out. It may no longer fit a message."""
    pieces, done = [], 0
    for span in sorted((span for span in text.spans() if span.url), key=lambda span: span.end):
        pieces.append(text.text[done : span.end])
        pieces.append(_written_target(text.text[span.start : span.end], span.url or ""))
        done = span.end
    return Text("".join(pieces) + text.text[done:])


def cleaned(text: Text) -> Text:
    """The text as Telegram will keep it, with sorted and properly nested entities."""
    return Text.from_spans(*clean(text.text, text.spans()))


def _styled(type: str, text: str) -> Text:
    return Text(text, (Entity(type, 0, utf16_length(text)),) if text else ())


def _written_target(label: str, url: str) -> str:
    return "" if url in ("", label, f"mailto:{label}") else f" ({url})"
