"""The tests' PostgreSQL server, and the databases that they take turns with.

Most of what a short test costs PostgreSQL is the first use of each table, function and statement in a new session.
So the next test gets the same database with its rows put back, and the sessions that the last one closed.
"""

import itertools
import time
from collections import defaultdict
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
import pytest
from psycopg.errors import FinishedPGconn
from psycopg.pq import ExecStatus, TransactionStatus

from db.core.connection import column, connect, scalar
from db.core.outages import OutageAwareConnection

# They count against the server's limit of connections.
_MOST_SPARE = 6
# DISCARD ALL, but for the prepared statements, the plans, and Tellwell's note of the sizes that they were made for.
_RESET_SESSION = b"""
    CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; UNLISTEN *; SELECT pg_advisory_unlock_all();
    DISCARD TEMP; DISCARD SEQUENCES;
    DO $$ DECLARE sizes text := current_setting('tellwell.planned_for', true);
    BEGIN RESET ALL; PERFORM set_config('tellwell.planned_for', sizes, false); END $$
"""
_CATALOGS = """
    pg_attribute pg_class pg_constraint pg_db_role_setting pg_default_acl pg_namespace pg_proc pg_statistic pg_trigger
"""
# The planner gives a table that was never vacuumed at least ten pages, so up to there it plans as for a new one.
_STATE = f"""
    SELECT ARRAY[{", ".join(f"(SELECT sum(xmin::text::bigint) FROM {each})" for each in _CATALOGS.split())},
                 (SELECT xmin::text::bigint FROM pg_database WHERE datname = current_database()),
                 sum(reltuples::bigint), count(*) FILTER (WHERE pg_relation_size(oid) > 10 * 8192)]
      FROM pg_class WHERE relnamespace = 'tellwell'::regnamespace AND relkind = 'r'
"""
_RELATIONS = "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'tellwell'::regnamespace AND relkind = %s"
_END_OTHERS = """
    SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
     WHERE datname = current_database() AND pid <> pg_backend_pid() AND pid <> ALL (%s)
"""


class Server:
    def __init__(self, url):
        self._url = url
        self._numbers = itertools.count(1)
        self._kept, self.contents = {}, {}
        self.admin = connect(url)
        # The user is named like the schema, which would hide any query that forgot to name it.
        self.admin.execute("ALTER ROLE CURRENT_USER SET search_path = public")
        # Or a test's plans would depend on how long its database had been in use.
        self.admin.execute("ALTER SYSTEM SET autovacuum = off")
        self.admin.execute("SELECT pg_reload_conf()")

    def url_of(self, name):
        return self._url.replace(f"{urlsplit(self._url).path}?", f"/{name}?", 1)

    def create(self, template="template0"):
        name = f"test_{next(self._numbers)}"
        self.admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
        return name

    def drop(self, name):
        self.admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

    @contextmanager
    def new(self, template="template0"):
        name = self.create(template)
        yield self.url_of(name)
        self.drop(name)

    @contextmanager
    def as_new(self, template):
        """The URL of a database that has the template's schema, rows and sequences, and may have been used before."""
        database = self._kept.pop(template, None) or _Reused(self, template)
        with database.keeping_sessions():
            yield database.url
        if database.restore():
            self._kept[template] = database
        else:
            database.close()
            self.drop(database.name)

    def close(self):
        for each in (*self._kept.values(), self.admin):
            each.close()


class _Contents:
    """What a template holds. For each table and sequence: a mark that changes with it, and how to put it back."""

    def __init__(self, conn):
        marks, self.undoing = [], []
        for table in column(conn, _RELATIONS, ["r"]):
            rows = scalar(conn, f"SELECT quote_literal(array_agg(t.*)) FROM {table} AS t")
            refill = f"INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT * FROM unnest({rows}::{table}[])"
            marks.append(f"(SELECT sum(xmin::text::bigint) FROM {table})")
            self.undoing.append(f"DELETE FROM {table}; {refill if rows else ''}")
        for sequence in column(conn, _RELATIONS, ["S"]):
            last, is_called = conn.execute(f"SELECT last_value, is_called FROM {sequence}").fetchone().values()
            marks.append(f"(SELECT 2 * last_value::numeric + is_called::int FROM {sequence})")
            self.undoing.append(f"SELECT setval('{sequence}', {last}, {is_called})")
        self.marking = f"SELECT ARRAY[{', '.join(marks)}]"
        self.marks = scalar(conn, self.marking)


class _Reused:
    def __init__(self, server, template):
        self.name = server.create(template)
        self.url = server.url_of(self.name)
        self._spare = defaultdict(list)
        self._conn = connect(self.url)
        # Neither triggers nor foreign keys then act on what this session writes.
        self._conn.execute("SET session_replication_role = replica")
        if template not in server.contents:
            server.contents[template] = _Contents(self._conn)
        self._contents = server.contents[template]
        self._marks, self._state = self._contents.marks, scalar(self._conn, _STATE)

    def restore(self):
        """False if more than rows has changed, or a table has grown large."""
        spare = [pgconn.backend_pid for each in self._spare.values() for pgconn, _ in each]
        try:
            while scalar(self._conn, _END_OTHERS, [spare]):
                time.sleep(0.002)
            if scalar(self._conn, _STATE) != self._state:
                return False
            compared = zip(self._contents.undoing, self._marks, scalar(self._conn, self._contents.marking), strict=True)
            self._conn.execute("; ".join(undoing for undoing, was, now in compared if now != was), prepare=False)
            self._marks = scalar(self._conn, self._contents.marking)
        except psycopg.OperationalError:
            return False
        return True

    def close(self):
        self._conn.close()
        for each in self._spare.values():
            for pgconn, _ in each:
                pgconn.finish()

    @contextmanager
    def keeping_sessions(self):
        """For the connections that Tellwell's own code opens in this process. Each is still a new object."""
        really_connect, really_close = psycopg.Connection.connect.__func__, psycopg.Connection.close

        def connect(cls, url="", **options):
            if url != self.url or cls is not OutageAwareConnection:
                return really_connect(cls, url, **options)
            spare = self._spare[repr(options)]
            try:
                pgconn, prepared = spare.pop()
            except IndexError:
                conn = really_connect(cls, url, **options)
            else:
                conn = cls(pgconn, options.get("row_factory", psycopg.rows.tuple_row))
                conn.autocommit, conn._prepared = options.get("autocommit", False), prepared
            conn.goes_back_to = spare
            return conn

        def close(conn):
            spare, pgconn = vars(conn).pop("goes_back_to", None), conn.pgconn
            is_idle = not conn.closed and pgconn.transaction_status == TransactionStatus.IDLE
            is_wanted = spare is not None and len(spare) < _MOST_SPARE
            if not is_wanted or not is_idle or pgconn.exec_(_RESET_SESSION).status != ExecStatus.COMMAND_OK:
                return really_close(conn)
            while pgconn.notifies():
                pass
            conn.pgconn, conn._closed = FinishedPGconn(), True
            return spare.append((pgconn, conn._prepared))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(psycopg.Connection, "connect", classmethod(connect))
            patch.setattr(psycopg.Connection, "close", close)
            yield
