"""Reads recipients from CSV as spreadsheets export it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

from cli.files.cells import BadCell, cell_reader
from cli.files.headings import kept_columns, read_header
from cli.files.table import BadRows, Fault, find_header, read_lines
from db.recipients.imports import Row

_MOST_LINES_NAMED = 5
_MOST_WARNINGS = 20


def read_recipients(text: str, *, ignore: Collection[str] = ()) -> list[Row]:
    """Raises BadFile with every problem that shows without the database."""
    separator, header_line = find_header(text)
    lines = (each for each in read_lines(text, separator, strict_from=header_line) if each[0] >= header_line)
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


def _blanked(cells: Sequence[str], kept: Sequence[bool]) -> list[str]:
    """The row with its ignored columns blanked, so that the others keep their numbers."""
    return [cell if index >= len(kept) or kept[index] else "" for index, cell in enumerate(cells)]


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
