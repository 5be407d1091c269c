"""The methods that send a text, a file, an album, a contact or a die."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sandbox.errors import BadRequest, Undelivered
from sandbox.methods.call import Call, Media, final_caption, final_text, with_file
from sandbox.methods.posting import album_id, new_message, post, post_content, post_one
from sandbox.records import Json, Message
from sandbox.state.chat import Chat

MAX_ALBUM = 10
# In an album, these go only with their like.
UNMIXED = ("document", "audio")
DICE_FACES = {"🎲": 6, "🎯": 6, "🎳": 6, "🏀": 5, "⚽": 5, "🎰": 64}


def send_message(call: Call) -> Json:
    text = call.text()
    chat = call.chat()
    chat.check_right_to_send("text")
    return post_one(call, chat, new_message(call, chat, final_text(text, too_long="message is too long")))


def send_file(kind: str, call: Call) -> Json:
    media, chat = call.media(kind), call.chat()
    return post_one(call, chat, _file_message(call, chat, media))


def send_contact(call: Call) -> Json:
    contact = {name: call.required(name) for name in ("phone_number", "first_name")}
    return post_content(call, {"contact": contact | call.given("last_name", "vcard")})


def send_dice(call: Call) -> Json:
    if (emoji := call.string("emoji").removesuffix("\ufe0f") or "🎲") not in DICE_FACES:
        raise BadRequest("EMOTICON_INVALID")
    return post_content(call, {"dice": {"emoji": emoji, "value": 1 + secrets.randbelow(DICE_FACES[emoji])}})


def send_media_group(call: Call) -> list[Json]:
    items = _album_items(call)
    with _album_item(1):
        chat = call.chat()
    album = album_id(chat, chat.next_message_id)
    messages = []
    for index, item in enumerate(items):
        with _album_item(index + 1):
            message = _file_message(call, chat, item)
        messages.append(replace(message, message_id=message.message_id + index, album=album))
    return post(call, chat, *messages)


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
    kinds = {item.kind for item in items}
    if "animation" in kinds:
        raise BadRequest("can't parse InputMedia: type \"animation\" can't be used in sendMediaGroup")
    for kind in UNMIXED:
        if kind in kinds and len(kinds) > 1:
            raise BadRequest(f"{kind} can't be mixed with other media types")
    return items


@contextmanager
def _album_item(number: int) -> Iterator[None]:
    try:
        yield
    except Undelivered as refusal:
        raise BadRequest(f'failed to send message #{number} with the error message "{refusal.reason}"') from None


def _file_message(call: Call, chat: Chat, media: Media) -> Message:
    chat.check_right_to_send(media.kind)
    message = new_message(call, chat, final_caption(media.caption, too_long="message caption is too long"))
    return with_file(message, call.file(media))
