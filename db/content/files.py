"""Stored files: keeping one, reading one a piece at a time, and letting go of those that nothing needs."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import IO

from psycopg import generators

from db.core import calls
from db.core.connection import Conn, Pool, now, one, scalar
from domain.content.attachments import Attachment

_PIECE_BYTES = 512 * 1024
_UPLOAD = "upload"
_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_POSTGRES_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


def put(conn: Conn, name: str | None, content: bytes | bytearray) -> calls.Json:
    return calls.call(conn, "SELECT tellwell.put_file(%s, %b)", calls.storable(name, "name"), content)


def stream(conn: Conn, content: IO[bytes], size: int, digest: bytes) -> int:
    """Stores an upload a piece at a time, unless it is there already. `digest` is its SHA-256.

    All have one name, since the caller's own goes out as it came and need not be one that Tellwell takes.
    """
    query = "SELECT handle, tellwell.find_file(handle) AS id FROM tellwell.handle_of_digest(%s, %s) AS handle"
    if (found := one(conn, query, [_UPLOAD, digest]))["id"] is None:
        needed_until = (now(conn) - _POSTGRES_EPOCH) // timedelta(microseconds=1)
        fields = (found["handle"].encode(), _UPLOAD.encode(), needed_until.to_bytes(8, signed=True))
        # psycopg writes only whole rows, so this one is framed here.
        with conn.cursor().copy("COPY tellwell.files (handle, name, needed_until, content) FROM STDIN BINARY") as copy:
            copy.write(_COPY_HEADER + (len(fields) + 1).to_bytes(2))
            copy.write(b"".join(len(each).to_bytes(4) + each for each in fields) + size.to_bytes(4))
            content.seek(0)
            while piece := content.read(_PIECE_BYTES):
                copy.write(piece)
                # Or libpq would gather all that the server has not yet taken.
                conn.wait(generators.send(conn.pgconn))
        found = one(conn, query, [_UPLOAD, digest])
    return int(found["id"])


async def read(pool: Pool, attachment: Attachment) -> AsyncIterator[bytes]:
    """Reads a piece at a time, so that an upload holds one piece in memory, and no connection or transaction."""
    for start in range(0, attachment.size, _PIECE_BYTES):
        yield await asyncio.to_thread(_piece, pool, attachment.file, start)


def whole(conn: Conn, file: int) -> bytes:
    row = conn.execute("SELECT content FROM tellwell.files WHERE id = %s", [file], binary=True).fetchone()
    return bytes(row["content"]) if row else b""


def prune(conn: Conn, before: datetime, batch: int) -> int:
    """No event can be sent after its deadline, so a file's retention counts from the last of those."""
    looked_at: int = scalar(
        conn,
        """
        WITH old AS (
            SELECT id, (SELECT max(e.deadline) FROM tellwell.file_uses JOIN tellwell.events AS e ON e.id = event_id
                         WHERE file = f.id) AS needed_until
              FROM tellwell.files AS f WHERE needed_until < %(before)s
             ORDER BY f.needed_until LIMIT %(batch)s FOR UPDATE SKIP LOCKED
        ), staying AS (
            UPDATE tellwell.files AS f SET needed_until = old.needed_until
              FROM old WHERE f.id = old.id AND old.needed_until >= %(before)s
        ), gone AS (
            DELETE FROM tellwell.files
             WHERE id = ANY (ARRAY(SELECT id FROM old WHERE (needed_until >= %(before)s) IS NOT TRUE))
        )
        SELECT count(*) FROM old
        """,
        {"before": before, "batch": batch},
    )
    return looked_at


def prune_unused(conn: Conn, before: datetime, batch: int) -> int:
    """Deletes the files that no event has any more, unless they have been stored again since."""
    query = """
        DELETE FROM tellwell.files WHERE id = ANY (ARRAY(
            SELECT id FROM tellwell.files AS f
             WHERE needed_until <= %s AND NOT EXISTS (SELECT FROM tellwell.file_uses WHERE file = f.id OFFSET 0)
             ORDER BY needed_until LIMIT %s FOR UPDATE SKIP LOCKED))
    """
    return conn.execute(query, [before, batch]).rowcount


def _piece(pool: Pool, file: int | None, start: int) -> bytes:
    query = "SELECT substring(content FROM %s FOR %s) AS piece FROM tellwell.files WHERE id = %s"
    with pool.connection() as conn:
        row = conn.execute(query, [start + 1, _PIECE_BYTES, file], binary=True).fetchone()
    if row is None:
        raise LookupError("the file has been erased")
    return bytes(row["piece"])
