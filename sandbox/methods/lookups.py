"""The methods that only ask: about the bot, a chat, a member or a file."""

from sandbox.errors import BadRequest
from sandbox.methods.call import Call
from sandbox.people import ANONYMOUS_ADMIN
from sandbox.records import Json
from sandbox.state.members import full_chat_json, member_json


def get_me(call: Call) -> Json:
    return {**call.bot.user, "can_join_groups": True, "can_read_all_group_messages": call.bot.privacy is False}


def get_chat(call: Call) -> Json:
    chat = call.any_chat()
    chat.check_readable()
    return full_chat_json(chat)


def get_chat_member(call: Call) -> Json:
    user_id = call.integer("user_id")
    if user_id <= 0:
        raise BadRequest("invalid user_id specified")
    chat = call.any_chat()
    chat.check_readable()
    if chat.is_channel and chat.bot_status != "administrator":
        raise BadRequest("member list is inaccessible")
    if user_id == call.bot.id:
        return member_json(chat, call.bot.user)
    chat.check_access()
    if user_id == ANONYMOUS_ADMIN["id"]:
        return {"user": ANONYMOUS_ADMIN, "status": "left"}
    if chat.id > 0 and user_id != chat.id:
        raise BadRequest("member not found")
    return member_json(chat, chat.user_json(user_id, call.bot.language_of(user_id)))


def get_file(call: Call) -> Json:
    return call.bot.files.offer(call.string("file_id"))
