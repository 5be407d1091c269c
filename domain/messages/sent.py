"""What stands in a chat, and how a newer version takes its place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum

from domain.alerts.state import Alert
from domain.gateway.methods import SEND_MESSAGE
from domain.messages.message import Message
from domain.senders.channels import channel_of
from domain.senders.routes import NO_DELIVERY
from domain.text.splitting import MAX_CAPTION_UNITS

# Kept free in a message with an action, for the line that says what became of that.
NOTICE_ROOM = 100
# An edit that was never confirmed may still be applied after a later one. So that one is repeated, after this long.
STRAGGLER_TIME = timedelta(minutes=1)


class Form(StrEnum):
    TEXT = "text"
    # A file or an album, with or without words under it.
    CAPTION = "caption"
    # A text so long that it went as a file.
    FILE = "file"


class Notice(StrEnum):
    """What an edit has made a message say. The first three are what the template `button_gone` is given."""

    WITHDRAWN = "withdrawn"
    CLOSED = "closed"
    LAPSED = "lapsed"
    ANSWERED = "answered"
    TAKEN = "taken"
    RECALLED = "recalled"
    # An edit may or may not have been applied.
    UNKNOWN = "unknown"


class Presence(StrEnum):
    STANDS = "stands"
    REPLACED = "replaced"
    DELETED = "deleted"


@dataclass(frozen=True, slots=True, kw_only=True)
class SentMessage:
    delivery_id: int = NO_DELIVERY
    # What a message of the bridge belongs to instead: the key of a turn, or of a prompt that waits.
    subject: str | None = None
    part: int = 0
    address: str
    thread_id: int | None = None
    message_id: int
    album: tuple[int, ...] = ()
    form: Form | None = None
    # It is the part with the event's buttons, whether or not those have been retired since.
    has_button: bool = False
    notice: Notice | None = None
    state: Presence = Presence.STANDS
    can_edit: bool = True
    can_delete: bool = True
    to_pin: bool = False
    is_protected: bool = False
    # The alerts that it is about, as they stand now, and the mark of how it shows them.
    alerts: tuple[Alert, ...] | None = None
    shows: str | None = None


def form_of(message: Message) -> Form:
    if message.document is not None:
        return Form.FILE
    has_file = message.attachments or (message.relay and message.relay.method != SEND_MESSAGE)
    return Form.CAPTION if has_file or message.in_caption else Form.TEXT


def form_after_edit(before: Form | None, edit: Message | None, *, is_confirmed: bool) -> Form | None:
    """None where a text may or may not have become a caption. `edit` is None if its worker never reported."""
    if edit is not None and (is_confirmed or form_of(edit) is before):
        return form_of(edit)
    return None if before is Form.TEXT else before


def as_edit_of(
    sent: SentMessage, parts: Sequence[Message], address: str, thread_id: int | None, *, channel: str
) -> Message | None:
    """A new version as an edit of the last, which was one message. None if it has to go as a new message."""
    new = parts[0]
    if (
        not channel_of(channel).replaces_messages
        or sent.state is not Presence.STANDS
        or not sent.can_edit
        or sent.address != address
    ):
        return None
    # A chat that ignored the topic is on record without one.
    if sent.thread_id not in (None, thread_id):
        return None
    if len(parts) > 1 or len(new.attachments) > 1 or sent.album or Form.FILE in (sent.form, form_of(new)):
        return None
    # No edit can protect a message, or make it a voice message.
    if (new.protected and not sent.is_protected) or not all(each.type.can_be_edited_in for each in new.attachments):
        return None
    # Nothing turns a photo or a document into a text, so the file stays above the new words.
    in_caption = sent.form is Form.CAPTION
    if in_caption and new.text.units + NOTICE_ROOM * bool(new.buttons) > MAX_CAPTION_UNITS:
        return None
    return replace(new, edits=sent.message_id, in_caption=in_caption)
