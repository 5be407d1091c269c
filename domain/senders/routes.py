"""Senders are the configured ways out: each bot, the mail server, each plug-in."""

import re
from dataclasses import dataclass

TELEGRAM = "telegram"
EMAIL = "email"
DEFAULT_BOT = "default"
# Stands where the bridge's messages would have a delivery's id.
NO_DELIVERY = 0


def sender_for(channel: str, bot: str) -> str:
    """Telegram has a sender for each bot. Any other channel has one, of its own name."""
    return bot if channel == TELEGRAM else channel


def bridge_sender(bot_id: int) -> str:
    """By the bot's id, since one database can serve several bridges."""
    return f"bridge:{bot_id}"


def token_variable(bot: str) -> str:
    return "TELLWELL_BOT_TOKEN" if bot == DEFAULT_BOT else f"TELLWELL_BOTS__{bot.upper()}__TOKEN"


def is_group(chat_id: int | str) -> bool:
    """A channel counts as one. Only they have names that a bot can write to."""
    return str(chat_id).startswith(("-", "@"))


def is_chat_name(address: str) -> bool:
    return address.startswith("@")


def is_well_formed_name(address: str) -> bool:
    return re.fullmatch(r"@[A-Za-z][A-Za-z0-9_]{2,31}", address) is not None


def chat_named(text: str) -> str | None:
    """The address of the chat whose id or @name a person has typed."""
    return text.lower() if is_well_formed_name(text) or re.fullmatch(r"-?[1-9][0-9]{0,15}", text) else None


def is_chat_address(recipient: str) -> bool:
    """Such a recipient is no person: its id names a chat."""
    return recipient.startswith("chat:")


@dataclass(frozen=True, slots=True)
class Route:
    """A sender that events can name."""

    name: str
    channel: str


def bot_route(name: str) -> Route:
    return Route(name, TELEGRAM)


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


def command_in(name: str, username: str | None, *, is_private: bool) -> str:
    """As it must be typed. In privacy mode, a bare command reaches only the bot that spoke last in a group."""
    return f"/{name}@{username}" if username and not is_private else f"/{name}"
