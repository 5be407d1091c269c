"""What the sandbox remembers for a test to inspect."""

import time
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
CALLBACK_ANSWER_SECONDS = 15


@dataclass(slots=True)
class Request:
    """One call to the Bot API. `status` is None until an HTTP answer is given, which may be never."""

    method: str
    params: Json
    chat_id: int | None
    at: float
    status: int | None = None
    description: str | None = None

    @property
    def files(self) -> list["File"]:
        """The files whose bytes came with this call."""
        return [value for value in self.params.values() if isinstance(value, File)]


@dataclass(frozen=True, slots=True)
class File:
    """`type` is its field in a message, such as "voice". Nothing is fetched, so one sent by `url` has no content."""

    name: str
    content: bytes = field(repr=False)
    type: str = "document"
    url: str | None = None
    file_id: str = field(default="", compare=False)
    width: int = field(default=0, compare=False)
    height: int = field(default=0, compare=False)
    # What its sender said of it, such as a duration or a title.
    attributes: Json = field(default_factory=dict, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """A message at one moment: an edit makes a new value. A file's caption is its `text`."""

    message_id: int
    text: str
    at: float
    entities: list[Json] = field(default_factory=list)
    buttons: list[list[Json]] = field(default_factory=list)
    silent: bool = False
    thread_id: int | None = None
    file: File | None = None
    # What it holds in place of a text or a file, as the Bot API's fields: {"dice": {"emoji": "🎲", "value": 4}}.
    content: Json = field(default_factory=dict)
    album: str | None = None
    edits: int = 0
    edited_at: float | None = None
    editable: bool = True
    from_bot: bool = True
    deleted: bool = False
    protected: bool = False
    pinned: bool = False
    # The bot's: an emoji, or a custom emoji's id.
    reaction: str | None = None
    # The id of the message in this chat that it answers, and the part of that which it quotes.
    reply_to: int | None = None
    quote: str | None = None
    # These three are as the Bot API gives them.
    sender: Json = field(default_factory=dict, compare=False, repr=False)
    external_reply: Json | None = None
    forward_origin: Json | None = None
    # An ephemeral message has the `message_id` 0, an id of this kind, and one member of the group who sees it.
    ephemeral_id: int | None = None
    receiver_id: int | None = None

    @property
    def type(self) -> str:
        """The Bot API's field that holds it: "text", "video", "poll", "rich_message" and so on."""
        return self.file.type if self.file else next(iter(self.content), "text")

    @property
    def is_service(self) -> bool:
        return self.type == "pinned_message" or not (self.text or self.file or self.content)

    @property
    def forwarded(self) -> bool:
        return self.forward_origin is not None

    @property
    def photo(self) -> File | None:
        return self.file if self.type == "photo" else None

    @property
    def document(self) -> File | None:
        """Any file but a photo."""
        return None if self.type == "photo" else self.file

    @property
    def location(self) -> Json | None:
        return self.content.get("location")

    @property
    def poll(self) -> Json | None:
        return self.content.get("poll")


@dataclass(slots=True, kw_only=True)
class Press:
    """A press of a callback button. `answer` is None until the bot answers, and empty if it shows nothing."""

    id: str
    chat_id: int
    user_id: int
    message_id: int
    data: str
    at: float
    update_id: int | None = None
    answer: str | None = None
    alert: bool = False
    # Real time, unlike `at`: a test's clock often stands still.
    seconds: float | None = None
    began: float = field(default_factory=time.monotonic, repr=False, compare=False)

    def is_recent(self, now: float) -> bool:
        return now - self.at <= CALLBACK_ANSWER_SECONDS

    def can_be_answered(self, now: float) -> bool:
        return self.answer is None and self.is_recent(now)
