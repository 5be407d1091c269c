"""Sends a message as a mail, once, with the outcome as a value."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from aiosmtplib import SMTPResponseException

from config import Settings, diagnostic
from domain.attachments import ReadFile, time_to_carry
from domain.delivery import Result
from domain.message import Message
from domain.senders import Envelope
from domain.states import Reason
from domain.text.mailboxes import wire_address
from domain.text.words import words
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
        read_file: ReadFile | None = None,
    ) -> None:
        self._read_file, self._languages = read_file, settings.languages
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
        began, extra = asyncio.get_running_loop().time(), time_to_carry(message.attachments).total_seconds()
        limit.reschedule(began + self._seconds_before_body + extra / 2)
        try:
            files = await self._files(message)
        except Exception as error:
            return Result(Reason.NOT_STARTED, f"an attachment could not be read: {type(error).__name__}")
        try:
            content = await self._compose(to, envelope, message, files)
        except Exception as error:
            return Result(Reason.MALFORMED_REQUEST, diagnostic(error))
        await transaction.open()
        await transaction.announce(to)
        limit.reschedule(began + self._seconds_in_all + extra)
        result = await transaction.hand_over(content)
        # For its size or for a file that the server's filter dislikes, most likely. The text alone will tell.
        return (
            replace(result, reason=Reason.ATTACHMENT_REFUSED)
            if files and result.reason is Reason.MAIL_REFUSED
            else result
        )

    async def _files(self, message: Message) -> list[tuple[str, bytes]]:
        if (read := self._read_file) is None:
            return []
        return [(each.name or "", b"".join([piece async for piece in read(each)])) for each in message.attachments]

    async def _check(self, transaction: Transaction, _: asyncio.Timeout) -> Result:
        await transaction.open()
        await transaction.check_author()
        return Result(Reason.CONFIRMED)

    async def _compose(self, to: str, envelope: Envelope, message: Message, files: list[tuple[str, bytes]]) -> bytes:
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
        return headers + await asyncio.to_thread(
            body_of, message, unsubscribe_url, files, words(message.locale, self._languages)
        )
