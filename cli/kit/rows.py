"""Makes the schema in a test database, with the functions that take its rows out and put them back."""

from datetime import datetime

from psycopg import sql

from cli.runtime import migrate
from config import Settings
from db.core import clock, schema
from db.core.connection import Conn, column, scalar

# Migrating fills the first four, and nothing else writes to them. Putting back the last two would be a restore.
_CONSTANT = ["explanations", "known_names", "migrations", "sources", "lineage", "pulse"]
# Rows travel as their text, which unlike JSON tells SQL's null from JSON's.
_SAME_TEXT = sql.SQL("""SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
                        SET bytea_output = 'hex' SET extra_float_digits = 1 SET jit = off""")
_FUNCTIONS = sql.SQL("""
    CREATE OR REPLACE FUNCTION tellwell.kit_rows() RETURNS jsonb LANGUAGE plpgsql {same_text} AS $$
    BEGIN
        RETURN (SELECT jsonb_object_agg(name, value) FROM (VALUES {reading}) AS found (name, value));
    END $$;

    -- One statement for all the tables, so that foreign keys are checked only at its end.
    CREATE OR REPLACE FUNCTION tellwell.kit_load(given jsonb) RETURNS boolean LANGUAGE plpgsql
    {same_text} SET lock_timeout = '10s' AS $$
    BEGIN
        WITH {deleting} SELECT true INTO FOUND;
        WITH {inserting} SELECT true INTO FOUND;
        PERFORM {counting};
        RETURN true;
    END $$;

    CREATE OR REPLACE FUNCTION tellwell.kit_published() RETURNS jsonb LANGUAGE sql AS $$
        SELECT coalesce(jsonb_agg(jsonb_build_object(
                   'key', key, 'kind', kind, 'data', data, 'series', series,
                   'send_at', CASE WHEN (SELECT local_time FROM tellwell.steps WHERE event_id = e.id) IS NULL
                                   THEN nullif(due_at, published_at) END,
                   'audiences', audiences,
                   'recipients', ARRAY(SELECT recipient_id FROM tellwell.inbox WHERE event_id = e.id AND NOT by_audience
                                        UNION SELECT recipient_id FROM tellwell.step_recipients
                                               WHERE event_id = e.id AND NOT is_excepted),
                   'action', jsonb_build_object('id', action_id, 'url', action_url, 'choices', choices)
               ) ORDER BY id), '[]')
          FROM tellwell.events AS e WHERE step = 0
    $$
""")


def install(conn: Conn, settings: Settings) -> None:
    """A schema of another version is made afresh, so that it has the same columns in the same order as the copy."""
    with conn.transaction():
        conn.execute("SET LOCAL lock_timeout = '10s'")
        if not schema.is_current(conn):
            conn.execute("DROP SCHEMA IF EXISTS tellwell CASCADE")
        migrate(conn, settings)
        # A test runner may copy the database, and that is no restore.
        conn.execute("DELETE FROM tellwell.lineage")
        clock.install(conn)
        conn.execute(_functions(conn), prepare=False)


def read(conn: Conn) -> str:
    rows: str = scalar(conn, "SELECT tellwell.kit_rows()::text")
    return rows


def load(conn: Conn, rows: str) -> None:
    conn.execute("SELECT tellwell.kit_load(%s::jsonb)", [rows])


def has_deliveries(conn: Conn) -> bool:
    return bool(scalar(conn, "SELECT EXISTS (SELECT FROM tellwell.deliveries)"))


def next_due(conn: Conn, *, after: datetime) -> datetime | None:
    """When a worker would next find something to do."""
    query = """
        SELECT min(at) FROM (SELECT check_at FROM tellwell.deliveries WHERE state = 'pending'
                              UNION ALL SELECT ready_at FROM tellwell.endpoints WHERE has_waiting
                              UNION ALL SELECT check_at FROM tellwell.steps
                              UNION ALL SELECT check_at FROM tellwell.schedules) AS due (at)
         WHERE at > %s
    """
    at: datetime | None = scalar(conn, query, [after])
    return at


def _functions(conn: Conn) -> sql.Composed:
    reading, deleting, inserting, counting = [], [], [], []
    for name, columns in _tables(conn).items():
        parts = {"name": sql.Literal(name), "step": sql.Identifier(name), "table": sql.Identifier("tellwell", name)}
        reading.append(
            sql.SQL("({name}, to_jsonb(ARRAY(SELECT (t.*)::text FROM {table} t ORDER BY 1)))").format(**parts)
        )
        deleting.append(sql.SQL("{step} AS (DELETE FROM {table})").format(**parts))
        inserting.append(
            sql.SQL("""{step} AS (
                INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE
                SELECT {columns} FROM unnest(ARRAY(SELECT jsonb_array_elements_text(given -> {name})::{table})))
            """).format(**parts, columns=sql.SQL(", ").join(map(sql.Identifier, columns)))
        )
    for name in column(conn, "SELECT sequencename::text FROM pg_sequences WHERE schemaname = 'tellwell'"):
        parts = {"name": sql.Literal(f"tellwell.{name}"), "sequence": sql.Identifier("tellwell", name)}
        reading.append(sql.SQL("({name}, (SELECT to_jsonb(last_value) FROM {sequence}))").format(**parts))
        # Never backwards, since a rollback can bring rows back and leaves a sequence as it is.
        setting = "setval({name}, greatest((given ->> {name})::bigint, (SELECT last_value FROM {sequence})))"
        counting.append(sql.SQL(setting).format(**parts))
    lists = {"reading": reading, "deleting": deleting, "inserting": inserting, "counting": counting}
    return _FUNCTIONS.format(same_text=_SAME_TEXT, **{name: sql.SQL(", ").join(each) for name, each in lists.items()})


def _tables(conn: Conn) -> dict[str, list[str]]:
    """The tables, each with the columns that can be written."""
    query = """
        SELECT relname, array_agg(attname::text ORDER BY attnum) AS columns
          FROM pg_class AS c JOIN pg_attribute ON attrelid = c.oid
         WHERE relnamespace = 'tellwell'::regnamespace AND relkind = 'r' AND relname <> ALL (%s)
           AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
         GROUP BY relname ORDER BY relname
    """
    return {row["relname"]: row["columns"] for row in conn.execute(query, [_CONSTANT])}
