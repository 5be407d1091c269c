"""The methods for what a phone shows beside the messages: typing, toasts and the command menu."""

import re
import time

from sandbox.errors import BadRequest
from sandbox.methods.call import Call
from sandbox.records import Json

TYPING_SECONDS = 5
MAX_TOAST = 200
CHAT_ACTION = re.compile(
    r"typing|choose_sticker|find_location|upload_(photo|document)|(record|upload)_(video|voice|video_note)"
)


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
