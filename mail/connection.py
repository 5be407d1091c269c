"""SMTP connections. Each is taken a step at a time, so that a failure has a known phase."""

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

from config.mail import Author, SmtpServer
from domain.delivery import Result
from domain.states import Reason
from mail.answers import Phase, answered, codes_of
from mail.refusals import Cause, cause_of

QUIT_SECONDS = 0.5
# Shorter than servers and firewalls let a connection idle, as a rule.
IDLE_SECONDS = 20


class Refused(Exception):
    """A refusal that no single answer of the server states."""

    def __init__(self, reason: Reason, phase: Phase, detail: str) -> None:
        self.result = Result(reason, f"{phase}: {detail}")


class Connection:
    """Only connecting and leaving have a timeout here. The caller limits the rest."""

    def __init__(self, server: SmtpServer, author: Author, tls: ssl.SSLContext, connect_timeout: float) -> None:
        self.phase = Phase.CONNECT
        self._server = server
        self._author = author
        self._connect_timeout = connect_timeout
        self._is_in_a_transaction = False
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

    @property
    def is_open(self) -> bool:
        return self._smtp.is_connected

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

    async def begin(self, to: str) -> None:
        """Starts a transaction. On a connection that has idled, this finds out whether it is still alive."""
        if not to.isascii() and not self._smtp.supports_extension("smtputf8"):
            raise Refused(Reason.MAIL_REFUSED, Phase.RCPT, "SMTPUTF8 is not offered")
        self.phase = Phase.MAIL
        if self._is_in_a_transaction:
            await self._smtp.rset()
        self._is_in_a_transaction = True
        # No SIZE is declared: a refusal of one large mail would come here, and read as a refusal of the account.
        await self._smtp.mail(self._author.address, options=[] if to.isascii() else ["SMTPUTF8"])

    async def name_recipient(self, to: str) -> None:
        self.phase = Phase.RCPT
        try:
            await self._smtp.rcpt(to, encoding="utf-8")
        except SMTPResponseException as refusal:
            if await self._is_given_to_everyone(refusal, to):
                raise Refused(Reason.ACCOUNT_REFUSED, self.phase, codes_of(refusal.code, refusal.message)) from None
            raise

    async def ask_for_body(self) -> None:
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
        self._is_in_a_transaction = False
        if answer.code == SMTPStatus.domain_unavailable:
            self.abort()
        return answered(self.phase, answer.code, answer.message, author=self._author.address)

    async def close(self) -> None:
        """Whatever happens now changes nothing about the mail."""
        try:
            with suppress(Exception):
                async with asyncio.timeout(QUIT_SECONDS):
                    await self._smtp.execute_command(b"QUIT")
        finally:
            self.abort()

    def abort(self) -> None:
        # Closing would go on writing a body that is already recorded as lost.
        if self._smtp.transport is not None:
            cast(asyncio.Transport, self._smtp.transport).abort()
        self._smtp.close()

    async def _is_given_to_everyone(self, refusal: SMTPResponseException, to: str) -> bool:
        """Postfix says "Access denied" at RCPT, in the same words, to one recipient and to a client that may not send.

        The sender's own addresses tell the two apart. There are two, since a no-reply address may be barred itself.
        """
        cause = cause_of(refusal.code, refusal.message, author=self._author.address)
        if refusal.code // 100 != 5 or cause is not Cause.UNSTATED:
            return False
        for own in (self._author.address, f"postmaster@{self._author.domain}"):
            if own == to:
                continue
            try:
                answer = await self._smtp.execute_command(b"RCPT", f"TO:<{own}>".encode())
            except SMTPException:
                return False
            if codes_of(answer.code, answer.message) != codes_of(refusal.code, refusal.message):
                return False
        return True

    async def _say_hello(self) -> None:
        self.phase = Phase.EHLO
        await self._smtp.ehlo()

    async def _start_tls(self) -> None:
        self.phase = Phase.STARTTLS
        if self._smtp.supports_extension("starttls"):
            await self._smtp.starttls()
            await self._say_hello()
        elif not self._server.is_loopback:
            raise Refused(Reason.ACCOUNT_REFUSED, self.phase, "STARTTLS is not offered")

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
            raise Refused(Reason.ACCOUNT_REFUSED, self.phase, "a login by password is not offered")
        await offered[0](user, password)


class IdleConnections:
    """Those that are open between mails. Providers limit logins, and connections too."""

    def __init__(self) -> None:
        self._closers: dict[Connection, asyncio.Task[None]] = {}

    def keep(self, connection: Connection) -> None:
        self._closers[connection] = asyncio.create_task(self._close_later(connection))

    def take(self) -> Connection | None:
        """The one that was used last, so that those which are not needed run out."""
        if not self._closers:
            return None
        connection, closer = self._closers.popitem()
        closer.cancel()
        return connection

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in iter(self.take, None)))

    async def _close_later(self, connection: Connection) -> None:
        try:
            await asyncio.sleep(IDLE_SECONDS)
        finally:
            # This also runs when the event loop ends. A connection that was taken is no longer this task's to close,
            # even if it has been returned since.
            if self._closers.get(connection) is asyncio.current_task():
                del self._closers[connection]
                await connection.close()
