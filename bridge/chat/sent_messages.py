"""The bridge's part of the record of sent messages. A copy is kept in memory, so that an edit reads no table."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from bot.incoming.poller import in_database
from db.core.connection import Pool
from db.messages import sent_messages
from domain.bridge.conversation import ConversationKey
from domain.messages.sent import Presence, SentMessage


@dataclass(frozen=True, slots=True)
class Place:
    """What a message shows: a part of a turn's answer or, with buttons, one of its cards or a prompt that waits."""

    subject: str
    part: int = 0
    has_button: bool = False

    def in_message(self, conversation: ConversationKey, message_id: int) -> SentMessage:
        return SentMessage(
            subject=self.subject,
            part=self.part,
            has_button=self.has_button,
            address=str(conversation.chat_id),
            thread_id=conversation.thread_id,
            message_id=message_id,
        )


class Standing:
    def __init__(self, pool: Pool, sender: str) -> None:
        self._pool, self._sender = pool, sender
        self._by_subject = defaultdict[str | None, dict[int, SentMessage]](dict)

    async def restore(self) -> None:
        for sent in await in_database(self._pool, lambda conn: sent_messages.with_subjects(conn, self._sender)):
            self._by_subject[sent.subject][sent.message_id] = sent

    def copies(self, place: Place) -> list[SentMessage]:
        """The messages that show it, from the top of the chat to the bottom."""
        return [
            sent
            for _, sent in sorted(self._by_subject.get(place.subject, {}).items())
            if (sent.part, sent.has_button, sent.state) == (place.part, place.has_button, Presence.STANDS)
        ]

    def newest(self, place: Place) -> SentMessage | None:
        return next(reversed(self.copies(place)), None)

    async def add(self, sent: SentMessage) -> None:
        """Records a message that Telegram has confirmed, or that is known only from a press of its button."""
        if sent.message_id not in self._by_subject[sent.subject]:
            await self.save(sent)

    async def save(self, sent: SentMessage) -> None:
        if self._by_subject[sent.subject].get(sent.message_id) != sent:
            self._by_subject[sent.subject][sent.message_id] = sent
            await in_database(self._pool, partial(sent_messages.put, sender=self._sender, sent=sent))

    async def forget(self, subject: str) -> None:
        if self._by_subject.pop(subject, None):
            await in_database(self._pool, lambda conn: sent_messages.forget(conn, subject))
