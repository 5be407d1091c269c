"""A message as the Bot API describes it."""

from sandbox.records import Json, Message
from sandbox.state.chat import Chat
from sandbox.state.files import file_json
from sandbox.text.composing import units


def message_json(chat: Chat, message: Message, *, is_nested: bool = False) -> Json:
    """A message inside another does not say what it replies to."""
    body: Json = {
        "message_id": message.message_id,
        **({"sender_chat": chat.as_json()} if chat.is_channel else {"from": message.sender}),
        "chat": chat.as_json(),
        "date": int(message.at),
        **_what_it_holds(message),
    }
    if message.buttons:
        body["reply_markup"] = {"inline_keyboard": message.buttons}
    if message.thread_id is not None:
        body |= {"message_thread_id": message.thread_id, "is_topic_message": True}
    if message.edited_at is not None:
        body["edit_date"] = int(message.edited_at)
    if message.album:
        body["media_group_id"] = message.album
    if message.protected:
        body["has_protected_content"] = True
    if message.forward_origin:
        body["forward_origin"] = message.forward_origin
    if message.external_reply:
        body["external_reply"] = message.external_reply
    if message.receiver_id:
        body |= {"receiver_user": chat.user_json(message.receiver_id), "ephemeral_message_id": message.ephemeral_id}
    answered = chat.standing(message.reply_to)
    if answered and not is_nested:
        body["reply_to_message"] = message_json(chat, answered, is_nested=True)
    if message.quote:
        position = units(answered.text.partition(message.quote)[0]) if answered else 0
        body["quote"] = {"text": message.quote, "position": position, "is_manual": True}
    return body


def origin_json(chat: Chat, message: Message) -> Json:
    """Where the message first appeared, however often it was forwarded since."""
    if message.forward_origin:
        return message.forward_origin
    if chat.is_channel:
        return {"type": "channel", "date": int(message.at), "chat": chat.as_json(), "message_id": message.message_id}
    return {"type": "user", "date": int(message.at), "sender_user": message.sender}


def _what_it_holds(message: Message) -> Json:
    if message.content:
        return message.content
    names = ("caption", "caption_entities") if message.file else ("text", "entities")
    words = {name: value for name, value in zip(names, (message.text, message.entities), strict=True) if value}
    return words | file_json(message.file) if message.file else words
