"""Which runs of asterisks, underscores and tildes open and close emphasis, and which belong together."""

import re
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import category

from domain.text.markdown.addresses import CJK

_CJK = re.compile(CJK)


@dataclass(slots=True)
class Run:
    character: str
    length: int
    can_open: bool
    can_close: bool
    ends_address: bool
    # Set by `pair`: how many characters stay as text, and the styles that the run opens, innermost first.
    left: int
    opens: list[str]
    closes: int = 0


def run_at(source: str, start: int, end: int, *, ends_address: bool) -> Run:
    character, length = source[start], end - start
    if ends_address:
        return Run(character, length, False, True, True, length, [])
    can_open, can_close = _sides(source[start - 1] if start else " ", character, source[end : end + 1] or " ")
    return Run(character, length, can_open, can_close, False, length, [])


def pair(runs: list[Run]) -> None:
    """CommonMark's algorithm. A search that fails is not made again over the same openers."""
    openers: list[Run] = []
    searched: dict[tuple[str, bool, int, bool], int] = {}
    for run in runs:
        if run.can_close and openers:
            sort = (run.character, run.can_open, run.length % 3, run.ends_address and run.length < 3)
            index, least = len(openers) - 1, 2 if run.character == "~" else 1
            while run.left >= least and index >= searched.get(sort, 0):
                opener = openers[index]
                if opener.character == run.character and _suits(opener, run):
                    _join(opener, run)
                    del openers[index + (opener.left >= least) :]
                    for other, bottom in searched.items():
                        searched[other] = min(bottom, index)
                index -= 1
            if run.left >= least:
                searched[sort] = len(openers)
        if run.can_open and run.left > (run.character == "~"):
            openers.append(run)


def _suits(opener: Run, closer: Run) -> bool:
    total = opener.length + closer.length
    if closer.ends_address and total == 3:
        # The last asterisk of "**all of build/* goes**" is the path's own.
        return False
    is_ambiguous = (opener.can_close or closer.can_open) and opener.character != "~"
    return not is_ambiguous or total % 3 != 0 or closer.length % 3 == 0


def _join(opener: Run, closer: Run) -> None:
    doubles, single = divmod(min(opener.left, closer.left), 2)
    if opener.character == "~":
        styles, single = ["strikethrough"] * min(doubles, 1), 0
    else:
        styles = ["bold"] * min(doubles, 1) + ["italic"] * single
    opener.left -= 2 * doubles + single
    closer.left -= 2 * doubles + single
    opener.opens += styles
    closer.closes += len(styles)


@lru_cache(maxsize=4096)
def _sides(before: str, character: str, after: str) -> tuple[bool, bool]:
    """Whether a run between these two can open, and whether it can close."""
    mark_before, mark_after = category(before)[0] in "PS", category(after)[0] in "PS"
    opens = not after.isspace() and (not mark_after or mark_before or before.isspace())
    closes = not before.isspace() and (not mark_before or mark_after or after.isspace())
    if character == "_":
        opens, closes = opens and (not closes or mark_before), closes and (not opens or mark_after)
    # CommonMark wants a space outside punctuation, and these languages are written without spaces.
    wide_before, wide_after = bool(_CJK.match(before)), bool(_CJK.match(after))
    if wide_before or wide_after:
        opens = opens or (mark_after and category(after) != "Pe" and (character != "_" or wide_after))
        closes = closes or (mark_before and category(before) != "Ps" and (character != "_" or wide_before))
    return opens, closes
