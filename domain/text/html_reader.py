"""Any HTML, as text with entities. What Telegram cannot format stays as its words."""

import re
from collections.abc import Iterator, Mapping
from itertools import count, repeat

from lxml import etree

from domain.text.formatted import Position, Text, Writer
from domain.text.markdown import MAX_ENTITIES
from domain.text.tags import ENTITY_TYPES

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TYPES = ENTITY_TYPES | dict.fromkeys((*_HEADINGS, "th"), "bold")
_TYPES |= {"ins": "underline", "strike": "strikethrough", "tt": "code", "kbd": "code"}
_BLOCKS = "div li tr ul ol dt dd table pre blockquote hr section article header footer"
# How many line breaks stand before and after each.
_BREAKS = dict.fromkeys(_BLOCKS.split(), 1)
_BREAKS |= dict.fromkeys(("p", *_HEADINGS), 2)
_UNSEEN = ("script", "style", "title", "template")
_SPACES = re.compile(r"[ \t\r\n\f]+")


def from_html(source: str) -> Text:
    reader = _Reader()
    etree.fromstring(f"<body>{source}".encode(), etree.HTMLParser(target=reader, encoding="utf-8", no_network=True))
    return reader.writer.finish_cleaned()


class _Reader:
    """The parser calls these methods, and ends every tag that it has started."""

    def __init__(self) -> None:
        self.writer = Writer(max_entities=MAX_ENTITIES)
        # Where each open tag starts, and what it links to.
        self._open: list[tuple[Position, str]] = []
        # The markers of the items to come, for each open list.
        self._lists: list[Iterator[str]] = [repeat("• ")]
        self._unseen = self._verbatim = self._links = 0
        # The line breaks at the end of what is written, and whether that ends with white space.
        self._breaks, self._has_space = 2, True

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._break(_BREAKS.get(tag, 0))
        if tag == "br":
            self._write("\n")
        elif tag == "li":
            self._write(next(self._lists[-1]))
        elif tag in ("ul", "ol"):
            self._lists.append(repeat("• ") if tag == "ul" else map("{}. ".format, count(1)))
        elif tag in ("td", "th") and not self._breaks:
            self._write("| " if self._has_space else " | ")
        url = attributes.get("href" if tag == "a" else "src", "").strip() if tag in ("a", "img") else ""
        self._unseen += tag in _UNSEEN
        self._verbatim += tag == "pre"
        # Telegram has no link inside a link.
        self._open.append((self.writer.position, "" if self._links or url.startswith("data:") else url))
        self._links += tag == "a"
        if tag == "img":
            self.data(attributes.get("alt", ""))

    def end(self, tag: str) -> None:
        start, url = self._open.pop()
        if tag in ("ul", "ol"):
            self._lists.pop()
        if url:
            self.writer.link_from(start, url)
            self._breaks = self._breaks if self.writer.position == start else 0
        elif tag in _TYPES and tag != "a":
            self.writer.format_from(start, _TYPES[tag])
        self._unseen -= tag in _UNSEEN
        self._verbatim -= tag == "pre"
        self._links -= tag == "a"
        self._break(_BREAKS.get(tag, 0))

    def data(self, words: str) -> None:
        if not self._verbatim:
            words = _SPACES.sub(" ", words).removeprefix(" " * self._has_space)
        if words and not self._unseen:
            self._write(words)

    def close(self) -> None:
        pass

    def _break(self, wanted: int) -> None:
        if wanted > self._breaks:
            self._write("\n" * (wanted - self._breaks))

    def _write(self, words: str) -> None:
        self.writer.write(words)
        kept = words.rstrip("\n")
        self._breaks = len(words) - len(kept) + (0 if kept else self._breaks)
        self._has_space = words[-1] in " \n"
