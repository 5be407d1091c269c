"""Calls of the gateway: storing one, leaving Telegram's answer for its caller, and finding out how it stands."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import LiteralString

from db.core import calls
from db.core.connection import Conn, column, id_array, scalar, to_json
from domain.gateway.replies import Outlook
from domain.states import Reason, State

# Longer than the longest wait, and the minute after it in which a call can be joined.
_KEPT = timedelta(minutes=10)
# Takes a list of what `NewCall.as_json` gives, and gives the fields of `Stored` for each.
STORE_BATCH: LiteralString = "tellwell.store_calls(%s)"


@dataclass(frozen=True, slots=True, kw_only=True)
class NewCall:
    bot: str
    recipient: str
    request: calls.Json
    # Equal for a call and its repeat.
    fingerprint: str
    ids_needed: int
    # The messages that it changes, copies or forwards, and their chat.
    targets: Sequence[int]
    source: str | None
    # In place of its kind's lifetime.
    lasts: timedelta | None
    # The key that it came with, and the kind whose priority it has in place of its own.
    key_name: str | None = None
    priority_of: str | None = None

    def as_json(self) -> str:
        return to_json(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class Stored:
    id: int
    # The chat's id, where a call names it otherwise and an earlier one has found it out.
    address: str
    provisional_ids: Sequence[int]
    seal: str


def store(conn: Conn, call: NewCall) -> Stored:
    with calls.refusals():
        return Stored(**scalar(conn, f"SELECT {STORE_BATCH}", [f"[{call.as_json()}]"])[0])


def leave_answers(conn: Conn, answers: Collection[tuple[int, int, bytes]]) -> None:
    """Each is a delivery's id, a status and a body. Of several parts, the first that is confirmed speaks for all.

    It does not wait for the disk. If an answer is lost, its caller gets provisional ids.
    """
    query = """
        UPDATE tellwell.gateway_calls AS call SET status = new.status, body = new.body
          FROM (SELECT DISTINCT ON (id) * FROM unnest(%b::bigint[], %b::integer[], %b::bytea[])
                    AS new (id, status, body) ORDER BY id, status) AS new,
               set_config('synchronous_commit', 'off', true)
         WHERE delivery_id = new.id AND call.status IS DISTINCT FROM 200
    """
    conn.execute(query, list(map(list, zip(*answers, strict=True))))


def outlooks(conn: Conn, ids: Collection[int]) -> dict[int, Outlook]:
    rows = conn.execute(
        """
        WITH calls AS MATERIALIZED (
            -- The subquery hides the list's length, with which PostgreSQL would plan this afresh each time.
            SELECT d.* FROM unnest((SELECT %s::bigint[])) AS wanted (id) CROSS JOIN LATERAL (
                SELECT id, sender, state, reason, check_at, waits_on, priority, not_before, status, body
                  FROM tellwell.deliveries LEFT JOIN tellwell.gateway_calls ON delivery_id = id
                 WHERE id = wanted.id OFFSET 0) AS d
        ), clock AS MATERIALIZED (SELECT tellwell.now() AS now), held AS MATERIALIZED (
            SELECT s.name FROM tellwell.senders AS s, clock
             WHERE s.name = ANY (ARRAY(SELECT sender FROM calls WHERE state = 'pending'))
               AND (tellwell.hold_of(s, now)).reason IS NOT NULL)
        SELECT d.*, d.sender IN (SELECT name FROM held) AS is_held,
               -- At the earliest. A caller that waited in vain for each text could never build a backlog to be joined.
               CASE WHEN d.waits_on IS NULL THEN d.check_at ELSE (
                   SELECT greatest(now, e.held_until, CASE WHEN e.lease IS NULL THEN e.ready_at END)
                          + tellwell.chat_interval(s, '1') * (SELECT count(*) FROM (
                                SELECT FROM tellwell.deliveries
                                 WHERE waits_on = d.waits_on AND sender = d.sender
                                   AND (priority, not_before, id) < (d.priority, d.not_before, d.id) LIMIT 10) AS ahead)
                     FROM tellwell.endpoints AS e JOIN tellwell.senders AS s ON s.name = e.sender
                    WHERE e.address = d.waits_on AND e.sender = d.sender) END - now AS due_in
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


def forget(conn: Conn, answered: Mapping[int, bool]) -> list[int]:
    """Says for each call whether its caller got its provisional ids. Returns those that a worker had locked."""
    return column(
        conn,
        """
        -- It waits for no lock, since a worker takes these two in either order.
        WITH calls AS MATERIALIZED (
            SELECT delivery_id FROM tellwell.gateway_calls WHERE delivery_id = ANY (%(ids)s::bigint[])
               FOR UPDATE SKIP LOCKED
        ), ids AS MATERIALIZED (
            SELECT id FROM tellwell.provisional_ids WHERE delivery_id = ANY (%(ids)s::bigint[]) FOR UPDATE SKIP LOCKED
        ), gone AS (
            DELETE FROM tellwell.gateway_calls WHERE delivery_id = ANY (ARRAY(
                SELECT delivery_id FROM calls EXCEPT SELECT delivery_id FROM tellwell.provisional_ids
                 WHERE delivery_id = ANY (%(ids)s::bigint[]) AND id NOT IN (SELECT id FROM ids)))
            RETURNING delivery_id, delivery_id = ANY (%(given)s::bigint[]) AS is_given
        ), given AS (
            UPDATE tellwell.provisional_ids SET is_given = true
             WHERE delivery_id = ANY (ARRAY(SELECT delivery_id FROM gone WHERE is_given))
        ), unused AS (
            DELETE FROM tellwell.provisional_ids
             WHERE delivery_id = ANY (ARRAY(SELECT delivery_id FROM gone WHERE NOT is_given))
        )
        SELECT delivery_id FROM tellwell.gateway_calls WHERE delivery_id = ANY (%(ids)s::bigint[])
        EXCEPT SELECT delivery_id FROM gone
        """,
        {"ids": id_array(answered), "given": id_array(each for each in answered if answered[each])},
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
