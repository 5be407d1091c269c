"""The methods that show a person what the bot is writing. A draft leaves no message."""

from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call
from sandbox.methods.posting import new_message
from sandbox.methods.rich import RichMessage
from sandbox.records import Message
from sandbox.state.chat import Chat
from sandbox.text.cleaning import MAX_TEXT, cleaned


def send_message_draft(call: Call) -> bool:
    text = cleaned(*call.text()) if call.string("text") else ("", [])
    chat = _chat_for_draft(call)
    if len(text[0]) > MAX_TEXT:
        raise BadRequest("MESSAGE_TOO_LONG")
    return _show(call, chat, new_message(call, chat, text))


def send_rich_message_draft(call: Call) -> bool:
    rich, chat = RichMessage(call, is_draft=True), _chat_for_draft(call)
    return _show(call, chat, rich.put_in(chat, new_message(call, chat)))


def _chat_for_draft(call: Call) -> Chat:
    chat = call.chat()
    if chat.id < 0:
        raise BadRequest("TEXTDRAFT_PEER_INVALID")
    if not call.integer("draft_id"):
        raise BadRequest("RANDOM_ID_INVALID")
    return chat


def _show(call: Call, chat: Chat, draft: Message) -> bool:
    chat.draft = replace(draft, message_id=0)
    call.bot.mark_active(chat)
    return True
