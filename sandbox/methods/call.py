"""One call to the Bot API, and the reading of the parameters that several methods share."""

from dataclasses import dataclass, replace

from sandbox.errors import BadRequest
from sandbox.records import File, Json, Message
from sandbox.state.chat import Chat
from sandbox.state.world import BotState
from sandbox.text.cleaning import MAX_CAPTION, MAX_TEXT, cleaned, parsed

Text = tuple[str, list[Json]]


@dataclass(frozen=True, slots=True)
class Media:
    """A file as the bot asked for it: an upload, or a file's id or URL."""

    kind: str
    source: File | str
    caption: Text
    # Telegram may turn a document into something else, going by what it holds.
    detects_type: bool


@dataclass(frozen=True, slots=True)
class Call:
    bot: BotState
    params: Json
    now: float

    def string(self, name: str) -> str:
        return str(self.params.get(name, ""))

    def integer(self, name: str) -> int:
        value = self.params.get(name)
        return value if isinstance(value, int) else 0

    def chat(self) -> Chat:
        return self.bot.writable_chat(self.params.get("chat_id"))

    def any_chat(self) -> Chat:
        """The chat, whether or not the bot may write to it."""
        return self.bot.find_chat(self.params.get("chat_id"))

    def text(self) -> Text:
        if not self.string("text"):
            raise BadRequest("message text is empty")
        return parsed(self.string("text"), self.string("parse_mode"), self.params.get("entities"))

    def caption(self) -> Text:
        return parsed(self.string("caption"), self.string("parse_mode"), self.params.get("caption_entities"))

    def media(self, kind: str) -> Media:
        source = self._source(self.params.get(kind))
        if source is None:
            raise BadRequest(f"there is no {kind} in the request")
        return Media(kind, source, self.caption(), not self.params.get("disable_content_type_detection"))

    def input_media(self, given: object) -> Media:
        if not isinstance(given, dict):
            raise BadRequest("can't parse InputMedia: expected an Object")
        item = replace(self, params=given)
        if (kind := item.string("type")) not in ("photo", "document"):
            raise BadRequest(f'can\'t parse InputMedia: type "{kind}" is unsupported')
        source = self._source(given.get("media"))
        if source is None:
            raise BadRequest("can't parse InputMedia: media not found")
        return Media(kind, source, item.caption(), not given.get("disable_content_type_detection"))

    def commit(self, chat: Chat, *messages: Message) -> list[Json]:
        if self.bot.flood:
            self.bot.flood.admit(chat.id, self.now, len(messages))
        for message in messages:
            self.bot.store(chat, message)
        return [chat.message_json(message, self.bot.user) for message in messages]

    def _source(self, given: object) -> File | str | None:
        if isinstance(given, str) and given.startswith("attach://"):
            upload = self.params.get(given.removeprefix("attach://"))
            return upload if isinstance(upload, File) else None
        return given if given and isinstance(given, File | str) else None


def with_file(message: Message, file: File) -> Message:
    if file.type == "sticker":
        message = replace(message, text="", entities=[])
    return (
        replace(message, photo=file, document=None)
        if file.type == "photo"
        else replace(message, photo=None, document=file)
    )


def final_text(given: Text, *, too_long: str) -> Text:
    text, entities = cleaned(*given)
    if not text:
        raise BadRequest("text must be non-empty")
    if len(text) > MAX_TEXT:
        raise BadRequest(too_long)
    return text, entities


def final_caption(given: Text, *, too_long: str) -> Text:
    text, entities = cleaned(*given)
    if len(text) > MAX_CAPTION:
        raise BadRequest(too_long)
    return text, entities
