"""An edit as a unified diff.

The agent chooses the texts, and `difflib` takes quadratic time or worse on some. This matches only lines that occur
once on each side ("patience diff"), which takes n log n. Its diff is always right, though not always the shortest.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from domain.bridge.events import FileEdit
from domain.bridge.revealing import on_one_line

_CONTEXT = 3
_DEEPEST = 4
# Not /dev/null: a tool that writes a whole file does not say whether there is one already.
_NOTHING_KNOWN = "(new, or overwritten)"

# Lines of the old text, and those of the new one that take their place.
_Change = tuple[range, range]


def unified(edit: FileEdit) -> str:
    path = on_one_line(edit.path)
    old, new = _lines(edit.old or ""), _lines(edit.new)
    # An agent often gives only a few lines from the middle of a file, and then neither side ends in a line break.
    if old and new and not old[-1].endswith("\n") and not new[-1].endswith("\n"):
        old[-1], new[-1] = old[-1] + "\n", new[-1] + "\n"
    lines = [f"--- {_NOTHING_KNOWN if edit.old is None else path}\n", f"+++ {path}\n"]
    for hunk in _hunks(_changes(old, new, range(len(old)), range(len(new)), _DEEPEST)):
        lines += _written(hunk, old, new)
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return "".join(ended).removesuffix("\n")


def _lines(text: str) -> list[str]:
    """`splitlines` would also break at characters that are to be shown."""
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def _changes(old: list[str], new: list[str], gone: range, come: range, depth: int) -> Iterator[_Change]:
    most = min(len(gone), len(come))
    head = next((n for n in range(most) if old[gone[n]] != new[come[n]]), most)
    tail = next((n for n in range(most - head) if old[gone[~n]] != new[come[~n]]), most - head)
    gone, come = gone[head : len(gone) - tail], come[head : len(come) - tail]
    anchors = _anchors(old, new, gone, come) if depth and gone and come else []
    if anchors:
        for (a, b), (next_a, next_b) in pairwise([(gone.start - 1, come.start - 1), *anchors, (gone.stop, come.stop)]):
            if next_a > a + 1 or next_b > b + 1:
                yield from _changes(old, new, range(a + 1, next_a), range(b + 1, next_b), depth - 1)
    elif gone or come:
        yield gone, come


def _anchors(old: list[str], new: list[str], gone: range, come: range) -> list[tuple[int, int]]:
    """The longest series of lines that occur once on each side, and in the same order."""
    in_old, in_new = Counter(old[a] for a in gone), Counter(new[b] for b in come)
    place = {new[b]: b for b in come if in_new[new[b]] == 1 and in_old[new[b]] == 1}
    pairs = [(a, place[old[a]]) for a in gone if old[a] in place]
    # For each length, the lowest line of the new text in which a series of that length can end.
    ends: list[int] = []
    lengths = []
    for _, b in pairs:
        length = bisect_left(ends, b)
        ends[length : length + 1] = [b]
        lengths.append(length)
    series: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(series) - 1:
            series.append(pair)
    return series[::-1]


def _hunks(changes: Iterator[_Change]) -> list[list[_Change]]:
    hunks: list[list[_Change]] = []
    for gone, come in changes:
        if not hunks or gone.start - hunks[-1][-1][0].stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append((gone, come))
    return hunks


def _written(hunk: list[_Change], old: list[str], new: list[str]) -> Iterator[str]:
    (first_gone, first_come), (last_gone, last_come) = hunk[0], hunk[-1]
    before, after = min(_CONTEXT, first_gone.start), min(_CONTEXT, len(old) - last_gone.stop)
    at, end = first_gone.start - before, last_gone.stop + after
    yield f"@@ -{_span(at, end)} +{_span(first_come.start - before, last_come.stop + after)} @@\n"
    for gone, come in hunk:
        yield from (" " + line for line in old[at : gone.start])
        yield from ("-" + old[a] for a in gone)
        yield from ("+" + new[b] for b in come)
        at = gone.stop
    yield from (" " + line for line in old[at:end])


def _span(start: int, stop: int) -> str:
    return f"{start + (stop > start)},{stop - start}"
