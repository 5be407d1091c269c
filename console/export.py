"""CSV that a spreadsheet opens as text. It holds no message content."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime

from db.connection import Row

MOST_ROWS = 10_000
_COLUMNS = (
    *("id", "recipient", "kind", "event_key", "state", "reason", "explanation", "attempts", "last_error"),
    *("due_at", "finished_at", "reviewed_by", "note", "channel", "sender"),
)
_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


def as_csv(entries: Iterable[Row]) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    writer.writerows([_cell(entry[name]) for name in _COLUMNS] for entry in entries)
    # Without the mark, Excel reads UTF-8 as the machine's own code page.
    return file.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, str) and (value.lstrip().startswith(_STARTS_A_FORMULA) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
