"""Sends a message as a mail, once, with the outcome as a value."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from aiosmtplib import SMTPResponseException

from config import Settings, diagnostic
from domain.content.attachments import ReadFile, time_to_carry
from domain.content.choices import read_button_data
from domain.delivery import Result
from domain.messages.message import Button, Message
from domain.senders.routes import Envelope
from domain.states import Outcome, Reason
from domain.text.mailboxes import wire_address
from domain.text.words import words
from mail.answers import Phase, answered, unanswered
from mail.body import body_of
from mail.connection import Connection, IdleConnections, Refused
from mail.headers import header_lines, subject_of

# The server has answered properly, and has nothing against the sender.
_SERVER_IS_WILLING = (Reason.CONFIRMED, Reason.MAIL_DEFERRED, Reason.MAIL_REFUSED, Reason.MAILBOX_UNKNOWN)
_NOT_AN_ADDRESS = Result(Reason.MAIL_REFUSED, f"{Phase.RCPT}: not an address")

_Steps = Callable[[Connection, asyncio.Timeout], Awaitable[Result]]


class MailSender:
    """Never raises for anything that a transaction can meet: those errors quote addresses and text."""

    provider = "smtp"

    def __init__(
        self,
        settings: Settings,
        *,
        message_id: Callable[[Envelope], str],
        unsubscribe_url: Callable[[Envelope], str | None],
        choice_url: Callable[[Envelope, int], str | None] = lambda *_: None,
        read_file: ReadFile | None = None,
    ) -> None:
        self._read_file, self._languages = read_file, settings.languages
        self._author = settings.email_author()
        self._message_id = message_id
        self._unsubscribe_url, self._choice_url = unsubscribe_url, choice_url
        self._connect_timeout = settings.connect_timeout
        self._new_connection = partial(
            Connection, settings.smtp_server(), self._author, ssl.create_default_context(), settings.connect_timeout
        )
        self._idle = IdleConnections()
        self._turns = asyncio.Semaphore(settings.email_connections)
        self._seconds_before_body = settings.connect_timeout + settings.read_timeout
        self._seconds_for_answer = settings.email_answer_timeout

    @property
    def longest_seconds(self) -> float:
        """How long `deliver` can wait for the server, for a mail without files."""
        return self._seconds_before_body + self._seconds_for_answer

    async def deliver(self, envelope: Envelope, message: Message) -> Result:
        to = wire_address(envelope.address)
        if to is None:
            return _NOT_AN_ADDRESS
        # Half of the time for files goes to reading them, and half to sending them.
        extra = time_to_carry(message.attachments).total_seconds() / 2
        body_by = asyncio.get_running_loop().time() + self._seconds_before_body + extra
        try:
            async with asyncio.timeout_at(body_by):
                files = await self._files(message)
        except Exception as error:
            return Result(Reason.NOT_STARTED, f"an attachment could not be read: {type(error).__name__}")
        try:
            content = await self._compose(to, envelope, message, files)
        except Exception as error:
            return Result(Reason.MALFORMED_REQUEST, diagnostic(error))

        async def send(connection: Connection, limit: asyncio.Timeout) -> Result:
            await connection.ask_for_body()
            limit.reschedule(asyncio.get_running_loop().time() + self._seconds_for_answer + extra)
            return await connection.hand_over(content)

        async with self._turns:
            result = await self._on_any_connection(to, send, body_by)
        # The likely cause is the mail's size, or a file that the server's filter rejects. A retry without files will
        # tell.
        if files and result.reason is Reason.MAIL_REFUSED and result.detail.startswith(Phase.BODY):
            return replace(result, reason=Reason.ATTACHMENT_REFUSED)
        return result

    async def probe(self) -> Result:
        """Whether the server would take a mail from us. The author stands in for a recipient, and need not be one."""
        result = await self.ask_about(self._author.address)
        return Result(Reason.CONFIRMED) if result.reason in _SERVER_IS_WILLING else result

    async def ask_about(self, address: str) -> Result:
        """Logs in anew, and goes as far as RCPT. It sends no mail."""
        to = wire_address(address)
        if to is None:
            return _NOT_AN_ADDRESS

        async def stop(connection: Connection, limit: asyncio.Timeout) -> Result:
            return Result(Reason.CONFIRMED)

        async with self._turns:
            # An idle connection is closed first, or this would exceed the limit on connections.
            if spare := self._idle.take():
                await spare.close()
            connection, by = self._new_connection(), asyncio.get_running_loop().time() + self._seconds_before_body
            result = await self._transact(connection, to, stop, by)
            await connection.close()
        return result

    async def close(self) -> None:
        await self._idle.close()

    async def _on_any_connection(self, to: str, steps: _Steps, body_by: float) -> Result:
        if used := self._idle.take():
            result = await self._transact(used, to, steps, body_by)
            # The server may have dropped a reused connection, or take no more mails on it. A new one may still work.
            was_stale = result.outcome is Outcome.FAILED and (used.phase is Phase.MAIL or not used.is_open)
            if not was_stale or asyncio.get_running_loop().time() >= body_by:
                return await self._put_back(used, result)
            await used.close()
        connection = self._new_connection()
        return await self._put_back(connection, await self._transact(connection, to, steps, body_by))

    async def _put_back(self, connection: Connection, result: Result) -> Result:
        if connection.is_open and result.reason in _SERVER_IS_WILLING:
            self._idle.keep(connection)
        else:
            await connection.close()
        return result

    async def _transact(self, connection: Connection, to: str, steps: _Steps, body_by: float) -> Result:
        try:
            async with asyncio.timeout_at(body_by) as limit:
                is_new = connection.phase is Phase.CONNECT
                if is_new:
                    await connection.open()
                # A firewall drops an idle connection in silence, and time must be left for a new one.
                async with asyncio.timeout(None if is_new else self._connect_timeout):
                    await connection.begin(to)
                await connection.name_recipient(to)
                return await steps(connection, limit)
        except SMTPResponseException as refusal:
            return answered(connection.phase, refusal.code, refusal.message, author=self._author.address)
        except Refused as refusal:
            return refusal.result
        except asyncio.CancelledError:
            connection.abort()
            raise
        except Exception as error:
            connection.abort()
            if isinstance(error, OSError):
                return unanswered(connection.phase, error)
            reason = Reason.SENDER_ERROR if connection.phase is Phase.BODY else Reason.CONNECT_FAILED
            return Result(reason, f"{connection.phase}: {diagnostic(error)}")

    async def _files(self, message: Message) -> list[tuple[str, bytes]]:
        if (read := self._read_file) is None:
            return []
        return [(each.name or "", b"".join([piece async for piece in read(each)])) for each in message.attachments]

    async def _compose(self, to: str, envelope: Envelope, message: Message, files: list[tuple[str, bytes]]) -> bytes:
        def as_link(button: Button) -> Button:
            choice = read_button_data(button.data or "")
            return replace(button, url=self._choice_url(envelope, choice[0])) if choice else button

        message = replace(message, buttons=tuple(tuple(map(as_link, row)) for row in message.buttons))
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
