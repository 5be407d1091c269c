"""The methods that forward or copy messages."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call, Text, final_caption, with_file
from sandbox.methods.polls import new_poll_id
from sandbox.methods.posting import album_id, new_message, post, post_one
from sandbox.records import Json, Message
from sandbox.state.chat import Chat
from sandbox.state.message_json import origin_json

# Makes a new message in the first chat out of one in the second, or nothing if that one may not be passed on.
Repeat = Callable[[Call, Chat, Chat, Message], Message | None]


def forward_message(call: Call) -> Json:
    chat, message = _repeat_one(call, _forward, "to forward", "the message can't be forwarded")
    return post(call, chat, message)[0]


def copy_message(call: Call) -> Json:
    chat, message = _repeat_one(call, _copy, "to copy", "the message can't be copied")
    if "caption" in call.params:
        message = _captioned(message, final_caption(call.caption(), too_long="message caption is too long"))
    return {"message_id": post_one(call, chat, message)["message_id"]}


def forward_messages(call: Call) -> list[Json]:
    return _repeat_many(call, _forward)


def copy_messages(call: Call) -> list[Json]:
    return _repeat_many(call, _copy)


def _repeat_one(call: Call, repeat: Repeat, role: str, refusal: str) -> tuple[Chat, Message]:
    source = _source(call)
    original, chat = call.target(source, role), call.chat()
    if (message := repeat(call, chat, source, original)) is None:
        raise BadRequest(refusal)
    chat.check_right_to_send(message.type)
    return chat, message


def _repeat_many(call: Call, repeat: Repeat) -> list[Json]:
    """What is missing or may not be sent is skipped. Items of an album stay together, in a new one."""
    ids, chat, source = call.message_ids(), call.chat(), _source(call)
    if ids != sorted(set(ids)):
        raise BadRequest("message identifiers must be in a strictly increasing order")
    if not (originals := [original for each in ids if (original := source.standing(each))]):
        raise BadRequest("there are no messages to forward")
    chat.check_right_to_post()
    repeats = ((original.album, repeat(call, chat, source, original)) for original in originals)
    kept = [(album, message) for album, message in repeats if message and chat.allows(message.type)]
    if not kept:
        raise BadRequest("messages can't be forwarded")
    sizes, messages = Counter(album for album, _ in kept), []
    albums: dict[str, str] = {}
    for message_id, (old, message) in enumerate(kept, chat.next_message_id):
        album = albums.setdefault(old, album_id(chat, message_id)) if old and sizes[old] > 1 else None
        messages.append(replace(message, message_id=message_id, album=album))
    return [{"message_id": result["message_id"]} for result in post(call, chat, *messages)]


def _source(call: Call) -> Chat:
    call.required("from_chat_id")
    source = call.bot.find_chat(call.params["from_chat_id"])
    source.check_readable()
    return source


def _forward(call: Call, chat: Chat, source: Chat, original: Message) -> Message | None:
    if original.is_service or original.protected:
        return None
    # Buttons go along only if all are links.
    buttons = original.buttons if all("url" in button for row in original.buttons for button in row) else []
    origin = origin_json(source, original)
    return replace(_alike(call, chat, original), buttons=buttons, forward_origin=origin, editable=False)


def _copy(call: Call, chat: Chat, _: Chat, original: Message) -> Message | None:
    """A bot may copy even what is protected."""
    if original.is_service:
        return None
    message = _alike(call, chat, original)
    if original.poll:
        return replace(message, content={"poll": original.poll | {"id": new_poll_id(), "is_closed": False}})
    return _captioned(message, ("", [])) if call.params.get("remove_caption") else message


def _alike(call: Call, chat: Chat, original: Message) -> Message:
    message = new_message(call, chat, (original.text, original.entities))
    return replace(message, file=original.file, content=original.content)


def _captioned(message: Message, caption: Text) -> Message:
    """What can have no caption stays as it is."""
    return with_file(replace(message, text=caption[0], entities=caption[1]), message.file) if message.file else message
