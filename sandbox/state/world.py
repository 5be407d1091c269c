"""The state of the sandbox. Whoever reads or changes it holds `World.lock`."""

import re
import threading
import time
from collections.abc import Callable

from sandbox.errors import BadRequest
from sandbox.records import Json, Message, Press, Request
from sandbox.script import Script
from sandbox.state.chat import Chat
from sandbox.state.files import Files
from sandbox.state.flood import FloodControl, Limits
from sandbox.state.updates import UpdateQueue
from sandbox.state.webhook import Webhook

TOKEN = re.compile(r"([1-9][0-9]{0,15}):[A-Za-z0-9_-]+")
USERNAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,31}")


def bot_id_of(token: str) -> int | None:
    match = TOKEN.fullmatch(token)
    return int(match[1]) if match else None


class BotState:
    def __init__(self, bot_id: int, token: str, username: str, *, limits: Limits | None, open_chats: bool):
        self.id = bot_id
        self.token = token
        self.former_tokens: list[str] = []
        self.username = username
        self.user: Json = {"id": bot_id, "is_bot": True, "first_name": username, "username": username}
        self.revoked = False
        self.open_chats = open_chats
        self.flood = FloodControl(limits) if limits else None
        self.script = Script()
        self.updates = UpdateQueue()
        # Ordered by activity, the latest last.
        self.chats: dict[int, Chat] = {}
        self.requests: list[Request] = []
        self.message_count = 0
        self.usernames: dict[str, int] = {}
        self.files = Files()
        self.presses: dict[str, Press] = {}
        self.toasts: list[str] = []
        self.commands: list[Json] = []
        self.translated_commands: dict[str, list[Json]] = {}
        self.languages: dict[int, str] = {}
        self.webhook: Webhook | None = None
        # Until a test chooses, getMe says that privacy mode is on, and yet the bot hears everything.
        self.privacy: bool | None = None

    def ensure_chat(self, chat_id: int) -> Chat:
        if chat_id not in self.chats:
            self.chats[chat_id] = Chat(chat_id, f"User {chat_id}" if chat_id > 0 else f"Group {-chat_id}")
        return self.chats[chat_id]

    def name_chat(self, chat: Chat, username: str | None) -> None:
        """A name has one owner, so whoever had it loses it."""
        if username is not None and not USERNAME.fullmatch(username := username.removeprefix("@")):
            raise ValueError("A username is a letter, then up to 31 letters, digits or underscores")
        self.usernames.pop((chat.username or "").lower(), None)
        if username:
            if (owner := self.usernames.get(username.lower())) is not None:
                self.chats[owner].username = None
            self.usernames[username.lower()] = chat.id
        chat.username = username

    def numeric_id(self, chat_id: object) -> int | None:
        """A person's username names no chat."""
        if isinstance(chat_id, str) and chat_id.startswith("@"):
            owner = self.usernames.get(chat_id[1:].lower(), 0)
            return owner if owner < 0 else None
        return chat_id if isinstance(chat_id, int) else None

    def find_chat(self, chat_id: object) -> Chat:
        if chat_id is None or chat_id == "":
            raise BadRequest("chat_id is empty")
        number = self.numeric_id(chat_id)
        if not number or not (number in self.chats or self.open_chats):
            raise BadRequest("chat not found")
        return self.ensure_chat(number)

    def writable_chat(self, chat_id: object) -> Chat:
        chat = self.find_chat(chat_id)
        chat.check_access()
        return chat

    def language_of(self, user_id: int) -> str:
        return self.languages.get(user_id, "en")

    def menu(self, language_code: str) -> list[Json]:
        return self.translated_commands.get(language_code.partition("-")[0].lower()) or self.commands

    def store(self, chat: Chat, message: Message) -> None:
        if message.ephemeral_id:
            chat.ephemeral[message.ephemeral_id] = message
        else:
            if message.from_bot and message.message_id not in chat.messages:
                chat.spoke = time.perf_counter_ns()
            chat.messages[message.message_id] = message
            chat.history.append(message)
            if message.pinned and not message.deleted:
                chat.pinned_ids.add(message.message_id)
            else:
                chat.pinned_ids.discard(message.message_id)
        chat.revision += 1
        self.mark_active(chat)

    def tell(self, chat: Chat, message: Json, now: float) -> int | None:
        """Queue the update about a new message."""
        return self.updates.push({"channel_post" if chat.is_channel else "message": message}, now)

    def mark_active(self, chat: Chat) -> None:
        self.chats[chat.id] = self.chats.pop(chat.id)


class World:
    def __init__(self, *, limits: Limits | None, clock: Callable[[], float], open_chats: bool) -> None:
        self.lock = threading.Condition()
        self.changes = 0
        self.skipped = 0.0
        self.bots: dict[int, BotState] = {}
        self._limits = limits
        self._clock = clock
        self._open_chats = open_chats

    def now(self) -> float:
        return self._clock() + self.skipped

    def spoke_last(self, bot: BotState, chat_id: int) -> bool:
        spoke = {each.id: each.chats[chat_id].spoke for each in self.bots.values() if chat_id in each.chats}
        return 0 < spoke.get(bot.id, 0) == max(spoke.values())

    def changed(self) -> None:
        self.changes += 1
        self.lock.notify_all()

    def add_bot(self, token: str, username: str) -> BotState:
        bot_id = bot_id_of(token)
        if bot_id is None:
            raise ValueError("A token looks like 123456:letters-and-digits")
        with self.lock:
            if bot_id in self.bots:
                raise ValueError(f"Bot {bot_id} exists already; the digits before the colon must differ")
            bot = BotState(bot_id, token, username, limits=self._limits, open_chats=self._open_chats)
            self.bots[bot_id] = bot
            return bot
