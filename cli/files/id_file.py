"""Reads recipients' ids: one on each line, or the id column of a table."""

from collections.abc import Sequence

from cli.files.cells import BadCell, read_cell
from cli.files.headings import field_of
from cli.files.source import BadFile
from cli.files.table import BadRows, Fault, find_header, read_lines

# Not the bar, which ids such as auth0|123 have in them.
_SEPARATORS = ",;\t"
_SEVERAL = "has several values. Put one id on each line, or head the column with id. Quote an id that has a separator"


def read_ids(text: str) -> list[str]:
    separator, header_line, header = _header(text) or (max(_SEPARATORS, key=text.count), 0, ["id"])
    columns = [index for index, heading in enumerate(header) if field_of(heading) == "id"]
    if len(columns) != 1:
        raise BadRows([(header_line, "must have exactly one heading id, recipient_id or user_id")])
    column, ids, faults = columns[0], [], list[Fault]()
    for line, cells in read_lines(text, separator, strict_from=header_line):
        # Files that were joined repeat their header.
        if line <= header_line or not any(cells) or (header_line and cells == header):
            continue
        try:
            ids.append(_id_in(cells, column, len(header)))
        except BadCell as bad:
            faults.append((line, str(bad)))
    if faults:
        raise BadRows(faults)
    return ids


def _header(text: str) -> tuple[str, int, list[str]] | None:
    """Its separator, line and headings. A word such as "bot" heads a column only on the first line."""
    try:
        separator, header_line = find_header(text)
    except BadFile:
        return None
    has_title = False
    for line, cells in read_lines(text, separator, strict_from=header_line):
        if line == header_line:
            is_lone, names_id = sum(map(bool, cells)) == 1, "id" in map(field_of, cells)
            if is_lone and has_title and names_id:
                raise BadRows([(line, "could be an id or a heading. If it is the heading, remove the lines above it")])
            return (separator, line, cells) if names_id or (is_lone and not has_title) else None
        has_title |= any(cells) and not cells[0].lower().startswith("sep=")
    return None


def _id_in(cells: Sequence[str], column: int, width: int) -> str:
    if any(cells[width:]):
        raise BadCell(_SEVERAL)
    if len(cells) == 1 < width:
        raise BadCell(f"has one cell, and the header has {width}. If it is a note, remove it")
    if column >= len(cells) or not cells[column]:
        raise BadCell("has no id")
    return str(read_cell("id", cells[column]))
