"""A message as the method of the Bot API that sends, edits or deletes it."""

import unicodedata
from collections.abc import AsyncGenerator
from dataclasses import asdict
from typing import Any

from aiogram import Bot
from aiogram.methods import (
    DeleteMessages,
    EditMessageCaption,
    EditMessageMedia,
    EditMessageText,
    PinChatMessage,
    SendAnimation,
    SendAudio,
    SendDocument,
    SendLocation,
    SendMediaGroup,
    SendMessage,
    SendPhoto,
    SendVideo,
    SendVoice,
    TelegramMethod,
)
from aiogram.types import (
    BufferedInputFile,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputFile,
    InputMediaAnimation,
    InputMediaAudio,
    InputMediaDocument,
    InputMediaPhoto,
    InputMediaVideo,
    LinkPreviewOptions,
    ReplyParameters,
)
from pydantic_core import to_json
from yarl import URL

from domain.content.attachments import Attachment, MediaType, ReadFile
from domain.messages.message import Button, Keyboard, Message
from domain.senders.routes import is_group
from domain.text.formatted import Entity, Text
from domain.text.markdown_v2 import to_markdown_v2

# A forum's General topic has this id, and Telegram refuses a request that names it.
GENERAL_TOPIC = 1
# Fetching a preview could use up a one-time link before the person has opened it.
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
# Telegram would make a sticker of a .webp, which shows no caption, and an animation of a .gif.
_AS_IT_IS: dict[str, Any] = {"disable_content_type_detection": True}
# The method that sends one, what stands for it in an album or an edit, and the fields that both take.
_FILES: dict[MediaType, tuple[Any, Any, dict[str, Any]]] = {
    MediaType.PHOTO: (SendPhoto, InputMediaPhoto, {}),
    MediaType.VIDEO: (SendVideo, InputMediaVideo, {"supports_streaming": True}),
    MediaType.ANIMATION: (SendAnimation, InputMediaAnimation, {}),
    MediaType.AUDIO: (SendAudio, InputMediaAudio, {}),
    MediaType.VOICE: (SendVoice, None, {}),
    MediaType.DOCUMENT: (SendDocument, InputMediaDocument, _AS_IT_IS),
}
# The weekday, the long date and the short time.
_TIME_FORMAT = "wDt"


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
            "protect_content": message.protected or None,
            "reply_parameters": message.reply_to and ReplyParameters(**_reply(message.reply_to)),
        }
        album = message.attachments
        if len(album) > 1:
            captions = [message if place == captioned(message) else Message(Text("")) for place in range(len(album))]
            return SendMediaGroup(media=list(map(self._media, album, captions)), **common)
        common["reply_markup"] = _markup(message.buttons, chat_id)
        if album and (point := album[0].point):
            return SendLocation(latitude=point[0], longitude=point[1], **common)
        if album:
            send, _, more = _FILES[album[0].type]
            file = {album[0].type.value: self._source(album[0])}
            method: TelegramMethod[Any] = send(**file, **more, **self._caption(message), **common)
            return method
        if message.document is not None:
            whole = BufferedInputFile(message.document.encode(), "message.txt")
            return SendDocument(document=whole, **self._caption(message), **common)
        return SendMessage(**self._text(message), **common)

    def text_form(self, chat_id: int, thread_id: int | None, message: Message) -> bytes:
        """The form that aiogram makes of `method` for a message that is only text."""
        text, entities, parse_mode = self._wire_form(message)
        fields = {"chat_id": str(chat_id), "text": text}
        if parse_mode:
            fields["parse_mode"] = parse_mode
        if entities:
            fields["entities"] = to_json(entities).decode()
        if not message.preview:
            fields["link_preview_options"] = '{"is_disabled":true}'
        if message.buttons:
            rows = [[_button(each, chat_id) for each in row] for row in message.buttons]
            fields["reply_markup"] = to_json({"inline_keyboard": rows}).decode()
        if message.protected:
            fields["protect_content"] = "true"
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
        if message.pins:
            # The message has rung already.
            return PinChatMessage(chat_id=chat_id, message_id=message_id, disable_notification=True)
        # An empty keyboard is sent explicitly, since it is not certain that omitting it removes the old one.
        keyboard = _markup(message.buttons, chat_id) or InlineKeyboardMarkup(inline_keyboard=[])
        common: dict[str, Any] = {"chat_id": chat_id, "message_id": message_id, "reply_markup": keyboard}
        if message.attachments:
            return EditMessageMedia(media=self._media(message.attachments[0], message), **common)
        if message.in_caption or message.document is not None:
            return EditMessageCaption(**self._caption(message), **common)
        return EditMessageText(**self._text(message), **common)

    def _media(self, attachment: Attachment, caption: Message) -> Any:
        _, item, more = _FILES[attachment.type]
        return item(media=self._source(attachment), **more, **self._caption(caption))

    def _source(self, attachment: Attachment) -> InputFile | str:
        if known := attachment.file_id or attachment.url:
            return known
        assert self._read_file is not None
        return _StoredFile(attachment, self._read_file)

    def _text(self, message: Message) -> dict[str, Any]:
        words, entities, parse_mode = self._wire_form(message)
        preview = None if message.preview else _NO_PREVIEW
        return {"text": words, "entities": entities, "parse_mode": parse_mode, "link_preview_options": preview}

    def _caption(self, message: Message) -> dict[str, Any]:
        words, entities, parse_mode = self._wire_form(message)
        return {"caption": words or None, "caption_entities": entities, "parse_mode": parse_mode}

    def _wire_form(self, message: Message) -> tuple[str, list[dict[str, Any]] | None, str | None]:
        text = message.text
        if self._as_markdown and text.entities:
            return to_markdown_v2(text), None, "MarkdownV2"
        times = ({"type": "date_time", "date_time_format": _TIME_FORMAT, **asdict(each)} for each in message.times)
        return text.text, [*map(_entity, text.entities), *times] or None, None


def captioned(message: Message) -> int:
    """The position of the attachment that has the caption, so that it shows under all of an album."""
    is_collage = message.attachments[0].type in (MediaType.PHOTO, MediaType.VIDEO)
    return 0 if is_collage else len(message.attachments) - 1


def _markup(buttons: Keyboard, chat_id: int | str) -> InlineKeyboardMarkup | None:
    rows = [[InlineKeyboardButton(**_button(each, chat_id)) for each in row] for row in buttons]
    return InlineKeyboardMarkup(inline_keyboard=rows) if rows else None


def _button(button: Button, chat_id: int | str) -> dict[str, Any]:
    """A server that is too old for a style ignores it. A Mini App's button would have a group's message refused."""
    if button.is_app and not is_group(chat_id):
        return {"text": button.label, "web_app": {"url": button.url}}
    return _given(text=button.label, style=button.style, url=button.url, callback_data=button.data)


def _reply(message_id: int) -> dict[str, Any]:
    """The person may have deleted that message, and is to get this one all the same."""
    return {"message_id": message_id, "allow_sending_without_reply": True}


def _entity(e: Entity) -> dict[str, Any]:
    return _given(type=e.type, offset=e.offset, length=e.length, url=e.url, language=e.language)


def _given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
