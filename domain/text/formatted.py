"""Text with entities: the form in which a message is rendered, measured, split and sent."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

import regex

from domain.text.characters import Offsets, is_visible, utf16_length
from domain.text.cleaning import clean
from domain.text.spans import STYLES, Span
from domain.text.urls import usable_url

# Combining marks attach to the character before them, so a link with only those has nothing to tap.
_COMBINING = regex.compile(r"[\p{GCB=Extend}\p{GCB=SpacingMark}]+")


@dataclass(frozen=True, slots=True)
class Entity:
    """A range of formatting, with the Bot API's names and in its UTF-16 units."""

    type: str
    offset: int
    length: int
    url: str | None = None
    language: str | None = None


class _MayBeClean:
    """A text is cleaned at several steps on its way. This lets all but the first skip the work.

    It is no field, so it is never compared, stored or copied to a changed text.
    """

    __slots__ = ("_clean_spans",)
    _clean_spans: list[Span]


@dataclass(frozen=True, slots=True)
class Text(_MayBeClean):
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
        if hasattr(self, "_clean_spans"):
            return list(self._clean_spans)
        index = Offsets(self.text).index
        return [Span(index(e.offset), index(e.offset + e.length), e.type, e.url, e.language) for e in self.entities]

    @staticmethod
    def from_spans(string: str, spans: list[Span]) -> "Text":
        if not spans:
            return Text(string)
        offset = Offsets(string).offset
        entities = (Entity(s.type, offset(s.start), offset(s.end) - offset(s.start), s.url, s.language) for s in spans)
        return Text(string, tuple(entities))


# How many characters, pieces and spans a writer holds. A plain tuple, since every cell and list item may take one.
Position = tuple[int, int, int]


class Writer:
    """Builds a text from left to right, in linear time. Formatting is added once its end is written."""

    def __init__(self, max_entities: float = inf) -> None:
        self._pieces: list[str] = []
        self._spans: list[Span] = []
        self._length = 0
        self._entities_left = max_entities

    @property
    def position(self) -> Position:
        return self._length, len(self._pieces), len(self._spans)

    def write(self, piece: str) -> None:
        self._pieces.append(piece)
        self._length += len(piece)

    def format_from(self, start: Position, type: str, *, language: str | None = None) -> None:
        index, _, spans = start
        if self._length > index and self._entities_left > 0:
            # A style is cut at both ends of other formatting inside it.
            self._entities_left -= 1 + (2 * (len(self._spans) - spans) if type in STYLES else 0)
            if self._entities_left >= 0:
                self._spans.append(Span(index, self._length, type, None, language))

    def link_from(self, start: Position, url: str) -> None:
        """Make a link of what was written since `start`; where that cannot work, write the URL out."""
        index, pieces, spans = start
        label = "".join(self._pieces[pieces:])
        if not is_visible(label if label.isascii() else _COMBINING.sub("", label)):
            self.write(url)
            label = url
        if self._entities_left > 0 and usable_url(url) and not any(s.url for s in self._spans[spans:]):
            self._entities_left -= 1
            self._spans.append(Span(index, self._length, "text_link", url))
        else:
            self.write(_written_target(label, url))

    def finish(self) -> Text:
        return Text.from_spans("".join(self._pieces), self._spans)

    def finish_cleaned(self) -> Text:
        return _cleaned("".join(self._pieces), self._spans)


def join(pieces: Iterable[Text | str], separator: str = "") -> Text:
    texts = [Text(piece) if isinstance(piece, str) else piece for piece in pieces]
    entities: list[Entity] = []
    units = 0
    for text in texts:
        entities += (Entity(e.type, e.offset + units, e.length, e.url, e.language) for e in text.entities)
        units += text.units + utf16_length(separator)
    return Text(separator.join(text.text for text in texts), tuple(entities))


def bold(text: str) -> Text:
    return styled("bold", Text(text))


def italic(text: str) -> Text:
    return styled("italic", Text(text))


def code(text: str) -> Text:
    return styled("code", Text(text))


def styled(type: str, text: Text, *, language: str | None = None) -> Text:
    return Text(text.text, (Entity(type, 0, text.units, None, language), *text.entities)) if text.text else text


def link(label: str, url: str) -> Text:
    """A link. A URL that Telegram would refuse is shown as text instead."""
    writer = Writer()
    start = writer.position
    writer.write(label)
    writer.link_from(start, url)
    return writer.finish()


def linked(label: Text, url: str) -> Text:
    """As `link`, for a label with formatting of its own. Without a URL it is only the label."""
    whole = link(label.text, url)
    return Text(whole.text, (*whole.entities, *label.entities))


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
    return text if hasattr(text, "_clean_spans") else _cleaned(text.text, text.spans())


def _cleaned(string: str, spans: list[Span]) -> Text:
    string, spans = clean(string, spans)
    text = Text.from_spans(string, spans)
    object.__setattr__(text, "_clean_spans", spans)
    return text


def _written_target(label: str, url: str) -> str:
    return "" if url in ("", label, f"mailto:{label}") else f" ({url})"
