"""The fields of an update that Tellwell reads. Any other may be new, missing or odd without harm."""

from collections.abc import Collection
from contextlib import suppress
from typing import Annotated

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from domain.senders.routes import is_group, is_well_formed_name
from domain.states import Reason
from domain.text.formatted import Text, cleaned
from domain.updates.forwarding import Place
from domain.updates.rights import why_cannot_post

# These only adorn an answer, so one that cannot be read counts as absent.
_Nicety = Annotated[str | None, BeforeValidator(lambda value: value if isinstance(value, str) else None)]
_Count = Annotated[int, BeforeValidator(lambda value: value if type(value) is int and 0 <= value < 2**63 else 0)]


def _or_absent(value: object, read: ValidatorFunctionWrapHandler) -> object:
    with suppress(ValidationError):
        return read(value)
    return None


_IF_READABLE = WrapValidator(_or_absent)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")


class Chat(_Part):
    id: int
    type: _Nicety = None
    username: _Nicety = None

    @property
    def name(self) -> str | None:
        """The address by which a bot can write to it."""
        name = f"@{self.username}".lower()
        return name if self.username and not self.is_private and is_well_formed_name(name) else None

    @property
    def is_private(self) -> bool:
        return not is_group(self.id)


class User(_Part):
    id: int
    is_bot: Annotated[bool, BeforeValidator(lambda value: value is True)] = False
    first_name: _Nicety = None
    username: _Nicety = None
    language_code: _Nicety = None

    @property
    def name(self) -> str | None:
        """One line that can be stored and shown."""
        names = (self.first_name, self.username and f"@{self.username}")
        return next(filter(None, (" ".join(cleaned(Text(name or "")).text.split()) for name in names)), None)


class _InChat(_Part):
    chat: Chat
    message_thread_id: int | None = None
    is_topic_message: bool | None = None

    @property
    def topic(self) -> int | None:
        return self.message_thread_id if self.is_topic_message else None


class Entity(_Part):
    offset: int
    length: int
    url: _Nicety = None


class File(_Part):
    """A file of any sort, or one size of a photo."""

    file_id: str
    file_name: _Nicety = None
    mime_type: _Nicety = None
    file_size: _Count = 0
    width: _Count = 0


class Quote(_Part):
    text: str


class Message(_InChat):
    message_id: _Count = 0
    from_user: User | None = Field(None, alias="from")
    sender_chat: Chat | None = None
    date: _Count = 0
    text: str | None = None
    entities: Annotated[list[Entity] | None, _IF_READABLE] = None
    caption: _Nicety = None
    caption_entities: Annotated[list[Entity] | None, _IF_READABLE] = None
    photo: Annotated[list[File] | None, _IF_READABLE] = None
    document: Annotated[File | None, _IF_READABLE] = None
    animation: Annotated[File | None, _IF_READABLE] = None
    audio: Annotated[File | None, _IF_READABLE] = None
    video: Annotated[File | None, _IF_READABLE] = None
    video_note: Annotated[File | None, _IF_READABLE] = None
    voice: Annotated[File | None, _IF_READABLE] = None
    media_group_id: _Nicety = None
    reply_to_message: Annotated["Message | None", _IF_READABLE] = None
    quote: Annotated[Quote | None, _IF_READABLE] = None
    write_access_allowed: object = None
    migrate_to_chat_id: int | None = None
    migrate_from_chat_id: int | None = None

    def has_any(self, fields: Collection[str]) -> bool:
        return any(field in fields for field in self.model_fields_set)


class PressedMessage(_InChat):
    message_id: int
    date: _Count = 0

    @property
    def is_inaccessible(self) -> bool:
        """Telegram then gives only its chat and its id."""
        return self.date == 0


class CallbackQuery(_Part):
    id: str
    from_user: User = Field(alias="from")
    message: PressedMessage | None = None
    data: str | None = None


class Member(_Part):
    status: str
    can_send_messages: bool | None = None
    can_post_messages: bool | None = None


class MembershipChange(_Part):
    chat: Chat
    date: _Count = 0
    new_chat_member: Member

    @property
    def obstacle(self) -> Reason | None:
        return why_cannot_post(self.new_chat_member.model_dump(), chat_id=self.chat.id, chat_type=self.chat.type)


class Update(_Part):
    update_id: int = 0
    message: Message | None = None
    channel_post: Message | None = None
    callback_query: CallbackQuery | None = None
    my_chat_member: MembershipChange | None = None

    @property
    def place(self) -> Place:
        dated = self.message or self.channel_post or self.my_chat_member
        return Place(dated.date if dated else 0, self.update_id)
