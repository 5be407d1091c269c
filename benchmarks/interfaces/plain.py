"""The baselines: plain statements on one table. As a program, it serves them as bare HTTP routes on the given port."""

import os
import sys
from collections.abc import Mapping
from typing import Literal, LiteralString

import psycopg
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

Job = Literal["insert", "select", "count", "file"]

TABLES = """
    CREATE TABLE tellwell.plain (id bigserial PRIMARY KEY, event_id bigint, recipient text COLLATE "C",
                                 at timestamptz, UNIQUE (event_id, recipient));
    CREATE INDEX ON tellwell.plain (recipient, id);
    CREATE TABLE tellwell.plain_files (content bytea)
"""
_QUERIES: Mapping[str, LiteralString] = {
    "insert": """
        INSERT INTO tellwell.plain (event_id, recipient, at)
        SELECT txid_current(), json_array_elements_text(convert_from(%b, 'UTF8')::json), now()
    """,
    "select": """
        SELECT json_agg(p)::text
          FROM (SELECT * FROM tellwell.plain ORDER BY id LIMIT convert_from(%b, 'UTF8')::integer) AS p
    """,
    "count": """
        SELECT count(at)::text
          FROM (SELECT at FROM tellwell.plain ORDER BY id LIMIT convert_from(%b, 'UTF8')::integer) AS p
    """,
    "file": "INSERT INTO tellwell.plain_files VALUES (%b)",
}


def run(conn: psycopg.Connection, job: str, body: bytes) -> str:
    cursor = conn.execute(_QUERIES[job], [body])
    return str(cursor.fetchall()[0][0]) if cursor.description else "{}"


def _serve(port: int) -> None:
    with psycopg.connect(os.environ["TELLWELL_DATABASE_URL"], autocommit=True) as conn:

        async def answer(request: Request) -> Response:
            return Response(run(conn, request.path_params["job"], await request.body()))

        app = Starlette(routes=[Route("/{job}", answer, methods=["POST"])])
        uvicorn.run(app, port=port, access_log=False, timeout_keep_alive=600)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
