"""The changes that Telegram makes to every text, made beforehand so that we measure what arrives."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from domain.text.spans import CODE, Span, arranged

TAB_WIDTH = 4

_BECOMES_A_SPACE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")
_REMOVED = re.compile(r"[\r\u2028-\u202e\u030a\u0333\u033f]")
_ANY_OF_THESE = re.compile("|".join(each.pattern for each in (_BECOMES_A_SPACE, _LONE_SURROGATE, _REMOVED)))


def clean(string: str, spans: list[Span]) -> tuple[str, list[Span]]:
    if _ANY_OF_THESE.search(string):
        string = _LONE_SURROGATE.sub("\ufffd", _BECOMES_A_SPACE.sub(" ", string))
        string, spans = _replaced(string, spans, [(match.start(), "") for match in _REMOVED.finditer(string)])
    if "\t" in string or string.startswith((" ", "\n")):
        # Both tabs and indentation depend on what is still code once overlaps are settled.
        spans = arranged(string, spans)
        string, spans = _replaced(string, spans, list(_tabs_in_code(string, spans)))
        string = string.replace("\t", " ")
    string, spans = _trimmed(string, spans)
    return string, arranged(string, spans)


def _tabs_in_code(string: str, spans: list[Span]) -> Iterator[tuple[int, str]]:
    """Telegram turns a tab into one space, which would flatten indented code."""
    for span in spans:
        if span.type in CODE:
            # Both a line break and a tab end on a tab stop.
            stop = span.start
            for match in re.finditer("[\t\n]", string[span.start : span.end]):
                index = span.start + match.start()
                if match[0] == "\t":
                    yield index, " " * (TAB_WIDTH - (index - stop) % TAB_WIDTH)
                stop = index + 1


def _replaced(string: str, spans: list[Span], changes: list[tuple[int, str]]) -> tuple[str, list[Span]]:
    """Replace single characters, given in order by index, and move the spans along."""
    if not changes:
        return string, spans
    pieces, shifts, done = [], [0], 0
    for index, replacement in changes:
        pieces += [string[done:index], replacement]
        shifts.append(shifts[-1] + len(replacement) - 1)
        done = index + 1
    indexes = [index for index, _ in changes]

    def moved(index: int) -> int:
        return index + shifts[bisect_left(indexes, index)]

    return "".join(pieces) + string[done:], [span.over(moved(span.start), moved(span.end)) for span in spans]


def _trimmed(string: str, spans: list[Span]) -> tuple[str, list[Span]]:
    end = len(string.rstrip(" \n"))
    start = end - len(string[:end].lstrip(" \n"))
    # Telegram stops trimming at the first entity, so a code block keeps its first line's indentation.
    line = string.rfind("\n", 0, start) + 1
    indented = (max(line, span.start) for span in spans if span.type == "pre" and span.start < start < span.end)
    start = min(indented, default=start)
    if (start, end) == (0, len(string)):
        return string, spans
    return string[start:end], [s.over(max(s.start, start) - start, min(s.end, end) - start) for s in spans]
