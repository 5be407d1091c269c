"""Counts the calls of the API and the gateway by key and method, and remembers the secrets that open nothing."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from enum import StrEnum
from ipaddress import ip_address
from typing import Literal

import psycopg

from config import fingerprint, with_fields
from db.core.connection import Conn, brief_transaction, to_json
from db.delivery.history import audit
from domain.health.dead_keys import REMEMBERED_FOR
from domain.health.facts import DeadKey
from domain.keys.key import UNKNOWN_NAME

log = logging.getLogger("tellwell.keys")

_WRITE_AFTER_SECONDS = 1
_MOST_UNKNOWN = 100


class Refusal(StrEnum):
    UNKNOWN = "unknown"
    REVOKED = "revoked"
    FORBIDDEN = "forbidden"


@dataclass(slots=True)
class _Offered:
    name: str | None
    source: str | None = None
    calls: int = 0


class CallCounter:
    """One for a process, and for any thread. Counting only touches memory, and a timer writes what has gathered."""

    def __init__(self, via: Literal["api", "gateway"], connection: Callable[[], AbstractContextManager[Conn]]) -> None:
        self._via, self._connection = via, connection
        self._counts = Counter[tuple[str, str, str]]()
        self._offered: dict[str, _Offered] = {}
        self._lock, self._writing = threading.RLock(), threading.Lock()
        self._timer: threading.Timer | None = None

    def count(self, key: str, method: str, refusal: Refusal | None = None) -> None:
        """Both become labels, so neither may be text that a caller chose."""
        with self._lock:
            self._counts[key, method, refusal or ""] += 1
            if self._timer is None:
                self._timer = threading.Timer(_WRITE_AFTER_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def count_dead(self, method: str, *, secret: str, revoked: str | None, source: str | None) -> None:
        """For a call that showed no valid key. `revoked` is the name of the key, if it once was one."""
        mark = fingerprint(secret.encode(errors="replace").decode())
        with self._lock:
            if secret and (revoked or mark in self._offered or len(self._offered) < _MOST_UNKNOWN):
                offered = self._offered.setdefault(mark, _Offered(revoked))
                offered.source, offered.calls = _as_address(source), offered.calls + 1
            self.count(revoked or UNKNOWN_NAME, method, Refusal.REVOKED if revoked else Refusal.UNKNOWN)

    def flush(self) -> None:
        """While the database is away, the counts stay, and go with those of a later call."""
        with self._writing:
            with self._lock:
                counts, offered, timer = self._counts, self._offered, self._timer
                self._counts, self._offered, self._timer = Counter(), {}, None
            if timer is not None:
                timer.cancel()
            if not counts:
                return
            try:
                with self._connection() as conn:
                    _add(conn, self._via, counts, offered)
            except psycopg.Error:
                with self._lock:
                    self._counts += counts
                return
        for (key, method, refusal), count in counts.items():
            if refusal:
                fields = with_fields(via=self._via, key_name=key, method=method, reason=refusal, count=count)
                log.warning("Refused calls for their key", extra=fields)

    close = flush


def _as_address(source: str | None) -> str | None:
    """Behind a proxy it comes from a header, which can hold any text."""
    with suppress(ValueError):
        return str(ip_address((source or "").partition("%")[0]))
    return None


def _add(conn: Conn, via: str, counts: Counter[tuple[str, str, str]], offered: dict[str, _Offered]) -> None:
    # In one order for all processes, so that they cannot deadlock.
    query = """
        INSERT INTO tellwell.call_counts AS old
        SELECT %s, each ->> 0, each ->> 1, each ->> 2, (each ->> 3)::bigint FROM json_array_elements(%s::json) AS each
            ON CONFLICT (via, key, method, refusal) DO UPDATE SET count = old.count + excluded.count
    """
    params = [via, to_json(sorted((*labels, count) for labels, count in counts.items()))]
    if not offered:
        conn.execute(query, params)
        return
    with brief_transaction(conn):
        conn.execute(query, params)
        conn.execute(_NOTE_OFFERED, [via, to_json(dict(sorted(offered.items())))])
        conn.execute(_FORGET_STRANGERS, [_MOST_UNKNOWN])


_NOTE_OFFERED = """
    INSERT INTO tellwell.dead_keys AS old (fingerprint, name, via, source, calls, first_at, last_at)
    SELECT key, value ->> 'name', %s, value ->> 'source', (value ->> 'calls')::bigint, at, at
      FROM json_each(%s::json), tellwell.now() AS at
        ON CONFLICT (fingerprint) DO UPDATE
       SET via = excluded.via, source = excluded.source, calls = old.calls + excluded.calls, last_at = excluded.last_at,
           longest_gap = greatest(old.longest_gap, excluded.last_at - old.last_at)
"""
_BOT = '(SELECT sender FROM tellwell.credentials WHERE fingerprint = d.fingerprint COLLATE "default")'
# Someone who guesses offers each secret once, so their rows go first.
_FORGET_STRANGERS = f"""
    DELETE FROM tellwell.dead_keys WHERE fingerprint IN (
        SELECT fingerprint FROM tellwell.dead_keys WHERE fingerprint IN (
            SELECT fingerprint FROM tellwell.dead_keys AS d WHERE name IS NULL
             ORDER BY {_BOT} IS NULL, calls = 1, last_at DESC OFFSET %s) FOR UPDATE SKIP LOCKED)
"""


def dead_keys(conn: Conn) -> list[DeadKey]:
    query = f"SELECT *, {_BOT} AS bot FROM tellwell.dead_keys AS d WHERE calls > 1 AND last_at > tellwell.now() - %s"
    return [DeadKey(**row) for row in conn.execute(query, [REMEMBERED_FOR])]


def dismiss_dead_keys(conn: Conn, *, actor: str) -> None:
    """For an operator who has mended the tools, and need not wait for their silence. One that calls on comes back."""
    with conn.transaction():
        conn.execute("DELETE FROM tellwell.dead_keys")
        audit(conn, actor, "dismiss_dead_keys")


@dataclass(frozen=True, slots=True)
class Counted:
    # By where the call came in, its key and its method. Refused calls are also by the reason.
    calls: Counter[tuple[str, ...]]
    refused: Counter[tuple[str, ...]]


def read(conn: Conn) -> Counted:
    counted = Counted(Counter(), Counter())
    for row in conn.execute("SELECT * FROM tellwell.call_counts ORDER BY via, key, method, refusal"):
        labels = row["via"], row["key"], row["method"]
        counted.calls[labels] += row["count"]
        if row["refusal"]:
            counted.refused[*labels, row["refusal"]] = row["count"]
    return counted
