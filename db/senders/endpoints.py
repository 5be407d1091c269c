"""Endpoints: whether a sender can write to one, and when it next may."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from db.changes import change_log
from db.core.connection import Conn, Row, scalar, to_json
from db.core.writes import Write
from db.messages import revisions
from domain.states import Preference, Reason


@dataclass(slots=True)
class Booking:
    """An endpoint is taken by the request with this lease, and is free again at `ready_at`."""

    address: str
    lease: int | None
    ready_at: datetime
    # For a group that is released: when its latest messages were sent.
    recent: Sequence[datetime] | None = None


def booking(sender: str, bookings: Collection[Booking]) -> Write:
    return Write(
        """
        INSERT INTO tellwell.endpoints (sender, address, lease, ready_at)
        SELECT %s, * FROM json_to_recordset(%s::json) AS new (address text, lease bigint, ready_at timestamptz)
            ON CONFLICT (address, sender) DO UPDATE SET lease = excluded.lease, ready_at = excluded.ready_at
        """,
        [sender, to_json(bookings)],
    )


def releasing(bookings: Collection[Booking]) -> Write:
    """A late report must not free an endpoint that another request has booked since. The lease tells the sender."""
    return Write(
        """
        UPDATE tellwell.endpoints AS e
           SET lease = NULL, ready_at = greatest(new.ready_at, e.held_until), recent = coalesce(new.recent, e.recent)
          FROM json_to_recordset(%s::json) AS new (address text, lease bigint, ready_at timestamptz,
                                                   recent timestamptz[])
         WHERE e.address = new.address AND e.lease = new.lease
        """,
        [to_json(bookings)],
    )


def hold(conn: Conn, sender: str, address: str, until: datetime) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.endpoints AS e (sender, address, held_until, ready_at)
        VALUES (%(sender)s, %(address)s, %(until)s, %(until)s) ON CONFLICT (address, sender) DO UPDATE
           SET held_until = greatest(e.held_until, %(until)s), ready_at = greatest(e.ready_at, %(until)s)
        """,
        {"sender": sender, "address": address, "until": until},
    )


def held_for(conn: Conn, sender: str) -> dict[str, timedelta]:
    """What is left of each wait that the sender was asked for. It reads all endpoints."""
    query = """
        SELECT address, held_until - clock.now AS wait FROM tellwell.endpoints, tellwell.now() AS clock (now)
         WHERE sender = %s AND held_until > clock.now
    """
    return {row["address"]: row["wait"] for row in conn.execute(query, [sender])}


def note_waiting(conn: Conn, sender: str, addresses: Collection[str]) -> None:
    """Bring `has_waiting` up to date for endpoints that deliveries have begun or ceased to wait on."""
    conn.execute(
        """
        UPDATE tellwell.endpoints AS e SET has_waiting = NOT has_waiting
         WHERE address = ANY (%s) AND sender = %s
           AND has_waiting <> EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on = e.address AND sender = e.sender)
        """,
        [list(addresses), sender],
    )


def forget_emptied(conn: Conn, sender: str, now: datetime) -> None:
    """For endpoints whose waiting deliveries were woken by a change, or erased."""
    conn.execute(
        """
        UPDATE tellwell.endpoints AS e SET has_waiting = false
         WHERE has_waiting AND sender = %s AND ready_at <= %s
           AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on = e.address AND sender = e.sender)
        """,
        [sender, now],
    )


def next_ready(conn: Conn, sender: str, now: datetime) -> datetime | None:
    query = "SELECT min(ready_at) FROM tellwell.endpoints WHERE has_waiting AND sender = %s AND ready_at > %s"
    at: datetime | None = scalar(conn, query, [sender, now])
    return at


def pause(
    conn: Conn, sender: str, address: str, reason: Reason, now: datetime, *, seen_epoch: int | None = None
) -> None:
    """Pause the endpoint, unless its access has changed since `seen_epoch`."""
    query = "SELECT paused_at FROM tellwell.endpoints WHERE address = %s AND sender = %s FOR NO KEY UPDATE"
    was_active = scalar(conn, query, [address, sender]) is None
    # A slow 403 can land after the person has unblocked the bot; the epoch makes it lose.
    paused = conn.execute(
        """
        INSERT INTO tellwell.endpoints AS e (sender, address, paused_at, pause_reason, access_epoch)
        VALUES (%(sender)s, %(address)s, %(now)s, %(reason)s, 1)
            ON CONFLICT (address, sender) DO UPDATE
           SET paused_at = coalesce(e.paused_at, %(now)s), pause_reason = %(reason)s, access_epoch = e.access_epoch + 1
         WHERE e.access_epoch = coalesce(%(seen_epoch)s, e.access_epoch)
        """,
        {"sender": sender, "address": address, "now": now, "reason": reason.value, "seen_epoch": seen_epoch},
    )
    if was_active and paused.rowcount:
        query = "INSERT INTO tellwell.incidents (cause, sender, address, started_at) VALUES (%s, %s, %s, %s)"
        conn.execute(query, [reason.value, sender, address, now])
        change_log.note_at(conn, sender, address, "recipient.paused", reason=reason)


def resume(conn: Conn, sender: str, address: str, now: datetime) -> bool:
    """Record that the sender can write there. True if it was paused."""
    where = {"sender": sender, "address": address, "now": now}
    conn.execute(
        "INSERT INTO tellwell.endpoints (sender, address) VALUES (%(sender)s, %(address)s) ON CONFLICT DO NOTHING",
        where,
    )
    # The row is locked even if not paused, so that no pause can commit between this read and the update.
    query = "SELECT paused_at FROM tellwell.endpoints WHERE address = %s AND sender = %s FOR NO KEY UPDATE"
    was_paused = scalar(conn, query, [address, sender]) is not None
    conn.execute(
        """
        UPDATE tellwell.endpoints
           SET resumed_at = CASE WHEN paused_at IS NULL THEN resumed_at ELSE %(now)s END,
               paused_at = NULL, pause_reason = NULL, access_epoch = access_epoch + 1
         WHERE address = %(address)s AND sender = %(sender)s
        """,
        where,
    )
    if was_paused:
        query = "UPDATE tellwell.incidents SET ended_at = %s WHERE address = %s AND sender = %s AND ended_at IS NULL"
        conn.execute(query, [now, address, sender])
        change_log.note_at(conn, sender, address, "recipient.returned")
        revisions.look_again(conn, sender, address, now)
    return was_paused


def current(conn: Conn, sender: str, address: str) -> Row | None:
    """The row of the endpoint that the address leads to."""
    query = """
        SELECT * FROM tellwell.endpoints
         WHERE address = (SELECT tellwell.current_address(%(sender)s, %(address)s)) AND sender = %(sender)s
    """
    return conn.execute(query, {"sender": sender, "address": address}).fetchone()


def preference(conn: Conn, sender: str, address: str) -> Preference:
    query = "SELECT preference FROM tellwell.endpoints WHERE address = %s AND sender = %s"
    return Preference(scalar(conn, query, [address, sender]) or Preference.NORMAL)


def set_preference(conn: Conn, sender: str, address: str, chosen: Preference) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.endpoints (sender, address, preference) VALUES (%s, %s, %s)
            ON CONFLICT (address, sender) DO UPDATE SET preference = excluded.preference
        """,
        [sender, address, chosen.value],
    )


def snoozed_until(conn: Conn, sender: str, address: str) -> datetime | None:
    """None once it is over."""
    query = """
        SELECT snoozed_until FROM tellwell.endpoints
         WHERE address = %s AND sender = %s AND snoozed_until > tellwell.now()
    """
    until: datetime | None = scalar(conn, query, [address, sender])
    return until


def set_snooze(conn: Conn, sender: str, address: str, until: datetime | None) -> None:
    """What waits there is decided on again."""
    conn.execute(
        """
        INSERT INTO tellwell.endpoints (sender, address, snoozed_until) VALUES (%s, %s, %s)
            ON CONFLICT (address, sender) DO UPDATE SET snoozed_until = excluded.snoozed_until
        """,
        [sender, address, until],
    )
    conn.execute("SELECT tellwell.recheck(recipient => id) FROM tellwell.everyone_at(%s, %s) AS id", [sender, address])
