"""What each kind of update means for the notification bot."""

from typing import Any

from aiogram.methods import AnswerCallbackQuery, TelegramMethod
from aiogram.types import CallbackQuery, ChatMemberUpdated, Message, Update

from bot import commands
from bot.incoming import read_command
from bot.visit import Visit
from config import Settings
from db import chats, credentials, dispatch
from db.connection import Conn, now
from domain.states import Reason

ALLOWED_UPDATES = ["message", "channel_post", "callback_query", "my_chat_member"]


class Handlers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __call__(self, conn: Conn, update: Update) -> list[TelegramMethod[Any]]:
        if message := update.message or update.channel_post:
            self._message(conn, message)
        elif update.my_chat_member:
            self._membership(conn, update.my_chat_member)
        elif update.callback_query:
            return [self._press(conn, update.callback_query)]
        return []

    def _visit(self, conn: Conn, chat_id: int, user_id: int | None, thread_id: int | None = None) -> Visit:
        return Visit(
            conn=conn,
            settings=self._settings,
            now=now(conn),
            chat_id=chat_id,
            user_id=user_id,
            thread_id=thread_id,
        )

    def _message(self, conn: Conn, message: Message) -> None:
        sender = message.from_user or message.chat
        topic = message.message_thread_id if message.is_topic_message else None
        visit = self._visit(conn, message.chat.id, sender.id, topic)
        if message.write_access_allowed:
            visit.resume()
        elif message.migrate_to_chat_id or message.migrate_from_chat_id:
            old, new = message.migrate_from_chat_id or visit.chat_id, message.migrate_to_chat_id or visit.chat_id
            chats.migrate(conn, old, new, dispatch.lock(conn).now)
        elif message.text is not None:
            credential = credentials.current(conn)
            command = read_command(message.text, credential["username"] if credential else None)
            if command is None:
                commands.run(visit, None, "")
            elif command.for_this_bot:
                commands.run(visit, command.name, command.argument)
        elif visit.is_private:
            visit.resume()

    def _membership(self, conn: Conn, change: ChatMemberUpdated) -> None:
        visit = self._visit(conn, change.chat.id, change.from_user.id)
        member = change.new_chat_member
        if member.status in ("kicked", "left"):
            chats.pause(conn, visit.chat_id, Reason.BLOCKED if visit.is_private else Reason.KICKED, visit.now)
        elif getattr(member, "can_send_messages", True):
            visit.resume()
        else:
            chats.pause(conn, visit.chat_id, Reason.NO_WRITE_ACCESS, visit.now)

    def _press(self, conn: Conn, query: CallbackQuery) -> AnswerCallbackQuery:
        notice = None
        if query.message is not None:
            visit = self._visit(conn, query.message.chat.id, query.from_user.id)
            notice = commands.press(visit, query.data or "", query.message.message_id)
        return AnswerCallbackQuery(callback_query_id=query.id, text=notice)
