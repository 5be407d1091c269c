"""One chat of one bot: who may write in it, and what it holds."""

from dataclasses import dataclass, field

from sandbox.errors import BadRequest, Forbidden
from sandbox.records import Json, Message

FIRST_SUPERGROUP_ID = -1_000_000_000_000
GENERAL_TOPIC = 1
ADMIN_RIGHTS = {
    "can_be_edited": False,
    "can_manage_chat": True,
    "can_change_info": True,
    "can_delete_messages": True,
    "can_invite_users": True,
    "can_restrict_members": True,
    "can_pin_messages": True,
    "can_promote_members": False,
    "can_manage_video_chats": True,
    "can_post_stories": False,
    "can_edit_stories": False,
    "can_delete_stories": False,
    "can_send_welcome_messages": False,
}


@dataclass(slots=True)
class ChatState:
    id: int
    title: str
    topic_is_open: dict[int, bool] = field(default_factory=dict)
    # The status of each of a group's administrators. Everyone else counts as a member.
    admins: dict[int, str] = field(default_factory=dict)
    # Blocked by the person, or kicked from the group.
    shut_out: bool = False
    upgraded_to: int | None = None
    messages: dict[int, Message] = field(default_factory=dict)
    typing_until: float = 0
    # The bot's latest answer to a button press, and the id of that press.
    toast: tuple[str, str] | None = None
    revision: int = 0

    @property
    def type(self) -> str:
        if self.id > 0:
            return "private"
        return "supergroup" if self.topic_is_open or self.id <= FIRST_SUPERGROUP_ID else "group"

    @property
    def next_message_id(self) -> int:
        return len(self.messages) + 1

    def check_access(self) -> None:
        if self.upgraded_to is not None:
            raise BadRequest("group chat was upgraded to a supergroup chat", {"migrate_to_chat_id": self.upgraded_to})
        if self.shut_out and self.id > 0:
            raise Forbidden("bot was blocked by the user")
        if self.shut_out:
            raise Forbidden(f"bot was kicked from the {self.type} chat")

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
        return user | {"language_code": language_code} if language_code else user

    def member_json(self, user: Json) -> Json:
        status = self.admins.get(user["id"], "member")
        member: Json = {"user": user, "status": status}
        if status != "member":
            member["is_anonymous"] = False
        return member | ADMIN_RIGHTS if status == "administrator" else member

    def as_json(self) -> Json:
        chat: Json = {"id": self.id, "type": self.type, "first_name" if self.id > 0 else "title": self.title}
        if self.topic_is_open and self.id < 0:
            chat["is_forum"] = True
        return chat

    def message_json(self, message: Message, sender: Json) -> Json:
        body: Json = {
            "message_id": message.message_id,
            "from": sender,
            "chat": self.as_json(),
            "date": int(message.at),
        }
        if message.text:
            body["caption" if message.document else "text"] = message.text
        if message.entities:
            body["caption_entities" if message.document else "entities"] = message.entities
        if message.buttons:
            body["reply_markup"] = {"inline_keyboard": message.buttons}
        if message.thread_id is not None:
            body |= {"message_thread_id": message.thread_id, "is_topic_message": True}
        if message.edited_at is not None:
            body["edit_date"] = int(message.edited_at)
        if message.document:
            file_id = f"file{self.id}_{message.message_id}"
            body["document"] = {
                "file_id": file_id,
                "file_unique_id": file_id,
                "file_name": message.document.name,
                "file_size": len(message.document.content),
            }
        return body


Chat = ChatState  # Its name in 0.1.0.
