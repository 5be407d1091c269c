"""What the provisional ids stand for, and which earlier calls a call has to wait for."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from db.core.connection import Conn, id_array, scalar, to_json
from db.core.writes import Write
from domain.gateway.call import relay_from_json
from domain.gateway.provisional_ids import Real, messages_in
from domain.json_values import at
from domain.states import Reason

# A delivery, the place of one of its messages, and that message's chat, id and file.
Confirmed = tuple[int, int, str | None, int | None, str | None]


@dataclass(frozen=True, slots=True)
class Known:
    real: dict[int, Real]
    # While a call that has one of these ids is still to be sent: when a worker next looks at it, at the earliest.
    open_until: datetime | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Neighbours:
    """The calls just before and after one, among those that name the same messages."""

    open_until: datetime | None
    follows_one_left_out: bool
    # Of the next call, if that is still to be sent.
    next_method: str | None


_OPEN_UNTIL = "CASE WHEN d.finished_at IS NULL THEN coalesce(d.check_at, d.due_at) END"


def look_up(conn: Conn, sender: str, ids: Collection[int]) -> Known:
    query = f"""
        SELECT p.id, {_OPEN_UNTIL} AS open_until, seal, split_part(d.recipient_id, ':', 2) AS asked_for,
               chat, message_id, file_id,
               CASE WHEN d.digest_id IS NOT NULL AND NOT is_resent THEN d.payload END AS joined
          FROM tellwell.provisional_ids AS p
         CROSS JOIN LATERAL (SELECT * FROM tellwell.deliveries WHERE id = p.delivery_id OFFSET 0) AS d
         WHERE p.id = ANY (%s::integer[]) AND d.sender = %s
    """
    rows = conn.execute(query, [id_array(ids), sender]).fetchall()
    open_until = max(filter(None, [row.pop("open_until") for row in rows]), default=None)
    for row in rows:
        row["joined"] = row["joined"] and relay_from_json(row["joined"])
    return Known({row.pop("id"): Real(**row) for row in rows}, open_until)


def neighbours(conn: Conn, delivery_id: int) -> Neighbours:
    same = "(sender, chat, message_id) = (own.sender, own.chat, own.message_id)"
    query = f"""
        SELECT max({_OPEN_UNTIL}) AS open_until, bool_or(d.reason = %s) IS TRUE AS follows_one_left_out,
               min((SELECT payload ->> 'method' FROM tellwell.deliveries WHERE finished_at IS NULL AND id = (
                        SELECT min(delivery_id) FROM tellwell.call_targets
                         WHERE {same} AND delivery_id > own.delivery_id))) AS next_method
          FROM tellwell.call_targets AS own
          LEFT JOIN LATERAL (SELECT * FROM tellwell.deliveries WHERE id = (
                   SELECT max(delivery_id) FROM tellwell.call_targets WHERE {same} AND delivery_id < own.delivery_id)
               OFFSET 0) AS d ON true
         WHERE own.delivery_id = %s
    """
    [row] = conn.execute(query, [Reason.SUPERSEDED.value, delivery_id])
    return Neighbours(**row)


def confirming(messages: Collection[Confirmed]) -> Write:
    """Of several parts or copies, the first that is confirmed has the id."""
    query = """
        UPDATE tellwell.provisional_ids AS p
           SET chat = new ->> 2, message_id = (new ->> 3)::bigint, file_id = new ->> 4
          FROM json_array_elements(%s::json) AS new
         WHERE (p.delivery_id, p.place) = ((new ->> 0)::bigint, (new ->> 1)::integer)
           AND p.message_id IS NULL AND p.file_id IS NULL
    """
    return Write(query, [to_json(messages)])


def move(conn: Conn, provisional_id: int, chat: str, message_id: int) -> None:
    """For a joined text that has been sent anew."""
    query = "UPDATE tellwell.provisional_ids SET chat = %s, message_id = %s, is_resent = true WHERE id = %s"
    conn.execute(query, [chat, message_id, provisional_id])


def may_name_one_on_its_way(conn: Conn, sender: str, updates: Any) -> bool:
    """Whether an update can be of a message with a provisional id, whose confirmation is not on record yet."""
    chats = {chat for (chat, _), message in messages_in(updates) if at(message, "from", "is_bot") is not False}
    query = """
        SELECT true FROM tellwell.attempts AS a
         WHERE lease_until IS NOT NULL AND address = ANY (%s)
           AND EXISTS (SELECT FROM tellwell.provisional_ids
                        WHERE delivery_id = ANY (a.digest_items || a.delivery_id) AND is_given OFFSET 0)
           AND (SELECT sender FROM tellwell.deliveries WHERE id = a.delivery_id) = %s LIMIT 1
    """
    return bool(chats and scalar(conn, query, [list(chats), sender]))


def show_as_given(conn: Conn, sender: str, value: Any) -> None:
    """Puts into an update or an answer the ids that the bot was given for its messages."""
    messages = list(messages_in(value))
    query = """
        SELECT p.id, p.chat, p.message_id FROM json_array_elements(%s::json) AS wanted CROSS JOIN LATERAL (
               SELECT * FROM tellwell.provisional_ids
                WHERE is_given AND chat = wanted ->> 0 AND message_id = (wanted ->> 1)::bigint OFFSET 0) AS p
         WHERE (SELECT sender FROM tellwell.deliveries WHERE id = p.delivery_id) = %s
    """
    rows = conn.execute(query, [to_json({key for key, _ in messages}), sender]) if messages else ()
    given = {(row["chat"], row["message_id"]): row["id"] for row in rows}
    for key, message in messages:
        message["message_id"] = given.get(key, key[1])
