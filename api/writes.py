"""Writes that may have to wait for an application's open transaction."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from psycopg.errors import LockNotAvailable

from db.core.calls import Refusal
from db.core.connection import Conn
from db.keys.keyed_pool import KeyedPool

T = TypeVar("T")
_A_MOMENT = "200ms"
_PATIENCE_SECONDS = 5
# Only these may wait for long, so that requests about other things still find a connection.
_SEATS = threading.Semaphore(3)


def write(pool: KeyedPool, work: Callable[[Conn], T]) -> T:
    with suppress(LockNotAvailable):
        return _waiting_at_most(_A_MOMENT, pool, work)
    if _SEATS.acquire(timeout=_PATIENCE_SECONDS):
        try:
            with suppress(LockNotAvailable):
                return _waiting_at_most(f"{_PATIENCE_SECONDS}s", pool, work)
        finally:
            _SEATS.release()
    raise Refusal("body", "an open transaction is changing the same things. Repeat the request", 503)


def _waiting_at_most(timeout: str, pool: KeyedPool, work: Callable[[Conn], T]) -> T:
    with pool.transaction(lock_timeout=timeout) as conn:
        return work(conn)
