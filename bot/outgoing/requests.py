"""A message as the method of the Bot API that sends, edits or deletes it."""

import unicodedata
from collections.abc import AsyncGenerator
from typing import Any

from aiogram import Bot
from aiogram.methods import (
    DeleteMessages,
    EditMessageCaption,
    EditMessageMedia,
    EditMessageText,
    SendDocument,
    SendMediaGroup,
    SendMessage,
    SendPhoto,
    TelegramMethod,
)
from aiogram.types import (
    BufferedInputFile,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputFile,
    InputMediaDocument,
    InputMediaPhoto,
    LinkPreviewOptions,
    MessageEntity,
    ReplyParameters,
)
from pydantic_core import to_json
from yarl import URL

from domain.content.attachments import Attachment, MediaType, ReadFile
from domain.messages.message import Button, Keyboard, Message
from domain.text.formatted import Entity, Text
from domain.text.markdown_v2 import to_markdown_v2

# A forum's General topic has this id, and Telegram refuses a request that names it.
GENERAL_TOPIC = 1
# Fetching a preview could use up a one-time link before the person has opened it.
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
# Telegram would make a sticker of a .webp, which shows no caption, and an animation of a .gif.
_AS_IT_IS: dict[str, Any] = {"disable_content_type_detection": True}


class _StoredFile(InputFile):
    def __init__(self, attachment: Attachment, read_file: ReadFile) -> None:
        # Telegram drops combining marks from a name, and macOS writes й as и with one.
        super().__init__(filename=attachment.name and unicodedata.normalize("NFC", attachment.name))
        self._attachment, self._read_file = attachment, read_file

    async def read(self, bot: Bot) -> AsyncGenerator[bytes, None]:
        async for piece in self._read_file(self._attachment):
            yield piece


class Requests:
    def __init__(self, *, markup: str, read_file: ReadFile | None) -> None:
        self._as_markdown, self._read_file = markup == "markdownv2", read_file

    def method(self, chat_id: int | str, thread_id: int | None, message: Message) -> TelegramMethod[Any]:
        if message.deletes:
            return DeleteMessages(chat_id=chat_id, message_ids=list(message.deletes))
        if message.edits is not None:
            return self._edit(chat_id, message.edits, message)
        common: dict[str, Any] = {
            "chat_id": chat_id,
            "message_thread_id": None if thread_id == GENERAL_TOPIC else thread_id,
            "disable_notification": message.silent or None,
            "allow_paid_broadcast": message.paid or None,
            "reply_parameters": message.reply_to and ReplyParameters(**_reply(message.reply_to)),
        }
        album = message.attachments
        if len(album) > 1:
            texts = [message.text if position == captioned(message) else Text("") for position in range(len(album))]
            return SendMediaGroup(media=list(map(self._media, album, texts)), **common)
        common["reply_markup"] = _markup(message.buttons)
        if album and album[0].type is MediaType.PHOTO:
            return SendPhoto(photo=self._source(album[0]), **self._caption(message.text), **common)
        if album:
            return SendDocument(document=self._source(album[0]), **_AS_IT_IS, **self._caption(message.text), **common)
        if message.document is not None:
            whole = BufferedInputFile(message.document.encode(), "message.txt")
            return SendDocument(document=whole, **self._caption(message.text), **common)
        return SendMessage(**self._text(message.text), **common)

    def text_form(self, chat_id: int, thread_id: int | None, message: Message) -> bytes:
        """The form that aiogram makes of `method` for a message that is only text."""
        text, fields = message.text, {"chat_id": str(chat_id), "link_preview_options": '{"is_disabled":true}'}
        if text.entities and self._as_markdown:
            fields |= {"text": to_markdown_v2(text), "parse_mode": "MarkdownV2"}
        else:
            fields["text"] = text.text
            if text.entities:
                fields["entities"] = to_json(list(map(_entity, text.entities))).decode()
        if message.buttons:
            rows = [[_button(each) for each in row] for row in message.buttons]
            fields["reply_markup"] = to_json({"inline_keyboard": rows}).decode()
        if thread_id not in (None, GENERAL_TOPIC):
            fields["message_thread_id"] = str(thread_id)
        if message.silent:
            fields["disable_notification"] = "true"
        if message.paid:
            fields["allow_paid_broadcast"] = "true"
        if message.reply_to:
            fields["reply_parameters"] = to_json(_reply(message.reply_to)).decode()
        # Raises for a lone surrogate, which yarl would silently drop.
        fields["text"].encode()
        return URL.build(query=fields).raw_query_string.encode()

    def _edit(self, chat_id: int | str, message_id: int, message: Message) -> TelegramMethod[Any]:
        # An empty keyboard is sent explicitly, since it is not certain that omitting it removes the old one.
        keyboard = _markup(message.buttons) or InlineKeyboardMarkup(inline_keyboard=[])
        common: dict[str, Any] = {"chat_id": chat_id, "message_id": message_id, "reply_markup": keyboard}
        if message.attachments:
            return EditMessageMedia(media=self._media(message.attachments[0], message.text), **common)
        if message.in_caption or message.document is not None:
            return EditMessageCaption(**self._caption(message.text), **common)
        return EditMessageText(**self._text(message.text), **common)

    def _media(self, attachment: Attachment, caption: Text) -> InputMediaPhoto | InputMediaDocument:
        if attachment.type is MediaType.PHOTO:
            return InputMediaPhoto(media=self._source(attachment), **self._caption(caption))
        return InputMediaDocument(media=self._source(attachment), **_AS_IT_IS, **self._caption(caption))

    def _source(self, attachment: Attachment) -> InputFile | str:
        if known := attachment.file_id or attachment.url:
            return known
        assert self._read_file is not None
        return _StoredFile(attachment, self._read_file)

    def _text(self, text: Text) -> dict[str, Any]:
        words, entities, parse_mode = self._wire_form(text)
        return {"text": words, "entities": entities, "parse_mode": parse_mode, "link_preview_options": _NO_PREVIEW}

    def _caption(self, text: Text) -> dict[str, Any]:
        words, entities, parse_mode = self._wire_form(text)
        return {"caption": words or None, "caption_entities": entities, "parse_mode": parse_mode}

    def _wire_form(self, text: Text) -> tuple[str, list[MessageEntity] | None, str | None]:
        if not text.entities:
            return text.text, None, None
        if self._as_markdown:
            return to_markdown_v2(text), None, "MarkdownV2"
        return text.text, [MessageEntity(**_entity(each)) for each in text.entities], None


def captioned(message: Message) -> int:
    """The position of the attachment that has the caption, so that it shows under all of an album."""
    return 0 if message.attachments[0].type is MediaType.PHOTO else len(message.attachments) - 1


def _markup(buttons: Keyboard) -> InlineKeyboardMarkup | None:
    rows = [[InlineKeyboardButton(**_button(each)) for each in row] for row in buttons]
    return InlineKeyboardMarkup(inline_keyboard=rows) if rows else None


def _button(button: Button) -> dict[str, Any]:
    return _given(text=button.label, url=button.url, callback_data=button.data)


def _reply(message_id: int) -> dict[str, Any]:
    """The person may have deleted that message, and is to get this one all the same."""
    return {"message_id": message_id, "allow_sending_without_reply": True}


def _entity(e: Entity) -> dict[str, Any]:
    return _given(type=e.type, offset=e.offset, length=e.length, url=e.url, language=e.language)


def _given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
