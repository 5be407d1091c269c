"""Connections that are used on a key's behalf."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from db.core.connection import Conn, Pool, brief_transaction, to_json


@dataclass(frozen=True, slots=True)
class KeyedPool:
    """With `limits`, the SQL functions list only what lies within them. See `tellwell.limits`."""

    whole: Pool
    key_name: str | None = None
    limits: Mapping[str, object] = field(default_factory=dict)

    @contextmanager
    def connection(self) -> Iterator[Conn]:
        with self.whole.connection() as conn, self.limiting(conn):
            yield conn

    def limiting(self, conn: Conn) -> AbstractContextManager[None]:
        return self._transaction(conn, None) if self.limits else nullcontext()

    @contextmanager
    def transaction(self, *, lock_timeout: str) -> Iterator[Conn]:
        """Events that are published in it name the key."""
        with self.whole.connection() as conn, self._transaction(conn, lock_timeout):
            yield conn

    @contextmanager
    def _transaction(self, conn: Conn, lock_timeout: str | None) -> Iterator[None]:
        # They last for the transaction only, so the next user of the connection, or of a pooler's, gets none.
        query = """
            SELECT set_config('lock_timeout', %s, true), set_config('tellwell.key_name', %s, true),
                   set_config('tellwell.limits', %s, true)
        """
        with brief_transaction(conn):
            conn.execute(query, [lock_timeout, self.key_name or "", to_json(self.limits) if self.limits else ""])
            yield
