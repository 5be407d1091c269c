"""What people do in a chat, and the updates that tell the bot."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sandbox.records import File, Json, Message, Press
from sandbox.state.chat import Chat
from sandbox.state.members import member_json
from sandbox.state.message_json import message_json
from sandbox.state.world import BotState
from sandbox.text.composing import COMMAND, LONGEST_PART, cut, entities_of, units

# Who acts in a group when a test names nobody.
GROUP_MEMBER_ID = 1
# The stand-in that Telegram puts in `from` when an administrator writes as the group.
ANONYMOUS_ADMIN: Json = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}


def usual_user(chat_id: int) -> int:
    return chat_id if chat_id > 0 else GROUP_MEMBER_ID


class Person:
    def __init__(self, bot: BotState, chat_id: int, user_id: int | None, now: float, spoke_last: bool = False) -> None:
        """`spoke_last` is whether this bot was the last bot to write in the chat."""
        self._bot = bot
        self._spoke_last = spoke_last
        self._chat = bot.ensure_chat(chat_id)
        self._now = now
        self._id = user_id or usual_user(chat_id)

    @property
    def _user(self) -> Json:
        """In a group too, they have the name of their private chat."""
        return self._bot.chats.get(self._id, self._chat).user_json(self._id, self._bot.language_of(self._id))

    def speak(self, language_code: str) -> None:
        self._bot.languages[self._id] = language_code

    def type(
        self,
        text: str,
        thread_id: int | None,
        links: Mapping[str, str] | None = None,
        reply_to: int | None = None,
        quote: str | None = None,
        ago: float = 0,
    ) -> int | None:
        if not all(label and label in text and isinstance(url, str) for label, url in (links or {}).items()):
            raise ValueError("A link is a label that the text contains, and its URL")
        self._check_reply(reply_to, quote)
        queued = []
        for part in cut(text) if units(text) > LONGEST_PART else [text]:
            message = self._message(part, entities_of(part, links or {}), thread_id)
            queued.append(self._send(replace(message, at=self._now - ago, reply_to=reply_to, quote=quote), {}))
        return next(filter(None, queued), None)

    def send_files(self, files: Sequence[File], caption: str, thread_id: int | None) -> int | None:
        album, queued = str(secrets.randbits(56)) if len(files) > 1 else None, []
        # The apps put the caption under the first photo, or under the last document.
        captioned = files[0] if files[0].type == "photo" else files[-1]
        for file in files:
            self._bot.files.keep(file)
            text = caption if file is captioned else ""
            message = self._message(text, entities_of(text, {}), thread_id)
            queued.append(self._send(replace(message, file=file, album=album), {}))
        return next(filter(None, queued), None)

    def type_anonymously(self, text: str, thread_id: int | None) -> int | None:
        message = replace(self._message(text, entities_of(text, {}), thread_id), sender=ANONYMOUS_ADMIN)
        return self._send(message, {"sender_chat": self._chat.as_json()})

    def grant_write_access(self) -> int | None:
        self._chat.bot_status = "member"
        return self._post_service({"write_access_allowed": {"from_request": True}})

    def press(self, label: str, message_id: int | None, late: bool = False, inaccessible: bool = False) -> int | None:
        for message in _bot_messages(self._chat, message_id):
            buttons = [button for row in message.buttons for button in row if late or not message.deleted]
            if late:
                buttons[:0] = self._chat.removed_buttons.get(message.message_id, {}).values()
            for button in (button for button in buttons if button["text"] == label):
                if not button.get("callback_data"):
                    raise LookupError(f"The button {label!r} has no callback data, so the bot hears nothing")
                return self.press_data(button["callback_data"], message.message_id, inaccessible)
        raise LookupError(f"No message in chat {self._chat.id} has a button {label!r}")

    def press_data(self, data: str, message_id: int | None, inaccessible: bool = False) -> int | None:
        messages = [message for message in _bot_messages(self._chat, message_id) if not message.deleted]
        message = next((m for m in messages if m.buttons), messages[0] if messages else None)
        press = Press(
            id=str(len(self._bot.presses) + 1),
            chat_id=self._chat.id,
            user_id=self._id,
            message_id=message.message_id if message else message_id or 0,
            data=data,
            at=self._now,
        )
        self._bot.presses[press.id] = self._chat.latest_press = press
        # Date 0 is how Telegram marks a message that the bot can no longer reach.
        gone = {"chat": self._chat.as_json(), "message_id": press.message_id, "date": 0}
        query = {
            "id": press.id,
            "from": self._user,
            "chat_instance": str(self._chat.id),
            "message": message_json(self._chat, message) if message and not inaccessible else gone,
            "data": data,
        }
        press.update_id = self._bot.updates.push({"callback_query": query}, self._now)
        return press.update_id

    def shut_bot_out(self, shut_out: bool) -> int | None:
        if shut_out:
            return self.set_bot_status("kicked")
        # A bot joins a channel only as an administrator.
        return (
            self.set_bot_status("administrator" if self._chat.is_channel else "member") if self._chat.shut_out else None
        )

    def set_bot_status(self, status: str, can_post: bool = True) -> int | None:
        old = member_json(self._chat, self._bot.user)
        self._chat.bot_status, self._chat.bot_can_post = status, can_post
        new = member_json(self._chat, self._bot.user)
        change = {
            "chat": self._chat.as_json(),
            "from": self._user,
            "date": int(self._now),
            "old_chat_member": old,
            "new_chat_member": new,
        }
        return None if new == old else self._bot.updates.push({"my_chat_member": change}, self._now)

    def upgrade(self, new_id: int) -> int | None:
        supergroup = self._bot.ensure_chat(new_id)
        supergroup.title = self._chat.title
        supergroup.admins |= self._chat.admins
        self._chat.upgraded_to = new_id
        return self._post_service({"migrate_to_chat_id": new_id})

    def _post_service(self, fields: Json) -> int | None:
        return self._send(self._message("", [], None), fields)

    def _message(self, text: str, entities: list[Json], thread_id: int | None) -> Message:
        return Message(
            message_id=self._chat.next_message_id,
            text=text,
            at=self._now,
            entities=entities,
            thread_id=thread_id,
            from_bot=False,
            sender=self._user,
        )

    def _send(self, message: Message, fields: Json) -> int | None:
        self._bot.store(self._chat, message)
        if not self._is_heard(message):
            return None
        return self._bot.tell(self._chat, message_json(self._chat, message) | fields, self._now)

    def _is_heard(self, message: Message) -> bool:
        chat, is_service = self._chat, message.is_service
        if not self._bot.privacy or chat.id > 0 or chat.is_channel or chat.bot_status == "administrator" or is_service:
            return True
        if (answered := chat.standing(message.reply_to)) and answered.from_bot:
            return True
        if (command := COMMAND.match(message.text)) is None:
            return False
        return command[1][1:].lower() == self._bot.username.lower() if command[1] else self._spoke_last

    def _check_reply(self, reply_to: int | None, quote: str | None) -> None:
        if reply_to is None and quote is None:
            return
        if (answered := self._chat.standing(reply_to)) is None:
            raise LookupError(f"Chat {self._chat.id} has no message {reply_to} to reply to")
        if quote is not None and not (quote and quote in answered.text):
            raise ValueError("A quote is a part of the message that is answered")


def _bot_messages(chat: Chat, message_id: int | None) -> list[Message]:
    return [m for m in reversed(chat.messages.values()) if m.from_bot and message_id in (None, m.message_id)]
