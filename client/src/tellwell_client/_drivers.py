"""What differs between database libraries. None is imported unless the application has passed one of its objects."""

import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Values = Sequence[str | None]
_IDLE = 0


@dataclass(frozen=True, slots=True)
class Driver(Generic[T]):
    """One connection, as it stands at the moment of a call."""

    # Gives the first value of the first row, if the statement has values.
    execute: Callable[[str, Values], T]
    placeholder: Callable[[int], str]
    native: Any
    autocommit: bool

    @property
    def needs_savepoint(self) -> bool:
        """Without autocommit the savepoint itself begins the transaction. With it, the caller may have begun one."""
        if not self.autocommit:
            return True
        if hasattr(self.native, "is_in_transaction"):
            return bool(self.native.is_in_transaction())
        return bool(self.native.info.transaction_status != _IDLE)


def sync_driver(connection: object) -> Callable[[Any], Driver[Any]] | None:
    if _is(connection, "sqlalchemy.orm", "Session", "scoped_session"):
        return lambda session: _sqlalchemy(session.connection())
    if _is(connection, "sqlalchemy.engine", "Connection"):
        return _sqlalchemy
    if _is(connection, "django.utils.connection", "ConnectionProxy") or _is(
        connection, "django.db.backends.base.base", "BaseDatabaseWrapper"
    ):
        return _django
    if _is(connection, "psycopg", "Connection"):
        return _psycopg
    if async_driver(connection) is None and all(hasattr(connection, each) for each in ("cursor", "autocommit", "info")):
        return lambda connection: _dbapi(connection.cursor, connection)
    return None


def async_driver(connection: object) -> Callable[[Any], Driver[Awaitable[Any]]] | None:
    if _is(connection, "psycopg", "AsyncConnection"):
        return _async_psycopg
    # What asyncpg's pool hands out passes for a Connection too.
    if _is(connection, "asyncpg", "Connection"):
        return _asyncpg
    return None


def is_async_sqlalchemy(connection: object) -> bool:
    return _is(connection, "sqlalchemy.ext.asyncio", "AsyncSession", "AsyncConnection", "async_scoped_session")


def _is(value: object, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def _dbapi(open_cursor: Callable[[], Any], native: Any) -> Driver[Any]:
    def execute(query: str, values: Values) -> Any:
        with open_cursor() as cursor:
            cursor.execute(query, values or None)
            if not values:
                return None
            row = cursor.fetchone()
        return next(iter(row.values() if isinstance(row, Mapping) else row))

    return Driver(execute, lambda _: "%s", native, native.autocommit)


def _django(connection: Any) -> Driver[Any]:
    connection.ensure_connection()
    return _dbapi(connection.cursor, connection.connection)


def _psycopg(connection: Any) -> Driver[Any]:
    from psycopg import Cursor
    from psycopg.rows import tuple_row

    # Not connection.cursor(), whose rows and placeholders are the application's choice.
    # A connection that binds on the client, as some poolers need, keeps doing so.
    factory = connection.cursor_factory if _is_client_side(connection) else Cursor
    return _dbapi(lambda: factory(connection, row_factory=tuple_row), connection)


def _async_psycopg(connection: Any) -> Driver[Awaitable[Any]]:
    from psycopg import AsyncCursor
    from psycopg.rows import tuple_row

    factory = connection.cursor_factory if _is_client_side(connection) else AsyncCursor

    async def execute(query: str, values: Values) -> Any:
        async with factory(connection, row_factory=tuple_row) as cursor:
            await cursor.execute(query, values or None)
            return (await cursor.fetchall())[0][0] if values else None

    return Driver(execute, lambda _: "%s", connection, connection.autocommit)


def _is_client_side(connection: Any) -> bool:
    return hasattr(connection.cursor_factory, "mogrify")


def _asyncpg(connection: Any) -> Driver[Awaitable[Any]]:
    async def execute(query: str, values: Values) -> Any:
        return await (connection.fetchval(query, *values) if values else connection.execute(query))

    return Driver(execute, lambda n: f"${n}", connection, autocommit=True)


def _sqlalchemy(connection: Any) -> Driver[Any]:
    from sqlalchemy import text

    def execute(query: str, values: Values) -> Any:
        result = connection.execute(text(query), {f"p{n}": value for n, value in enumerate(values, 1)})
        return result.scalar_one() if values else None

    pooled = connection.connection
    return Driver(execute, lambda n: f":p{n}", pooled.driver_connection, pooled.dbapi_connection.autocommit)
