"""The ids that a caller gets for a message and its file before Telegram has given the real ones."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from domain.gateway.call import Relay, address_in, number_in
from domain.json_values import at, parsed
from domain.senders.routes import is_chat_name

# The end of the 32 bits in which libraries keep a message's id. Telegram counts up from 1.
_MESSAGE_IDS = range(2_000_000_000, 2**31)
# A whole parameter, or a whole string in one that is JSON.
_FILE_ID = re.compile(r'(?<![^"])tellwell_([0-9]{10})_([0-9a-f]{16})(?![^"])')
_WORDS = ("text", "caption")


def file_id(provisional: int, seal: str) -> str:
    """The seal keeps a caller from guessing the id of another caller's file."""
    return f"tellwell_{provisional}_{seal}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Real:
    """What a provisional id stands for. Its chat, message and file are None until Telegram has confirmed it."""

    seal: str
    # The chat as its caller named it.
    asked_for: str
    chat: str | None = None
    message_id: int | None = None
    file_id: str | None = None
    # Its call, while its text shares that message with others.
    joined: Relay | None = None


def mentioned(call: Relay) -> set[int]:
    files = (int(found[1]) for name, value in call.params if name not in _WORDS for found in _FILE_ID.finditer(value))
    return {each for each in (*call.targets, _replied_to(call), *files) if each is not None and each in _MESSAGE_IDS}


def resolved(call: Relay, known: Mapping[int, Real]) -> Relay:
    """An id that stands for nothing stays, and Telegram then says that it finds no such message or file."""

    def real_file(found: re.Match[str]) -> str:
        real = known.get(int(found[1]))
        return real.file_id if real and real.file_id and real.seal == found[2] else found[0]

    call = call.changed(**{name: _FILE_ID.sub(real_file, value) for name, value in call.params if name not in _WORDS})
    return _with_real_reply(_with_real_targets(call, known), known)


def replying_if_possible(call: Relay) -> Relay:
    """The call arrives even if the message that it replies to is gone."""
    if isinstance(reply := parsed(call.get("reply_parameters")), dict):
        return call.changed(reply_parameters=reply | {"allow_sending_without_reply": True})
    return call.changed(allow_sending_without_reply=True) if call.get("reply_to_message_id") else call


def messages_in(value: Any) -> Iterator[tuple[tuple[str, int], dict[str, Any]]]:
    """Each object in an update or an answer that names a message, with that message's chat and id."""
    if isinstance(value, dict):
        if type(value.get("message_id")) is int and type(chat := at(value, "chat", "id")) is int:
            yield (str(chat), value["message_id"]), value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from messages_in(each)


def _replied_to(call: Relay) -> int | None:
    return number_in(at(parsed(call.get("reply_parameters")), "message_id") or call.get("reply_to_message_id"))


def _in_chat(known: Mapping[int, Real], given: int | None, chat: str | None) -> Real | None:
    """In any other chat, the real id would be that of another message."""
    real = known.get(given or 0)
    return real if real and real.message_id and chat and chat in (real.asked_for, real.chat) else None


def _with_real_targets(call: Relay, known: Mapping[int, Real]) -> Relay:
    chat, targets = address_in(call.get(call.source)), call.targets
    found = {each: real for each in targets if (real := _in_chat(known, each, chat))}
    if chat is None or not found:
        return call
    # A group may have become a supergroup before the messages went.
    homes = {(found[each].chat if each in found else None) or chat for each in targets}
    home = homes.pop() if len(homes) == 1 else chat
    real_ids = {
        each: real.message_id for each, real in found.items() if is_chat_name(home) or real.chat in (home, None)
    }
    # Telegram copies a list only in rising order.
    ids = sorted(real_ids.get(each) or each for each in targets)
    named = {"message_ids": ids} if call.get("message_ids") else {"message_id": ids[0]}
    return call.changed(**named, **{call.source: home})


def _with_real_reply(call: Relay, known: Mapping[int, Real]) -> Relay:
    given, reply = _replied_to(call), parsed(call.get("reply_parameters"))
    if given is None or given not in _MESSAGE_IDS:
        return call
    real = _in_chat(known, given, address_in(at(reply, "chat_id") or call.get("chat_id")))
    if real is None:
        return replying_if_possible(call)
    if isinstance(reply, dict):
        return call.changed(reply_parameters=reply | {"message_id": real.message_id})
    return call.changed(reply_to_message_id=real.message_id)
