"""Connections. They autocommit, so a transaction is always one that its owner has opened by name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import Any, LiteralString, TypeVar

import psycopg
import pydantic_core
from psycopg.rows import DictRow, dict_row
from psycopg_pool import ConnectionPool
from pydantic import TypeAdapter

from db.core.outages import OutageAwareConnection
from db.core.pool import RenewingPool

Conn = psycopg.Connection[DictRow]
Pool = ConnectionPool[Conn]
Row = DictRow
T = TypeVar("T")
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)

LONGEST_FREEZE = "10s"


def connection_options(*, pgbouncer: bool) -> dict[str, Any]:
    return {
        "application_name": "tellwell",
        "client_encoding": "utf8",
        "connect_timeout": 5,
        # Without these, a database host that vanishes leaves a query waiting for a quarter of an hour.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
        "prepare_threshold": None if pgbouncer else 2,
    }


def _options(pgbouncer: bool) -> dict[str, Any]:
    return {"autocommit": True, "row_factory": dict_row, **connection_options(pgbouncer=pgbouncer)}


def _configure(conn: Conn) -> None:
    # psycopg gives datetimes the session's zone, and Python's arithmetic is only right in one without DST.
    conn.execute("SET TIME ZONE 'UTC'; SET DateStyle = 'ISO'", prepare=False)
    conn.isolation_level = psycopg.IsolationLevel.READ_COMMITTED


def connect(url: str, *, pgbouncer: bool = False) -> Conn:
    conn = OutageAwareConnection[DictRow].connect(url, **_options(pgbouncer))
    _configure(conn)
    return conn


def open_pool(url: str, *, size: int, pgbouncer: bool = False, check: bool = True) -> Pool:
    """`check` costs a round trip for each use. A caller that repeats failed work anyway can do without."""
    return RenewingPool(url, size=size, ping=check, kwargs=_options(pgbouncer), configure=_configure)


@contextmanager
def brief_transaction(conn: Conn) -> Iterator[None]:
    """For rows that other processes need. Should this one freeze or its machine vanish, PostgreSQL frees them."""
    with conn.transaction():
        conn.execute("SELECT set_config('idle_in_transaction_session_timeout', %s, true)", [LONGEST_FREEZE])
        yield


def one(conn: Conn, query: LiteralString, params: Any = None) -> Row:
    row = conn.execute(query, params).fetchone()
    assert row is not None, "the query always gives a row"
    return row


def scalar(conn: Conn, query: LiteralString, params: Any = None) -> Any:
    """The first column of the first row, or None."""
    row = conn.execute(query, params).fetchone()
    return None if row is None else next(iter(row.values()))


def column(conn: Conn, query: LiteralString, params: Any = None) -> list[Any]:
    return [next(iter(row.values())) for row in conn.execute(query, params).fetchall()]


def read_as(cls: type[T], stored: object) -> T:
    """A dataclass, with its enums and tuples, from a row or from parsed JSON. Keys that it lacks are ignored."""
    value: T = _adapter(cls).validate_python(stored)
    return value


def now(conn: Conn) -> datetime:
    at: datetime = scalar(conn, "SELECT tellwell.now()")
    return at


def to_json(value: object) -> str:
    """Bulk writes travel as JSON, which is written far faster than psycopg writes arrays."""
    return pydantic_core.to_json(value).decode()


def id_array(ids: Iterable[int]) -> str:
    return "{" + ",".join(map(str, ids)) + "}"


def shared_and_own(names: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Two JSON values for `json_populate_recordset`: what all rows have in common, and the rest of each.

    Most columns of a batch are alike, and writing and parsing each of them again would cost more than the write.
    """
    shared, differing, columns = {}, [], []
    for place, (name, values) in enumerate(zip(names, zip(*rows, strict=True), strict=True)):
        # The first column always stays, or the number of rows would be lost.
        if place and values.count(values[0]) == len(values):
            shared[name] = values[0]
        else:
            differing.append(name)
            columns.append(values)
    return [to_json(shared), to_json([dict(zip(differing, own, strict=True)) for own in zip(*columns, strict=True)])]
