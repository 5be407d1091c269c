"""Another name for `ChatContext`."""

from bot.chat_context import ChatContext

Visit = ChatContext
