"""The Bot API's methods: each takes a call and gives its result or raises a Refusal."""

import re
import time
from collections.abc import Callable

from sandbox.errors import BadRequest, Conflict
from sandbox.methods.call import Call
from sandbox.methods.editing import (
    delete_message,
    delete_messages,
    edit_message_caption,
    edit_message_media,
    edit_message_reply_markup,
    edit_message_text,
)
from sandbox.methods.sending import send_document, send_media_group, send_message, send_photo
from sandbox.people import ANONYMOUS_ADMIN
from sandbox.records import Json
from sandbox.state.members import full_chat_json, member_json
from sandbox.state.webhook import checked_webhook

TYPING_SECONDS = 5
MAX_TOAST = 200
MAX_BATCH = 100
CHAT_ACTION = re.compile(
    r"typing|choose_sticker|find_location|upload_(photo|document)|(record|upload)_(video|voice|video_note)"
)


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


def send_chat_action(call: Call) -> bool:
    if not CHAT_ACTION.fullmatch(call.string("action").lower()):
        raise BadRequest("wrong parameter action in request")
    chat = call.chat()
    chat.checked_topic(call.integer("message_thread_id") or None)
    chat.typing_until = call.now + TYPING_SECONDS
    return True


def answer_callback_query(call: Call) -> bool:
    press_id, text = call.string("callback_query_id"), call.string("text")
    press = call.bot.presses.get(press_id)
    if press is None or not press.can_be_answered(call.now):
        raise BadRequest("query is too old and response timeout expired or query ID is invalid")
    if len(text) > MAX_TOAST:
        raise BadRequest("MESSAGE_TOO_LONG")
    press.answer, press.alert = text, bool(call.params.get("show_alert"))
    press.seconds = time.monotonic() - press.began
    if text:
        call.bot.toasts.append(text)
        call.bot.chats[press.chat_id].toast = (press_id, text, press.alert)
    return True


def get_updates(call: Call) -> list[Json]:
    """What is pending now. The HTTP layer does the waiting of a long poll."""
    if call.bot.webhook:
        raise Conflict(
            "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
        )
    _set_allowed_updates(call)
    call.bot.updates.confirm(call.integer("offset"))
    limit = min(max(call.integer("limit"), 1), MAX_BATCH) if "limit" in call.params else MAX_BATCH
    return call.bot.updates.hand_out(limit, call.now)


def set_webhook(call: Call) -> bool:
    url = call.string("url")
    webhook = checked_webhook(url, call.string("secret_token"), call.integer("max_connections")) if url else None
    delete_webhook(call)
    if webhook:
        call.bot.webhook = webhook
        call.bot.updates.end_poll(Conflict("terminated by setWebhook request"))
    return True


def delete_webhook(call: Call) -> bool:
    """It also acts on a bot that has none."""
    call.bot.webhook = None
    _set_allowed_updates(call)
    if call.params.get("drop_pending_updates"):
        call.bot.updates.clear()
    return True


def get_webhook_info(call: Call) -> Json:
    info = {"url": "", "has_custom_certificate": False, "pending_update_count": len(call.bot.updates.pending(call.now))}
    if webhook := call.bot.webhook:
        info |= {"url": webhook.url, "max_connections": webhook.max_connections, **webhook.last_error}
    return {**info, "allowed_updates": call.bot.updates.allowed} if call.bot.updates.allowed else info


def set_my_commands(call: Call) -> bool:
    commands = call.params.get("commands", [])
    if not isinstance(commands, list) or not all(isinstance(command, dict) for command in commands):
        raise BadRequest("can't parse commands JSON object")
    if len(commands) > 100:
        raise BadRequest("BOT_COMMANDS_TOO_MUCH")
    for command in commands:
        if not re.fullmatch(r"/?[a-z0-9_]{1,32}", str(command.get("command", ""))):
            raise BadRequest("BOT_COMMAND_INVALID")
        if not 1 <= len(str(command.get("description", "")).strip()) <= 256:
            raise BadRequest("BOT_COMMAND_DESCRIPTION_INVALID")
    if not (language := call.string("language_code")):
        call.bot.commands = commands
    elif re.fullmatch("[a-z]{2}", language):
        call.bot.translated_commands[language] = commands
    else:
        raise BadRequest("invalid language code specified")
    return True


def get_my_commands(call: Call) -> list[Json]:
    language = call.string("language_code")
    return call.bot.translated_commands.get(language, []) if language else call.bot.commands


METHODS: dict[str, Callable[[Call], object]] = {
    "getMe": get_me,
    "getChat": get_chat,
    "getChatMember": get_chat_member,
    "getFile": get_file,
    "sendMessage": send_message,
    "sendPhoto": send_photo,
    "sendDocument": send_document,
    "sendMediaGroup": send_media_group,
    "editMessageText": edit_message_text,
    "editMessageCaption": edit_message_caption,
    "editMessageMedia": edit_message_media,
    "editMessageReplyMarkup": edit_message_reply_markup,
    "deleteMessage": delete_message,
    "deleteMessages": delete_messages,
    "sendChatAction": send_chat_action,
    "answerCallbackQuery": answer_callback_query,
    "getUpdates": get_updates,
    "setWebhook": set_webhook,
    "deleteWebhook": delete_webhook,
    "getWebhookInfo": get_webhook_info,
    "setMyCommands": set_my_commands,
    "getMyCommands": get_my_commands,
}
_BY_LOWER_CASE = {name.lower(): name for name in METHODS}


def canonical_name(method: str) -> str:
    """The Bot API ignores the case of a method's name."""
    return _BY_LOWER_CASE.get(method.lower(), method)


def _set_allowed_updates(call: Call) -> None:
    if isinstance(allowed := call.params.get("allowed_updates"), list):
        call.bot.updates.allowed = allowed
