"""All that the bridge writes in one conversation: paced, repeated only where safe, and recorded when it fails."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count

from aiogram.methods import SendChatAction

from bot.outgoing.sender import TelegramSender
from bridge.chat import wording
from bridge.chat.sent_messages import Place
from bridge.clock import to_the_end
from bridge.context import Context
from bridge.pacer import Urgency
from config import with_fields
from db.bridge import failures
from db.bridge.failures import Failure
from domain.bridge.cadence import TYPING_INTERVAL, TYPING_PATIENCE, resend_wait, retry_wait
from domain.bridge.conversation import ConversationKey, with_topic
from domain.content.attachments import MAX_FILE_BYTES, Attachment, MediaType
from domain.content.plan import in_plain
from domain.delivery import Result
from domain.messages.message import Message
from domain.messages.revisions import after_request
from domain.messages.sent import Presence, SentMessage
from domain.senders.routes import NO_DELIVERY, Envelope
from domain.states import Operation, Outcome, Reason
from domain.text.formatted import Text

log = logging.getLogger("tellwell.bridge")

Reply = Message | str


class Line:
    def __init__(self, context: Context, conversation: ConversationKey) -> None:
        self.conversation, self.chat_id = conversation, conversation.chat_id
        # Set whenever typing may have to start, stop or be renewed.
        self.stirred = asyncio.Event()
        self._context, self._pacer, self._standing = context, context.sender.pacer, context.standing
        self._sender = TelegramSender(context.transport, markup=context.settings.markup, read_file=self._read_file)
        self._files: dict[Attachment, bytes] = {}
        self._file_numbers = count(1)

    @contextmanager
    def document(self, name: str, content: str) -> Iterator[Attachment]:
        """An attachment that can be sent until the block ends. It is not stored, as no answer outlasts its turn."""
        data = content.encode()
        file = Attachment(place=0, type=MediaType.DOCUMENT, name=name, file=next(self._file_numbers), size=len(data))
        self._files[file] = data
        try:
            yield file
        finally:
            del self._files[file]

    async def _read_file(self, attachment: Attachment) -> AsyncIterator[bytes]:
        yield self._files[attachment]

    @property
    def prefix(self) -> str | None:
        """What must be typed before a prompt for the bridge to hear it."""
        context = self._context
        return context.identity.addressed(context.settings.bridge_group_prefix) if self.chat_id < 0 else None

    def slot(self, urgency: Callable[[], Urgency]) -> AbstractAsyncContextManager[None]:
        return self._pacer.slot(self.chat_id, urgency)

    async def attempt(self, message: Message, shows: Place | SentMessage | None = None) -> Result:
        """One request, for a caller that holds a slot.

        `shows` is the sent message that it edits, or the place at which a new one goes on record to be edited later.
        """
        if any(each.size > MAX_FILE_BYTES for each in message.attachments):
            return Result(Reason.ATTACHMENT_REFUSED, "larger than Telegram takes")
        if isinstance(shows, SentMessage):
            message = replace(message, edits=shows.message_id)
        envelope = Envelope(address=str(self.chat_id), thread_id=self.conversation.thread_id, delivery_id=NO_DELIVERY)
        result = await self._sender.deliver(envelope, _with_topic(message, self.conversation.topic))
        await self._context.sender.note(self.chat_id, result)
        if isinstance(shows, SentMessage):
            await self._standing.save(after_request(shows, Operation.EDIT, result, None))
        elif shows is not None and result.message_id is not None:
            await self.found(shows, result.message_id)
        if message.edits is None and result.reason is not Reason.RATE_LIMITED:
            # A message ends the typing indicator.
            self.stirred.set()
        return result

    async def found(self, place: Place, message_id: int) -> None:
        await self._standing.add(place.in_message(self.conversation, message_id))

    async def retire_older_copies(self, place: Place) -> None:
        for copy in self._standing.copies(place)[:-1]:
            await self.deliver(Message(Text(wording.SHOWN_BELOW)), copy)
            await self._standing.save(replace(copy, state=Presence.REPLACED))

    async def deliver(
        self,
        message: Message,
        shows: Place | SentMessage | None = None,
        *,
        urgency: Urgency = Urgency.ANSWER,
        then: Callable[[Result], Awaitable[None]] | None = None,
        wanted: Callable[[], bool] | None = None,
    ) -> Result:
        """`then` gets the last result, even if the bridge is stopped while that request is out.

        With `wanted`, a send that is known not to have arrived gets more than three attempts, as long as that holds.
        """

        async def once(number: int) -> tuple[Result, float | None]:
            nonlocal message
            result = await self.attempt(message, shows)
            is_edit = isinstance(shows, SentMessage)
            wait = retry_wait(result, number, edit=is_edit) if wanted is None else resend_wait(result, number)
            if result.reason is Reason.FORMATTING_REFUSED and message.text.entities:
                message, wait = in_plain(message), 0
            if wait is None and then is not None:
                await then(result)
            return result, wait

        attempts = 0
        while True:
            attempts += 1
            async with self.slot(lambda: urgency):
                result, wait = await to_the_end(once(attempts))
            if wait is None:
                return result
            await self._context.clock.sleep(wait)
            if wanted is not None and not wanted():
                return result

    async def reply(self, message: Message | str, shows: Place | SentMessage | None = None) -> None:
        if isinstance(message, str):
            message = Message(Text(wording.as_typed(message, self.prefix)))
        result = await self.deliver(message, shows)
        if result.outcome is not Outcome.SENT:
            await self.record(Failure("reply", result))

    async def record(self, failure: Failure) -> None:
        self.warn(failure)
        await self._context.db(lambda conn: failures.record(conn, self.conversation, failure))

    def warn(self, failure: Failure) -> None:
        fields = with_fields(chat=self.chat_id, what=failure.what, part=failure.part, error=failure.result.error)
        log.warning("A message of the bridge was not confirmed", extra=fields)

    async def keep_typing(self, is_working: Callable[[], bool]) -> None:
        """Typing is no message, so it takes no slot and never waits behind an edit."""
        clock = self._context.clock
        while True:
            self.stirred.clear()
            began = clock.now()
            if not is_working():
                await self.stirred.wait()
                continue
            if not self._pacer.is_held(self.chat_id) and (wait := await self._type()):
                await clock.sleep(wait)
            await clock.wait(self.stirred, max(TYPING_INTERVAL - clock.since(began), 0))

    async def _type(self) -> float:
        """How long Telegram wants no more of it."""
        action = SendChatAction(chat_id=self.chat_id, message_thread_id=self.conversation.thread_id, action="typing")
        # `patience` leaves out the time that it takes to connect.
        with suppress(TimeoutError):
            async with asyncio.timeout(TYPING_PATIENCE):
                answer = await self._context.transport.call(action, patience=TYPING_PATIENCE)
                return answer.result.retry_after.total_seconds()
        return 0


def _with_topic(message: Message, topic: int) -> Message:
    rows = (
        tuple(replace(button, data=button.data and with_topic(button.data, topic)) for button in row)
        for row in message.buttons
    )
    return replace(message, buttons=tuple(rows))


class Replies:
    """The bridge's own messages, in order. They have a queue, so that a chat which Telegram holds is heard."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self._steps: asyncio.Queue[Callable[[], Awaitable[None]]] = asyncio.Queue()

    def say(self, reply: Reply) -> None:
        self.then(partial(self.line.reply, reply))

    def then(self, step: Callable[[], Awaitable[None]]) -> None:
        """Once all that is queued so far has been sent."""
        self._steps.put_nowait(step)

    async def run(self) -> None:
        while True:
            await (await self._steps.get())()
