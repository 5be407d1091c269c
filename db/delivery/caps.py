"""What counts against each person's caps."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from db.core.connection import Conn, id_array, to_json
from db.core.writes import Write

# A recipient and a kind.
Key = tuple[str, str]

_LOCK = 0x7E11_CA90
# People share this many locks, so that large claims cannot fill PostgreSQL's table of locks.
_LOCKS = 1024
_WANTED = "(SELECT each ->> 0, each ->> 1 FROM json_array_elements(%s::json) AS each) AS wanted (recipient_id, kind)"


@dataclass(frozen=True, slots=True, kw_only=True)
class Use:
    delivery_id: int
    notification_id: int
    recipient_id: str
    kind: str
    counts_until: datetime


def lock_and_read(conn: Conn, keys: Collection[Key], now: datetime) -> dict[Key, dict[int, datetime]]:
    """For each, until when its notifications count. One that another sender is deciding on is left out.

    It waits for no lock, since two senders can want theirs in either order.
    """
    query = f"""
        SELECT * FROM {_WANTED}
         WHERE pg_try_advisory_xact_lock({_LOCK}, hashtext(kind || ' ' || recipient_id) & {_LOCKS - 1})
    """
    locked = [(row["recipient_id"], row["kind"]) for row in conn.execute(query, [to_json(list(keys))])]
    # A statement of its own, so that it sees what the locks' last holders committed.
    return read(conn, locked, now)


def read(conn: Conn, keys: Collection[Key], now: datetime) -> dict[Key, dict[int, datetime]]:
    found: dict[Key, dict[int, datetime]] = {key: {} for key in keys}
    query = f"""
        SELECT used.* FROM {_WANTED}, LATERAL (
               SELECT * FROM tellwell.cap_uses
                WHERE recipient_id = wanted.recipient_id AND kind = wanted.kind AND counts_until > %s OFFSET 0) AS used
         ORDER BY counts_until
    """
    for row in conn.execute(query, [to_json(list(found)), now]):
        found[row["recipient_id"], row["kind"]][row["notification_id"]] = row["counts_until"]
    return found


def using(uses: Collection[Use]) -> Write:
    query = """
        INSERT INTO tellwell.cap_uses SELECT * FROM json_populate_recordset(NULL::tellwell.cap_uses, %s::json)
            ON CONFLICT (delivery_id) DO UPDATE SET counts_until = excluded.counts_until
    """
    return Write(query, [to_json(uses)])


def releasing(delivery_ids: Collection[int]) -> Write:
    """For deliveries of which certainly nothing has arrived."""
    return Write("DELETE FROM tellwell.cap_uses WHERE delivery_id = ANY (%s::bigint[])", [id_array(delivery_ids)])
