"""Nothing that one test does to its database reaches the next."""

import psycopg
import pytest

from db.core import calls
from db.core.connection import column, connect, scalar


def contents(conn):
    query = "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'tellwell'::regnamespace AND relkind = %s"
    tables = {name: sorted(column(conn, f"SELECT (t.*)::text FROM {name} t")) for name in column(conn, query, ["r"])}
    return tables, {
        name: conn.execute(f"SELECT last_value, is_called FROM {name}").fetchone()
        for name in column(conn, query, ["S"])
    }


@pytest.fixture(scope="module")
def original(server, template):
    """Its copy has not grown in other tests, and so is not about to be replaced."""
    return server.create(template)


def test_the_same_database_comes_back_with_the_template_s_rows_and_sequences(server, original):
    with server.new(original) as url, connect(url) as conn:
        expected = contents(conn)
    urls = set()

    for _ in range(3):
        with server.as_new(original) as url, connect(url) as conn:
            assert contents(conn) == expected
            calls.publish(conn, {"key": "a", "kind": "message", "recipients": ["chat:7"], "data": {"text": "Hi"}})
            conn.execute("UPDATE tellwell.sending_pause SET paused_at = now(), paused_by = 'olu'")
            conn.execute("DELETE FROM tellwell.explanations")
            urls.add(url)

    assert len(urls) == 1


def test_a_session_comes_back_without_its_settings_and_locks(server, original):
    with server.as_new(original) as url, connect(url) as first:
        first.execute("SET work_mem = '77MB'; LISTEN news; SELECT pg_advisory_lock(7)")
        session = scalar(first, "SELECT pg_backend_pid()")

    with server.as_new(original) as url, connect(url) as conn:
        assert scalar(conn, "SELECT pg_backend_pid()") == session
        assert scalar(conn, "SHOW work_mem") != "77MB"
        assert not column(conn, "SELECT pg_listening_channels()")
        assert not column(conn, "SELECT objid FROM pg_locks WHERE locktype = 'advisory'")
        with pytest.raises(psycopg.OperationalError):
            first.execute("SELECT")


def test_a_session_that_was_left_open_is_ended(server, original):
    with server.as_new(original) as url:
        left = connect(url)

    with left, pytest.raises(psycopg.OperationalError):
        left.execute("SELECT")


@pytest.mark.parametrize(
    "change",
    [
        "CREATE TABLE public.mine ()",
        "GRANT SELECT ON tellwell.kinds TO PUBLIC",
        "CREATE OR REPLACE FUNCTION tellwell.now() RETURNS timestamptz LANGUAGE sql AS 'SELECT now()'",
        "ANALYZE tellwell.deliveries",
        "INSERT INTO tellwell.migrations SELECT n, repeat('x', 500) FROM generate_series(1000, 2000) AS n",
    ],
)
def test_a_database_is_not_used_again_after_a_change_to_more_than_a_few_rows(server, template, change):
    with server.as_new(template) as changed, connect(changed) as conn:
        conn.execute(change)

    with server.as_new(template) as url:
        assert url != changed
