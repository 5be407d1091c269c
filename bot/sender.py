"""Puts a message into a Telegram chat."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from aiogram.methods import EditMessageCaption, EditMessageText, SendDocument, SendMessage, TelegramMethod
from aiogram.types import (
    BufferedInputFile,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    MessageEntity,
)

from bot.transport import Call, Encoded, Transport
from domain.delivery import Result
from domain.message import Keyboard, Message
from domain.senders import Envelope
from domain.states import Reason
from domain.text.formatted import Text
from domain.text.markdown_v2 import to_markdown_v2

# A forum's General topic has this id, and Telegram refuses a request that names it.
GENERAL_TOPIC = 1
# Fetching a preview could use up a one-time link before the person has opened it.
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class TelegramSender:
    provider = "telegram-bot-api"

    def __init__(self, transport: Transport, *, markup: str) -> None:
        self._transport = transport
        self._as_markdown = markup == "markdownv2"
        self._encoded = lru_cache(maxsize=64)(self._encode)

    async def deliver(self, envelope: Envelope, message: Message) -> Result:
        result, posted = await self._request(int(envelope.address), envelope.thread_id, message)
        wanted_topic = envelope.thread_id not in (None, GENERAL_TOPIC) and message.edits is None
        # A chat that is no forum ignores a topic's id without a word.
        if wanted_topic and isinstance(posted, dict) and posted.get("message_thread_id") != envelope.thread_id:
            return replace(result, reason=Reason.TOPIC_IGNORED)
        return result

    async def send(self, chat_id: int, thread_id: int | None, message: Message) -> Result:
        return (await self._request(chat_id, thread_id, message))[0]

    async def _request(self, chat_id: int, thread_id: int | None, message: Message) -> tuple[Result, object]:
        """What it met, and the message as Telegram posted it."""
        sent = " ".join([message.text.text, *(button.url or "" for row in message.buttons for button in row)])
        reply = await self._transport.call(self._call(chat_id, thread_id, message), sent=sent)
        result = reply.result
        if result.reason in (Reason.TOPIC_CLOSED, Reason.TOPIC_UNKNOWN):
            return replace(result, detail=f"{result.detail} (chat {chat_id}, topic {thread_id})"), None
        if result.reason is Reason.CHAT_MIGRATED and message.edits is not None:
            # In the supergroup that id belongs to another message.
            return Result(Reason.MESSAGE_GONE, result.detail), None
        return result, reply.value

    def _call(self, chat_id: int, thread_id: int | None, message: Message) -> Call:
        """Building a request costs as much as sending it, and those of a broadcast differ only in their chat."""
        if message.document is None and message.edits is None:
            with suppress(UnicodeEncodeError):
                for_any_chat = self._encoded(thread_id, message)
                return Encoded(for_any_chat.name, b"chat_id=%d&%s" % (chat_id, for_any_chat.form))
        return self._method(chat_id, thread_id, message)

    def _encode(self, thread_id: int | None, message: Message) -> Encoded:
        whole = self._transport.encode(self._method(0, thread_id, message))
        fields = (field for field in whole.form.split(b"&") if not field.startswith(b"chat_id="))
        return Encoded(whole.name, b"&".join(fields))

    def _method(self, chat_id: int, thread_id: int | None, message: Message) -> TelegramMethod[Any]:
        text, entities, parse_mode = self._wire_form(message.text)
        fields: dict[str, Any] = {
            "chat_id": chat_id,
            "parse_mode": parse_mode,
            "reply_markup": _markup(message.buttons),
        }
        if message.document is None:
            fields |= {"text": text, "entities": entities, "link_preview_options": _NO_PREVIEW}
        else:
            fields |= {"caption": text, "caption_entities": entities}

        if message.edits is not None:
            # Said outright, since it is not certain that leaving the keyboard out removes it.
            fields["reply_markup"] = fields["reply_markup"] or InlineKeyboardMarkup(inline_keyboard=[])
            edit = EditMessageText if message.document is None else EditMessageCaption
            return edit(message_id=message.edits, **fields)
        fields["message_thread_id"] = None if thread_id == GENERAL_TOPIC else thread_id
        fields["disable_notification"] = message.silent or None
        fields["allow_paid_broadcast"] = message.paid or None
        if message.document is None:
            return SendMessage(**fields)
        return SendDocument(document=BufferedInputFile(message.document.encode(), "message.txt"), **fields)

    def _wire_form(self, text: Text) -> tuple[str, list[MessageEntity] | None, str | None]:
        if not text.entities:
            return text.text, None, None
        if self._as_markdown:
            return to_markdown_v2(text), None, "MarkdownV2"
        entities = [
            MessageEntity(type=e.type, offset=e.offset, length=e.length, url=e.url, language=e.language)
            for e in text.entities
        ]
        return text.text, entities, None


def _markup(buttons: Keyboard) -> InlineKeyboardMarkup | None:
    rows = [
        [InlineKeyboardButton(text=button.label, url=button.url, callback_data=button.data) for button in row]
        for row in buttons
    ]
    return InlineKeyboardMarkup(inline_keyboard=rows) if rows else None
