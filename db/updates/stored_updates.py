"""Updates from Telegram, and the leases that give each bot's updates to one process."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from db.core import connection
from db.core.connection import Conn, column, id_array, scalar, to_json
from domain.updates.polling import Trouble

LEASE = timedelta(seconds=20)
# A long poll ends after 25 s at the latest, and a first conflict is waited out for 15 s.
SILENT_FOR = timedelta(seconds=90)


@dataclass(frozen=True, slots=True)
class Stored:
    id: int
    bot_id: int
    chat_id: int | None
    type: str


def hold_leases(conn: Conn, bot_ids: Iterable[int], holder: str, *, polled: Iterable[int]) -> set[int]:
    """Takes or renews the right to poll, and returns the bots for which no other process has it.

    `polled` are those that have polled successfully since the last renewal.
    """
    query = """
        INSERT INTO tellwell.pollers AS p (bot_id, holder, lease_until, polled_at)
        SELECT bot_id, %(holder)s, at + %(lease)s, CASE WHEN bot_id = ANY (%(polled)s::bigint[]) THEN at END
          FROM unnest(%(ids)s::bigint[]) AS bot_id, tellwell.now() AS at
         -- Leaving these out spares the rows a lock from each process that stands by.
         WHERE bot_id NOT IN (SELECT bot_id FROM tellwell.pollers
                               WHERE holder <> %(holder)s AND lease_until > (SELECT tellwell.now()))
         ORDER BY bot_id
            ON CONFLICT (bot_id) DO UPDATE SET holder = excluded.holder, lease_until = excluded.lease_until,
                                               polled_at = coalesce(excluded.polled_at, p.polled_at)
         WHERE p.holder = excluded.holder OR p.holder IS NULL OR p.lease_until <= tellwell.now()
        RETURNING bot_id
    """
    params = {"ids": id_array(bot_ids), "polled": id_array(polled), "holder": holder, "lease": LEASE}
    return set(column(conn, query, params))


def release_lease(conn: Conn, holder: str, *, gave_up: str | None, bot_id: int | None = None) -> None:
    """Without `bot_id`, all that the holder has."""
    query = """
        UPDATE tellwell.pollers SET holder = NULL, lease_until = NULL, gave_up = %s
         WHERE holder = %s AND bot_id = coalesce(%s, bot_id)
    """
    conn.execute(query, [gave_up, holder, bot_id])


def note_trouble(conn: Conn, bot_id: int, error: str | None, trouble: Trouble) -> None:
    conn.execute(
        """
        UPDATE tellwell.pollers SET error = %s, conflicts = %s, conflict_at = coalesce(%s, conflict_at),
               failing_since = coalesce(failing_since, tellwell.now())
         WHERE bot_id = %s
        """,
        [error, trouble.conflicts, trouble.conflict_at, bot_id],
    )


def store(conn: Conn, bot_id: int, updates: Iterable[Mapping[str, Any]]) -> None:
    """One that Telegram gives again, because its offset was never confirmed, is already here."""
    rows = [
        {"update_id": update["update_id"], "type": kind, "chat_id": chat_id, "payload": json.dumps(update)}
        for update in updates
        for kind, chat_id in [_envelope(update)]
    ]
    conn.execute(
        """
        WITH stored AS (
            INSERT INTO tellwell.updates (bot_id, update_id, type, chat_id, payload, received_at)
            SELECT %(bot)s, new.*, tellwell.now()
              FROM json_to_recordset(%(rows)s::json) AS new (update_id bigint, type text, chat_id bigint, payload text)
                ON CONFLICT DO NOTHING
        )
        UPDATE tellwell.pollers SET polled_at = tellwell.now(), error = NULL, gave_up = NULL, failing_since = NULL
         WHERE bot_id = %(bot)s
        """,
        {"bot": bot_id, "rows": to_json(rows)},
    )


def unhandled(conn: Conn, *bot_ids: int) -> list[Stored]:
    query = """
        SELECT id, bot_id, chat_id, type FROM tellwell.updates
         WHERE state = 'received' AND bot_id = ANY (%s::bigint[]) ORDER BY id
    """
    return [Stored(**row) for row in conn.execute(query, [id_array(bot_ids)]).fetchall()]


def take(conn: Conn, *stored_ids: int) -> list[str]:
    """The payloads of those that have not been handled. They count as handled if the caller's transaction commits.

    From here on that transaction waits only briefly for a lock, and PostgreSQL ends it if this process freezes.
    """
    query = """
        WITH old AS (
            SELECT id, payload FROM tellwell.updates
             WHERE id = ANY (%s::bigint[]) AND state = 'received'
               AND (SELECT set_config('lock_timeout', '200ms', true)
                           || set_config('idle_in_transaction_session_timeout', %s, true)) IS NOT NULL
             ORDER BY id FOR UPDATE
        ), taken AS (
            UPDATE tellwell.updates SET state = 'handled', payload = NULL, chat_id = NULL
             WHERE id = ANY (ARRAY(SELECT id FROM old))
        )
        SELECT payload FROM old ORDER BY id
    """
    return column(conn, query, [id_array(stored_ids), connection.LONGEST_FREEZE])


def received_at(conn: Conn, bot_id: int, update_id: int) -> datetime:
    query = "SELECT received_at FROM tellwell.updates WHERE bot_id = %s AND update_id = %s"
    at: datetime = scalar(conn, query, [bot_id, update_id])
    return at


def set_aside(conn: Conn, stored_id: int, error: str) -> None:
    query = "UPDATE tellwell.updates SET state = 'set_aside', error = %s WHERE id = %s AND state = 'received'"
    conn.execute(query, [error, stored_id])


def _envelope(update: Mapping[str, Any]) -> tuple[str, int | None]:
    """An update's type and chat, from JSON that may have any shape."""
    kind = next((key for key in update if key != "update_id" and key.isascii() and key.isidentifier()), "unknown")
    node = update.get(kind)
    for key in ("message", "chat", "id") if kind == "callback_query" else ("chat", "id"):
        node = node.get(key) if isinstance(node, dict) else None
    return kind[:60], node if type(node) is int and abs(node) < 2**63 else None
