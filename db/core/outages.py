"""What counts as the database being away. Each case is a `psycopg.OperationalError`, so callers catch only that."""

import logging
import time
from dataclasses import replace
from typing import Any, Self, TypeVar

import psycopg
from psycopg import errors
from psycopg.abc import PQGen
from psycopg.rows import Row

from config import PREFIX
from domain.health import DATABASE_UNREACHABLE, Problem

log = logging.getLogger("tellwell.db")
T = TypeVar("T")

READ_ONLY = replace(
    DATABASE_UNREACHABLE,
    summary="The database is read-only.",
    fix=f"After a failover all resumes by itself. If it lasts, check that {PREFIX}DATABASE_URL leads to the primary.",
)
UNDECLARED_PGBOUNCER = replace(
    DATABASE_UNREACHABLE,
    summary="The database is behind a pooler that loses prepared statements, such as PgBouncer in transaction mode.",
    fix=f"Set {PREFIX}PGBOUNCER=true.",
)


class ReadOnlyDatabase(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__(f"{READ_ONLY.summary} {READ_ONLY.fix}")


class UndeclaredPgBouncer(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__(f"{UNDECLARED_PGBOUNCER.summary} {UNDECLARED_PGBOUNCER.fix}")


class OutageAwareConnection(psycopg.Connection[Row]):
    """Raises OperationalError, and closes, for the outages that psycopg reports as programming errors.

    Dramatiq's broker and the pools then recover in the way that they know.
    """

    # The monotonic clock, from before connecting.
    began: float

    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> Self:
        began = time.monotonic()
        conn = super().connect(*args, **kwargs)
        conn.began = began
        return conn

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        # Every statement, commit and pipeline passes through here.
        try:
            return super().wait(gen, *args, **kwargs)
        except errors.ReadOnlySqlTransaction as error:
            # A session can stay read-only after the server is writable again.
            self.close()
            raise ReadOnlyDatabase from error
        except (errors.DuplicatePreparedStatement, errors.InvalidSqlStatementName) as error:
            self.close()
            log.error("%s %s", UNDECLARED_PGBOUNCER.summary, UNDECLARED_PGBOUNCER.fix)
            raise UndeclaredPgBouncer from error
        except (errors.IdleInTransactionSessionTimeout, errors.TransactionTimeout) as error:
            self.close()
            raise psycopg.OperationalError(str(error)) from error


def may_pass(error: Exception) -> bool:
    """Whether it is the database's trouble, such as a full disk, so that the same work can succeed later."""
    # Class 54 is a value past one of PostgreSQL's fixed limits.
    return isinstance(error, psycopg.OperationalError) and not (error.sqlstate or "").startswith("54")


def is_read_only(conn: psycopg.Connection[Any]) -> bool:
    # Sent through libpq directly, because a cursor would leave a transaction open on a connection without autocommit.
    result = conn.pgconn.exec_(b"SHOW transaction_read_only")
    if not result.ntuples:
        raise psycopg.OperationalError(result.get_error_message())
    return result.get_value(0, 0) == b"on"


def require_writable(conn: psycopg.Connection[Any]) -> None:
    """For health checks, which only read and so would not notice a read-only database."""
    if is_read_only(conn):
        raise ReadOnlyDatabase


def problem_of(error: psycopg.OperationalError) -> Problem:
    if isinstance(error, ReadOnlyDatabase):
        return READ_ONLY
    return UNDECLARED_PGBOUNCER if isinstance(error, UndeclaredPgBouncer) else DATABASE_UNREACHABLE
