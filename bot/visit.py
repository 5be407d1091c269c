"""One update's view of its chat: who is there, and how to answer them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot import menu
from config import Settings
from db import broker, catalog, chats, deliveries, people
from db.connection import Conn
from domain.delivery import MAX_ATTEMPTS
from domain.message import Message, message_to_json
from domain.states import Preference, Purpose
from domain.text.formatted import Text

_REPLY_TRIES = 3
_REPLY_LASTS = timedelta(hours=1)
_WELCOME_LASTS = timedelta(hours=24)


@dataclass(frozen=True, slots=True, kw_only=True)
class Visit:
    conn: Conn
    settings: Settings
    now: datetime
    chat_id: int
    user_id: int | None
    thread_id: int | None = None

    @property
    def is_private(self) -> bool:
        return self.chat_id > 0

    @property
    def actor(self) -> str:
        return f"telegram:{self.user_id}"

    def occupants(self) -> people.Occupants:
        return people.occupants(self.conn, self.chat_id)

    def view(self) -> menu.View:
        return menu.View(self.occupants().settings, catalog.read_kinds(self.conn), people.timezones(self.conn))

    def inbox_url(self) -> str:
        if self.settings.inbox_url:
            return self.settings.inbox_url
        return f"{self.settings.api_url}/inbox/{people.inbox_ticket(self.conn, self.chat_id, self.now)}"

    def reply(self, message: Message | str) -> None:
        """Queued with the update's other effects, so that all of them happen once, and within the chat's pace."""
        message = Message(Text(message)) if isinstance(message, str) else message
        here = self.occupants().recipients
        recipient_id, payload = here[0]["id"] if here else None, message_to_json(message)
        # A hundred forwarded messages need one answer, and not a hundred ahead of the person's reminders.
        if deliveries.is_last_waiting_reply(self.conn, recipient_id, self.chat_id, payload):
            return
        deliveries.enqueue(
            self.conn,
            Purpose.REPLY,
            self.now,
            priority=0,
            lifetime=_REPLY_LASTS,
            payload=payload,
            # A menu's edit that came late would undo the screens shown since.
            max_attempts=_REPLY_TRIES if message.edits is None else 1,
            recipient_id=recipient_id,
            chat_id=self.chat_id,
            thread_id=self.thread_id,
        )
        broker.nudge(self.conn)

    def resume(self) -> None:
        """The bot can write here. A person who had been paused gets one link, in place of any backlog."""
        if not chats.resume(self.conn, self.chat_id, self.now) or not self.is_private:
            return
        here = self.occupants().recipients
        if not here:
            return
        listening = next((each for each in here if each["preference"] != Preference.OFF), here[0])
        deliveries.enqueue(
            self.conn,
            Purpose.WELCOME_BACK,
            self.now,
            priority=0,
            lifetime=_WELCOME_LASTS,
            payload={"url": self.inbox_url()},
            max_attempts=MAX_ATTEMPTS,
            recipient_id=listening["id"],
        )
        broker.nudge(self.conn)
