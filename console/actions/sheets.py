"""Rows as a file for a spreadsheet, in which nobody's text becomes a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from xlsxwriter import Workbook

from db.core.connection import Row

_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")
_COLUMN_WIDTH = 24


def as_csv(columns: Sequence[str], rows: Iterable[Row]) -> bytes:
    """CSV has no types, so a spreadsheet still reads `00042` as a number."""
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows([_csv_cell(row[name]) for name in columns] for row in rows)
    # Without the mark, Excel reads UTF-8 as the machine's own code page.
    return file.getvalue().encode("utf-8-sig")


def _csv_cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, str) and (value.lstrip().startswith(_STARTS_A_FORMULA) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value


def as_xlsx(columns: Sequence[str], rows: Sequence[Row]) -> bytes:
    file = io.BytesIO()
    # In memory, or people's ids would pass through temporary files.
    with Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        # With this format a cell stays text even after someone has edited it.
        text = book.add_format({"num_format": "@"})
        moment = book.add_format({"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'})
        sheet.write_row(0, 0, columns, book.add_format({"bold": True}))
        for line, row in enumerate(rows, start=1):
            # The library's own `write` guesses at formulas and links, so each type is named.
            for place, name in enumerate(columns):
                match row[name]:
                    case None:
                        pass
                    case int(number):
                        sheet.write_number(line, place, number)
                    # A spreadsheet's calendar begins in 1900.
                    case datetime() as at if at.year > 1900:
                        sheet.write_datetime(line, place, at.astimezone(UTC).replace(tzinfo=None), moment)
                    case other:
                        sheet.write_string(line, place, str(other), text)
        last = len(columns) - 1
        sheet.set_column(0, last, _COLUMN_WIDTH)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), last)
        # Excel would offer to turn `00042` into a number.
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    return file.getvalue()
