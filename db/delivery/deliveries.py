"""Reads deliveries, and stores what has become of them."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from datetime import datetime
from operator import itemgetter
from typing import LiteralString

from db.core.connection import Conn, Row, column, id_array, shared_and_own, to_json
from db.core.writes import Write
from domain.delivery.lifecycle import Delivery, restored
from domain.delivery.live_check import Verdict
from domain.states import Operation, Purpose, Reason, State

_NAMES = tuple(field.name for field in fields(Delivery))
# The one place where a call of the gateway is told from another notification.
PURPOSE = "CASE WHEN d.purpose = 'notification' AND d.payload IS NOT NULL THEN 'gateway_call' ELSE d.purpose END"
COLUMNS: LiteralString = ", ".join(f"{PURPOSE} AS purpose" if name == "purpose" else f"d.{name}" for name in _NAMES)
_values = itemgetter(*_NAMES)
_ENUMS = tuple(
    (name, {each.value: each for each in enum})
    for name, enum in (("operation", Operation), ("purpose", Purpose), ("state", State), ("reason", Reason))
)
_CHANGING = _NAMES[_NAMES.index("state") :]
_SAVED = ("id", *_CHANGING)
_saved_values = itemgetter(*_SAVED)
_SAVE = f"""
    UPDATE tellwell.deliveries AS d SET {", ".join(f"{name} = new.{name}" for name in _CHANGING)}
      FROM json_populate_recordset(json_populate_record(NULL::tellwell.deliveries, %s::json), %s::json) AS new
     WHERE d.id = new.id
"""


def from_row(row: Row) -> Delivery:
    values = dict(zip(_NAMES, _values(row), strict=True))
    for name, members in _ENUMS:
        values[name] = members[values[name]]
    return restored(values)


def load(conn: Conn, ids: Collection[int]) -> dict[int, Delivery]:
    query = f"SELECT {COLUMNS} FROM tellwell.deliveries AS d WHERE id = ANY (%s::bigint[]) FOR NO KEY UPDATE"
    return {row["id"]: from_row(row) for row in conn.execute(query, [id_array(ids)]).fetchall()}


def states(conn: Conn, ids: Collection[int]) -> dict[int, State]:
    query = "SELECT id, state FROM tellwell.deliveries WHERE id = ANY (%s::bigint[])"
    return {row["id"]: State(row["state"]) for row in conn.execute(query, [id_array(ids)])}


def saving(deliveries: Collection[Delivery]) -> Write:
    return Write(_SAVE, shared_and_own(_SAVED, [_saved_values(vars(each)) for each in deliveries]))


def store_verdicts(conn: Conn, verdicts: Mapping[int, tuple[Verdict, datetime]]) -> None:
    """Each delivery's answer to a live check, with the time until which it is valid."""
    query = """
        UPDATE tellwell.deliveries
           SET verdict_send = (value #>> '{0,send}')::boolean, verdict_reason = value #>> '{0,reason}',
               verdict_until = (value ->> 1)::timestamptz, unanswered_since = NULL
          FROM json_each(%s::json) WHERE id = key::bigint
    """
    conn.execute(query, [to_json(verdicts)])


def note_unanswered(conn: Conn, ids: Collection[int], now: datetime) -> None:
    query = """
        UPDATE tellwell.deliveries SET unanswered_since = %s WHERE id = ANY (%s::bigint[]) AND unanswered_since IS NULL
    """
    conn.execute(query, [now, id_array(ids)])


def latest(conn: Conn, ids: Collection[int]) -> list[int]:
    """The delivery that speaks for each notification."""
    return column(conn, "SELECT tellwell.latest_delivery(id) FROM unnest(%s::bigint[]) AS id", [id_array(ids)])


def past_deadline(conn: Conn, sender: str, now: datetime, limit: int) -> list[int]:
    query = """
        SELECT id FROM tellwell.deliveries
         WHERE sender = %s AND finished_at IS NULL AND NOT on_wire AND deadline <= %s ORDER BY deadline LIMIT %s
    """
    return column(conn, query, [sender, now, limit])


def senders_of(conn: Conn, notification_ids: Collection[int]) -> list[str]:
    query = """
        SELECT DISTINCT sender FROM unnest(%s::bigint[]) AS wanted (id)
          JOIN tellwell.deliveries AS d ON d.id = tellwell.latest_delivery(wanted.id)
    """
    return column(conn, query, [id_array(notification_ids)])
