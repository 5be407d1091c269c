"""Carries a call over the application's own connection, inside a savepoint. It never commits."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from tellwell_client._calls import Call
from tellwell_client._drivers import Driver, async_driver, is_async_sqlalchemy, sync_driver
from tellwell_client.errors import Refused, refusal

T = TypeVar("T")

# Calls that share a connection take turns. Interleaved, the undoing of one refusal would undo the others too.
# A lock is keyed by the connection's id(), and lasts only while a call holds or awaits it.
_thread_locks: WeakValueDictionary[int, Any] = WeakValueDictionary()
_task_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
_registry_lock = threading.Lock()
# Plain statements, because the drivers' own helpers commit when they find no transaction begun yet.
SAVEPOINT = "SAVEPOINT tellwell_call"
RELEASE = "RELEASE SAVEPOINT tellwell_call"
UNDO = "ROLLBACK TO SAVEPOINT tellwell_call"


class Sql:
    def __init__(self, connection: object) -> None:
        driver = sync_driver(connection)
        if driver is None:
            raise TypeError(
                "Tellwell takes a URL, a connection of psycopg, psycopg2 or Django, or a SQLAlchemy Connection or "
                f"Session, not {type(connection).__name__}. An async one needs AsyncTellwell."
            )
        self._connection, self._driver = connection, driver

    def __repr__(self) -> str:
        return type(self._connection).__name__

    def run(self, call: Call[Any]) -> Any:
        driver = self._driver(self._connection)
        with _lock_of(driver.native, _thread_locks, threading.RLock):
            return _run(driver, call)

    def close(self) -> None:
        """The connection is the application's to close."""


class AsyncSql:
    def __init__(self, connection: object) -> None:
        self._connection: Any = connection
        self._driver = async_driver(connection)
        if self._driver is None and not is_async_sqlalchemy(connection):
            raise TypeError(
                "AsyncTellwell takes a URL, an async connection of psycopg or asyncpg, or a SQLAlchemy "
                f"AsyncConnection or AsyncSession, not {type(connection).__name__}. A sync one needs Tellwell."
            )

    def __repr__(self) -> str:
        return type(self._connection).__name__

    async def run(self, call: Call[Any]) -> Any:
        # A scoped session is a registry, which gives the current task's session when called.
        connection = self._connection() if callable(self._connection) else self._connection
        async with _lock_of(connection, _task_locks, asyncio.Lock):
            if self._driver is None:
                return await connection.run_sync(lambda inner: Sql(inner).run(call))
            return await _run_async(self._driver(connection), call)

    async def close(self) -> None:
        """The connection is the application's to close."""


def _lock_of(connection: object, locks: WeakValueDictionary[int, T], make: Callable[[], T]) -> T:
    with _registry_lock:
        return locks.setdefault(id(connection), make())


def _run(driver: Driver[Any], call: Call[Any]) -> Any:
    guarded = driver.needs_savepoint
    if guarded:
        driver.execute(SAVEPOINT, ())
    try:
        answer = driver.execute(*statement(call, driver.placeholder))
    except Exception as error:
        # Any other error, such as a deadlock, is the whole transaction's, and its owner must see it as it is.
        if (refused := refusal_in(error)) is None:
            raise
        if guarded:
            driver.execute(UNDO, ())
            driver.execute(RELEASE, ())
        raise refused from None
    if guarded:
        driver.execute(RELEASE, ())
    return json.loads(answer)


async def _run_async(driver: Driver[Awaitable[Any]], call: Call[Any]) -> Any:
    guarded = driver.needs_savepoint
    if guarded:
        await driver.execute(SAVEPOINT, ())
    try:
        answer = await driver.execute(*statement(call, driver.placeholder))
    except Exception as error:
        if (refused := refusal_in(error)) is None:
            raise
        if guarded:
            await driver.execute(UNDO, ())
            await driver.execute(RELEASE, ())
        raise refused from None
    if guarded:
        await driver.execute(RELEASE, ())
    return json.loads(answer)


def statement(call: Call[Any], placeholder: Callable[[int], str]) -> tuple[str, list[str | None]]:
    """Everything travels as text, so the JSON adapters that an application has registered play no part."""
    if call.function is None:
        raise TypeError("Bots, keys and previews work over HTTP only, and not on a connection. Give the API's URL.")
    arguments = call.arguments if call.body is None else (*call.arguments, ("jsonb", call.body))
    if call.content is not None:
        arguments = (*arguments, ("bytea", "\\x" + call.content.hex()))
    casts = (f"CAST(CAST({placeholder(n)} AS text) AS {type})" for n, (type, _) in enumerate(arguments, 1))
    return f"SELECT CAST(tellwell.{call.function}({', '.join(casts)}) AS text)", [value for _, value in arguments]


def refusal_in(error: BaseException | None) -> Refused | None:
    """Django and SQLAlchemy wrap the driver's error, which is then their error's cause."""
    while error is not None:
        diagnostics: Any = getattr(error, "diag", error)
        code = str(getattr(diagnostics, "sqlstate", ""))
        field = getattr(diagnostics, "column_name", None)
        if code.startswith("TW") and field is not None:
            message = getattr(diagnostics, "message_primary", None) or diagnostics.message
            return refusal(int(code[2:]), field, message)
        error = error.__cause__
    return None
