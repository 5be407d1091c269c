"""The test's own connection, below whatever wraps it, so that Django and SQLAlchemy notice nothing."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pytest

from tellwell_client._drivers import sync_driver

_IDLE, _FAILED = 0, 3
_NAMED_AS_A_TEST = re.compile(r"(?<![a-z])test(s|db|ing)?(?![a-z])", re.IGNORECASE)
_TURN = 0x7E11_7E57


class Database:
    def __init__(self, connection: object, *, also_allowed: str) -> None:
        if (driver := sync_driver(connection)) is None:
            pytest.fail(
                "The fixture tellwell_connection must give a connection of psycopg, psycopg2 or Django, a SQLAlchemy "
                f"Connection or Session, or None, not {type(connection).__name__}. If your application's connections "
                "are async, give a plain one to the same database.",
                pytrace=False,
            )
        self._connection, self._driver = connection, driver
        native = self._native()
        self.name: str = native.info.dbname
        if not _NAMED_AS_A_TEST.search(self.name) and self.name != also_allowed:
            pytest.fail(
                f"Tellwell's test kit empties the schema tellwell, and the database {self.name} is not named as a "
                f"test's. Use one with the word test in its name, or set tellwell_test_database = {self.name} in "
                "pytest's configuration if it holds nothing of value.",
                pytrace=False,
            )
        self._library = sys.modules["psycopg" if hasattr(native, "pgconn") else "psycopg2"]
        # Both libraries leave the password out of these.
        given = native.info.get_parameters() if hasattr(native, "pgconn") else native.info.dsn_parameters
        parameters = {**given, "password": native.info.password}
        self.url = " ".join(f"{name}={_quoted(value)}" for name, value in parameters.items() if value)

    def _native(self) -> Any:
        """Asked for each time, since a session may have taken another."""
        return self._driver(self._connection).native

    @contextmanager
    def turn(self) -> Iterator[Any]:
        """A cursor on a connection apart. While it is open, other processes' tests on the same database wait."""
        with closing(self._library.connect(self.url)) as apart:
            apart.autocommit = True
            cursor = apart.cursor()
            cursor.execute("SELECT pg_advisory_lock(%s)", [_TURN])
            yield cursor

    def value(self, statement: str, *values: str | None) -> str:
        """It joins the test's transaction. If none has begun, it leaves none open."""
        native = self._native()
        status = native.info.transaction_status
        if status == _FAILED:
            pytest.fail("The test's transaction has failed, so Tellwell's test kit cannot read it. Roll it back first.")
        driver = sync_driver(native)
        assert driver is not None
        try:
            found: str = driver(native).execute(statement, values)
            return found
        finally:
            if status == _IDLE:
                native.commit()

    def published(self) -> list[dict[str, Any]]:
        events: list[dict[str, Any]] = json.loads(self.value(*PUBLISHED))
        return events


# A driver gives an answer only to a statement that has a value.
PUBLISHED = ("SELECT tellwell.kit_published()::text || %s", "")


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
