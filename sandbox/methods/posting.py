"""What all sends share: the topic, the reply, the buttons, and the arrival in the chat."""

from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call, Text, as_integer
from sandbox.records import Json, Message
from sandbox.state.chat import Chat
from sandbox.state.message_json import origin_json
from sandbox.text.keyboard import checked_buttons


def new_message(call: Call, chat: Chat, text: Text = ("", [])) -> Message:
    """The chat's next message, with the options that every send takes."""
    message = Message(
        message_id=chat.next_message_id,
        text=text[0],
        at=call.now,
        entities=text[1],
        silent=bool(call.params.get("disable_notification")),
        protected=bool(call.params.get("protect_content")),
        thread_id=chat.checked_topic(call.integer("message_thread_id") or None),
        sender=call.bot.user,
    )
    return _as_reply(call, chat, message)


def album_id(chat: Chat, first_message_id: int) -> str:
    return f"{abs(chat.id)}{first_message_id:06}"


def post_content(call: Call, content: Json) -> Json:
    """Send what is neither a text nor a file. The first field is its type."""
    chat = call.chat()
    message = replace(new_message(call, chat), content=content)
    chat.check_right_to_send(message.type)
    return post_one(call, chat, message)


def post_one(call: Call, chat: Chat, message: Message) -> Json:
    markup = call.params.get("reply_markup")
    message = replace(message, buttons=checked_buttons(markup), editable=not markup or "inline_keyboard" in markup)
    if chat.type != "private" and any("web_app" in button for row in message.buttons for button in row):
        raise BadRequest("BUTTON_TYPE_INVALID")
    return post(call, chat, _as_ephemeral(call, chat, message))[0]


def post(call: Call, chat: Chat, *messages: Message) -> list[Json]:
    results = call.commit(chat, *messages)
    for message in messages:
        if message.file:
            call.bot.files.keep(message.file)
    chat.typing_until, chat.draft = 0, None
    call.bot.message_count += len(messages)
    return results


def _as_reply(call: Call, chat: Chat, message: Message) -> Message:
    given = call.params.get("reply_parameters")
    if given is None:
        target, reply = call.integer("reply_to_message_id"), call
    elif isinstance(given, dict):
        target, reply = as_integer(given.get("message_id")), call.within(given)
    else:
        raise BadRequest("can't parse reply parameters JSON object")
    if target <= 0:
        return message
    source = call.bot.find_chat(reply.integer("chat_id") or reply.string("chat_id") or chat.id)
    source.check_readable()
    if reply.params.get("allow_sending_without_reply") and not source.standing(target):
        return message
    answered, quote = source.existing(target, "to be replied"), reply.formatted("quote")[0] if given else ""
    if quote not in answered.text:
        raise BadRequest("QUOTE_TEXT_INVALID")
    if source is chat:
        return replace(message, reply_to=target, quote=quote or None)
    return replace(message, external_reply={"origin": origin_json(source, answered)}, quote=quote or None)


def _as_ephemeral(call: Call, chat: Chat, message: Message) -> Message:
    given = call.params.get("ephemeral_message_parameters")
    # Bot API 10.2 had these parameters at the top.
    asked = call.within(given) if isinstance(given, dict) else call
    if given is None and "receiver_user_id" not in call.params:
        return message
    if (receiver_id := asked.integer("receiver_user_id")) <= 0:
        raise BadRequest("invalid receiver_user_id specified")
    if chat.type not in ("group", "supergroup"):
        raise BadRequest("ephemeral messages can be sent only to groups")
    press = call.bot.presses.get(asked.string("callback_query_id"))
    is_invited = press and (press.chat_id, press.user_id) == (chat.id, receiver_id) and press.is_recent(call.now)
    if not is_invited and chat.bot_status != "administrator":
        raise BadRequest("not enough rights to send an ephemeral message without a recent callback query")
    return replace(message, message_id=0, ephemeral_id=len(chat.ephemeral) + 1, receiver_id=receiver_id)
