"""What XlsxWriter wrote is read by calamine, which shares no code with it."""

import io
import zipfile
from datetime import UTC, datetime, timedelta, timezone
from xml.etree import ElementTree

import pytest
from python_calamine import CalamineWorkbook

from console.actions import export


def read(file):
    return CalamineWorkbook.from_filelike(io.BytesIO(file)).get_sheet_by_index(0).to_python()


@pytest.mark.parametrize(
    "text",
    [
        *("00042", "1e5", "12345678901234567890", "2026-03-02", "TRUE", "#N/A"),
        *("=1+1", "{=1+1}", "+1", "-1", "@ada", "'quoted", "https://example.com"),
        *("bell\a escape\x1b", "two\r\nlines\t", " spaced ", "_x0041_", "<r>&</r>", "Ада 🎷"),
    ],
)
def test_text_comes_back_as_it_was_and_is_neither_a_formula_nor_a_link(text):
    file = export.as_xlsx([{"id": text}], ["id"])

    assert read(file) == [["id"], [text]]
    sheet = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(file)).read("xl/worksheets/sheet1.xml"))
    assert sheet.findall(".//{*}f") + sheet.findall(".//{*}hyperlink") == []


def test_characters_that_xml_forbids_leave_the_file_well_formed():
    text = "".join(map(chr, [*range(32), 0xFFFE, 0xFFFF]))

    file = zipfile.ZipFile(io.BytesIO(export.as_xlsx([{"note": text}], ["note"])))

    strings = ElementTree.fromstring(file.read("xl/sharedStrings.xml"))
    assert strings.findall(".//{*}t")[-1].text.endswith("_x001F__xFFFE__xFFFF_")


def test_counts_are_numbers_and_times_are_dates_in_utc():
    at = datetime(2026, 3, 2, 15, tzinfo=timezone(timedelta(hours=3)))
    row = {"attempts": 2, "note": None, "at": at, "ancient": datetime(1, 1, 2, tzinfo=UTC)}

    [_, cells] = read(export.as_xlsx([row], list(row)))

    assert cells == [2, "", at.replace(hour=12, tzinfo=None), "0001-01-02 00:00:00+00:00"]
