"""The files that `./run generate` writes."""

import re
import runpy
from pathlib import Path

import pytest

GENERATE = runpy.run_path(str(Path(__file__).parent.parent / ".ci/generate.py"))
STALE = "It is stale. Run `./run generate`."


def test_the_schema_file_is_current(conn):
    assert GENERATE["SCHEMA"].read_text(encoding="utf-8") == GENERATE["schema_sql"](conn), STALE


@pytest.mark.parametrize("page", GENERATE["PAGES"], ids=lambda page: page.name)
def test_the_tables_of_the_reference_are_current(page):
    text = page.read_text(encoding="utf-8")
    without_rows = re.sub(r"(?s)(<!-- generated: .*? -->).*?(<!-- end -->)", r"\1\2", text)

    assert without_rows != text
    assert text == GENERATE["with_tables"](without_rows), STALE
