"""The methods of the Bot API that write to a chat, and so are stored. Every other method passes straight through."""

from dataclasses import dataclass
from enum import Enum, auto

from domain.states import Operation

SEND_MESSAGE, SEND_DOCUMENT, SEND_ALBUM = "sendMessage", "sendDocument", "sendMediaGroup"


class Answer(Enum):
    """What Telegram answers with."""

    MESSAGE = auto()
    MESSAGES = auto()
    ID = auto()
    IDS = auto()
    TRUE = auto()
    # Something that only Telegram can know, such as a poll's id or a throw of the dice.
    OWN = auto()


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    answer: Answer
    operation: Operation = Operation.SEND
    # The parameters that hold its words and its file.
    text: str | None = None
    file: str | None = None
    # It replaces all that an earlier call of the same method did to that message.
    overwrites: bool = False

    @property
    def posts(self) -> bool:
        return self.operation is Operation.SEND

    @property
    def is_paced(self) -> bool:
        """Telegram limits a chat's messages and edits, and not its pins, reactions and deletions."""
        return self.answer is not Answer.TRUE

    @property
    def can_ring(self) -> bool:
        return self.posts or self.name == "pinChatMessage"


def _send(what: str, *, text: str | None = None, file: str | None = None) -> Method:
    return Method(f"send{what}", Answer.MESSAGE, text=text, file=file)


def _edit(what: str, *, text: str | None = None) -> Method:
    return Method(f"editMessage{what}", Answer.MESSAGE, Operation.EDIT, text=text, overwrites=True)


_MARKS = "pinChatMessage unpinChatMessage unpinAllChatMessages unpinAllForumTopicMessages"
_MARKS += " unpinAllGeneralForumTopicMessages setMessageReaction deleteMessageReaction"
_ALL = (
    _send("Message", text="text"),
    *(_send(each.title(), text="caption", file=each) for each in ("photo", "document", "video", "animation")),
    *(_send(each.title(), text="caption", file=each) for each in ("audio", "voice")),
    _send("LivePhoto", text="caption", file="live_photo"),
    _send("Sticker", file="sticker"),
    _send("VideoNote", file="video_note"),
    _send("PaidMedia", text="caption"),
    *map(_send, ("Location", "Venue", "Contact", "RichMessage", "Checklist", "Invoice", "Game")),
    Method(SEND_ALBUM, Answer.MESSAGES),
    Method("sendPoll", Answer.OWN),
    Method("sendDice", Answer.OWN),
    Method("forwardMessage", Answer.MESSAGE),
    Method("forwardMessages", Answer.IDS),
    Method("copyMessage", Answer.ID, text="caption"),
    Method("copyMessages", Answer.IDS),
    _edit("Text", text="text"),
    _edit("Caption", text="caption"),
    *map(_edit, ("ReplyMarkup", "LiveLocation", "Checklist")),
    # A later call may use the id of its file, so it is never left out.
    Method("editMessageMedia", Answer.MESSAGE, Operation.EDIT),
    Method("stopMessageLiveLocation", Answer.MESSAGE, Operation.EDIT),
    Method("stopPoll", Answer.OWN, Operation.EDIT),
    *(Method(each, Answer.TRUE, Operation.EDIT) for each in _MARKS.split()),
    Method("deleteMessage", Answer.TRUE, Operation.DELETE),
    Method("deleteMessages", Answer.TRUE, Operation.DELETE),
)
# By the name in lower case, since Telegram takes any case.
STORED = {each.name.lower(): each for each in _ALL}
