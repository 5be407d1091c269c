"""How long a string is to Telegram, and where its visible characters begin and end."""

import re
from bisect import bisect_left, bisect_right

import regex

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_VISIBLE = regex.compile(r"[^\s\p{Z}\p{Cc}\p{Default_Ignorable_Code_Point}\u2800\ufffc]")

# Unicode's extended grapheme cluster (UAX #29), spelled out because `\X` looks backwards from every
# flag letter and so takes quadratic time on a long row of flags.
_GRAPHEME = regex.compile(
    r"""
    \r\n | [\p{GCB=Control}\r\n]
    | \p{GCB=Prepend}*
      (?: \p{GCB=L}* (?: \p{GCB=V}+ | \p{GCB=LV}\p{GCB=V}* | \p{GCB=LVT} ) \p{GCB=T}*
        | \p{GCB=L}+ | \p{GCB=T}+
        | \p{GCB=Regional_Indicator}{2}
        | \p{Extended_Pictographic} (?: \p{GCB=Extend}*+ \u200d \p{Extended_Pictographic} )*
        | [^\p{GCB=Control}\r\n]
      )
      (?: [\p{GCB=Extend}\u200d\p{GCB=SpacingMark}]++
        | \p{InCB=Consonant} (?<= \p{InCB=Linker} \p{InCB=Extend}* . )
      )*
    """,
    regex.VERBOSE,
)
# Two neighbours that do not match this are never parts of one grapheme.
_MAY_JOIN = regex.compile(
    r"""
    . [\p{GCB=Extend}\u200d\p{GCB=SpacingMark}\p{GCB=V}\p{GCB=T}]
    | [\p{GCB=Prepend}\p{GCB=L}] .
    | [\p{GCB=Extend}\u200d\p{InCB=Linker}] [\p{Extended_Pictographic}\p{InCB=Consonant}]
    | \p{GCB=Regional_Indicator}{2}
    """,
    regex.VERBOSE | regex.DOTALL,
)


def utf16_length(string: str) -> int:
    return len(string) if string.isascii() else len(string.encode("utf-16-le", "surrogatepass")) // 2


def is_visible(string: str) -> bool:
    """Telegram refuses a message made only of white space and characters without a shape."""
    return _VISIBLE.search(string) is not None


class Offsets:
    """Converts between Python's indexes into a string and Telegram's UTF-16 offsets."""

    def __init__(self, string: str) -> None:
        self._length = len(string)
        self._wide_indexes = [] if string.isascii() else [match.start() for match in _ASTRAL.finditer(string)]
        self._wide_ends = [index + before + 2 for before, index in enumerate(self._wide_indexes)]

    def offset(self, index: int) -> int:
        return index + bisect_left(self._wide_indexes, index)

    def index(self, offset: int) -> int:
        """The nearest index in the string; the middle of a surrogate pair counts as its end."""
        index = offset - bisect_right(self._wide_ends, offset)
        return index if 0 <= index <= self._length else max(0, min(self._length, index))


class Graphemes:
    """The places where a string can be cut without breaking what a reader sees as one character."""

    def __init__(self, string: str) -> None:
        self._string = string
        # Filled in only around the places that are asked for, each of them once.
        self._known: dict[int, tuple[int, int]] = {}

    def floor(self, index: int) -> int:
        return self._around(index)[0] if self._may_join(index) else index

    def ceiling(self, index: int) -> int:
        return self._around(index)[1] if self._may_join(index) else index

    def _may_join(self, index: int) -> bool:
        pair = self._string[index - 1 : index + 1]
        return index > 0 and not pair.isascii() and _MAY_JOIN.match(pair) is not None

    def _around(self, index: int) -> tuple[int, int]:
        if index not in self._known:
            start, end = index - 1, index + 1
            while self._may_join(start):
                start -= 1
            while self._may_join(end):
                end += 1
            for grapheme in _GRAPHEME.findall(self._string[start:end]):
                whole = (start, start + len(grapheme))
                self._known.update(dict.fromkeys(range(*whole), whole))
                self._known[start] = (start, start)
                start = whole[1]
        return self._known[index]
