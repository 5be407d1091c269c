"""A pool of connections that is whole again as soon as the database is."""

import time
from typing import Any, cast

import psycopg
from psycopg_pool import ConnectionPool
from psycopg_pool.abc import CT

from db.core.outages import OutageAwareConnection, is_read_only


class RenewingPool(ConnectionPool[CT]):
    """What has spoilt one session has spoilt them all, so all are replaced together.

    psycopg's own check finds them one by one, with a growing wait after each.
    """

    def __init__(self, url: str, *, size: int, ping: bool, **options: Any) -> None:
        self._ping = ping
        options["connection_class"] = OutageAwareConnection
        # The waits between tries to connect keep doubling. Giving up early makes the next use try at once.
        super().__init__(url, min_size=0, max_size=size, timeout=5, reconnect_timeout=3, open=True, **options)

    def getconn(self, timeout: float | None = None) -> CT:
        asked_at = time.monotonic()
        while True:
            conn = super().getconn(timeout)
            # If a session that began after this call is read-only, then so is the server, and it serves for reading.
            if cast(OutageAwareConnection[Any], conn).began >= asked_at or self._is_sound(conn):
                return conn
            self.drain()
            self.putconn(conn)

    def _is_sound(self, conn: CT) -> bool:
        try:
            if self._ping:
                self.check_connection(conn)
            # The server reports these unasked, which saves a round trip. A pooler may repeat what is long past.
            reported = map(conn.info.parameter_status, ("default_transaction_read_only", "in_hot_standby"))
            return not ("on" in reported and is_read_only(conn))
        except psycopg.Error:
            return False
