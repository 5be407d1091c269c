"""A local Telegram Bot API server and a mail server: strict, observable, and able to fail on request."""

from sandbox import faults
from sandbox.handle import BotHandle
from sandbox.mail.mailbox import Mailbox
from sandbox.mail.records import Mail, Transaction
from sandbox.records import File, Message, Press, Request
from sandbox.state.flood import Limits
from sandbox.state.images import png
from sandbox.telegram import DEFAULT_TOKEN, Sandbox

__all__ = [
    "DEFAULT_TOKEN",
    "BotHandle",
    "File",
    "Limits",
    "Mail",
    "Mailbox",
    "Message",
    "Press",
    "Request",
    "Sandbox",
    "Transaction",
    "faults",
    "png",
]
