"""The stored keys as one process knows them, so that checking a key takes no query for each call."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress

import psycopg

from db.core.connection import Conn, read_as, scalar
from domain.keys.key import Key, Revoked, hashed, is_secret

# A key is admitted by a reading that is at most this old. Revoking waits this long, so it holds as soon as it returns.
FRESH_SECONDS = 0.5
# While the database is away, the keys that are known go on working.
_PATIENCE_SECONDS = 1
_OUTAGE_SECONDS = 10
_NOTING_SECONDS = 1


class Keyring:
    def __init__(self, connection: Callable[[], AbstractContextManager[Conn]]) -> None:
        self._connection = connection
        self._thread = ThreadPoolExecutor(1, "keyring")
        self._by_hash: dict[str, Key | Revoked] = {}
        self._version: str | None = None
        self._read_at = -math.inf
        self._has_failed = False
        self._used: set[str] = set()
        self._used_lock = threading.Lock()

    async def find(self, secret: str) -> Key | Revoked | None:
        """None for a secret that is no key's. Raises psycopg.OperationalError if only the database could tell."""
        if not is_secret(secret):
            return None
        digest, now = hashed(secret), time.monotonic()
        if digest not in self._by_hash:
            # It may have been added a moment ago.
            await asyncio.wrap_future(self._thread.submit(self._read, now))
            if self._has_failed and digest not in self._by_hash:
                raise psycopg.OperationalError("the keys could not be read")
        elif self._read_at < now - FRESH_SECONDS:
            is_away = self._has_failed and self._read_at > now - _OUTAGE_SECONDS
            reading = self._thread.submit(self._read, now - FRESH_SECONDS)
            if not is_away:
                await asyncio.wait([asyncio.wrap_future(reading)], timeout=_PATIENCE_SECONDS)
        if isinstance(found := self._by_hash.get(digest), Key):
            self._note_use(digest)
        return found

    def write_uses(self) -> None:
        """Stores that keys were used. A timer calls it a second after a use."""
        with self._used_lock:
            used, self._used = list(self._used), set()
        if not used:
            return
        # SKIP LOCKED is safe: whoever has the row is noting a use too, or revoking the key.
        query = """
            UPDATE tellwell.keys SET last_used_at = tellwell.now() WHERE secret_hash IN (
                SELECT secret_hash FROM tellwell.keys WHERE secret_hash = ANY (%s) FOR NO KEY UPDATE SKIP LOCKED)
        """
        with suppress(psycopg.Error), self._connection() as conn:
            conn.execute(query, [used])

    def _note_use(self, digest: str) -> None:
        with self._used_lock:
            if not self._used:
                timer = threading.Timer(_NOTING_SECONDS, self.write_uses)
                timer.daemon = True
                timer.start()
            self._used.add(digest)

    def _read(self, unless_since: float) -> None:
        """Callers that come together share one reading."""
        if self._read_at >= unless_since:
            return
        began = time.monotonic()
        try:
            with self._connection() as conn:
                self._load(conn)
        except psycopg.Error:
            # Those who came meanwhile need not wait as long again to learn it.
            self._has_failed, self._read_at = True, time.monotonic()
        else:
            self._has_failed, self._read_at = False, began

    def _load(self, conn: Conn) -> None:
        query = """
            SELECT md5(string_agg(secret_hash || (revoked_at IS NULL), '' ORDER BY secret_hash)) FROM tellwell.keys
        """
        if (version := scalar(conn, query)) != self._version:
            self._by_hash = {
                row["secret_hash"]: Revoked(row["name"]) if row["revoked_at"] else read_as(Key, row)
                for row in conn.execute("SELECT * FROM tellwell.keys")
            }
            self._version = version
