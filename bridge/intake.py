"""Decides who is admitted, and stores what they ask in the transaction that marks their update handled."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from aiogram.methods import AnswerCallbackQuery

from bot.incoming.update import CallbackQuery, Chat, Message, Update, User
from bot.outgoing.requests import GENERAL_TOPIC
from bridge.chat import wording
from bridge.context import Identity
from bridge.message_reader import meaning, piece_of
from bridge.settings import BridgeSettings
from db.bridge import commands, pieces, usernames
from db.bridge.pieces import Writer
from db.core.connection import Conn
from db.messages import sent_messages
from db.updates import stored_updates
from domain.bridge.conversation import NO_TOPIC, ConversationKey, without_topic
from domain.bridge.prompt import Piece, continues, joined, may_go_on
from domain.senders.routes import bridge_sender

ALLOWED_UPDATES = ["message", "callback_query"]


@dataclass(frozen=True, slots=True)
class TurnedAway:
    conversation: ConversationKey
    text: str


class Intake:
    def __init__(self, settings: BridgeSettings, bot_id: int, identity: Identity) -> None:
        self._identity = identity
        self._settings, self._allowlist, self._bot_id = settings, settings.allowlist, bot_id

    def __call__(self, conn: Conn, update: Update) -> list[TurnedAway | AnswerCallbackQuery]:
        received_at = stored_updates.received_at(conn, self._bot_id, update.update_id)
        if update.callback_query:
            # A press has no date. Telegram keeps one for only 150 s, so its arrival is near enough.
            notice = self._press(conn, update.callback_query, received_at)
            return [AnswerCallbackQuery(callback_query_id=update.callback_query.id, text=notice)]
        message = update.message
        if message and (refusal := self._message(conn, message, received_at)):
            return [TurnedAway(self._conversation(message.chat, message.topic), refusal)]
        return []

    def complete(self, conn: Conn, writer: Writer) -> None:
        """No more of this person's paste or album is coming."""
        with conn.transaction():
            if taken := pieces.take(conn, writer):
                self._request(conn, writer.conversation, [piece for piece, _ in taken], sent_at=taken[0][1])

    def _conversation(self, chat: Chat, topic: int | None) -> ConversationKey:
        return ConversationKey(self._bot_id, chat.id, NO_TOPIC if topic is None or topic == GENERAL_TOPIC else topic)

    def _message(self, conn: Conn, message: Message, received_at: datetime) -> str | None:
        sender = message.from_user
        piece = piece_of(message, prefix=self._settings.bridge_group_prefix, username=self._identity.username)
        if sender is None or sender.is_bot or piece is None:
            return None
        if refusal := self._refusal(conn, message.chat, sender):
            return refusal if piece.is_for_us else None
        writer = Writer(self._conversation(message.chat, message.topic), sender.id)
        sent_at = datetime.fromtimestamp(piece.date, UTC) if 0 < piece.date < received_at.timestamp() else received_at
        last = pieces.latest(conn, writer)
        if last is not None and continues(last, piece):
            pieces.add(conn, writer, piece, sent_at)
            if not may_go_on(piece):
                self.complete(conn, writer)
            return None
        if last is not None:
            self.complete(conn, writer)
        # The caption that addresses an album to the bot may be on its last item.
        if may_go_on(piece) and (piece.is_for_us or piece.album is not None):
            pieces.add(conn, writer, piece, sent_at)
        else:
            self._request(conn, writer.conversation, [piece], sent_at=sent_at)
        return None

    def _request(self, conn: Conn, conversation: ConversationKey, parts: Sequence[Piece], *, sent_at: datetime) -> None:
        if any(piece.is_for_us for piece in parts):
            text, extras = joined(parts, hears_all=conversation.chat_id > 0 or self._identity.hears_groups)
            name, argument = meaning(text)
            # A file's caption is always a prompt, even if it looks like a command.
            if name != "prompt" and (extras.files or extras.has_unsupported):
                name, argument = "prompt", text
            commands.add(conn, conversation, name, argument, extras=extras, sent_at=sent_at)

    def _press(self, conn: Conn, query: CallbackQuery, sent_at: datetime) -> str | None:
        (data, named_topic), message = without_topic(query.data or ""), query.message
        if message is None:
            return wording.DEAD_BUTTON
        if refusal := self._refusal(conn, message.chat, query.from_user):
            return refusal
        token = data.removeprefix(wording.ACTION)
        meant = wording.FIXED_BUTTONS.get(data) or (("press", token) if token != data else None)
        if meant is None:
            return wording.DEAD_BUTTON
        topic = message.topic
        if message.is_inaccessible:
            # The buttons of a card that was posted before an upgrade may name no topic.
            sender, address = bridge_sender(self._bot_id), str(message.chat.id)
            topic = named_topic or sent_messages.topic_of(conn, sender, address, message.message_id)
        conversation = self._conversation(message.chat, topic)
        commands.add(conn, conversation, *meant, sent_at=sent_at, pressed_in=message.message_id)
        return None

    def _refusal(self, conn: Conn, chat: Chat, sender: User) -> str | None:
        if entry := self._allowlist.entry_for(sender.username):
            usernames.claim(conn, entry, sender.id)
        if not self._allowlist.admits(chat_id=chat.id, user_id=sender.id, claimed=usernames.of(conn, sender.id)):
            return wording.refusal(chat_id=chat.id, user_id=sender.id)
        return None if chat.is_private or self._settings.bridge_allow_groups else wording.NO_GROUPS
