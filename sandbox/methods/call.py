"""One call to the Bot API, and the reading of the parameters that several methods share."""

from dataclasses import dataclass, replace

from sandbox.errors import BadRequest
from sandbox.records import File, Json, Message
from sandbox.server.params import INTEGER
from sandbox.state.chat import Chat
from sandbox.state.files import ATTRIBUTES
from sandbox.state.message_json import message_json
from sandbox.state.world import BotState
from sandbox.text.cleaning import MAX_CAPTION, MAX_TEXT, cleaned, parsed

Text = tuple[str, list[Json]]

MAX_MESSAGE_IDS = 100
INPUT_MEDIA_TYPES = ("photo", "video", "animation", "audio", "document")
WITHOUT_CAPTION = ("sticker", "video_note")


@dataclass(frozen=True, slots=True)
class Media:
    """A file as the bot asked for it: an upload, or a file's id or URL."""

    kind: str
    source: File | str
    caption: Text
    attributes: Json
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
        return as_integer(self.params.get(name))

    def required(self, name: str) -> str:
        if not self.string(name):
            raise BadRequest(f'parameter "{name}" is required')
        return self.string(name)

    def given(self, *names: str) -> Json:
        """Those of these optional strings that are not empty."""
        return {name: self.string(name) for name in names if self.string(name)}

    def message_ids(self) -> list[int]:
        given = self.params.get("message_ids")
        if not given:
            raise BadRequest("message identifiers are not specified")
        if not isinstance(given, list):
            raise BadRequest("expected an Array of message identifiers")
        if len(given) > MAX_MESSAGE_IDS:
            raise BadRequest("too many message identifiers specified")
        ids = [as_integer(each) for each in given]
        if min(ids) <= 0:
            raise BadRequest("invalid message identifier specified")
        return ids

    def within(self, params: Json) -> "Call":
        """For reading an object inside this call."""
        return replace(self, params=params)

    def chat(self) -> Chat:
        return self.bot.writable_chat(self.params.get("chat_id"))

    def any_chat(self) -> Chat:
        """The chat, whether or not the bot may write to it."""
        return self.bot.find_chat(self.params.get("chat_id"))

    def target(self, chat: Chat, role: str) -> Message:
        """The message that the call acts on. `role` goes into the refusal, as in "message to edit not found"."""
        if "ephemeral_message_id" not in self.params:
            return chat.existing(self.integer("message_id"), role)
        message = chat.ephemeral.get(self.integer("ephemeral_message_id"))
        if message is None or message.deleted or message.receiver_id != self.integer("receiver_user_id"):
            raise BadRequest(f"message {role} not found")
        return message

    def text(self) -> Text:
        if not self.string("text"):
            raise BadRequest("message text is empty")
        return parsed(self.string("text"), self.string("parse_mode"), self.params.get("entities"))

    def caption(self) -> Text:
        return parsed(self.string("caption"), self.string("parse_mode"), self.params.get("caption_entities"))

    def formatted(self, name: str) -> Text:
        """A lesser text, such as a poll's question, whose markup is given in parameters named after it."""
        return cleaned(
            *parsed(self.string(name), self.string(f"{name}_parse_mode"), self.params.get(f"{name}_entities"))
        )

    def media(self, kind: str) -> Media:
        source = self._source(self.params.get(kind))
        if source is None:
            raise BadRequest(f"there is no {kind.replace('_', ' ')} in the request")
        return self._described(kind, source)

    def input_media(self, given: object, kind: str | None = None) -> Media:
        """`kind` is given where the place of the object settles its type."""
        if not isinstance(given, dict):
            raise BadRequest("can't parse InputMedia: expected an Object")
        item = self.within(given)
        if kind is None:
            kind = item.string("type")
            if kind not in INPUT_MEDIA_TYPES:
                raise BadRequest(f'can\'t parse InputMedia: type "{kind}" is unsupported')
        source = self._source(given.get("media"))
        if source is None:
            raise BadRequest("can't parse InputMedia: media not found")
        return item._described(kind, source)

    def file(self, media: Media) -> File:
        return self.bot.files.accept(media.kind, media.source, media.attributes, media.detects_type)

    def commit(self, chat: Chat, *messages: Message) -> list[Json]:
        if self.bot.flood:
            self.bot.flood.admit(chat.id, self.now, len(messages))
        for message in messages:
            self.bot.store(chat, message)
        return [message_json(chat, message) for message in messages]

    def _described(self, kind: str, source: File | str) -> Media:
        attributes = {
            name: (self.string(name) if usual == "" else max(self.integer(name), 0)) or usual
            for name, usual in ATTRIBUTES.get(kind, {}).items()
        }
        return Media(
            kind,
            source,
            caption=("", []) if kind in WITHOUT_CAPTION else self.caption(),
            attributes={name: value for name, value in attributes.items() if value != ""},
            detects_type=not self.params.get("disable_content_type_detection"),
        )

    def _source(self, given: object) -> File | str | None:
        if isinstance(given, str) and given.startswith("attach://"):
            upload = self.params.get(given.removeprefix("attach://"))
            return upload if isinstance(upload, File) else None
        return given if given and isinstance(given, File | str) else None


def as_integer(value: object) -> int:
    """Inside JSON, too, a number may be written as a string. What is no number counts as 0."""
    if isinstance(value, str) and INTEGER.fullmatch(value):
        return int(value)
    return value if isinstance(value, int) else 0


def with_file(message: Message, file: File) -> Message:
    if file.type in WITHOUT_CAPTION:
        message = replace(message, text="", entities=[])
    return replace(message, file=file, content={})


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
