"""Reads recipients from CSV as spreadsheets export it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from cli.cells import READERS, BadCell, read_cell
from cli.files import BadFile

_SEPARATORS = ",;\t|"
_NAMED_SEPARATOR = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
_HEADER_WITHIN_ROWS = 50
_COLUMNS = {field.replace("_", ""): field for field in READERS} | {
    "recipient": "id",
    "recipientid": "id",
    "topicid": "thread_id",
    "hours": "availability",
}


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    id: str
    fields: dict[str, object]


def read_recipients(text: str, *, ignore: Collection[str] = ()) -> list[Row]:
    """Raises BadFile with every problem that shows without the database."""
    separator, header_line = _find_header(text)
    lines = (each for each in _lines(text, separator, strict_from=header_line) if each[0] >= header_line)
    _, header = next(lines)
    ignored = {_field(heading) or _folded(heading) for heading in ignore}
    kept = [(_field(heading) or _folded(heading)) not in ignored for heading in header]
    columns = _columns(_blanked(header, kept), header_line)
    rows: list[Row] = []
    problems: list[str] = []
    first_seen: dict[str, int] = {}
    try:
        for line, cells in lines:
            # Files that were joined repeat their header.
            if not any(cells) or cells == header:
                continue
            try:
                row = _row(line, _blanked(cells, kept), columns)
            except BadFile as bad:
                problems += bad.problems
                continue
            if first_seen.setdefault(row.id, line) != line:
                problems.append(f"line {line}: id: is also on line {first_seen[row.id]}. Keep one of the two rows")
            rows.append(row)
    except BadFile as bad:
        problems += bad.problems
    if problems:
        raise BadFile(*problems)
    return rows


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
                raise BadFile(f"line {line}: {problem}") from None


def _blanked(cells: Sequence[str], kept: Sequence[bool]) -> list[str]:
    """Without what ignored columns hold. The others keep their numbers."""
    return [cell if index >= len(kept) or kept[index] else "" for index, cell in enumerate(cells)]


def _folded(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _field(heading: str) -> str | None:
    return _COLUMNS.get(_folded(heading))


def _find_header(text: str) -> tuple[str, int]:
    """The separator and the line that give the most known columns."""
    named = _NAMED_SEPARATOR.match(text)
    best, most = None, 0
    for separator in named[1] if named else _SEPARATORS:
        for line, cells in islice(_lines(text, separator, strict_from=len(text) + 1), _HEADER_WITHIN_ROWS):
            fields = set(map(_field, cells)) - {None}
            # A lone word may be a title, so it loses to a row that has more in it.
            score = 2 * len(fields) + (sum(map(bool, cells)) > 1) if fields else 0
            if score > most:
                best, most = (separator, line), score
    if best is None:
        raise BadFile("has no header row. The first row should name the columns, such as: id,chat_id,timezone")
    return best


def _columns(header: Sequence[str], line: int) -> list[str | None]:
    columns = [_field(heading) for heading in header]
    problems = [] if "id" in columns else [f"line {line}: id: there is no such column, and each recipient needs one"]
    seen = set()
    for number, (heading, field) in enumerate(zip(header, columns, strict=True), start=1):
        # Never skipped unasked: under a misspelt `permitted`, each "no" would be lost.
        if heading and field is None:
            problems.append(
                f"line {line}: column {number} ({heading[:60]}): is not a known column. "
                f"Skip it with --ignore-column, or name it one of {', '.join(READERS)}"
            )
        elif heading and field in seen:
            problems.append(f"line {line}: {field}: has two columns. Keep one")
        seen.add(field)
    if problems:
        raise BadFile(*problems)
    return columns


def _row(line: int, cells: Sequence[str], columns: Sequence[str | None]) -> Row:
    if len(cells) == 1 < len(columns):
        raise BadFile(f"line {line}: has one cell, and the header has {len(columns)}. If it is a note, remove it")
    fields: dict[str, object] = {}
    problems = []
    for index, cell in enumerate(cells):
        if not cell:
            continue
        field = columns[index] if index < len(columns) else None
        if field is None:
            problem = "has a value but no heading. A cell that holds the separator needs quotes around it"
            raise BadFile(f"line {line}: column {index + 1}: {problem}")
        try:
            fields[field] = read_cell(field, cell)
        except BadCell as bad:
            problems.append(f"line {line}: {field}: {bad}")
    if problems:
        raise BadFile(*problems)
    if "id" not in fields:
        raise BadFile(f"line {line}: id: is required")
    return Row(line, str(fields.pop("id")), fields)
