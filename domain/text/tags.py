"""The HTML-like tags with which templates format text.

A template's output is a string in which every "<" starts one of the author's tags: values are escaped
by Jinja, and the author's other angle brackets by `protected`.
"""

import html
import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from math import inf

from markupsafe import Markup, escape

from domain.text.formatted import Position, Text, Writer, cleaned
from domain.text.spans import Span, boundaries

ENTITY_TYPES = {
    "strong": "bold",
    "b": "bold",
    "em": "italic",
    "i": "italic",
    "u": "underline",
    "del": "strikethrough",
    "s": "strikethrough",
    "tg-spoiler": "spoiler",
    "code": "code",
    "pre": "pre",
    "blockquote": "blockquote",
    "a": "text_link",
}
_TAG_NAMES = {type: name for name, type in ENTITY_TYPES.items()}

_TAG = re.compile(r'<(/?)([a-z-]+)(?: (?:href|language)="([^"]*)")?>')
_REFERENCE = re.compile(r"&(?:[a-z]+|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")

# An attribute's value may go on after this stretch of the source, with a Jinja expression.
_OPENING_WITH_ATTRIBUTE = r'<(?:a href|pre language)="[^"]*(?:">|\Z)'
_BARE_NAMES = "|".join(name for name in ENTITY_TYPES if name != "a")
SOURCE_TAG = re.compile(rf"{_OPENING_WITH_ATTRIBUTE}|</?(?:{_BARE_NAMES})>|</a>")
_SOURCE_MARKUP = re.compile(rf"({SOURCE_TAG.pattern}|{_REFERENCE.pattern})|[<&]")

_character = lru_cache(maxsize=64)(html.unescape)


def protected(source: str) -> str:
    """A stretch of a template's own text, such that no value can complete a tag or a reference in it."""
    return _SOURCE_MARKUP.sub(lambda match: match[1] or str(escape(match[0])), source)


def from_tags(markup: str) -> Text:
    return _written(markup).finish()


def cleaned_from_tags(markup: str) -> Text:
    return _written(markup).finish_cleaned()


def from_foreign_tags(markup: str, *, max_entities: int) -> Text:
    """Cleaned text, from markup that is a value. Links inside links take quadratic time, so such markup stays text."""
    depth = 0
    for match in _TAG.finditer(markup):
        if match[2] == "a" and (depth := max(depth + (-1 if match[1] else 1), 0)) > 1:
            return cleaned(Text(markup))
    return _written(markup, max_entities).finish_cleaned()


def _written(markup: str, max_entities: float = inf) -> Writer:
    writer = Writer(max_entities)
    opened: defaultdict[str, list[tuple[Position, str]]] = defaultdict(list)

    def close(type: str) -> None:
        start, attribute = opened[type].pop()
        if type == "text_link":
            writer.link_from(start, attribute)
        else:
            writer.format_from(start, type, language=attribute or None)

    done = 0
    for match in _TAG.finditer(markup):
        if type := ENTITY_TYPES.get(match[2]):
            writer.write(_unescaped(markup[done : match.start()]))
            done = match.end()
            if not match[1]:
                opened[type].append((writer.position, _unescaped(match[3] or "")))
            elif opened[type]:
                close(type)
    writer.write(_unescaped(markup[done:]))
    for type, starts in opened.items():
        while starts:
            close(type)
    return writer


def to_tags(text: Text) -> Markup:
    """The markup for a cleaned text."""
    pieces: list[str] = []
    done = 0
    for index, span, opens in boundaries(text.spans()):
        pieces.append(html.escape(text.text[done:index]))
        pieces.append(_opening(span) if opens else f"</{_TAG_NAMES[span.type]}>")
        done = index
    return Markup("".join(pieces) + html.escape(text.text[done:]))


def between_tags(markup: str, change: Callable[[str], str]) -> Markup:
    """Change the text and leave the tags alone."""
    pieces: list[str] = []
    done = 0
    for match in _TAG.finditer(markup):
        pieces += [html.escape(change(_unescaped(markup[done : match.start()]))), match[0]]
        done = match.end()
    return Markup("".join(pieces) + html.escape(change(_unescaped(markup[done:]))))


def _opening(span: Span) -> str:
    if span.url:
        return f'<a href="{html.escape(span.url)}">'
    if span.language:
        return f'<pre language="{html.escape(span.language)}">'
    return f"<{_TAG_NAMES[span.type]}>"


def _unescaped(markup: str) -> str:
    # html.unescape alone would also decode "&copy" in a URL's query.
    if "&" not in markup:
        return str(markup)
    # The commonest two go first and at once; neither can become a part of another reference.
    return _REFERENCE.sub(lambda match: _character(match[0]), str(markup).replace("&gt;", ">").replace("&lt;", "<"))
