"""Cuts a long text into pieces that each fit one message."""

from collections.abc import Iterator

from domain.text.characters import Graphemes, Offsets, is_visible
from domain.text.cleaning import clean
from domain.text.formatted import Text, cleaned
from domain.text.spans import Span

MAX_UNITS = 4096
MAX_CAPTION_UNITS = 1024
# Telegram is reported to ignore later entities without an error.
MAX_ENTITIES = 100
# Telegram refuses a link-heavy message at about 9,500 characters, text and targets together.
MAX_LINK_BYTES = 5000
# The limit of 32,768 bytes of raw input needs no check of its own. In MarkdownV2 a unit takes at most
# 3 bytes, a byte of a target 2, and an entity 39 (a fence with its language): 26,188 in all.

_MAX_RESERVE = MAX_UNITS - 96
_KEPT_WHOLE = ("code", "text_link")


def fits(text: Text) -> bool:
    """True when the text can go as one message. One with nothing visible cannot."""
    if text.units > MAX_UNITS:
        return False
    text = cleaned(text)
    return is_visible(text.text) and _within(text, MAX_UNITS, MAX_ENTITIES)


def split(text: Text, *, reserve: int = 0) -> list[Text]:
    """Cleaned, unmarked pieces; none when nothing is visible.

    A text that fits one message stays whole; otherwise each piece leaves room for its mark.
    With `reserve`, that many units and one entity stay free in every piece, a sole one included.
    """
    if not 0 <= reserve <= _MAX_RESERVE:
        raise ValueError(f"reserve must be between 0 and {_MAX_RESERVE}")
    units, entities = MAX_UNITS - reserve, MAX_ENTITIES - bool(reserve)
    text = cleaned(text)
    if _within(text, units, entities):
        return [text] if is_visible(text.text) else []
    # There cannot be more pieces than characters.
    longest_mark = _mark(len(text.text), len(text.text))
    return list(_Cutter(text, units - len(longest_mark), entities).pieces())


def marked(piece: Text, number: int, total: int) -> Text:
    return piece + _mark(number, total) if total > 1 else piece


def lead(text: Text, limit: int) -> Text:
    """An opening of at most `limit` units, which ends in "…" when there is more."""
    if limit < 1:
        raise ValueError("limit must be at least 1")
    limit = min(limit, MAX_UNITS)
    text = cleaned(text)
    if _within(text, limit, MAX_ENTITIES):
        return text
    return _Cutter(text, limit - 1, MAX_ENTITIES).opening() + "…"


def _mark(number: int, total: int) -> str:
    return f"\n\n({number}/{total})"


def _link_bytes(url: str | None) -> int:
    return len(url.encode()) if url else 0


def _within(text: Text, units: int, entities: int) -> bool:
    return (
        text.units <= units
        and len(text.entities) <= entities
        and sum(_link_bytes(entity.url) for entity in text.entities) <= MAX_LINK_BYTES
    )


class _Cutter:
    """Takes pieces off the front of a cleaned text, looking no further than one piece ahead."""

    def __init__(self, text: Text, units: int, entities: int) -> None:
        self._string = text.text
        self._units = units
        self._entities = entities
        self._offsets = Offsets(text.text)
        self._graphemes = Graphemes(text.text)
        self._start = 0
        # The spans that reach past `_start`, the first one last.
        self._ahead = text.spans()[::-1]

    def pieces(self) -> Iterator[Text]:
        while self._start < len(self._string):
            limit, spans = self._reach()
            end = self._best_cut(limit, spans, earliest=self._start + 1)
            piece = self._piece(end, spans)
            if is_visible(piece.text):
                yield piece
            self._move_past(end)

    def opening(self) -> Text:
        limit, spans = self._reach()
        if self._graphemes.floor(limit) == 0:
            return Text("")
        return self._piece(self._best_cut(limit, spans, earliest=limit // 2 + 1), spans)

    def _reach(self) -> tuple[int, list[Span]]:
        """The furthest end that keeps within every limit, and the spans up to there."""
        last_offset = self._offsets.offset(self._start) + self._units
        limit = self._offsets.index(last_offset)
        if self._offsets.offset(limit) > last_offset:
            limit -= 1
        spans: list[Span] = []
        link_bytes = 0
        for span in reversed(self._ahead):
            link_bytes += _link_bytes(span.url)
            if span.start >= limit or len(spans) == self._entities or link_bytes > MAX_LINK_BYTES:
                return min(limit, span.start), spans
            spans.append(span)
        return limit, spans

    def _best_cut(self, limit: int, spans: list[Span], *, earliest: int) -> int:
        if limit == len(self._string):
            return limit
        whole = [span for span in spans if span.type in _KEPT_WHOLE]
        # A heading alone makes a poor message, so a break near the start is the last one tried.
        late = max(earliest, self._start + (limit - self._start) // 8)
        for separator, first in (("\n", late), (" ", late), ("\n", earliest), (" ", earliest)):
            if cut := self._last(separator, first, limit, avoiding=whole):
                return cut
        if whole and earliest <= whole[-1].start < limit < whole[-1].end:
            return whole[-1].start
        if whole and limit < whole[-1].end:
            for separator in "\n ":
                if cut := self._last(separator, late, limit, avoiding=[]):
                    return cut
        # Only a single visible character that is longer than a message is ever cut.
        cut = self._graphemes.floor(limit)
        return cut if cut > self._start else limit

    def _last(self, separator: str, first: int, last: int, *, avoiding: list[Span]) -> int | None:
        while (index := self._string.rfind(separator, first, last + 1)) >= 0:
            if around := next((span for span in avoiding if span.start <= index < span.end), None):
                last = around.start - 1
            elif self._graphemes.floor(index) != index or self._graphemes.floor(index + 1) != index + 1:
                last = index - 1
            else:
                return index
        return None

    def _piece(self, end: int, spans: list[Span]) -> Text:
        start = self._start
        inside = [s.over(max(s.start, start) - start, min(s.end, end) - start) for s in spans if s.start < end]
        return Text.from_spans(*clean(self._string[start:end], inside))

    def _move_past(self, end: int) -> None:
        at_separator = self._string[end : end + 1] in (" ", "\n") and self._graphemes.floor(end + 1) > end
        self._start = end + at_separator
        begun = []
        while self._ahead and self._ahead[-1].start < self._start:
            begun.append(self._ahead.pop())
        self._ahead += (span for span in reversed(begun) if span.end > self._start)
