"""The answer that a caller gets in place of Telegram's, while its call is still on its way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from domain.gateway import provisional_ids
from domain.gateway.call import Relay, number_in
from domain.gateway.markup import plain_field
from domain.gateway.methods import Answer
from domain.json_values import at, parsed
from domain.senders.routes import is_chat_name, is_group

Json = dict[str, Any]

_SIZE, _LENGTH = {"width": 0, "height": 0}, {"duration": 0}
# What libraries insist on for each sort of file, apart from its ids.
_FILES: dict[str, Json] = {
    **dict.fromkeys(("video", "animation", "live_photo"), _SIZE | _LENGTH),
    **dict.fromkeys(("audio", "voice"), _LENGTH),
    "photo": _SIZE,
    "document": {},
    "video_note": _LENGTH | {"length": 0},
    "sticker": _SIZE | {"type": "regular", "is_animated": False, "is_video": False},
}
_LONGEST_GROUP_ID = len("-1000000000000") - 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Promise:
    bot_id: int
    bot_name: str
    # The chat's id where that is known, and otherwise its name.
    address: str
    ids: Sequence[int]
    seal: str
    at: datetime


def ids_needed(call: Relay) -> int:
    """For its new messages, or for the file that it puts into an old one."""
    return call.count if call.traits.answer is not Answer.OWN and (call.traits.posts or call.items) else 0


def stand_in(call: Relay, promise: Promise) -> object:
    match call.traits.answer:
        case Answer.MESSAGE:
            return _message(call, promise, 0)
        case Answer.MESSAGES:
            group = {"media_group_id": str(promise.ids[0])}
            return [_message(call, promise, place) | group for place in range(len(promise.ids))]
        case Answer.ID:
            return {"message_id": promise.ids[0]}
        case Answer.IDS:
            return [{"message_id": each} for each in promise.ids]
        case _:
            return True


def _message(call: Relay, promise: Promise, place: int) -> Json:
    date, keyboard = int(promise.at.timestamp()), parsed(call.get("reply_markup"))
    message: Json = {
        "message_id": promise.ids[place] if call.traits.posts else call.targets[0],
        "from": {"id": promise.bot_id, "is_bot": True, "first_name": promise.bot_name},
        "chat": _chat(promise.address),
        "date": date,
        "edit_date": None if call.traits.posts else date,
        "message_thread_id": number_in(call.get("message_thread_id")),
        "business_connection_id": call.get("business_connection_id"),
        "reply_markup": keyboard if at(keyboard, "inline_keyboard") else None,
        **_words(dict(call.params)),
        **_place(call),
    }
    for item in call.items[place : place + 1]:
        message |= _words(item) | _file(item, promise.ids[place], promise.seal)
    return {name: value for name, value in message.items() if value}


def _chat(address: str) -> Json:
    if is_chat_name(address):
        return {"id": 0, "username": address[1:], "type": "channel"}
    group = "group" if len(address) <= _LONGEST_GROUP_ID else "supergroup"
    return {"id": int(address), "type": group if is_group(address) else "private"}


def _words(fields: Mapping[str, Any]) -> Json:
    return {name: plain_field(fields, name).strip() for name in ("text", "caption") if fields.get(name)}


def _place(call: Relay) -> Json:
    point = {name: parsed(call.get(name)) for name in ("latitude", "longitude")}
    if not all(isinstance(each, int | float) for each in point.values()):
        return {}
    venue = {"location": point, "title": call.get("title"), "address": call.get("address")}
    return {"location": point, "venue": venue if call.get("title") else None}


def _file(item: Mapping[str, Any], provisional: int, seal: str) -> Json:
    if (sort := str(item.get("type"))) not in _FILES:
        return {}
    given = str(item.get("media"))
    # Telegram takes whatever has a dot for a URL.
    is_new = given.startswith("attach://") or "." in given
    file_id = provisional_ids.file_id(provisional, seal) if is_new else given
    file = {"file_id": file_id, "file_unique_id": f"tellwell_{provisional}", **_FILES[sort]}
    return {sort: [file] if sort == "photo" else file}
