"""CSV that a spreadsheet opens as text. It holds no message content."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime

import streamlit as st

from console.access import Visit
from db.connection import Row
from db.history import audit
from db.support import ended, entries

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


def offer(visit: Visit, wanted: ended.Filter, total: int) -> None:
    """In two steps, so that a page load does not pay for a file that nobody wants."""
    label = "Export as CSV" if total <= MOST_ROWS else f"Export the latest {MOST_ROWS:,} as CSV"
    if st.button(label, icon=":material/table:", key="export"):
        rows = entries.read(visit.conn, ended.latest_ids(visit.conn, wanted, MOST_ROWS))
        audit(visit.conn, visit.member.actor, "export", state=wanted.state, rows=len(rows))
        name = f"tellwell-{wanted.state}.csv"
        st.download_button("Download", as_csv(rows), name, "text/csv", type="primary", on_click="ignore")
