"""The methods that send a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sandbox.errors import BadRequest, Undelivered
from sandbox.methods.call import Call, Media, Text, final_caption, final_text, with_file
from sandbox.records import Json, Message
from sandbox.server.params import INTEGER
from sandbox.state.chat import Chat
from sandbox.text.keyboard import checked_buttons

MAX_ALBUM = 10


def send_message(call: Call) -> Json:
    text = call.text()
    chat = call.chat()
    chat.check_right_to_send("text")
    return _send_one(call, chat, _draft(call, chat, final_text(text, too_long="message is too long")))


def send_photo(call: Call) -> Json:
    return _send_file(call, call.media("photo"))


def send_document(call: Call) -> Json:
    return _send_file(call, call.media("document"))


def send_media_group(call: Call) -> list[Json]:
    items = _album_items(call)
    with _album_item(1):
        chat = call.chat()
    album = f"{abs(chat.id)}{chat.next_message_id:06}"
    messages = []
    for index, item in enumerate(items):
        with _album_item(index + 1):
            draft = _file_draft(call, chat, item)
        messages.append(replace(draft, message_id=draft.message_id + index, album=album))
    return _send(call, chat, *messages)


def _album_items(call: Call) -> list[Media]:
    given = call.params.get("media")
    if given is None:
        raise BadRequest('parameter "media" is required')
    if not isinstance(given, list):
        raise BadRequest("can't parse media JSON object")
    if len(given) > MAX_ALBUM:
        raise BadRequest("too many messages to send as an album")
    if len(given) < 2:
        raise BadRequest("too few messages to send as an album")
    items = [replace(call.input_media(item), detects_type=False) for item in given]
    if len({item.kind for item in items}) > 1:
        raise BadRequest("document can't be mixed with other media types")
    return items


@contextmanager
def _album_item(number: int) -> Iterator[None]:
    try:
        yield
    except Undelivered as refusal:
        raise BadRequest(f'failed to send message #{number} with the error message "{refusal.reason}"') from None


def _send_file(call: Call, media: Media) -> Json:
    chat = call.chat()
    return _send_one(call, chat, _file_draft(call, chat, media))


def _file_draft(call: Call, chat: Chat, media: Media) -> Message:
    chat.check_right_to_send(media.kind)
    draft = _draft(call, chat, final_caption(media.caption, too_long="message caption is too long"))
    return with_file(draft, call.bot.files.accept(media.kind, media.source, detects_type=media.detects_type))


def _draft(call: Call, chat: Chat, text: Text) -> Message:
    thread_id = chat.checked_topic(call.integer("message_thread_id") or None)
    _check_reply(call, chat)
    return Message(
        message_id=chat.next_message_id,
        text=text[0],
        at=call.now,
        entities=text[1],
        silent=bool(call.params.get("disable_notification")),
        thread_id=thread_id,
    )


def _check_reply(call: Call, chat: Chat) -> None:
    reply = call.params.get("reply_parameters")
    if not isinstance(reply, dict):
        reply = {**call.params, "message_id": call.integer("reply_to_message_id")}
    target = reply.get("message_id")
    if target and reply.get("chat_id"):
        other = str(reply["chat_id"])
        chat = call.bot.find_chat(int(other) if INTEGER.fullmatch(other) else other)
        chat.check_readable()
    if target and not chat.standing(target) and not reply.get("allow_sending_without_reply"):
        raise BadRequest("message to be replied not found")


def _send_one(call: Call, chat: Chat, draft: Message) -> Json:
    markup = call.params.get("reply_markup")
    message = replace(draft, buttons=checked_buttons(markup), editable=not markup or "inline_keyboard" in markup)
    return _send(call, chat, message)[0]


def _send(call: Call, chat: Chat, *messages: Message) -> list[Json]:
    results = call.commit(chat, *messages)
    for message in messages:
        if message.file:
            call.bot.files.keep(message.file)
    chat.typing_until = 0
    call.bot.message_count += len(messages)
    return results
