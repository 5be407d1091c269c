"""One chat of one bot: who may write in it, and what it holds."""

from dataclasses import dataclass, field

from sandbox.errors import BadRequest, Forbidden, Undelivered
from sandbox.records import Json, Message, Press
from sandbox.state.files import file_json

FIRST_SUPERGROUP_ID = -1_000_000_000_000
GENERAL_TOPIC = 1
BOT_STATUSES = ("administrator", "member", "restricted", "left", "kicked")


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
    # Of "text", "photo" and "document", those that only an administrator may send.
    forbidden: frozenset[str] = frozenset()
    username: str | None = None
    upgraded_to: int | None = None
    messages: dict[int, Message] = field(default_factory=dict)
    history: list[Message] = field(default_factory=list)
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

    def check_right_to_send(self, kind: str) -> None:
        if self.lacks_right_to_post:
            raise BadRequest("need administrator rights in the channel chat")
        if kind in self.forbidden and self.bot_status != "administrator":
            raise BadRequest(f"not enough rights to send {'text message' if kind == 'text' else kind}s to the chat")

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

    def message_json(self, message: Message, sender: Json) -> Json:
        body: Json = {
            "message_id": message.message_id,
            **({"sender_chat": self.as_json()} if self.is_channel else {"from": sender}),
            "chat": self.as_json(),
            "date": int(message.at),
        }
        if message.text:
            body["caption" if message.file else "text"] = message.text
        if message.entities:
            body["caption_entities" if message.file else "entities"] = message.entities
        if message.buttons:
            body["reply_markup"] = {"inline_keyboard": message.buttons}
        if message.thread_id is not None:
            body |= {"message_thread_id": message.thread_id, "is_topic_message": True}
        if message.edited_at is not None:
            body["edit_date"] = int(message.edited_at)
        if message.album:
            body["media_group_id"] = message.album
        return body | file_json(message.file) if message.file else body
