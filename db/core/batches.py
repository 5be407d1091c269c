"""Small writes from many callers, stored together. They then share a commit and a worker's wake-up."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, Generic, LiteralString, TypeVar

import psycopg
from psycopg_pool import PoolTimeout

from db.core.connection import Conn, scalar

T = TypeVar("T")
# Gives a result for each item, or None if it has stored none.
Store = Callable[[Conn, list[T]], Sequence[Any] | None]

# A batch that has to wait longer for a lock is given up.
LOCK_PATIENCE: LiteralString = "20ms"
_MOST = 100
# A batch waits for at most this many callers, and for at most one pause for each.
_MOST_AWAITED, _PAUSE_SECONDS = 16, 0.001


def in_one_statement(expression: LiteralString) -> Store[str]:
    """For items that are JSON. `expression` takes a list of them, and gives a list with a result for each."""
    query = f"SELECT {expression} FROM set_config('lock_timeout', '{LOCK_PATIENCE}', true)"
    return lambda conn, items: scalar(conn, query, [f"[{','.join(items)}]"])


class Batches(Generic[T]):
    """A batch waits briefly for as many callers as there have lately been, so a sole caller does not wait."""

    def __init__(self, connection: Callable[[], AbstractContextManager[Conn]], store: Store[T]) -> None:
        self._connection, self._store_all = connection, store
        self._waiting = deque[tuple[T, Future[Any]]]()
        self._expected = 1
        self._thread = ThreadPoolExecutor(1, "batches")

    async def add(self, item: T) -> Any:
        """None if its batch was not stored, and the caller is to store it alone.

        That is how one caller's mistake, or a lock that one has to wait for, stays that caller's own.
        """
        answer = Future[Any]()
        answer.set_running_or_notify_cancel()
        self._waiting.append((item, answer))
        self._thread.submit(self._store_next)
        return await asyncio.wrap_future(answer)

    def _store_next(self) -> None:
        until = time.monotonic() + self._expected * _PAUSE_SECONDS
        while 0 < len(self._waiting) < self._expected and time.monotonic() < until:
            time.sleep(_PAUSE_SECONDS)
        if not (batch := self._take(_MOST)):
            return
        try:
            results = self._store([item for item, _ in batch])
        except Exception as error:
            # If the database is away, those who came meanwhile need not wait as long again to learn it.
            for _, answer in batch + self._take(len(self._waiting) * isinstance(error, PoolTimeout)):
                answer.set_exception(error)
        else:
            self._expected = min(max(len(batch) + len(self._waiting), self._expected * 3 // 4), _MOST_AWAITED)
            for place, (_, answer) in enumerate(batch):
                answer.set_result(results[place] if results else None)

    def _take(self, most: int) -> list[tuple[T, Future[Any]]]:
        return [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]

    def _store(self, items: list[T]) -> Sequence[Any] | None:
        with self._connection() as conn:
            try:
                return self._store_all(conn, items)
            except psycopg.Error:
                # Without the connection, nobody knows whether the batch was stored.
                if conn.closed:
                    raise
                return None
