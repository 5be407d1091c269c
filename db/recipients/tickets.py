"""The signed tickets in links that people open: to their inbox, to answer a choice, and to unsubscribe."""

from datetime import UTC, datetime, timedelta

from db.core.connection import Conn, column, scalar
from domain.recipients import tickets
from domain.senders.routes import DEFAULT_BOT, EMAIL

_INBOX_LINK_LASTS = timedelta(days=7)
# The inbox's page makes new ones each time, so they need not outlast its own link by much.
_ANSWER_FROM_INBOX_LASTS = timedelta(hours=1)
_INBOX = "inbox"
_FOR_EVER = datetime(9000, 1, 1, tzinfo=UTC)


def secret(conn: Conn) -> bytes:
    return bytes(scalar(conn, "SELECT value FROM tellwell.secrets WHERE name = 'signing'"))


def for_inbox(conn: Conn, bot: str, chat_id: int, now: datetime) -> str:
    until = now + _INBOX_LINK_LASTS
    return tickets.sign(secret(conn), _inbox_of(conn, bot, chat_id, int(until.timestamp())), chat_id, until=until)


def chat_of(conn: Conn, bot: str, ticket: str, now: datetime) -> int | None:
    claim = tickets.claim_of(ticket)
    return tickets.verify(secret(conn), _inbox_of(conn, bot, *claim), ticket, now=now) if claim else None


def for_unsubscribing(key: bytes, notification_id: int, mailbox: str) -> str:
    """It does not show the mailbox, and works for no other, should the person's address change."""
    return tickets.sign(key, f"unsubscribe:{mailbox}", notification_id, until=_FOR_EVER)


def mailbox_of(conn: Conn, ticket: str, now: datetime) -> str | None:
    mailbox = _claimed_mailbox(conn, ticket)
    is_genuine = mailbox and tickets.verify(secret(conn), f"unsubscribe:{mailbox}", ticket, now=now)
    return mailbox if is_genuine else None


def for_answering_by_mail(key: bytes, notification_id: int, mailbox: str) -> str:
    return tickets.sign(key, f"answer:{mailbox}", notification_id, until=_FOR_EVER)


def for_answering_from_inbox(key: bytes, notification_id: int, now: datetime) -> str:
    return tickets.sign(key, "answer", notification_id, until=now + _ANSWER_FROM_INBOX_LASTS)


def answerer(conn: Conn, ticket: str, now: datetime) -> tuple[int, str] | None:
    """The notification, and what its answer's `by` would be."""
    key, purposes = secret(conn), {_INBOX: "answer"}
    if mailbox := _claimed_mailbox(conn, ticket):
        purposes[EMAIL] = f"answer:{mailbox}"
    verified = ((tickets.verify(key, purpose, ticket, now=now), by) for by, purpose in purposes.items())
    return next(((subject, by) for subject, by in verified if subject), None)


def _claimed_mailbox(conn: Conn, ticket: str) -> str | None:
    query = "SELECT address FROM tellwell.inbox, tellwell.address_of(recipient_id, %s) WHERE id = %s::bigint"
    mailbox: str | None = scalar(conn, query, [EMAIL, tickets.claimed_subject(ticket)])
    return mailbox


def _inbox_of(conn: Conn, bot: str, chat_id: int, until: int) -> str:
    """Names the links to the chat since the second in which the ticket was made, so that a later one ends it."""
    query = """
        SELECT history.id::text FROM tellwell.addresses AS a
          JOIN tellwell.recipient_changes AS history USING (recipient_id)
         WHERE a.address = %s AND a.sender = %s AND extract(epoch FROM history.at) >= %s
           AND changes ? 'chat_id' AND coalesce(changes #>> '{chat_id,bot}', 'default') = a.sender
         ORDER BY history.id
    """
    links = column(conn, query, [str(chat_id), bot, until - _INBOX_LINK_LASTS.total_seconds()])
    return "+".join(["inbox" if bot == DEFAULT_BOT else f"inbox/{bot}", *links])
