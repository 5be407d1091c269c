"""The methods that delete messages."""

from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call
from sandbox.records import Message
from sandbox.state.chat import Chat

DELETABLE_SECONDS = 48 * 3600


def delete_message(call: Call) -> bool:
    if not call.string("chat_id"):
        raise BadRequest("chat identifier is not specified")
    if call.integer("message_id") <= 0 and "ephemeral_message_id" not in call.params:
        raise BadRequest("message identifier is not specified")
    chat = _chat_to_delete_in(call)
    return _delete(call, chat, [call.target(chat, "to delete")])


def delete_messages(call: Call) -> bool:
    ids, chat = call.message_ids(), _chat_to_delete_in(call)
    return _delete(call, chat, [message for each in ids if (message := chat.standing(each))])


def _chat_to_delete_in(call: Call) -> Chat:
    chat = call.any_chat()
    chat.check_not_upgraded()
    chat.check_membership()
    return chat


def _delete(call: Call, chat: Chat, messages: list[Message]) -> bool:
    for message in messages:
        is_own = message.sender == call.bot.user
        has_right = (is_own or chat.id > 0 or chat.bot_status == "administrator") and not chat.lacks_right_to_post
        if not has_right or call.now - message.at >= DELETABLE_SECONDS:
            everyone = " for everyone" if chat.type in ("private", "group") else ""
            raise BadRequest(f"message can't be deleted{everyone}")
    for message in messages:
        call.bot.store(chat, replace(message, deleted=True))
    return True
