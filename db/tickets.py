"""The signed tickets in links that people open: to their inbox, and to unsubscribe."""

from datetime import UTC, datetime, timedelta

from db.connection import Conn, scalar
from domain import signing
from domain.senders import DEFAULT_BOT, EMAIL

_INBOX_LINK_LASTS = timedelta(days=7)
_FOR_EVER = datetime(9000, 1, 1, tzinfo=UTC)


def secret(conn: Conn) -> bytes:
    return bytes(scalar(conn, "SELECT value FROM tellwell.secrets WHERE name = 'signing'"))


def for_inbox(conn: Conn, bot: str, chat_id: int, now: datetime) -> str:
    """It names the chat and not the person, so unlinking the chat also shuts the page."""
    return signing.sign(secret(conn), _inbox_of(bot), chat_id, until=now + _INBOX_LINK_LASTS)


def chat_of(conn: Conn, bot: str, ticket: str, now: datetime) -> int | None:
    return signing.verify(secret(conn), _inbox_of(bot), ticket, now=now)


def for_unsubscribing(key: bytes, notification_id: int, mailbox: str) -> str:
    """It does not show the mailbox, and works for no other, should the person's address change."""
    return signing.sign(key, f"unsubscribe:{mailbox}", notification_id, until=_FOR_EVER)


def mailbox_of(conn: Conn, ticket: str, now: datetime) -> str | None:
    query = """
        SELECT address FROM tellwell.inbox, tellwell.address_of(recipient_id, %s) WHERE id = %s::bigint
    """
    mailbox: str | None = scalar(conn, query, [EMAIL, signing.claimed_subject(ticket)])
    is_genuine = mailbox and signing.verify(secret(conn), f"unsubscribe:{mailbox}", ticket, now=now)
    return mailbox if is_genuine else None


def _inbox_of(bot: str) -> str:
    return "inbox" if bot == DEFAULT_BOT else f"inbox/{bot}"
