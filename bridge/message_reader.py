"""Reads one of Telegram's messages as a piece of a request."""

from dataclasses import replace

from bot.incoming.update import Message
from bot.incoming.update_queue import read_command
from bridge.chat import wording
from domain.bridge.answer import MARK
from domain.bridge.events import well_formed
from domain.bridge.prompt import Piece, SentFile, with_targets
from domain.bridge.rich_messages import checklist_text, rich_text
from domain.text.formatted import Text

_UNSUPPORTED = frozenset(
    {"animation", "audio", "contact", "dice", "game", "giveaway", "giveaway_winners", "invoice", "location"}
    | {"paid_media", "poll", "sticker", "story", "venue", "video", "video_note", "voice"}
)
_LONGEST_COMMAND = 250


def piece_of(message: Message, *, prefix: str, username: str | None) -> Piece | None:
    """None for a service message."""
    file, is_unsupported = _file(message), message.has_any(_UNSUPPORTED)
    is_rich = message.has_any(("rich_message", "checklist"))
    if message.text is None and file is None and not is_unsupported and not is_rich:
        return None
    text = _text(message)
    piece = Piece(
        text=text,
        units=Text(well_formed(message.text)).units,
        date=message.date,
        album=message.media_group_id,
        file=file,
        is_unsupported=is_unsupported or (is_rich and not text),
        quote=_quote(message),
    )
    if message.chat.is_private:
        # A paste can be cut just before something that looks like a command, and that must not be carried out.
        is_brief = piece.units <= _LONGEST_COMMAND and "\n" not in piece.text
        return replace(piece, stands_alone=is_rich or (is_brief and meaning(text)[0] != "prompt"))
    request = _for_us(text, prefix, username)
    if request is None:
        return replace(piece, is_for_us=False)
    return replace(piece, text=request or ("" if file else "/help"), stands_alone=True)


def meaning(text: str) -> tuple[str, str]:
    """A command that the bridge does not know may be one of the agent's, so it is passed on."""
    command = read_command(text, None)
    if command is not None and command.name == "start":
        return "help", ""
    if command is not None and command.name in wording.COMMANDS:
        return command.name, command.argument
    return "prompt", text


def _for_us(text: str, prefix: str, username: str | None) -> str | None:
    """In a group: what follows the prefix, or a command that names this bot, as a tap on one sends it."""
    command = read_command(text, username)
    if command is None or not command.for_this_bot:
        return None
    if f"/{command.name}" == prefix:
        return command.argument
    names_us = username is not None and "@" in text.split(maxsplit=1)[0]
    return text if names_us and command.name in (*wording.COMMANDS, "start") else None


def _text(message: Message) -> str:
    more = message.model_extra or {}
    if rich := rich_text(more.get("rich_message")) or checklist_text(more.get("checklist")):
        return well_formed(rich)
    entities = message.entities or message.caption_entities or ()
    links = [(each.offset, each.length, well_formed(each.url)) for each in entities if each.url]
    return with_targets(message.text or message.caption or "", links)


def _quote(message: Message) -> str:
    chosen, answered = message.quote, message.reply_to_message
    if chosen is not None:
        return well_formed(chosen.text)
    return "" if answered is None else _text(answered).removesuffix(MARK)


def _file(message: Message) -> SentFile | None:
    if message.photo:
        # Telegram turns every photo into a JPEG.
        largest = max(message.photo, key=lambda size: size.width)
        return SentFile(largest.file_id, f"photo-{message.message_id}.jpg", "image/jpeg", largest.file_size)
    if document := message.document:
        name, media_type = well_formed(document.file_name), well_formed(document.mime_type)
        return SentFile(document.file_id, name or "file", media_type or "application/octet-stream", document.file_size)
    return None
