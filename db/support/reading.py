"""Runs the console's larger queries."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from db.core.connection import Conn, Row


@contextmanager
def uncompiled(conn: Conn) -> Iterator[None]:
    """PostgreSQL would take longer to compile these queries than to run them, and would sort a long queue on disk."""
    with conn.transaction():
        conn.execute("SET LOCAL jit = off; SET LOCAL work_mem = '32MB'", prepare=False)
        yield


def without_jit(conn: Conn, query: str, params: Sequence[object] | Mapping[str, object]) -> list[Row]:
    with uncompiled(conn):
        return conn.execute(query.encode(), params, prepare=False).fetchall()
