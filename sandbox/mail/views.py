"""The mail server's state as JSON, for the page and the control interface."""

from itertools import islice

from sandbox.control.views import CALLS_SHOWN, MESSAGES_SHOWN, cue_view
from sandbox.mail.mailbox import Mailbox
from sandbox.mail.records import Mail, Transaction
from sandbox.records import Json


def mailbox_view(mailbox: Mailbox, search: str) -> Json:
    """The most recent of everything, so that its size does not grow with the traffic."""
    mails = mailbox.messages()
    found = (mail for mail in reversed(mails) if search.casefold() in " ".join(mail.recipients).casefold())
    return {
        "port": mailbox.port,
        "accepts_connections": mailbox.accepts_connections,
        "message_count": len(mails),
        "faults": [cue_view(cue) for cue in mailbox.waiting_faults],
        "transactions": [transaction_view(each) for each in reversed(mailbox.transactions[-CALLS_SHOWN:])],
        "messages": [_summary(mail) for mail in islice(found, MESSAGES_SHOWN)],
    }


def mail_view(mail: Mail) -> Json:
    return {
        **_summary(mail),
        "sender": mail.sender,
        "headers": [(name, str(value)) for name, value in mail.headers.items()],
        "text": mail.text,
        "html": mail.html,
        "unsubscribe_url": mail.unsubscribe_url,
    }


def transaction_view(transaction: Transaction) -> Json:
    names = ("at", "connection", "phase", "status", "reply", "tls", "user", "sender", "recipients", "accepted")
    return {name: getattr(transaction, name) for name in names}


def _summary(mail: Mail) -> Json:
    return {"number": mail.number, "at": mail.at, "recipients": mail.recipients, "subject": mail.subject}
