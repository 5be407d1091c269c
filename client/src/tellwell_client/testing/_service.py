"""One test's Tellwell, when the service is installed."""

import json
import threading
from typing import Any

import pytest

from tellwell_client._calls import Call
from tellwell_client._sql import statement
from tellwell_client.testing._database import PUBLISHED, Database
from tellwell_client.testing._process import Process

_LOAD = "SELECT tellwell.kit_load(%s::jsonb)::text"
_READ = ("SELECT tellwell.kit_rows()::text || %s", "")
_REPLACE = "SELECT CASE WHEN tellwell.kit_rows() = %s::jsonb THEN tellwell.kit_load(%s::jsonb)::text END"


class Service:
    """With a database, the process works on a copy of its rows. Without one, the copy is all there is."""

    def __init__(self, process: Process, database: Database | None) -> None:
        self._process, self._database = process, database
        self._one_at_a_time = threading.RLock()
        process.request("close", {})
        self._value(_LOAD, process.empty_rows)

    def published(self) -> list[dict[str, Any]]:
        events: list[dict[str, Any]] = json.loads(self._value(*PUBLISHED))
        return events

    def run(self, call: Call[Any]) -> Any:
        query, values = statement(call, lambda _: "%s")
        return json.loads(self.ask("query", statement=query, values=values))

    def ask(self, do: str, /, **given: object) -> Any:
        __tracebackhide__ = True
        with self._one_at_a_time:
            before = self._database.value(*_READ) if self._database else None
            reply = self._process.request(do, given, on=before)
            if reply["rows"] != before and not self._value(_REPLACE, before, reply["rows"]):
                pytest.fail("Another connection wrote to Tellwell while the test kit was at work. Wait for it first.")
            return reply["answer"]

    def _value(self, query: str, *values: str | None) -> Any:
        if self._database:
            return self._database.value(query, *values)
        return self.ask("query", statement=query, values=values)
