"""What each kind of update means for the notification bot."""

from datetime import datetime
from typing import Any

from aiogram.methods import AnswerCallbackQuery, TelegramMethod

from bot.incoming import alerts, choices, commands, reply_reader, subscriptions
from bot.incoming.chat_context import ChatContext
from bot.incoming.members import Members
from bot.incoming.update import CallbackQuery, MembershipChange, Message, Update, User
from bot.incoming.update_queue import Command, NotYet, read_command
from config import Settings
from db.core.connection import Conn, now
from db.senders import chats, credentials, registry
from domain.alerts.buttons import PREFIX as ALERT_BUTTON
from domain.content.choices import is_choice
from domain.senders.routes import DEFAULT_BOT
from domain.updates.forwarding import Place

ALLOWED_UPDATES = ["message", "channel_post", "callback_query", "my_chat_member"]


class Handlers:
    def __init__(self, settings: Settings, bot: str = DEFAULT_BOT, *, is_polled: bool | None = None) -> None:
        """`is_polled` is needed only for a bot that is not in the settings."""
        self.members = Members()
        self._settings, self._bot = settings, bot
        in_settings = (each.is_polled for each in settings.all_bots if each.name == bot)
        self._is_polled = all(in_settings) if is_polled is None else is_polled

    def __call__(self, conn: Conn, update: Update) -> list[TelegramMethod[Any]]:
        place = None if self._is_polled else update.place
        if message := update.message or update.channel_post:
            self._message(conn, message, place)
        elif update.my_chat_member:
            self._membership(conn, update.my_chat_member, place)
        elif update.callback_query:
            # The message that was pressed may be the first to this name, and never have been confirmed.
            if (pressed := update.callback_query.message) and pressed.chat.name:
                chats.learn_name(conn, self._bot, pressed.chat.name, str(pressed.chat.id))
            return [self._press(conn, update.callback_query, place)]
        if (seen := message or update.my_chat_member) and seen.chat.name:
            chats.learn_name(conn, self._bot, seen.chat.name, str(seen.chat.id))
        return []

    def on_choices(self, conn: Conn, updates: list[Update]) -> list[TelegramMethod[Any]]:
        """For presses in different private chats. Raises NotYet unless all are on events' choices."""
        presses, queries, at = [], [], now(conn)
        for update in updates:
            query = update.callback_query
            if query is None or query.message is None or not is_choice(query.data or ""):
                raise NotYet
            where = (query.message.chat.id, query.from_user.id, query.from_user, query.message.topic)
            chat = self._context(conn, None if self._is_polled else update.place, *where, at=at)
            presses.append(choices.Press(chat, query.data or "", query.message.message_id))
            queries.append(query.id)
        notices = zip(queries, choices.press_all(presses), strict=True)
        return [AnswerCallbackQuery(callback_query_id=query_id, text=notice) for query_id, notice in notices]

    def _context(
        self,
        conn: Conn,
        place: Place | None,
        chat_id: int,
        user_id: int,
        user: User | None = None,
        thread_id: int | None = None,
        at: datetime | None = None,
    ) -> ChatContext:
        return ChatContext(
            conn=conn,
            settings=self._settings,
            members=self.members,
            bot=self._bot,
            now=at or now(conn),
            chat_id=chat_id,
            user_id=user_id,
            user=user,
            thread_id=thread_id,
            place=place,
        )

    def _message(self, conn: Conn, message: Message, place: Place | None) -> None:
        author = message.sender_chat or message.from_user or message.chat
        chat = self._context(conn, place, message.chat.id, author.id, message.from_user, message.topic)
        if message.write_access_allowed is not None:
            chat.resume()
        elif message.migrate_to_chat_id or message.migrate_from_chat_id:
            old, new = message.migrate_from_chat_id or chat.chat_id, message.migrate_to_chat_id or chat.chat_id
            chats.migrate(conn, self._bot, str(old), str(new), registry.lock(conn, self._bot).now)
        elif command := self._command_in(conn, message):
            if command.for_this_bot:
                commands.run(chat, command.name, command.argument)
        elif chat.is_private:
            if chat.has_commands and (written := reply_reader.read(message)):
                commands.take_other(chat, written)
            chat.resume()

    def _command_in(self, conn: Conn, message: Message) -> Command | None:
        if message.text is None:
            return None
        credential = credentials.current(conn, self._bot)
        return read_command(message.text, credential["username"] if credential else None)

    def _membership(self, conn: Conn, change: MembershipChange, place: Place | None) -> None:
        chat = self._context(conn, place, change.chat.id, change.chat.id)
        if obstacle := change.obstacle:
            chat.pause(obstacle)
        else:
            chat.resume()

    def _press(self, conn: Conn, query: CallbackQuery, place: Place | None) -> AnswerCallbackQuery:
        notice = None
        if query.message is not None:
            chat = self._context(
                conn, place, query.message.chat.id, query.from_user.id, query.from_user, query.message.topic
            )
            data = query.data or ""
            if subscriptions.is_press(data):
                notice = subscriptions.press(chat, data, query.message.message_id)
            elif data.startswith(ALERT_BUTTON):
                notice = alerts.press(chat, data, query.message.message_id)
            else:
                press = choices.press if is_choice(data) or not chat.has_commands else commands.press
                notice = press(chat, data, query.message.message_id)
        return AnswerCallbackQuery(callback_query_id=query.id, text=notice)
