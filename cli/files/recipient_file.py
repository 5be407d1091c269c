"""Reads recipients from CSV as spreadsheets export it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from cli.files.cells import BadCell, cell_reader
from cli.files.headings import NO_KNOWN_COLUMN, field_of, kept_columns, read_header
from cli.files.source import BadFile
from db.recipients.imports import Row

# A line, and what is wrong with it.
Fault = tuple[int, str]

_SEPARATORS = ",;\t|"
_NAMED_SEPARATOR = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
_HEADER_WITHIN_ROWS = 50
_MOST_LINES_NAMED = 5
_MOST_WARNINGS = 20
_MOST_APART = 20


class BadRows(BadFile):
    """`sound` are the other rows, in which the database may find more."""

    def __init__(self, faults: Sequence[Fault], sound: Sequence[Row] = ()) -> None:
        super().__init__(*_report(sorted(faults, key=itemgetter(0))), most_shown=None)
        self.faults, self.sound = faults, sound


def read_recipients(text: str, *, ignore: Collection[str] = ()) -> list[Row]:
    """Raises BadFile with every problem that shows without the database."""
    separator, header_line = _find_header(text)
    lines = (each for each in _lines(text, separator, strict_from=header_line) if each[0] >= header_line)
    _, header = next(lines)
    kept = kept_columns(header, ignore)
    columns = read_header(_blanked(header, kept), header_line)
    readers = [None if field is None else (field, cell_reader(field)) for field in columns]
    ignores_some = not all(kept)
    rows: list[Row] = []
    faults: list[Fault] = []
    first_seen: dict[str, int] = {}
    try:
        for line, cells in lines:
            # Files that were joined repeat their header.
            if not any(cells) or cells == header:
                continue
            try:
                row = _row(line, _blanked(cells, kept) if ignores_some else cells, readers)
            except _BadRow as bad:
                faults += [(line, problem) for problem in bad.args]
                continue
            if first_seen.setdefault(row.id, line) == line:
                rows.append(row)
            else:
                faults.append((line, f"id: is also on line {first_seen[row.id]}. Keep one of the two rows"))
    except BadRows as bad:
        faults += bad.faults
    if faults:
        raise BadRows(faults, rows)
    return rows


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


def shared_chats(rows: Sequence[Row]) -> list[str]:
    """A warning for each chat that several rows give. It is allowed, but is more often a cell that was copied."""
    lines: defaultdict[object, list[int]] = defaultdict(list)
    for row in rows:
        if chat_id := row.fields.get("chat_id"):
            lines[chat_id, row.fields.get("thread_id")].append(row.line)
    shared = [each for each in lines.values() if len(each) > 1]
    warnings = [
        f"Lines {_listed(each)} have the same chat_id, so that chat gets the notifications of each."
        for each in shared[:_MOST_WARNINGS]
    ]
    if len(shared) > _MOST_WARNINGS:
        warnings.append(f"… and {len(shared) - _MOST_WARNINGS:,} more like that.")
    return warnings


def _listed(lines: Sequence[int]) -> str:
    *others, last = map(str, lines)
    if len(lines) > _MOST_LINES_NAMED:
        others, last = others[: _MOST_LINES_NAMED - 1], f"{len(lines) - _MOST_LINES_NAMED + 1:,} more"
    return f"{', '.join(others)} and {last}"


def _lines(text: str, separator: str, *, strict_from: int) -> Iterator[tuple[int, list[str]]]:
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


def _blanked(cells: Sequence[str], kept: Sequence[bool]) -> list[str]:
    """The row with its ignored columns blanked, so that the others keep their numbers."""
    return [cell if index >= len(kept) or kept[index] else "" for index, cell in enumerate(cells)]


def _find_header(text: str) -> tuple[str, int]:
    """The separator and the line that give the most known columns."""
    named = _NAMED_SEPARATOR.match(text)
    best, most = None, (False, 0, False)
    for separator in named[1] if named else _SEPARATORS:
        for line, cells in islice(_lines(text, separator, strict_from=len(text) + 1), _HEADER_WITHIN_ROWS):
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


class _BadRow(Exception):
    """Its arguments are the problems."""


def _row(line: int, cells: Sequence[str], readers: Sequence[tuple[str, Callable[[str], object]] | None]) -> Row:
    if len(cells) == 1 < len(readers):
        raise _BadRow(f"has one cell, and the header has {len(readers)}. If it is a note, remove it")
    fields: dict[str, Any] = {}
    problems = []
    for index, cell in enumerate(cells):
        if not cell:
            continue
        reader = readers[index] if index < len(readers) else None
        if reader is None:
            problem = "has a value but no heading. A cell that holds the separator needs quotes around it"
            raise _BadRow(f"column {index + 1}: {problem}")
        field, read = reader
        try:
            fields[field] = read(cell)
        except BadCell as bad:
            problems.append(f"{field}: {bad}")
    if problems:
        raise _BadRow(*problems)
    if "id" not in fields:
        raise _BadRow("id: is required")
    return Row(line, str(fields.pop("id")), fields, fields.pop("audiences", ()))
