"""Finds the header and the rows of CSV as spreadsheets export it, and reports faults by their lines."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

from cli.files.headings import NO_KNOWN_COLUMN, field_of
from cli.files.source import BadFile
from db.recipients.imports import Row

# A line, and what is wrong with it.
Fault = tuple[int, str]

_SEPARATORS = ",;\t|"
_NAMED_SEPARATOR = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
_HEADER_WITHIN_ROWS = 50
_MOST_APART = 20


class BadRows(BadFile):
    """`sound` are the other rows, in which the database may find more."""

    def __init__(self, faults: Sequence[Fault], sound: Sequence[Row] = ()) -> None:
        super().__init__(*_report(sorted(faults, key=itemgetter(0))), most_shown=None)
        self.faults, self.sound = faults, sound


def _report(faults: Sequence[Fault]) -> list[str]:
    """The first few one by one. Of the rest, those that are alike share an entry, which names all their lines."""
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for line, problem in faults[_MOST_APART:]:
        alike[problem].append(line)
    return [f"line {line}: {problem}" for line, problem in faults[:_MOST_APART]] + [
        f"line{'s' * (len(lines) > 1)} {_spans(lines)}: {problem}" for problem, lines in alike.items()
    ]


def _spans(lines: Sequence[int]) -> str:
    runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), key=lambda each: each[1] - each[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def read_lines(text: str, separator: str, *, strict_from: int) -> Iterator[tuple[int, list[str]]]:
    """Each row's trimmed cells, with the line on which it begins. A title may use quotes as it likes."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            yield line, [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            if line >= strict_from:
                problem = "a quoted cell is not closed, has text after its closing quote, or is too long"
                raise BadRows([(line, problem)]) from None


def find_header(text: str) -> tuple[str, int]:
    """The separator and the line that give the most known columns."""
    named = _NAMED_SEPARATOR.match(text)
    best, most = None, (False, 0, False)
    for separator in named[1] if named else _SEPARATORS:
        for line, cells in islice(read_lines(text, separator, strict_from=len(text) + 1), _HEADER_WITHIN_ROWS):
            fields = set(map(field_of, cells)) - {None}
            # A lone word may be a title, so it loses to a row that has more in it.
            wide = sum(map(bool, cells)) > 1
            # Words such as "email" and "bot" turn up as values too, but hardly beside "id".
            score = (wide and "id" in fields, len(fields), wide)
            if fields and score > most:
                best, most = (separator, line), score
    if best is None:
        raise BadFile(NO_KNOWN_COLUMN if text.strip() else "is empty")
    return best
