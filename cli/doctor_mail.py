"""The doctor's checks of the mail server. It sends no mail."""

import asyncio
from collections.abc import Iterator

from cli.finding import Finding
from config import PREFIX, Settings
from domain.states import Reason
from mail.sender import MailSender


def examine_mail(settings: Settings) -> Iterator[Finding]:
    met = asyncio.run(MailSender(settings, message_id=str, unsubscribe_url=str).probe())
    if met.reason is Reason.CONFIRMED:
        yield Finding("e-mail", "ok", "The server would take mail from this sender.")
    elif met.reason is Reason.ACCOUNT_REFUSED:
        fix = f"Check the user name and password in {PREFIX}SMTP_URL, and that they may send as {PREFIX}EMAIL_FROM."
        yield Finding("e-mail", "failed", f"The server refuses: {met.detail}.", fix)
    else:
        fix = f"Check the scheme, host and port in {PREFIX}SMTP_URL. For a private authority, set SSL_CERT_FILE."
        yield Finding("e-mail", "failed", f"The server could not be asked: {met.detail}.", fix)
    if not settings.api_url.startswith("https://"):
        fix = f"Set {PREFIX}PUBLIC_URL to an https:// address that leads to the API."
        yield Finding("unsubscribe", "warning", "Mail programs unsubscribe with one click only over HTTPS.", fix)
