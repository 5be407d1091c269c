"""Reads what a person wrote out of Telegram's message. No I/O."""

from bot.incoming.update import File, Message
from domain.bridge.prompt import with_targets
from domain.bridge.rich_messages import checklist_text, rich_text
from domain.json_values import at
from domain.replies.message import Received, ReceivedFile, file_name

# Each sort's name and media type, where Telegram gives none. An animation comes as a document too, so it is first.
_FILES = {
    "photo": ("photo.jpg", "image/jpeg"),
    "animation": ("animation.mp4", "video/mp4"),
    "video": ("video.mp4", "video/mp4"),
    "video_note": ("video.mp4", "video/mp4"),
    "voice": ("voice.ogg", "audio/ogg"),
    "audio": ("audio.mp3", "audio/mpeg"),
    "document": ("file", "application/octet-stream"),
}
# A message with none of these is one of Telegram's own notices, such as that of a pin.
_WRITTEN = frozenset(
    {*_FILES, "text", "caption", "rich_message", "checklist", "sticker", "location", "venue", "contact", "poll", "dice"}
    | {"game", "story", "invoice", "paid_media", "giveaway", "giveaway_winners", "live_photo"}
)


def read(message: Message) -> Received | None:
    """None for a service message."""
    if not message.has_any(_WRITTEN):
        return None
    answered = message.reply_to_message
    return Received(
        message_id=message.message_id,
        text=_storable(_text(message)),
        file=_file(message),
        album=_storable(message.media_group_id) or None,
        replies_to=answered.message_id if answered else None,
    )


def _text(message: Message) -> str:
    more = message.model_extra or {}

    def line(sign: str, *values: object) -> str:
        given = [str(each) for each in values if isinstance(each, str | int | float)]
        return f"{sign} {', '.join(given)}" if given else ""

    entities = message.entities or message.caption_entities or ()
    links = [(each.offset, each.length, _storable(each.url)) for each in entities if each.url]
    place = [at(more, "venue", name) for name in ("title", "address")]
    return (
        with_targets(message.text or message.caption or "", links)
        or rich_text(more.get("rich_message"))
        or checklist_text(more.get("checklist"))
        or line("📍", *place, at(more, "location", "latitude"), at(more, "location", "longitude"))
        or line("👤", *(at(more, "contact", name) for name in ("first_name", "last_name", "phone_number")))
        or line("", at(more, "sticker", "emoji")).strip()
    )


def _file(message: Message) -> ReceivedFile | None:
    for type, (name, media_type) in _FILES.items():
        found: File | list[File] | None = getattr(message, type)
        if found:
            file = max(found, key=lambda size: size.width) if isinstance(found, list) else found
            return ReceivedFile(
                telegram_file_id=_storable(file.file_id),
                type=type,
                name=file_name(_storable(file.file_name), name),
                media_type=_storable(file.mime_type)[:200] or media_type,
                size=file.file_size or None,
            )
    return None


def _storable(text: str | None) -> str:
    return (text or "").replace("\0", "").encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
