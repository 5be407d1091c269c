"""Who is paused, and one person's record."""

from collections.abc import Collection
from datetime import datetime

from db.core import calls
from db.core.calls import Json
from db.core.connection import Conn, scalar
from db.senders import endpoints, registry
from db.support.deliveries import entries
from db.support.paging import SIZE, Cursor, Page, id_before, page_of
from domain.recipients.consent import endpoint_decides
from domain.senders.routes import is_chat_address, is_group
from domain.states import State


def person(conn: Conn, recipient: str) -> Json | None:
    """Each endpoint also has its own `snoozed_until`, and `chosen_there`: its preference, where that counts."""
    if not scalar(conn, "SELECT tellwell.is_known(%s)", [recipient]):
        return None
    found, bots = calls.get_recipient(conn, recipient), registry.bots(conn)
    for each in found["endpoints"]:
        counts = endpoint_decides(
            is_private_chat=each["sender"] in bots and not is_group(each["address"]),
            has_people=not is_chat_address(recipient),
        )
        each["chosen_there"] = endpoints.preference(conn, each["sender"], each["address"]) if counts else None
        each["snoozed_until"] = endpoints.snoozed_until(conn, each["sender"], each["address"])
    return found


def audiences(conn: Conn, recipient: str, after: Cursor | None = None) -> Page:
    """Those that they are in, and those that they have left by themselves."""
    query = """
        SELECT name, label, is_public, joined_at, has_left
          FROM tellwell.members JOIN tellwell.audiences ON name = audience
         WHERE recipient_id = %s AND name > %s ORDER BY name LIMIT %s
    """
    return page_of(conn.execute(query, [recipient, after[0] if after else "", SIZE + 1]).fetchall(), "name")


def paused_count(conn: Conn, since: datetime | None = None) -> int:
    query = "SELECT count(*) FROM tellwell.endpoints WHERE paused_at >= coalesce(%s::timestamptz, '-infinity')"
    return int(scalar(conn, query, [since]))


def paused(conn: Conn, after: Cursor | None = None) -> Page:
    """Paused endpoints, the latest first, each with some of the recipients who are reached there."""
    at, address, sender = after or ("infinity", "", "")
    rows = conn.execute(
        """
        SELECT sender, address, paused_at, pause_reason,
               ARRAY(SELECT id FROM tellwell.recipients_at(e.sender, e.address) AS id ORDER BY id LIMIT 5) AS recipients
          FROM (SELECT * FROM tellwell.endpoints
                 WHERE paused_at IS NOT NULL AND (paused_at, address, sender) < (%s::timestamptz, %s, %s)
                 ORDER BY paused_at DESC, address DESC, sender DESC LIMIT %s) AS e
        """,
        [at, address, sender, SIZE + 1],
    )
    return page_of(rows.fetchall(), "paused_at", "address", "sender")


def changes(conn: Conn, recipient: str, after: Cursor | None = None) -> Page:
    query = "SELECT * FROM tellwell.recipient_changes WHERE recipient_id = %s AND id < %s ORDER BY id DESC LIMIT %s"
    return page_of(conn.execute(query, [recipient, id_before(after), SIZE + 1]).fetchall(), "id")


def pauses(conn: Conn, person: Json, after: Cursor | None = None) -> Page:
    """Each time that they could not be written to, the latest first."""
    query = "SELECT * FROM tellwell.pauses_of(%s) WHERE id < %s ORDER BY id DESC LIMIT %s"
    return page_of(conn.execute(query, [person["id"], id_before(after), SIZE + 1]).fetchall(), "id")


def inbox(conn: Conn, recipient: str, after: Cursor | None = None, *, only: Collection[State] = ()) -> Page:
    rows = conn.execute(
        """
        SELECT id FROM tellwell.inbox AS i
         WHERE recipient_id = %s AND id < %s
           AND (%s OR (SELECT state = ANY (%s) FROM tellwell.deliveries WHERE id = tellwell.latest_delivery(i.id)))
         ORDER BY id DESC LIMIT %s
        """,
        [recipient, id_before(after), not only, [each.value for each in only], SIZE + 1],
    )
    return entries.page(conn, rows.fetchall(), "id")
