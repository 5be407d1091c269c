"""A list of deliveries as a file to download. It holds no message content, and nobody's text becomes a formula."""

import csv
import io
import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from uuid import uuid4

import streamlit as st
from streamlit import runtime
from xlsxwriter import Workbook

from console import deployment
from console.auth import access
from console.auth.access import NotAllowed, Visit
from db.core.connection import Row
from db.delivery.history import audit
from db.support.deliveries import ended, entries

log = logging.getLogger("tellwell.console")

MOST_ROWS = 10_000
_SECONDS_TO_FETCH = 60
_COLUMNS = (
    *("id", "recipient", "kind", "event_key", "state", "reason", "explanation", "attempts", "last_error"),
    *("due_at", "finished_at", "reviewed_by", "note", "channel", "sender"),
)
_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")
_COLUMN_WIDTH = 24


def as_csv(rows: Iterable[Row], columns: Sequence[str] = _COLUMNS) -> bytes:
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


def as_xlsx(rows: Sequence[Row], columns: Sequence[str] = _COLUMNS) -> bytes:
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


@dataclass(frozen=True, slots=True)
class _Format:
    name: str
    media_type: str
    write: Callable[[Sequence[Row]], bytes]
    advice: str

    def file_name(self, wanted: ended.Filter) -> str:
        return f"tellwell-{wanted.state}.{self.name.lower()}"


_FORMATS = (
    _Format(
        "XLSX",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        as_xlsx,
        "For a spreadsheet. Ids such as 00042 stay text.",
    ),
    _Format("CSV", "text/csv", as_csv, "For a program. A spreadsheet would turn the id 00042 into 42."),
)


def offer(visit: Visit, wanted: ended.Filter, total: int) -> None:
    """The file is made on the click, so a page load does not pay for one that nobody wants."""
    verb = "Export" if total <= MOST_ROWS else f"Export the latest {MOST_ROWS:,}"
    with st.container(horizontal=True):
        for each in _FORMATS:
            st.download_button(
                f"{verb} as {each.name}",
                partial(_download, access.identifier(), wanted, each),
                each.file_name(wanted),
                each.media_type,
                key=f"export.{each.name}",
                help=each.advice,
                icon=":material/table:",
                on_click="ignore",
            )


def _download(identify: access.Identifier, wanted: ended.Filter, chosen: _Format) -> bytes:
    """Runs outside any page, and perhaps long after it was drawn, so it checks the account itself."""
    try:
        with deployment.current().pool.connection() as conn:
            member = identify(conn)
            if member is None:
                raise NotAllowed
            rows = entries.read(conn, ended.latest_ids(conn, wanted, MOST_ROWS))
            file = chosen.write(rows)
            audit(conn, member.actor, "export", state=wanted.state, rows=len(rows), format=chosen.name)
    except NotAllowed:
        raise
    except Exception:
        # Streamlit would log the error's message, which can quote someone's text.
        log.exception("An export failed")
        raise RuntimeError("The export failed.") from None
    keep_until_fetched(file, chosen.media_type, chosen.file_name(wanted))
    return file


def keep_until_fetched(file: bytes, media_type: str, name: str) -> None:
    """Streamlit drops a file made on a click once any two pages have run, even if the browser has yet to ask for it."""
    files, slot = runtime.get_instance().media_file_mgr, f"export {uuid4()}"
    # Files are stored by their content, so this holds the one that the browser is about to be told of.
    files.add(file, media_type, slot, name, is_for_static_download=True)
    # A slot cannot be freed, only filled with something else.
    release = threading.Timer(_SECONDS_TO_FETCH, files.add, [b"", media_type, slot])
    release.daemon = True
    release.start()
