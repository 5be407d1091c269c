"""Decides who is admitted, and stores what they ask in the transaction that marks their update handled."""

from dataclasses import dataclass

from aiogram.methods import AnswerCallbackQuery

from bot.incoming import read_command
from bot.update import CallbackQuery, Chat, Message, Update, User
from bridge import wording
from bridge.settings import BridgeSettings
from db.bridge import commands
from db.bridge.chats import ChatKey
from db.connection import Conn
from domain.bridge.events import well_formed

ALLOWED_UPDATES = ["message", "callback_query"]
_MEDIA = frozenset(
    {"animation", "audio", "contact", "dice", "document", "location", "photo", "poll", "sticker", "story"}
    | {"venue", "video", "video_note", "voice"}
)


@dataclass(frozen=True, slots=True)
class TurnedAway:
    chat_id: int
    topic: int | None
    text: str


class Intake:
    def __init__(self, settings: BridgeSettings, bot_id: int) -> None:
        self.username: str | None = None
        self._settings, self._allowlist, self._bot_id = settings, settings.allowlist, bot_id

    def __call__(self, conn: Conn, update: Update) -> list[TurnedAway | AnswerCallbackQuery]:
        if update.callback_query:
            notice = self._press(conn, update.callback_query)
            return [AnswerCallbackQuery(callback_query_id=update.callback_query.id, text=notice)]
        message = update.message
        if message and (refusal := self._message(conn, message)):
            return [TurnedAway(message.chat.id, message.topic, refusal)]
        return []

    def _message(self, conn: Conn, message: Message) -> str | None:
        sender, text, private = message.from_user, message.text, message.chat.is_private
        if sender is None or sender.is_bot:
            return None
        if text is None:
            is_ours = private and message.has_any(_MEDIA)
            return (self._refusal(message.chat, sender) or wording.TEXT_ONLY) if is_ours else None
        if not private:
            prefix = read_command(text, self.username)
            if prefix is None or not prefix.for_this_bot or f"/{prefix.name}" != self._settings.bridge_group_prefix:
                return None
            text = prefix.argument or "/help"
        if refusal := self._refusal(message.chat, sender):
            return refusal
        commands.add(conn, ChatKey(self._bot_id, message.chat.id), message.topic, *_meaning(well_formed(text)))
        return None

    def _press(self, conn: Conn, query: CallbackQuery) -> str | None:
        data, message = query.data or "", query.message
        if message is None:
            return wording.DEAD_BUTTON
        if refusal := self._refusal(message.chat, query.from_user):
            return refusal
        token = data.removeprefix(wording.ACTION)
        meaning = wording.FIXED_BUTTONS.get(data) or (("press", token) if token != data else None)
        if meaning is None:
            return wording.DEAD_BUTTON
        commands.add(conn, ChatKey(self._bot_id, message.chat.id), message.topic, *meaning)
        return None

    def _refusal(self, chat: Chat, sender: User) -> str | None:
        if not self._allowlist.admits(chat_id=chat.id, user_id=sender.id, username=sender.username):
            return wording.refusal(chat_id=chat.id, user_id=sender.id)
        return None if chat.is_private or self._settings.bridge_allow_groups else wording.NO_GROUPS


def _meaning(text: str) -> tuple[str, str]:
    """A command that the bridge does not know may be one of the agent's, so it is passed on."""
    command = read_command(text, None)
    if command is not None and command.name == "start":
        return "help", ""
    if command is not None and command.name in wording.COMMANDS:
        return command.name, command.argument
    return "prompt", text
