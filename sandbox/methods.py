"""The Bot API's methods: each takes a call and gives its result or raises a Refusal."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from sandbox.chat import Chat
from sandbox.errors import BadRequest, Conflict
from sandbox.keyboard import checked_buttons
from sandbox.people import ANONYMOUS_ADMIN
from sandbox.records import Document, Json, Message
from sandbox.text import MAX_CAPTION, MAX_TEXT, cleaned, parsed
from sandbox.world import BotState

TYPING_SECONDS = 5
CALLBACK_ANSWER_SECONDS = 15
MAX_TOAST = 200
MAX_BATCH = 100
CHAT_ACTION = re.compile(
    r"typing|choose_sticker|find_location|upload_(photo|document)|(record|upload)_(video|voice|video_note)"
)
NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same "
    "as a current content and reply markup of the message"
)


@dataclass(frozen=True, slots=True)
class Call:
    bot: BotState
    params: Json
    now: float

    def string(self, name: str) -> str:
        return str(self.params.get(name, ""))

    def integer(self, name: str) -> int:
        value = self.params.get(name)
        return value if isinstance(value, int) else 0

    def chat(self) -> Chat:
        return self.bot.writable_chat(self.params.get("chat_id"))

    def text(self) -> tuple[str, list[Json]]:
        if not self.string("text"):
            raise BadRequest("message text is empty")
        return parsed(self.string("text"), self.string("parse_mode"), self.params.get("entities"))

    def caption(self) -> tuple[str, list[Json]]:
        return parsed(self.string("caption"), self.string("parse_mode"), self.params.get("caption_entities"))


def get_me(call: Call) -> Json:
    return {**call.bot.user, "can_join_groups": True, "can_read_all_group_messages": False}


def get_chat_member(call: Call) -> Json:
    user_id = call.integer("user_id")
    if user_id <= 0:
        raise BadRequest("invalid user_id specified")
    chat = call.chat()
    if user_id == call.bot.id:
        return chat.member_json(call.bot.user)
    if user_id == ANONYMOUS_ADMIN["id"]:
        return {"user": ANONYMOUS_ADMIN, "status": "left"}
    if chat.id > 0 and user_id != chat.id:
        raise BadRequest("member not found")
    return chat.member_json(chat.user_json(user_id, call.bot.language_of(user_id)))


def send_message(call: Call) -> Json:
    text = call.text()
    return _send(call, call.chat(), *_final_text(*text, too_long="message is too long"))


def send_document(call: Call) -> Json:
    document = call.params.get("document")
    if not document:
        raise BadRequest("there is no document in the request")
    caption = call.caption()
    chat = call.chat()
    if not isinstance(document, Document):
        raise BadRequest("wrong file identifier/HTTP URL specified")
    if not document.content:
        raise BadRequest("file must be non-empty")
    return _send(call, chat, *_final_caption(*caption, too_long="message caption is too long"), document)


def edit_message_text(call: Call) -> Json:
    text = call.text()
    chat, message = _message_to_edit(call)
    if message.document:
        raise BadRequest("there is no text in the message to edit")
    return _edit(call, chat, message, *_final_text(*text, too_long="MESSAGE_TOO_LONG"))


def edit_message_caption(call: Call) -> Json:
    caption = call.caption()
    chat, message = _message_to_edit(call)
    if not message.document:
        raise BadRequest("there is no caption in the message to edit")
    return _edit(call, chat, message, *_final_caption(*caption, too_long="MEDIA_CAPTION_TOO_LONG"))


def edit_message_reply_markup(call: Call) -> Json:
    chat, message = _message_to_edit(call)
    return _edit(call, chat, message, message.text, message.entities)


def send_chat_action(call: Call) -> bool:
    if not CHAT_ACTION.fullmatch(call.string("action").lower()):
        raise BadRequest("wrong parameter action in request")
    chat = call.chat()
    chat.checked_topic(call.integer("message_thread_id") or None)
    chat.typing_until = call.now + TYPING_SECONDS
    return True


def answer_callback_query(call: Call) -> bool:
    press_id, text = call.string("callback_query_id"), call.string("text")
    press = call.bot.unanswered_presses.get(press_id)
    if press is None or call.now - press.at > CALLBACK_ANSWER_SECONDS:
        raise BadRequest("query is too old and response timeout expired or query ID is invalid")
    if len(text) > MAX_TOAST:
        raise BadRequest("MESSAGE_TOO_LONG")
    del call.bot.unanswered_presses[press_id]
    if text:
        call.bot.toasts.append(text)
        press.chat.toast = (press_id, text)
    return True


def get_updates(call: Call) -> list[Json]:
    """What is pending now. The HTTP layer does the waiting of a long poll."""
    if call.bot.webhook_url:
        raise Conflict(
            "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
        )
    _set_allowed_updates(call)
    call.bot.updates.confirm(call.integer("offset"))
    limit = min(max(call.integer("limit"), 1), MAX_BATCH) if "limit" in call.params else MAX_BATCH
    return call.bot.updates.pending(call.now)[:limit]


def set_webhook(call: Call) -> bool:
    url = call.string("url")
    if url and not url.lower().startswith("https://"):
        raise BadRequest("bad webhook: An HTTPS URL must be provided for webhook")
    delete_webhook(call)
    if url:
        call.bot.webhook_url = url
        _set_allowed_updates(call)
        call.bot.updates.end_poll(Conflict("terminated by setWebhook request"))
    return True


def delete_webhook(call: Call) -> bool:
    call.bot.webhook_url = ""
    if call.params.get("drop_pending_updates"):
        call.bot.updates.clear()
    return True


def get_webhook_info(call: Call) -> Json:
    info = {
        "url": call.bot.webhook_url,
        "has_custom_certificate": False,
        "pending_update_count": len(call.bot.updates.pending(call.now)),
    }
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


METHODS: dict[str, Callable[[Call], object]] = {
    "getMe": get_me,
    "getChatMember": get_chat_member,
    "sendMessage": send_message,
    "sendDocument": send_document,
    "editMessageText": edit_message_text,
    "editMessageCaption": edit_message_caption,
    "editMessageReplyMarkup": edit_message_reply_markup,
    "sendChatAction": send_chat_action,
    "answerCallbackQuery": answer_callback_query,
    "getUpdates": get_updates,
    "setWebhook": set_webhook,
    "deleteWebhook": delete_webhook,
    "getWebhookInfo": get_webhook_info,
    "setMyCommands": set_my_commands,
}
_BY_LOWER_CASE = {name.lower(): name for name in METHODS}


def canonical_name(method: str) -> str:
    """The Bot API ignores the case of a method's name."""
    return _BY_LOWER_CASE.get(method.lower(), method)


def _final_text(text: str, entities: list[Json], *, too_long: str) -> tuple[str, list[Json]]:
    text, entities = cleaned(text, entities)
    if not text:
        raise BadRequest("text must be non-empty")
    if len(text) > MAX_TEXT:
        raise BadRequest(too_long)
    return text, entities


def _final_caption(text: str, entities: list[Json], *, too_long: str) -> tuple[str, list[Json]]:
    text, entities = cleaned(text, entities)
    if len(text) > MAX_CAPTION:
        raise BadRequest(too_long)
    return text, entities


def _send(call: Call, chat: Chat, text: str, entities: list[Json], document: Document | None = None) -> Json:
    thread_id = chat.checked_topic(call.integer("message_thread_id") or None)
    _check_reply(call, chat)
    markup = call.params.get("reply_markup")
    message = Message(
        message_id=chat.next_message_id,
        text=text,
        at=call.now,
        entities=entities,
        buttons=checked_buttons(markup),
        silent=bool(call.params.get("disable_notification")),
        thread_id=thread_id,
        document=document,
        editable=not markup or "inline_keyboard" in markup,
    )
    result = _commit(call, chat, message)
    chat.typing_until = 0
    call.bot.message_count += 1
    return result


def _check_reply(call: Call, chat: Chat) -> None:
    reply = call.params.get("reply_parameters")
    if not isinstance(reply, dict):
        reply = {**call.params, "message_id": call.integer("reply_to_message_id")}
    target = reply.get("message_id")
    missing = target and not (isinstance(target, int) and target in chat.messages)
    if missing and not reply.get("allow_sending_without_reply"):
        raise BadRequest("message to be replied not found")


def _message_to_edit(call: Call) -> tuple[Chat, Message]:
    chat = call.chat()
    message = chat.messages.get(call.integer("message_id"))
    if message is None:
        raise BadRequest("message to edit not found")
    if not (message.from_bot and message.editable):
        raise BadRequest("message can't be edited")
    return chat, message


def _edit(call: Call, chat: Chat, message: Message, text: str, entities: list[Json]) -> Json:
    buttons = checked_buttons(call.params.get("reply_markup"))
    edited = replace(message, text=text, entities=entities, buttons=buttons)
    if edited == message:
        raise BadRequest(NOT_MODIFIED)
    return _commit(call, chat, replace(edited, edits=message.edits + 1, edited_at=call.now))


def _commit(call: Call, chat: Chat, message: Message) -> Json:
    if call.bot.flood:
        call.bot.flood.admit(chat.id, call.now)
    call.bot.store(chat, message)
    return chat.message_json(message, call.bot.user)


def _set_allowed_updates(call: Call) -> None:
    if isinstance(allowed := call.params.get("allowed_updates"), list):
        call.bot.updates.allowed = allowed
