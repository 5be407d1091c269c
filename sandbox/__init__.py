"""A local Telegram Bot API server that is strict, observable and can be scripted to fail."""

from sandbox import faults
from sandbox.flood import Limits
from sandbox.handle import BotHandle
from sandbox.records import Document, Message, Request
from sandbox.telegram import DEFAULT_TOKEN, Sandbox

__all__ = ["DEFAULT_TOKEN", "BotHandle", "Document", "Limits", "Message", "Request", "Sandbox", "faults"]
