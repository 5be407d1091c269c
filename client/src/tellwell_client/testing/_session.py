"""What lasts for a run of pytest, and the setting up of each test."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest

from tellwell_client._calls import Call
from tellwell_client._http import AsyncHttp, Http
from tellwell_client._sql import AsyncSql, Sql
from tellwell_client.testing import _recorder
from tellwell_client.testing._database import Database
from tellwell_client.testing._kit import Backend, Kit
from tellwell_client.testing._service import Process, Service, start


@contextmanager
def open_session(config: pytest.Config) -> Iterator["Session"]:
    also_allowed = config.getini("tellwell_test_database")
    if (command := _find_command(config)) is None:
        yield Session(None, also_allowed)
        return
    own_kinds = config.getini("tellwell_kinds_dir")
    settings = {"TELLWELL_KINDS_DIR": str(config.rootpath / own_kinds) if own_kinds else ""}
    with start(command, bots=config.getini("tellwell_bots"), settings=settings) as process:
        yield Session(process, also_allowed)


def _find_command(config: pytest.Config) -> str | None:
    from_environment = os.environ.get("TELLWELL_COMMAND")
    if not (named := from_environment or config.getini("tellwell_command")):
        found = shutil.which("tellwell")
    else:
        base = config.invocation_params.dir if from_environment else config.rootpath
        if (found := shutil.which(base / Path(named).expanduser()) or shutil.which(named)) is None:
            setting = "TELLWELL_COMMAND" if from_environment else "tellwell_command"
            pytest.fail(f"{setting} is {named}, and there is no such program.", pytrace=False)
    return found and str(Path(found).absolute())


class Session:
    def __init__(self, process: Process | None, also_allowed: str) -> None:
        self._process, self._also_allowed = process, also_allowed
        self._prepared: set[str] = set()

    @contextmanager
    def test(self, connection: object) -> Iterator[Kit]:
        with ExitStack() as stack:
            patch, database = stack.enter_context(pytest.MonkeyPatch.context()), None
            if connection is not None:
                database = Database(connection, also_allowed=self._also_allowed)
                self._prepare(database, stack.enter_context(database.turn()))
            backend = Service(self._process, database) if self._process else _recorder.Recorder(database)
            _take_http_calls(patch, backend)
            if database is None:
                _take_sql_calls(patch, _without_a_connection)
            elif self._process is None:
                _take_sql_calls(patch, _recorder.keeping)
            yield Kit(backend)

    def _prepare(self, database: Database, apart: Any) -> None:
        """On a connection apart, so that the schema outlasts the test's rollback."""
        apart.execute("SELECT to_regproc('tellwell.kit_published') IS NOT NULL")
        if apart.fetchone()[0] and database.url in self._prepared:
            return
        if self._process:
            self._process.request("install", {"url": database.url})
        else:
            apart.execute(_recorder.SCHEMA)
        self._prepared.add(database.url)


def _take_http_calls(patch: pytest.MonkeyPatch, backend: Backend) -> None:
    """Whatever URL the application has, its calls must not reach a real Tellwell."""

    async def run_async(_: AsyncHttp, call: Call[Any]) -> Any:
        return backend.run(call)

    patch.setattr(Http, "run", lambda _, call: backend.run(call))
    patch.setattr(AsyncHttp, "run", run_async)


def _take_sql_calls(patch: pytest.MonkeyPatch, instead: Callable[[Call[Any]], Call[Any] | None]) -> None:
    """`instead` gives the call that keeps the events, or None if there is nothing to keep."""
    run, run_async = Sql.run, AsyncSql.run

    def keep(route: Sql, call: Call[Any]) -> Any:
        # SQLAlchemy's async route passes through both.
        if call.function == _recorder.KEEP:
            return run(route, call)
        keeping = instead(call)
        return _recorder.answer(call, run(route, keeping) if keeping else [])

    async def keep_async(route: AsyncSql, call: Call[Any]) -> Any:
        keeping = instead(call)
        return _recorder.answer(call, await run_async(route, keeping) if keeping else [])

    patch.setattr(Sql, "run", keep)
    patch.setattr(AsyncSql, "run", keep_async)


def _without_a_connection(_: Call[Any]) -> None:
    pytest.fail(
        "The application calls Tellwell on a database connection that the test kit does not know. With pytest-django, "
        "mark the test django_db. Otherwise define a fixture tellwell_connection that gives the connection."
    )
