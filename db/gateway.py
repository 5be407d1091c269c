"""Calls of the gateway: storing one, leaving Telegram's answer for its caller, and finding out how it stands."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import LiteralString

from db.content import files
from db.core import calls
from db.core.connection import Conn, column, id_array, scalar, to_json
from db.core.writes import Write
from domain.gateway.replies import Outlook
from domain.states import Reason, State

# Longer than the longest wait, and the minute after it in which a call can be joined.
_KEPT = timedelta(minutes=10)
# Takes a list of what `as_batched` gives.
STORE_BATCH: LiteralString = "tellwell.store_calls(%s)"


def store_file(conn: Conn, content: bytes) -> int:
    """Under one name for all, since the caller's own goes out as it came and need not be one that Tellwell takes."""
    file: int = scalar(conn, "SELECT tellwell.find_file(%s)", [files.put(conn, "upload", content)["id"]])
    return file


def store(conn: Conn, bot: str, recipient: str, request: calls.Json, fingerprint: bytes) -> int:
    with calls.refusals():
        call = as_batched(bot, recipient, request, fingerprint)
        return int(scalar(conn, f"SELECT {STORE_BATCH}", [f"[{call}]"])[0])


def as_batched(bot: str, recipient: str, request: calls.Json, fingerprint: bytes) -> str:
    return to_json([bot, recipient, request, fingerprint.hex()])


def leaving_answers(answers: Collection[tuple[int, int, bytes]]) -> Write:
    """Each is a delivery's id, a status and a body. Of several parts, the first that is confirmed speaks for all."""
    query = """
        UPDATE tellwell.gateway_calls AS call SET status = new.status, body = new.body
          FROM (SELECT DISTINCT ON (id) * FROM unnest(%b::bigint[], %b::integer[], %b::bytea[])
                    AS new (id, status, body) ORDER BY id, status) AS new
         WHERE delivery_id = new.id AND call.status IS DISTINCT FROM 200
    """
    return Write(query, list(map(list, zip(*answers, strict=True))))


def outlooks(conn: Conn, ids: Collection[int]) -> dict[int, Outlook]:
    rows = conn.execute(
        """
        WITH calls AS MATERIALIZED (
            SELECT d.* FROM unnest(%s::bigint[]) AS wanted (id) CROSS JOIN LATERAL (
                SELECT id, sender, state, reason, check_at, waits_on, address, status, body
                  FROM tellwell.deliveries LEFT JOIN tellwell.gateway_calls ON delivery_id = id
                 WHERE id = wanted.id OFFSET 0) AS d
        ), clock AS MATERIALIZED (SELECT tellwell.now() AS now), held AS MATERIALIZED (
            SELECT s.name FROM tellwell.senders AS s, clock
             WHERE s.name = ANY (ARRAY(SELECT sender FROM calls)) AND (tellwell.hold_of(s, now)).reason IS NOT NULL)
        SELECT d.*, d.sender IN (SELECT name FROM held) AS is_held,
               greatest(d.check_at, (SELECT held_until FROM tellwell.endpoints
                                      WHERE address = d.waits_on AND sender = d.sender)) - now AS due_in
          FROM clock, calls AS d
        """,
        [id_array(ids)],
    )
    return {
        row["id"]: Outlook(
            state=State(row["state"]),
            reason=Reason(row["reason"]),
            is_held=row["is_held"],
            due_in=row["due_in"] or timedelta(0),
            answer=None if row["status"] is None else (row["status"], bytes(row["body"])),
        )
        for row in rows
    }


def forget(conn: Conn, answered: Collection[int]) -> list[int]:
    """Returns those that a worker had locked, which are left for the next time."""
    return column(
        conn,
        """
        WITH gone AS (
            DELETE FROM tellwell.gateway_calls WHERE delivery_id = ANY (ARRAY(
                SELECT delivery_id FROM tellwell.gateway_calls WHERE delivery_id = ANY (%(ids)s::bigint[])
                   FOR UPDATE SKIP LOCKED))
            RETURNING delivery_id
        )
        SELECT delivery_id FROM tellwell.gateway_calls WHERE delivery_id = ANY (%(ids)s::bigint[])
        EXCEPT SELECT delivery_id FROM gone
        """,
        {"ids": id_array(answered)},
    )


def abandon(conn: Conn, delivery_id: int) -> None:
    conn.execute(
        "UPDATE tellwell.gateway_calls SET abandoned_at = tellwell.now() WHERE delivery_id = %s", [delivery_id]
    )


def prune(conn: Conn, now: datetime, batch: int) -> int:
    query = """
        DELETE FROM tellwell.gateway_calls WHERE delivery_id = ANY (ARRAY(
            SELECT delivery_id FROM tellwell.gateway_calls WHERE called_at < %s LIMIT %s FOR UPDATE SKIP LOCKED))
    """
    return conn.execute(query, [now - _KEPT, batch]).rowcount
