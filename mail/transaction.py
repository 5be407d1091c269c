"""One SMTP connection, taken a step at a time so that a failure has a known phase."""

import asyncio
import re
import ssl
from contextlib import suppress
from typing import cast

from aiosmtplib import (
    SMTP,
    SMTPConnectResponseError,
    SMTPException,
    SMTPResponseException,
    SMTPServerDisconnected,
    SMTPStatus,
)

from config import Author, SmtpServer
from domain.delivery import Result
from domain.states import Reason
from mail.answers import Phase, answered

QUIT_SECONDS = 0.5


class Unsupported(Exception):
    """The server does not offer something that is needed."""

    def __init__(self, reason: Reason, phase: Phase, what: str) -> None:
        self.result = Result(reason, f"{phase}: {what} is not offered")


class Transaction:
    """Only connecting and leaving have a timeout here. The caller limits the rest."""

    def __init__(self, server: SmtpServer, author: Author, tls: ssl.SSLContext, connect_timeout: float) -> None:
        self.phase = Phase.CONNECT
        self._server = server
        self._author = author
        self._connect_timeout = connect_timeout
        self._smtp = SMTP(
            hostname=server.host,
            port=server.port,
            # The default is a reverse lookup for every mail, which in a container gives no usable name.
            local_hostname=author.domain,
            use_tls=server.implicit_tls,
            start_tls=False,
            tls_context=tls,
            timeout=None,
        )

    async def open(self) -> None:
        """Connect, start TLS and log in."""
        try:
            async with asyncio.timeout(self._connect_timeout):
                await self._smtp.connect()
        except SMTPConnectResponseError:
            self.phase = Phase.GREETING
            raise
        await self._say_hello()
        if not self._server.implicit_tls:
            await self._start_tls()
        if self._server.user is not None:
            await self._log_in(self._server.user, self._server.password)

    async def check_author(self) -> None:
        self.phase = Phase.MAIL
        await self._smtp.mail(self._author.address)
        with suppress(SMTPException):
            await self._smtp.rset()

    async def announce(self, to: str) -> None:
        """Everything up to the server's go-ahead for the body."""
        if not to.isascii() and not self._smtp.supports_extension("smtputf8"):
            raise Unsupported(Reason.MAIL_REFUSED, Phase.RCPT, "SMTPUTF8")
        # No SIZE is declared: a refusal of one large mail would come here, and read as a refusal of the account.
        self.phase = Phase.MAIL
        await self._smtp.mail(self._author.address, options=[] if to.isascii() else ["SMTPUTF8"])
        self.phase = Phase.RCPT
        await self._smtp.rcpt(to, encoding="utf-8")
        # The library's `data` does not tell whether the connection was lost before the body or after it.
        self.phase = Phase.DATA
        answer = await self._smtp.execute_command(b"DATA")
        if answer.code != SMTPStatus.start_input:
            raise SMTPResponseException(answer.code, answer.message)

    async def hand_over(self, content: bytes) -> Result:
        """`content` has CRLF at the end of every line."""
        protocol = self._smtp.protocol
        if protocol is None:
            raise SMTPServerDisconnected("Connection lost")
        protocol.write(re.sub(rb"(?m)^\.", b"..", content) + b".\r\n")
        self.phase = Phase.BODY
        answer = await protocol.read_response()
        return answered(self.phase, answer.code, answer.message)

    async def leave(self) -> None:
        """Whatever happens now changes nothing about the mail."""
        with suppress(Exception):
            async with asyncio.timeout(QUIT_SECONDS):
                await self._smtp.execute_command(b"QUIT")

    def abort(self) -> None:
        # Closing would go on writing a body that is already recorded as lost.
        if self._smtp.transport is not None:
            cast(asyncio.Transport, self._smtp.transport).abort()
        self._smtp.close()

    async def _say_hello(self) -> None:
        self.phase = Phase.EHLO
        await self._smtp.ehlo()

    async def _start_tls(self) -> None:
        self.phase = Phase.STARTTLS
        if self._smtp.supports_extension("starttls"):
            await self._smtp.starttls()
            await self._say_hello()
        elif not self._server.is_loopback:
            raise Unsupported(Reason.ACCOUNT_REFUSED, self.phase, "STARTTLS")

    async def _log_in(self, user: str, password: str) -> None:
        # The library's `login` goes on to the next mechanism after a refusal. That hides the first answer
        # when the server hangs up, and counts twice towards a lock-out.
        self.phase = Phase.AUTH
        mechanisms = {
            "plain": self._smtp.auth_plain,
            "login": self._smtp.auth_login,
            "cram-md5": self._smtp.auth_crammd5,
        }
        offered = [log_in for name, log_in in mechanisms.items() if name in self._smtp.server_auth_methods]
        if not offered:
            raise Unsupported(Reason.ACCOUNT_REFUSED, self.phase, "a login by password")
        await offered[0](user, password)
