"""The recipients behind a chat, as the bot's commands see them."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from db import calls, changes, endpoints, facts
from db.connection import Conn, Row, column, scalar
from db.history import audit
from domain.consent import endpoint_decides
from domain.senders import is_chat_address, is_group
from domain.states import Preference


@dataclass(frozen=True, slots=True)
class Occupants:
    """Those linked to a bot's chat, or else the chat's own address, if it has ever been used."""

    bot: str
    chat_id: int
    recipients: list[Row]
    linked: bool
    chat_preference: Preference

    @property
    def ids(self) -> list[str]:
        return [each["id"] for each in self.recipients]

    @property
    def settings(self) -> dict[str, Any]:
        """Several accounts of one person can share a chat. The first speaks for them; a change reaches all."""
        first = self.recipients[0]
        return first if self.linked else first | {"preference": self.chat_preference}


def occupants(conn: Conn, bot: str, chat_id: int) -> Occupants:
    everyone = column(
        conn,
        """
        SELECT tellwell.recipient_fields(r) || jsonb_build_object('id', here.id)
          FROM tellwell.recipients_at(%s, %s) AS here (id) LEFT JOIN tellwell.recipients AS r ON r.id = here.id
         ORDER BY r.created_at, here.id
        """,
        [bot, str(chat_id)],
    )
    people = [each for each in everyone if not is_chat_address(each["id"])]
    return Occupants(bot, chat_id, people or everyone, bool(people), endpoints.preference(conn, bot, str(chat_id)))


def set_preference(conn: Conn, here: Occupants, preference: Preference, *, actor: str) -> None:
    """In a group it is the chat's alone, so that no member can undo a choice that was made in the application."""
    is_personal = not endpoint_decides(is_private_chat=not is_group(here.chat_id), has_people=here.linked)
    # Recipients first: waiting for one that an application has locked must not hold the endpoint's row.
    for recipient in here.ids if is_personal else ():
        calls.change_recipient(conn, recipient, {"preference": preference}, actor=actor)
    endpoints.set_preference(conn, here.bot, str(here.chat_id), preference)
    if not is_personal and preference is not here.chat_preference:
        audit(conn, actor, "set_chat_preference", bot=here.bot, chat_id=here.chat_id, preference=preference)
        changes.note_choice_at(conn, here.bot, str(here.chat_id), {"chat_preference": preference})


def connect(conn: Conn, bot: str, token: str, chat_id: int, now: datetime, *, actor: str) -> str | None:
    """Link the chat to the token's recipient, who is returned. Their other links to this bot end with it."""
    recipient: str | None = scalar(
        conn,
        "DELETE FROM tellwell.links WHERE token_hash = %s AND sender = %s AND expires_at > %s RETURNING recipient_id",
        [hashlib.sha256(token.encode(errors="replace")).digest(), bot, now],
    )
    if recipient is not None:
        conn.execute("DELETE FROM tellwell.links WHERE recipient_id = %s AND sender = %s", [recipient, bot])
        calls.call(conn, "SELECT tellwell.link_chat(%s, %s, %s::bigint, %s)", recipient, bot, chat_id, actor)
    return recipient


def has_address(conn: Conn, recipient: str) -> bool:
    return bool(scalar(conn, "SELECT true FROM tellwell.addresses WHERE recipient_id = %s LIMIT 1", [recipient]))


def timezones(conn: Conn) -> list[str]:
    return column(conn, "SELECT DISTINCT name FROM tellwell.known_names WHERE category = 'timezone' ORDER BY name")


def current_notifications(conn: Conn, bot: str, chat_id: int, now: datetime, limit: int) -> list[Row]:
    """The newest that have fallen due and still stand, for whoever is linked to the chat now, in their language."""
    rows = conn.execute(
        """
        SELECT found.*, coalesce(r.timezone, 'UTC') AS timezone, coalesce(r.locale, 'en') AS locale
          FROM tellwell.recipients_at(%(bot)s, %(chat)s) AS here (id)
          LEFT JOIN tellwell.recipients AS r ON r.id = here.id
         CROSS JOIN LATERAL (
            SELECT i.id, e.id AS event_id, e.due_at
              FROM tellwell.inbox AS i
              JOIN tellwell.events AS e ON e.id = i.event_id
             WHERE i.recipient_id = here.id AND e.due_at <= %(now)s AND NOT tellwell.is_superseded(i)
               AND tellwell.has_inbox_text(e.kind)
               -- A chat: address is the same for every bot, and each shows only its own.
               AND (e.bot = %(bot)s OR here.id NOT LIKE 'chat:%%')
               AND tellwell.action_status(tellwell.withdrawn_at(i, e) IS NOT NULL, tellwell.action_is_open(e),
                                          e.action_deadline, %(now)s) = 'available'
             ORDER BY i.id DESC LIMIT %(limit)s) AS found
         ORDER BY found.id DESC LIMIT %(limit)s
        """,
        {"bot": bot, "chat": str(chat_id), "now": now, "limit": limit},
    ).fetchall()
    events = facts.read_events(conn, [row["event_id"] for row in rows])
    return [row | {"event": events[row["event_id"]].in_locale(row["locale"])} for row in rows]
