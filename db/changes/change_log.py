"""The log of changes. `functions/changes.sql` says how it keeps its order."""

from collections.abc import Collection, Mapping
from datetime import datetime

from db.core import calls
from db.core.connection import Conn, id_array, scalar, to_json
from db.core.writes import Write


def noting_endings(ids: Collection[int], now: datetime) -> Write:
    """An unsent delivery ends its notification only if no other channel has taken over, or has sent it.

    Write it once the deliveries are saved: their rows' locks then settle the order with another channel's report.
    """
    return Write(
        """
        INSERT INTO tellwell.new_changes (at, type, data)
        SELECT %s, 'notification.' || state, jsonb_build_object(
                   'id', inbox_id, 'recipient', recipient_id, 'kind', kind, 'channel', channel, 'sender', sender,
                   'event_key', (SELECT key FROM tellwell.events WHERE id = d.event_id), 'reason', reason)
               || CASE WHEN state <> 'sent' AND id <> inbox_id AND tellwell.channel_in_doubt(d) IS NOT NULL
                       THEN '{"may_have_arrived": true}' ELSE '{}' END::jsonb
          FROM tellwell.deliveries AS d
         WHERE id = ANY (%s::bigint[]) AND (state = 'sent' OR (followed_by IS NULL AND NOT sent_otherwise))
        """,
        [now, id_array(ids)],
    )


def note_at(conn: Conn, sender: str, address: str, type: str, **data: object) -> None:
    """Logs a change for each recipient who is reached at this endpoint."""
    conn.execute("SELECT tellwell.note_change_at(%s, %s, %s, %s::jsonb)", [sender, address, type, to_json(data)])


def note_choice_at(conn: Conn, sender: str, address: str, values: Mapping[str, object]) -> None:
    """For a choice that is kept at the endpoint, and not among a recipient's own fields."""
    note_at(conn, sender, address, "recipient.changed", fields=list(values), values=values, by="person")


def place(conn: Conn) -> bool:
    """Puts a batch of committed changes where readers find them. True if more may be left."""
    # Sent as one query, which commits by itself, so that a frozen process cannot keep the log locked.
    query = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT tellwell.place_changes() AS more"
    return bool(conn.execute(query, prepare=False).set_result(-1).fetchall()[0]["more"])


def read(conn: Conn, cursor: str | None = None, limit: int = 100) -> calls.Json:
    """Moves new changes into the log first, so that reading needs no worker."""
    place_all(conn)
    return page(conn, cursor, limit)


def place_all(conn: Conn) -> None:
    while place(conn):
        pass


def page(conn: Conn, cursor: str | None, limit: int) -> calls.Json:
    return calls.call(conn, "SELECT tellwell.get_changes(%s, %s::integer)", calls.storable(cursor, "cursor"), limit)


def prune(conn: Conn, before: datetime, batch: int) -> int:
    return int(scalar(conn, "SELECT tellwell.prune_changes(%s, %s::integer)", [before, batch]))
