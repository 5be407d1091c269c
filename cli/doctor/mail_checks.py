"""The doctor's checks of the mail server, and of one mailbox. It sends no mail."""

import asyncio
from collections.abc import Iterator

from cli import exits
from cli.actor import current_actor
from cli.doctor.finding import Finding
from cli.runtime import session
from config import PREFIX, Settings
from db.core.connection import now
from db.senders import endpoints, mailboxes
from domain.delivery import Result
from domain.senders.routes import EMAIL
from domain.states import Preference, Reason
from domain.text.mailboxes import wire_address
from mail.sender import MailSender

# RFC 2606 reserves the domain, so a server that checks the address has nobody to ask.
_OUTSIDER = "postmaster@tellwell.invalid"


def examine_mail(settings: Settings) -> Iterator[Finding]:
    met = asyncio.run(_sender(settings).probe())
    if met.reason is not Reason.CONFIRMED:
        yield _obstacle(met)
    elif (outside := asyncio.run(_sender(settings).ask_about(_OUTSIDER))).reason is Reason.ACCOUNT_REFUSED:
        message = f"The server takes mail for its own domain, but not for others: {outside.detail}."
        fix = f"Put a user name and password in {PREFIX}SMTP_URL, or have the server relay for this machine."
        yield Finding("e-mail", "warning", message, fix)
    else:
        yield Finding("e-mail", "ok", "The server takes this sender and a recipient. A quota may show only on sending.")
    fix = f"Set {PREFIX}PUBLIC_URL to an https:// address that leads to the API."
    if settings.public_url is None:
        message = f"People are told to unsubscribe by writing to {PREFIX}EMAIL_FROM, where someone must act on it."
        yield Finding("unsubscribe", "warning", message, fix)
    elif not settings.public_url.startswith("https://"):
        yield Finding("unsubscribe", "warning", "Mail programs unsubscribe with one click only over HTTPS.", fix)


def examine_mailbox(typed: str) -> Iterator[Finding]:
    """A pause is lifted if the server now takes the address."""
    mailbox = typed.strip().lower()
    if wire_address(mailbox) is None:
        raise exits.Stop("--mailbox takes one address, as in --mailbox ada@example.org.", exits.WRONG_USAGE)
    with session() as (installation, conn):
        met = asyncio.run(_sender(installation.settings).ask_about(mailbox))
        is_taken = met.reason is Reason.CONFIRMED
        yield Finding("mailbox", "ok", "The server would take mail for it.") if is_taken else _obstacle(met)
        known = endpoints.current(conn, EMAIL, mailbox)
        if is_taken and mailboxes.resume(conn, mailbox, now(conn), actor=current_actor()):
            yield Finding("pause", "ok", "Tellwell had paused this mailbox. The cause is gone, so it has resumed.")
        elif known and known["paused_at"]:
            since = f"Tellwell has sent nothing there since {known['paused_at']:%Y-%m-%d %H:%M} UTC."
            yield Finding("pause", "failed", since, "Run this again once the mailbox exists, and it resumes.")
        if known and known["preference"] == Preference.OFF:
            yield Finding("unsubscribe", "failed", "It has unsubscribed.", "Only the link in a mail can undo that.")


def _sender(settings: Settings) -> MailSender:
    # With neither setting, the missing server is the one to name.
    settings.smtp_server()
    return MailSender(settings, message_id=str, unsubscribe_url=str)


def _obstacle(met: Result) -> Finding:
    match met.reason:
        case Reason.ACCOUNT_REFUSED:
            fix = (
                f"Check the user name and password in {PREFIX}SMTP_URL, that they may send as {PREFIX}EMAIL_FROM, "
                "and the account's quota."
            )
            return Finding("e-mail", "failed", f"The server refuses: {met.detail}.", fix)
        case Reason.MAILBOX_UNKNOWN | Reason.MAIL_REFUSED:
            return Finding("mailbox", "failed", f"The server refuses it: {met.detail}.", "Check the address.")
        case Reason.MAIL_DEFERRED:
            return Finding("mailbox", "warning", f"The server cannot take mail for it just now: {met.detail}.")
    fix = f"Check the scheme, host and port in {PREFIX}SMTP_URL. For a private authority, set SSL_CERT_FILE."
    return Finding("e-mail", "failed", f"The server could not be asked: {met.detail}.", fix)
