"""The installed service: its process, and one test's Tellwell in it."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pytest

from tellwell_client._calls import Call
from tellwell_client._sql import statement
from tellwell_client.errors import refusal
from tellwell_client.testing._database import PUBLISHED, Database

_LOAD = "SELECT tellwell.kit_load(%s::jsonb)::text"
_READ = ("SELECT tellwell.kit_rows()::text || %s", "")
_REPLACE = "SELECT CASE WHEN tellwell.kit_rows() = %s::jsonb THEN tellwell.kit_load(%s::jsonb)::text END"
PROTOCOL = 1
_SAME_VERSION = "Install the same version of the service and of tellwell-client."


class Process:
    """The service's process, which lives in an environment of its own."""

    def __init__(self, child: "subprocess.Popen[str]", log: IO[str]) -> None:
        assert child.stdin
        assert child.stdout
        self._child, self._requests, self._replies, self._log = child, child.stdin, child.stdout, log
        self._unread = 0
        hello = self._reply()
        if hello.get("protocol") != PROTOCOL:
            pytest.fail(f"The test kit does not fit this service. {_SAME_VERSION}", pytrace=False)
        self.empty_rows: str = hello["rows"]

    def request(self, do: str, given: Mapping[str, object], *, on: str | None = None) -> dict[str, Any]:
        __tracebackhide__ = True
        # A test that timed out has left its reply behind.
        while self._unread:
            self._reply()
            self._unread -= 1
        with suppress(BrokenPipeError):
            print(json.dumps({"do": do, "given": given, "on": on}), file=self._requests, flush=True)
        self._unread = 1
        reply = self._reply()
        self._unread = 0
        if "refused" in reply:
            raise refusal(*reply["refused"])
        if "error" in reply:
            pytest.fail(reply["error"])
        return reply

    def _reply(self) -> dict[str, Any]:
        line = self._replies.readline()
        # It becomes part of the test's captured output, and names the template that failed, for one.
        said = self._log.read()
        if not line.startswith("{"):
            advice = _SAME_VERSION if "No such command" in said else ""
            pytest.fail(f"The Tellwell service has stopped. {advice}\n{line}{said}", pytrace=False)
        print(said, end="")
        reply: dict[str, Any] = json.loads(line)
        return reply


@contextmanager
def start(command: str, *, bots: Sequence[str], settings: Mapping[str, str]) -> Iterator[Process]:
    # The application's modules must not take the place of the service's, which have names such as `config`.
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    with tempfile.TemporaryDirectory(prefix="tellwell-kit-") as folder:
        log = Path(folder, "log")
        with (
            log.open("w") as writing,
            log.open(encoding="utf-8", errors="replace") as reading,
            subprocess.Popen(
                [command, "test-kit", folder, *(f"--bot={name}" for name in bots)],
                cwd=folder,
                env={**env, **settings},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=writing,
                text=True,
            ) as child,
        ):
            yield Process(child, reading)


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
