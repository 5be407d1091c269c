"""The count of tries at a password, which every console process shares."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from db.core.connection import Conn, brief_transaction, now, scalar
from domain.support.login_throttle import Allowance


@dataclass(frozen=True, slots=True)
class Turn:
    wait: timedelta
    # True for only one attempt of a burst, so that a patient guesser cannot fill the audit trail.
    ends_the_burst: bool = False


def take(conn: Conn, target: str, allowances: Mapping[str, Allowance]) -> Turn:
    """Counted before the password is checked, so parallel guesses gain nothing. A try that must wait costs nothing."""
    conn.execute("DELETE FROM tellwell.sign_in_tries WHERE counted_until <= tellwell.now()")
    by_key = {_key(target, whose): allowance for whose, allowance in allowances.items()}
    with brief_transaction(conn):
        conn.execute("SELECT pg_advisory_xact_lock(%s)", [int.from_bytes(_key(target, "lock")[:8], signed=True)])
        at = now(conn)
        query = "SELECT name_hash, counted_until FROM tellwell.sign_in_tries WHERE name_hash = ANY(%s)"
        stored = {row["name_hash"]: row["counted_until"] for row in conn.execute(query, [list(by_key)])}
        wait = max(allowance.wait(stored.get(key, at), at) for key, allowance in by_key.items())
        if wait:
            return Turn(wait)
        ends_the_burst = False
        for key, allowance in by_key.items():
            count = scalar(
                conn,
                """
                INSERT INTO tellwell.sign_in_tries AS old VALUES (%s, 1, %s) ON CONFLICT (name_hash)
                    DO UPDATE SET tries = old.tries + 1, counted_until = excluded.counted_until RETURNING tries
                """,
                [key, allowance.after_a_try(stored.get(key, at), at)],
            )
            ends_the_burst |= count == allowance.at_once
    return Turn(wait, ends_the_burst)


def forget(conn: Conn, target: str, allowances: Mapping[str, Allowance]) -> None:
    # One row at a time, so that this cannot deadlock with a `take`.
    for whose in allowances:
        conn.execute("DELETE FROM tellwell.sign_in_tries WHERE name_hash = %s", [_key(target, whose)])


def _key(target: str, whose: str) -> bytes:
    return hashlib.sha256(f"{target}\n{whose}".encode()).digest()
