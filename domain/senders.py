"""Senders are the configured ways out: each bot, the mail server, each plug-in."""

from dataclasses import dataclass

TELEGRAM = "telegram"
EMAIL = "email"
DEFAULT_BOT = "default"


def sender_for(channel: str, bot: str) -> str:
    """Telegram has a sender for each bot. Any other channel has one, of its own name."""
    return bot if channel == TELEGRAM else channel


@dataclass(frozen=True, slots=True, kw_only=True)
class Envelope:
    """Where one request goes, and what it is a request for."""

    # A chat's id for a bot, a mailbox for the mail server.
    address: str
    thread_id: int | None = None
    # These two are the same for every attempt at one message, so a channel can tell a repeat by them.
    delivery_id: int
    part: int = 0
    # For a digest it is the first that the message lists. None for a reply or a greeting.
    notification_id: int | None = None
