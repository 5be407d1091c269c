"""Sends a message as a mail, once, with the outcome as a value."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial

from aiosmtplib import SMTPResponseException

from config import Settings, diagnostic
from domain.delivery import Result
from domain.message import Message
from domain.senders import Envelope
from domain.states import Reason
from domain.text.mailboxes import wire_address
from mail.answers import Phase, answered, unanswered
from mail.body import body_of
from mail.headers import header_lines, subject_of
from mail.transaction import Transaction, Unsupported


class MailSender:
    """Never raises for anything that a transaction can meet: those errors quote addresses and text."""

    provider = "smtp"

    def __init__(
        self,
        settings: Settings,
        *,
        message_id: Callable[[Envelope], str],
        unsubscribe_url: Callable[[Envelope], str | None],
    ) -> None:
        self._server = settings.smtp_server()
        self._author = settings.email_author()
        self._message_id = message_id
        self._unsubscribe_url = unsubscribe_url
        self._tls = ssl.create_default_context()
        self._connect_timeout = settings.connect_timeout
        # With QUIT, the whole stays inside the lease.
        self._seconds_in_all = settings.connect_timeout + settings.read_timeout + 1
        # A body sent with no time left for its answer would be a doubt, where giving up before it is a clean retry.
        self._seconds_before_body = settings.connect_timeout + settings.read_timeout / 2

    async def deliver(self, envelope: Envelope, message: Message) -> Result:
        to = wire_address(envelope.address)
        if to is None:
            return Result(Reason.MAIL_REFUSED, f"{Phase.RCPT}: not an address")
        return await self._transact(partial(self._send, to, envelope, message))

    async def probe(self) -> Result:
        """Whether the server would take a mail from us. It sends none."""
        return await self._transact(self._check)

    async def close(self) -> None:
        """No connection outlives its mail. One that had idled could be dead, and turn the next mail into a doubt."""

    async def _transact(self, steps: Callable[[Transaction, asyncio.Timeout], Awaitable[Result]]) -> Result:
        transaction = Transaction(self._server, self._author, self._tls, self._connect_timeout)
        try:
            try:
                async with asyncio.timeout(self._seconds_before_body) as limit:
                    result = await steps(transaction, limit)
            except SMTPResponseException as refusal:
                result = answered(transaction.phase, refusal.code, refusal.message)
            except Unsupported as lack:
                result = lack.result
            await transaction.leave()
            return result
        except OSError as error:
            return unanswered(transaction.phase, error)
        except Exception as error:
            reason = Reason.SENDER_ERROR if transaction.phase is Phase.BODY else Reason.CONNECT_FAILED
            return Result(reason, f"{transaction.phase}: {diagnostic(error)}")
        finally:
            transaction.abort()

    async def _send(
        self, to: str, envelope: Envelope, message: Message, transaction: Transaction, limit: asyncio.Timeout
    ) -> Result:
        deadline = asyncio.get_running_loop().time() + self._seconds_in_all
        try:
            content = await self._compose(to, envelope, message)
        except Exception as error:
            return Result(Reason.MALFORMED_REQUEST, diagnostic(error))
        await transaction.open()
        await transaction.announce(to)
        limit.reschedule(deadline)
        return await transaction.hand_over(content)

    async def _check(self, transaction: Transaction, _: asyncio.Timeout) -> Result:
        await transaction.open()
        await transaction.check_author()
        return Result(Reason.CONFIRMED)

    async def _compose(self, to: str, envelope: Envelope, message: Message) -> bytes:
        unsubscribe_url = self._unsubscribe_url(envelope)
        headers = header_lines(
            author=self._author,
            to=to,
            subject=subject_of(message),
            date=datetime.now(UTC),
            message_id=self._message_id(envelope),
            unsubscribe_url=unsubscribe_url,
        )
        # A long text takes long enough to encode that it would hold up the other requests in flight.
        return headers + await asyncio.to_thread(body_of, message, unsubscribe_url)
