"""One chat of one bot: who may write in it, and what it holds."""

from dataclasses import dataclass, field

from sandbox.errors import BadRequest, Forbidden, Undelivered
from sandbox.records import Json, Message, Press

FIRST_SUPERGROUP_ID = -1_000_000_000_000
GENERAL_TOPIC = 1
BOT_STATUSES = ("administrator", "member", "restricted", "left", "kicked")
# For each type of message, the right that it takes and its name in a refusal.
RIGHTS = {
    "text": ("can_send_messages", "text messages"),
    "rich_message": ("can_send_messages", "the rich message"),
    "location": ("can_send_messages", "locations"),
    "venue": ("can_send_messages", "venues"),
    "contact": ("can_send_messages", "contacts"),
    "photo": ("can_send_photos", "photos"),
    "document": ("can_send_documents", "documents"),
    "video": ("can_send_videos", "videos"),
    "audio": ("can_send_audios", "music"),
    "voice": ("can_send_voice_notes", "voice notes"),
    "video_note": ("can_send_video_notes", "video notes"),
    "poll": ("can_send_polls", "polls"),
    "animation": ("can_send_other_messages", "animations"),
    "sticker": ("can_send_other_messages", "stickers"),
    "dice": ("can_send_other_messages", "dice"),
}
DRAFT_SECONDS = 30


@dataclass(slots=True)
class Chat:
    id: int
    title: str
    topic_is_open: dict[int, bool] = field(default_factory=dict)
    # The status of each of a group's administrators. Everyone else counts as a member.
    admins: dict[int, str] = field(default_factory=dict)
    # One of BOT_STATUSES. A person who blocks the bot makes it "kicked".
    bot_status: str = "member"
    is_channel: bool = False
    # An administrator's right in a channel.
    bot_can_post: bool = True
    # The rights, of those in RIGHTS, that only an administrator has.
    forbidden: frozenset[str] = frozenset()
    username: str | None = None
    upgraded_to: int | None = None
    messages: dict[int, Message] = field(default_factory=dict)
    history: list[Message] = field(default_factory=list)
    pinned_ids: set[int] = field(default_factory=set)
    ephemeral: dict[int, Message] = field(default_factory=dict)
    draft: Message | None = None
    # By message, the buttons that edits took away, which a slow phone may still show.
    removed_buttons: dict[int, dict[str, Json]] = field(default_factory=dict)
    typing_until: float = 0
    # The bot's latest answer to a button press: the id of that press, the text, and whether it is an alert.
    toast: tuple[str, str, bool] | None = None
    latest_press: Press | None = None
    revision: int = 0
    # Orders the bots of one group by their latest messages, even while the clock stands still. 0 before the first.
    spoke: int = 0

    @property
    def type(self) -> str:
        if self.id > 0:
            return "private"
        if self.is_channel:
            return "channel"
        return "supergroup" if self.topic_is_open or self.username or self.id <= FIRST_SUPERGROUP_ID else "group"

    @property
    def shut_out(self) -> bool:
        return self.bot_status in ("left", "kicked")

    @property
    def lacks_right_to_post(self) -> bool:
        return self.is_channel and not (self.bot_status == "administrator" and self.bot_can_post)

    @property
    def next_message_id(self) -> int:
        return len(self.messages) + 1

    @property
    def pins(self) -> list[Message]:
        """Oldest first, by when they were sent and not by when they were pinned."""
        return [self.messages[each] for each in sorted(self.pinned_ids)]

    def live_draft(self, now: float) -> Message | None:
        return self.draft if self.draft and now - self.draft.at < DRAFT_SECONDS else None

    def existing(self, message_id: int, role: str) -> Message:
        if (message := self.standing(message_id)) is None:
            raise BadRequest(f"message {role} not found")
        return message

    def standing(self, message_id: object) -> Message | None:
        message = self.messages.get(message_id) if isinstance(message_id, int) else None
        return None if message is None or message.deleted else message

    def check_readable(self) -> None:
        if self.type in ("supergroup", "channel") and (self.bot_status == "kicked" or not self.username):
            self.check_membership()

    def check_membership(self) -> None:
        if self.id < 0 and self.bot_status == "kicked":
            raise Forbidden(f"bot was kicked from the {self.type} chat")
        if self.bot_status == "left":
            raise Forbidden(f"bot is not a member of the {self.type} chat")

    def check_not_upgraded(self) -> None:
        if self.upgraded_to is not None:
            raise BadRequest("group chat was upgraded to a supergroup chat", {"migrate_to_chat_id": self.upgraded_to})

    def check_not_blocked(self) -> None:
        if self.id > 0 and self.shut_out:
            raise Undelivered("USER_IS_BLOCKED")

    def check_access(self) -> None:
        self.check_not_upgraded()
        self.check_membership()
        self.check_not_blocked()

    def check_right_to_post(self) -> None:
        if self.lacks_right_to_post:
            raise BadRequest("need administrator rights in the channel chat")

    def check_right_to_send(self, kind: str) -> None:
        self.check_right_to_post()
        if not self.allows(kind):
            raise BadRequest(f"not enough rights to send {RIGHTS[kind][1]} to the chat")

    def allows(self, kind: str) -> bool:
        return RIGHTS[kind][0] not in self.forbidden or self.bot_status == "administrator"

    def checked_topic(self, thread_id: int | None) -> int | None:
        """The topic that a message lands in. A group that is no forum ignores the wish, and does not say so."""
        if thread_id is None or (self.id < 0 and not self.topic_is_open):
            return None
        if thread_id == GENERAL_TOPIC or thread_id not in self.topic_is_open:
            raise BadRequest("message thread not found")
        if not self.topic_is_open[thread_id]:
            raise BadRequest("TOPIC_CLOSED")
        return thread_id

    def user_json(self, user_id: int, language_code: str = "en") -> Json:
        name = self.title if user_id == self.id else f"User {user_id}"
        user = {"id": user_id, "is_bot": False, "first_name": name}
        if user_id == self.id and self.username:
            user["username"] = self.username
        return user | {"language_code": language_code} if language_code else user

    def as_json(self) -> Json:
        chat: Json = {"id": self.id, "type": self.type, "first_name" if self.id > 0 else "title": self.title}
        if self.username:
            chat["username"] = self.username
        if self.topic_is_open and self.id < 0:
            chat["is_forum"] = True
        return chat
