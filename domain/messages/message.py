"""What one request puts into a chat."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from domain.content.attachments import Attachment
from domain.gateway.call import Relay
from domain.states import Operation
from domain.text.formatted import Entity, Text
from domain.text.locales import DEFAULT_LOCALE


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    url: str | None = None
    data: str | None = None
    # It is no part of the event's action, and so outlasts that.
    stays: bool = False
    # Its URL opens as a Mini App, where the chat allows that.
    is_app: bool = False
    style: str | None = None


Keyboard = tuple[tuple[Button, ...], ...]


@dataclass(frozen=True, slots=True)
class LocalTime:
    """A stretch of the text, in UTF-16 units, that each reader's app may show in their own zone."""

    offset: int
    length: int
    unix_time: int


@dataclass(frozen=True, slots=True)
class Message:
    text: Text
    buttons: Keyboard = ()
    silent: bool = False
    # The content of a file to attach, whose caption `text` then is.
    document: str | None = None
    # The id of the message that this one replaces.
    edits: int | None = None
    # The id of the message that it answers.
    reply_to: int | None = None
    paid: bool = False
    # Its first link gets a preview.
    preview: bool = False
    # It cannot be forwarded or saved.
    protected: bool = False
    times: tuple[LocalTime, ...] = ()
    # A one-line summary, for a channel that has subjects.
    subject: str | None = None
    # The reader's locale, for a channel that adds words of its own.
    locale: str = DEFAULT_LOCALE
    # Files of one type, whose caption `text` then is. It may be empty.
    attachments: tuple[Attachment, ...] = ()
    # True if the message that it edits is a photo or a document, whose caption then changes.
    in_caption: bool = False
    # The ids of messages to delete. It then puts nothing into the chat.
    deletes: tuple[int, ...] = ()
    # With `edits`: it pins that message, and changes nothing in it.
    pins: bool = False
    # For a message about alerts: the mark of their state.
    shows: str | None = None
    # A call that came through the gateway. If it is set, it takes the place of the fields above.
    relay: Relay | None = None

    @property
    def operation(self) -> Operation:
        if self.relay is not None:
            return self.relay.traits.operation
        if self.pins:
            return Operation.PIN
        return Operation.DELETE if self.deletes else Operation.SEND if self.edits is None else Operation.EDIT

    @property
    def weight(self) -> int:
        """How many messages Telegram counts it as."""
        return max(len(self.attachments), 1) if self.relay is None else self.relay.count

    @property
    def weight_in_chat(self) -> int:
        return self.weight if self.relay is None or self.relay.traits.is_paced else 0

    @property
    def media(self) -> tuple[Attachment, ...]:
        """What a refusal of an attachment can be of."""
        return self.attachments if self.relay is None else self.relay.media

    @property
    def uploads(self) -> tuple[Attachment, ...]:
        return self.attachments if self.relay is None else tuple(file for _, file in self.relay.files)


def text_from_json(stored: Mapping[str, Any]) -> Text:
    return Text(stored["text"], tuple(Entity(**entity) for entity in stored["entities"]))


def message_from_json(stored: Mapping[str, Any]) -> Message:
    buttons = tuple(tuple(Button(**button) for button in row) for row in stored["buttons"])
    return Message(
        text_from_json(stored["text"]),
        buttons,
        stored["silent"],
        stored["document"],
        stored["edits"],
        subject=stored.get("subject"),
    )
