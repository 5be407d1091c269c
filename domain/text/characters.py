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


def utf16_length(string: str) -> int:
    return len(string) if string.isascii() else len(string.encode("utf-16-le", "surrogatepass")) // 2


def is_visible(string: str) -> bool:
    """Telegram refuses a message made only of white space and characters without a shape."""
    return _VISIBLE.search(string) is not None


class Offsets:
    """Converts between Python's indexes into a string and Telegram's UTF-16 offsets."""

    def __init__(self, string: str) -> None:
        self._length = len(string)
        self._wide_indexes = [match.start() for match in _ASTRAL.finditer(string)]
        self._wide_ends = [index + before + 2 for before, index in enumerate(self._wide_indexes)]

    def offset(self, index: int) -> int:
        return index + bisect_left(self._wide_indexes, index)

    def index(self, offset: int) -> int:
        """The nearest index in the string; the middle of a surrogate pair counts as its end."""
        return max(0, min(self._length, offset - bisect_right(self._wide_ends, offset)))


class Graphemes:
    """The places where a string can be cut without breaking what a reader sees as one character."""

    def __init__(self, string: str) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        position = 0
        for grapheme in () if string.isascii() else _GRAPHEME.findall(string):
            if len(grapheme) > 1:
                self._starts.append(position)
                self._ends.append(position + len(grapheme))
            position += len(grapheme)

    def floor(self, index: int) -> int:
        return self._around(index)[0]

    def ceiling(self, index: int) -> int:
        return self._around(index)[1]

    def _around(self, index: int) -> tuple[int, int]:
        last = bisect_left(self._starts, index) - 1
        if last >= 0 and index < self._ends[last]:
            return self._starts[last], self._ends[last]
        return index, index
