"""A table as bold headings with bullets, because columns do not survive a phone's screen."""

import re
from collections.abc import Callable

from domain.text.formatted import Writer

# Headings are repeated in every row only while that adds at most this many times the table's size,
MAX_GROWTH = 8
# and at most this many characters to the whole text, with the bullets and colons of each cell.
MAX_REPEATED = 250_000
_PER_CELL = 5

_BORDER = re.compile(r"(?<!\\)\|")
_UNDERLINE = re.compile(r" {0,3}(?!- |-+ *$)\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*$")


def underlines(line: str, headings: str) -> bool:
    """True when the line makes a table of the one above it."""
    return "|" in headings and bool(_UNDERLINE.match(line)) and len(_cells(line.strip())) == len(_cells(headings))


class TableRenderer:
    def __init__(self, writer: Writer, write_cell: Callable[[str], None]) -> None:
        self._writer = writer
        self._write_cell = write_cell
        self._allowance = MAX_REPEATED

    def write(self, lines: list[str]) -> None:
        headings = _cells(lines[0])
        rows = list(filter(any, map(_cells, lines[1:])))
        filled = [column for row in rows for column, cell in enumerate(row) if cell and column < len(headings)]
        repeated = sum(len(headings[column]) for column in filled)
        if repeated > MAX_GROWTH * len("\n".join(lines)) or repeated + _PER_CELL * len(filled) > self._allowance:
            self._heading_line(headings)
            for row in rows:
                self._writer.write("\n• ")
                self._line(row)
            return
        self._allowance -= repeated + _PER_CELL * len(filled)
        gap = ""
        if {column for column, heading in enumerate(headings) if heading}.difference(filled):
            self._heading_line(headings)
            gap = "\n\n"
        for row in rows:
            self._record(headings, row, gap)
            gap = "\n\n"

    def _record(self, headings: list[str], row: list[str], gap: str) -> None:
        writer = self._writer
        for column, cell in enumerate(row):
            if cell:
                writer.write(gap + "• " if column else gap)
                start = writer.position
                if column < len(headings) and headings[column]:
                    self._write_cell(headings[column])
                    writer.write(": ")
                self._write_cell(cell)
                if not column:
                    writer.format_from(start, "bold")
                gap = "\n"

    def _heading_line(self, headings: list[str]) -> None:
        start = self._writer.position
        self._line(headings)
        self._writer.format_from(start, "bold")

    def _line(self, cells: list[str]) -> None:
        for column, cell in enumerate(cells):
            if column:
                self._writer.write(" | ")
            self._write_cell(cell)


def _cells(row: str) -> list[str]:
    if "|" not in row:
        return [row]
    cells = _BORDER.split(row.removeprefix("|"))
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [cell.strip().replace("\\|", "|") for cell in cells]
