"""A call of the Bot API that somebody else wrote, and that goes out with their own parameters."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from domain.content.attachments import Album, Attachment, MediaType
from domain.gateway.methods import SEND_ALBUM, STORED, Answer, Method
from domain.json_values import at, list_at, objects_at, parsed
from domain.senders.routes import is_well_formed_name

# Telegram reads a number as far as it goes, so 601.0 is 601.
_NUMBER = re.compile(r"\s*(-?[0-9]{1,16})(?![0-9])")
# Telegram refuses longer lists.
_MOST_ITEMS, MOST_IDS = 10, 100


def number_in(value: object) -> int | None:
    found = _NUMBER.match(str(value))
    return int(found[1]) if found else None


def address_in(chat_id: object) -> str | None:
    if number := number_in(chat_id):
        return str(number)
    name = str(chat_id).strip()
    return name.lower() if is_well_formed_name(name) else None


@dataclass(frozen=True, slots=True)
class Relay:
    method: str
    params: tuple[tuple[str, str], ...]
    # The uploaded files, each with the name of its field in the request.
    files: tuple[tuple[str, Attachment], ...] = ()
    # For a request with only some of a call's photos and other media: their places in that call.
    places: tuple[int, ...] = ()
    # Other requests of the same call have something to send, should this one's files be refused.
    has_rest: bool = False
    # The chat may show its result already, so "not modified" and "not found" are no mistake of the caller's.
    may_be_done: bool = False
    # The provisional id of a joined text that this call sends anew. That id then stands for the new message.
    takes_over: int | None = None

    def get(self, name: str) -> str:
        return next((value for key, value in self.params if key == name), "")

    def changed(self, /, **values: object) -> "Relay":
        """None removes a parameter, and what is no text is written as JSON."""
        params = ((name, value) for name, value in (dict(self.params) | values).items() if value is not None)
        written = ((name, v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)) for name, v in params)
        return replace(self, params=tuple(written))

    @property
    def traits(self) -> Method:
        return STORED[self.method.lower()]

    @property
    def is_own_send(self) -> bool:
        """False for a message of a business account, which goes to that account's chat with the person."""
        return not self.get("business_connection_id")

    @property
    def names_another_chat(self) -> bool:
        """True if it copies or replies to a message in another chat. Telegram refuses either in the same words."""
        others = self.get("from_chat_id"), at(parsed(self.get("reply_parameters")), "chat_id")
        return any(each and address_in(each) != address_in(self.get("chat_id")) for each in others)

    @property
    def source(self) -> str:
        """The parameter that names the chat of its `targets`."""
        return "from_chat_id" if self.get("from_chat_id") else "chat_id"

    @property
    def targets(self) -> list[int]:
        """The ids of the messages that it changes, copies or forwards."""
        given = list_at(parsed(self.get("message_ids"))) or [self.get("message_id")]
        return [each for each in map(number_in, given[: MOST_IDS + 1]) if each]

    @property
    def items(self) -> list[dict[str, Any]]:
        """Its photos and other media, each in the form of an album's item, as far as they can be read."""
        if self.method == "editMessageMedia":
            return objects_at([parsed(self.get("media"))])
        if self.method == SEND_ALBUM:
            return objects_at(parsed(self.get("media")))
        file = self.traits.file
        return [{"type": file, "media": self.get(file) or f"attach://{file}"}] if file else []

    @property
    def media(self) -> Album:
        """Its items as the rules for refused attachments know them."""
        types = [MediaType.PHOTO if each.get("type") == "photo" else MediaType.DOCUMENT for each in self.items]
        places = self.places or range(len(types))
        return tuple(Attachment(place=place, type=type) for place, type in zip(places, types, strict=True))

    @property
    def count(self) -> int:
        """How many messages it makes or changes."""
        if self.traits.answer is Answer.IDS:
            return max(len(self.targets), 1)
        return min(max(len(self.items), 1), _MOST_ITEMS)


def relay_from_json(stored: Mapping[str, Any]) -> Relay:
    files = tuple(
        (
            each["field"],
            Attachment(place=place, type=MediaType.DOCUMENT, name=each["name"], file=each["file"], size=each["size"]),
        )
        for place, each in enumerate(stored["files"])
    )
    return Relay(stored["method"], tuple((name, value) for name, value in stored["params"]), files)
