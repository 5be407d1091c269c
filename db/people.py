"""The recipients behind a chat, as the bot's commands see them."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from db import calls
from db.connection import Conn, Row, column, scalar
from db.history import audit
from domain import signing
from domain.states import Preference

_INBOX_LINK_LASTS = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Occupants:
    """Those linked to a chat, or else the chat's own address, if it has ever been used."""

    chat_id: int
    recipients: list[Row]
    linked: bool
    chat_preference: Preference

    @property
    def settings(self) -> dict[str, Any]:
        """Several accounts of one person can share a chat. The first speaks for them; a change reaches all."""
        first = self.recipients[0]
        return first if self.linked else first | {"preference": self.chat_preference}


def occupants(conn: Conn, chat_id: int) -> Occupants:
    rows = conn.execute(
        """
        SELECT is_address, tellwell.recipient_fields(r) || jsonb_build_object('id', id) AS fields
          FROM tellwell.recipients AS r WHERE chat_id = %s ORDER BY created_at, id
        """,
        [chat_id],
    ).fetchall()
    people = [row["fields"] for row in rows if not row["is_address"]]
    chosen = scalar(conn, "SELECT preference FROM tellwell.chats WHERE id = %s", [chat_id])
    return Occupants(chat_id, people or [row["fields"] for row in rows], bool(people), Preference(chosen or "normal"))


def set_preference(conn: Conn, here: Occupants, preference: Preference, *, actor: str) -> None:
    """In a group it is the chat's alone, so that no member can undo a choice that was made in the application."""
    is_personal = here.linked and here.chat_id > 0
    # Recipients first: waiting for one that an application has locked must not hold the chat's row.
    for recipient in here.recipients if is_personal else ():
        calls.change_recipient(conn, recipient["id"], {"preference": preference}, actor=actor)
    conn.execute(
        """
        INSERT INTO tellwell.chats (id, preference) VALUES (%s, %s)
            ON CONFLICT (id) DO UPDATE SET preference = excluded.preference
        """,
        [here.chat_id, preference.value],
    )
    if not is_personal and preference is not here.chat_preference:
        audit(conn, actor, "set_chat_preference", chat_id=here.chat_id, preference=preference)


def connect(conn: Conn, token: str, chat_id: int, now: datetime, *, actor: str) -> bool:
    """Link the chat to the token's recipient. Their other links end too, so none can take it over later."""
    recipient = scalar(
        conn,
        "DELETE FROM tellwell.links WHERE token_hash = %s AND expires_at > %s RETURNING recipient_id",
        [hashlib.sha256(token.encode(errors="replace")).digest(), now],
    )
    if recipient is not None:
        conn.execute("DELETE FROM tellwell.links WHERE recipient_id = %s", [recipient])
        calls.change_recipient(conn, recipient, {"chat_id": chat_id}, actor=actor)
    return recipient is not None


def was_just_welcomed(conn: Conn, here: Occupants, now: datetime) -> bool:
    query = """
        SELECT true FROM tellwell.deliveries
         WHERE recipient_id = ANY (%s) AND inbox_id IS NULL AND purpose = 'welcome_back'
           AND created_at > %s - interval '1 minute'
    """
    return bool(scalar(conn, query, [[each["id"] for each in here.recipients], now]))


def timezones(conn: Conn) -> list[str]:
    return column(conn, "SELECT name FROM tellwell.known_names WHERE category = 'timezone' ORDER BY name")


def current_notifications(conn: Conn, chat_id: int, now: datetime, limit: int) -> list[Row]:
    """The newest that have fallen due and still stand, for whoever is linked to the chat now."""
    return conn.execute(
        """
        SELECT found.* FROM tellwell.recipients AS r CROSS JOIN LATERAL (
            SELECT i.id, e.kind, e.data, e.due_at, e.action_url, e.action_deadline,
                   coalesce(e.action_label, k.button, 'Open') AS action_label, r.timezone, r.locale
              FROM tellwell.inbox AS i
              JOIN tellwell.events AS e ON e.id = i.event_id
              LEFT JOIN tellwell.actions AS a ON a.id = e.action_id
              LEFT JOIN tellwell.kinds AS k ON k.name = e.kind
             WHERE i.recipient_id = r.id AND e.due_at <= %(now)s AND i.withdrawn_at IS NULL
               AND a.available IS NOT FALSE AND (e.action_deadline > %(now)s) IS NOT FALSE
               AND NOT tellwell.is_superseded(i)
             ORDER BY i.id DESC LIMIT %(limit)s) AS found
         WHERE r.chat_id = %(chat)s
         ORDER BY found.id DESC LIMIT %(limit)s
        """,
        {"chat": chat_id, "now": now, "limit": limit},
    ).fetchall()


def inbox_ticket(conn: Conn, chat_id: int, now: datetime) -> str:
    """It names the chat and not the person, so unlinking the chat also shuts the page."""
    return signing.sign(_secret(conn), "inbox", chat_id, until=now + _INBOX_LINK_LASTS)


def chat_of_ticket(conn: Conn, ticket: str, now: datetime) -> int | None:
    return signing.verify(_secret(conn), "inbox", ticket, now=now)


def _secret(conn: Conn) -> bytes:
    return bytes(scalar(conn, "SELECT value FROM tellwell.secrets WHERE name = 'signing'"))
