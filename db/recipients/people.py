"""The recipients behind a chat, as the bot's commands see them."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime

from db.changes import change_log
from db.core import calls, catalog
from db.core.connection import Conn, Row, column, scalar
from db.delivery.history import audit
from db.senders import endpoints
from domain.recipients.consent import carried_over, endpoint_decides
from domain.senders.routes import is_chat_address, is_group
from domain.states import Preference


@dataclass(frozen=True, slots=True)
class Occupants:
    """Those linked to a bot's chat, or else the chat's own address, if it has ever been used."""

    bot: str
    chat_id: int
    recipients: list[Row]
    linked: bool
    chat_preference: Preference
    chat_snoozed_until: datetime | None

    @property
    def ids(self) -> list[str]:
        return [each["id"] for each in self.recipients]

    @property
    def accounts(self) -> list[Row]:
        """The settings of each. Several accounts of one person can share a chat, and a change reaches all."""
        return self.recipients if self.linked else [self.recipients[0] | {"preference": self.chat_preference}]

    @property
    def settings(self) -> Row:
        """Those of the first account, whose language and timezone the bot uses."""
        return self.accounts[0]

    @property
    def snoozed_until(self) -> datetime | None:
        """The end of the longest snooze that can be ended from here."""
        own = [] if is_group(self.chat_id) else [each["snoozed_until"] for each in self.recipients]
        ends = [self.chat_snoozed_until, *(datetime.fromisoformat(each) for each in own if each)]
        return max(filter(None, ends), default=None)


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
    chosen = endpoints.preference(conn, bot, str(chat_id)), endpoints.snoozed_until(conn, bot, str(chat_id))
    return Occupants(bot, chat_id, people or everyone, bool(people), *chosen)


def set_preference(conn: Conn, here: Occupants, preference: Preference, *, actor: str) -> None:
    """In a group it is the chat's alone, so that no member can undo a choice that was made in the application."""
    is_personal = not endpoint_decides(is_private_chat=not is_group(here.chat_id), has_people=here.linked)
    # Recipients first: waiting for one that an application has locked must not hold the endpoint's row.
    for recipient in here.ids if is_personal else ():
        calls.change_recipient(conn, recipient, {"preference": preference}, actor=actor)
    endpoints.set_preference(conn, here.bot, str(here.chat_id), preference)
    if not is_personal and preference is not here.chat_preference:
        audit(conn, actor, "set_chat_preference", bot=here.bot, chat_id=here.chat_id, preference=preference)
        change_log.note_choice_at(conn, here.bot, str(here.chat_id), {"chat_preference": preference})


def set_snooze(conn: Conn, here: Occupants, until: datetime | None, *, actor: str) -> None:
    """It is kept where a preference would be. In a private chat, it replaces one that is kept in the other place."""
    is_private = not is_group(here.chat_id)
    is_personal = not endpoint_decides(is_private_chat=is_private, has_people=here.linked)
    own, at_chat = (until, None) if is_personal else (None, until)
    for recipient in here.ids if is_private else ():
        calls.change_recipient(conn, recipient, {"snoozed_until": _iso(own)}, actor=actor)
    if at_chat != here.chat_snoozed_until:
        endpoints.set_snooze(conn, here.bot, str(here.chat_id), at_chat)
        audit(conn, actor, "snooze_chat", bot=here.bot, chat_id=here.chat_id, until=_iso(at_chat))
        change_log.note_choice_at(conn, here.bot, str(here.chat_id), {"chat_snoozed_until": _iso(at_chat)})


def _iso(at: datetime | None) -> str | None:
    return at.astimezone(UTC).isoformat().replace("+00:00", "Z") if at else None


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


def inbox(conn: Conn, here: Occupants, *, cursor: str | None, limit: int) -> calls.Json:
    """A page as `view_inbox` gives it, for the chat's accounts and its own address together."""
    query = "SELECT tellwell.inbox_page(ARRAY(SELECT tellwell.recipients_at(%s, %s)), %s, %s::integer, bot => %s)"
    return calls.call(conn, query, here.bot, str(here.chat_id), calls.storable(cursor, "cursor"), limit, here.bot)


def carry_over(conn: Conn, before: Occupants, account: str, *, actor: str) -> None:
    """Gives an account what the person chose in this chat while nobody was linked. `before` is from that time."""
    if not before.linked and before.snoozed_until:
        set_snooze(conn, occupants(conn, before.bot, before.chat_id), before.snoozed_until, actor=actor)
    if before.linked or not before.recipients:
        return
    # What they chose before an earlier link to this account has been carried over once, and may have changed since.
    query = """
        SELECT DISTINCT jsonb_object_keys(changes) FROM tellwell.recipient_changes
         WHERE recipient_id = %(address)s AND actor LIKE 'telegram:%%' AND id > (
               SELECT coalesce(max(id), 0) FROM tellwell.recipient_changes
                WHERE recipient_id = %(account)s AND changes #>> '{chat_id,from}' = %(chat)s)
    """
    chosen = column(conn, query, {"address": before.ids[0], "account": account, "chat": str(before.chat_id)})
    change = carried_over(before.settings, chosen, calls.get_recipient(conn, account), catalog.read_kinds(conn))
    calls.change_recipient(conn, account, change, actor=actor)
