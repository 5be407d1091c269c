"""The registry of senders: which code delivers on which channel."""

from importlib.metadata import entry_points
from typing import Protocol

from bot.sender import TelegramSender
from bot.transport import Transport
from config import Settings
from domain.delivery import Result
from domain.message import Message

ENTRY_POINTS = "tellwell.senders"


class Sender(Protocol):
    """Makes one request for each call, with no retry of its own, and says what it met."""

    provider: str

    async def send(self, chat_id: int, thread_id: int | None, message: Message) -> Result: ...


def registry(settings: Settings, transport: Transport) -> dict[str, Sender]:
    """Telegram's sender, and any that installed packages offer: the entry point's name is the channel."""
    senders: dict[str, Sender] = {each.name: each.load()(settings) for each in entry_points(group=ENTRY_POINTS)}
    return senders | {"telegram": TelegramSender(transport, markup=settings.markup)}
