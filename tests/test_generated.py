"""If this fails, run `./run generate`."""

import runpy
from pathlib import Path

GENERATE = runpy.run_path(str(Path(__file__).parent.parent / ".ci/generate.py"))


def test_the_schema_file_is_current(conn):
    assert GENERATE["SCHEMA"].read_text(encoding="utf-8") == GENERATE["schema_sql"](conn)
