"""Puts a message into a Telegram chat."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from bot.outgoing.answers import ids_in
from bot.outgoing.relay import relay
from bot.outgoing.requests import GENERAL_TOPIC, Requests, captioned
from bot.outgoing.transport import Call, Encoded, Transport
from domain.content.attachments import ReadFile, blamed, time_to_carry
from domain.delivery import Result
from domain.json_values import at
from domain.messages.message import Message
from domain.senders.routes import Envelope, is_chat_name
from domain.states import REFUSES_ATTACHMENT, Operation, Outcome, Reason


class TelegramSender:
    provider = "telegram-bot-api"

    def __init__(self, transport: Transport, *, markup: str, read_file: ReadFile | None = None) -> None:
        self._transport, self._requests = transport, Requests(markup=markup, read_file=read_file)
        self._read_file = read_file
        # Times in each reader's zone came with Bot API 9.5, and a server of one's own can be older.
        self._shows_local_times = True

    async def deliver(self, envelope: Envelope, message: Message) -> Result:
        if message.relay is not None and self._read_file is not None:
            return await relay(self._transport, self._read_file, envelope, message, message.relay)
        if message.times and not self._shows_local_times:
            message = replace(message, times=())
        is_named = is_chat_name(envelope.address)
        chat_id = envelope.address if is_named else int(envelope.address)
        result, posted = await self._request(chat_id, envelope.thread_id, message)
        if not posted or message.operation is not Operation.SEND:
            return result
        if is_named and type(found := at(posted[0], "chat", "id")) is int:
            result = replace(result, chat_id=found)
        # A chat that is no forum ignores a topic's id without a word.
        if envelope.thread_id not in (None, GENERAL_TOPIC, at(posted[0], "message_thread_id")):
            return replace(result, reason=Reason.TOPIC_IGNORED)
        return result

    async def _request(self, chat_id: int | str, thread_id: int | None, message: Message) -> tuple[Result, list[Any]]:
        """What it met, and the messages as Telegram posted them."""
        album = message.attachments
        links = (button.url or "" for row in message.buttons for button in row)
        sent = " ".join([message.text.text, *links, *(f"{each.name} {each.url}" for each in album)])
        extra = time_to_carry(album).total_seconds()
        reply = await self._transport.call(self._call(chat_id, thread_id, message), sent=sent, extra_time=extra)
        result = reply.result
        if result.reason in (Reason.TOPIC_CLOSED, Reason.TOPIC_UNKNOWN):
            return replace(result, detail=f"{result.detail} (chat {chat_id}, topic {thread_id})"), []
        if result.reason is Reason.CHAT_MIGRATED and message.operation is not Operation.SEND:
            # In the supergroup that id belongs to another message.
            return Result(Reason.MESSAGE_GONE, result.detail), []
        if message.times and result.reason is Reason.SERVER_TOO_OLD:
            self._shows_local_times = False
        if result.outcome is not Outcome.SENT:
            return _refusal(result, message), []
        value = reply.value
        posted = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
        return _with_files(result, message, posted) if album else result, posted

    def _call(self, chat_id: int | str, thread_id: int | None, message: Message) -> Call:
        """Building aiogram's models costs more than sending, so the usual request is written without them."""
        is_text = message.operation is Operation.SEND and message.document is None and not message.attachments
        if is_text and isinstance(chat_id, int):
            # What cannot be encoded fails in the transport, which knows what that means.
            with suppress(ValueError):
                return Encoded("sendMessage", self._requests.text_form(chat_id, thread_id, message))
        return self._requests.method(chat_id, thread_id, message)


def _refusal(result: Result, message: Message) -> Result:
    """What the same words mean depends on whether the request had attachments, and how it gave them."""
    album, reason = message.attachments, result.reason
    # Pinning takes a right of its own, so its refusal says nothing of the bot's other messages.
    if message.pins and reason in (Reason.NO_WRITE_ACCESS, Reason.MALFORMED_REQUEST):
        return replace(result, reason=Reason.PIN_REFUSED)
    if not album:
        if reason is Reason.MEDIA_FORBIDDEN and message.document is not None:
            return replace(result, reason=Reason.DOCUMENTS_FORBIDDEN)
        return replace(result, reason=Reason.MALFORMED_REQUEST) if reason in REFUSES_ATTACHMENT else result
    if reason is Reason.DOCUMENTS_FORBIDDEN:
        return replace(result, reason=Reason.MEDIA_FORBIDDEN)
    gave_no_id = not any(each.file_id for each in blamed(album, result.culprit))
    if reason is Reason.MALFORMED_REQUEST or (reason is Reason.FILE_ID_REFUSED and gave_no_id):
        return replace(result, reason=Reason.ATTACHMENT_REFUSED)
    return result


def _with_files(result: Result, message: Message, posted: list[Any]) -> Result:
    found = ids_in(posted)
    if len(found) != len(message.attachments):
        return result
    return replace(result, message_id=found[captioned(message)][0], posted=found)
