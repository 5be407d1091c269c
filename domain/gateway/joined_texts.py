"""Which calls can share a message, and what becomes of a later call that names one of them."""

from collections.abc import Mapping
from dataclasses import replace

from domain.gateway.call import Relay, address_in
from domain.gateway.markup import has_markup
from domain.gateway.methods import SEND_MESSAGE, Answer
from domain.gateway.provisional_ids import Real
from domain.json_values import list_at, parsed
from domain.states import Operation
from domain.text.characters import is_visible

# They apply to a whole message, so neighbours must agree on them.
_SHARED = {"disable_notification", "disable_web_page_preview", "link_preview_options", "protect_content"}
_OWN = {"chat_id", "message_thread_id", "text", "parse_mode"}
_UNSET = ("", "null", "false", "False", "[]", "{}")


def envelope_of(call: Relay) -> Mapping[str, str] | None:
    """What a plain text shares with its neighbours. None for any other call."""
    given = {name: value for name, value in call.params if value not in _UNSET and name not in _OWN}
    text = call.get("text")
    if call.method != SEND_MESSAGE or not given.keys() <= _SHARED or not is_visible(text):
        return None
    # One text's unclosed mark would change or sink the others.
    return None if has_markup(text, call.get("parse_mode")) else given


def sparing_neighbours(call: Relay, known: Mapping[int, Real]) -> Relay | None:
    """The call, so changed that it does nothing to the other texts of a joined message. None if nothing is left."""
    chat = address_in(call.get(call.source))
    joined = {
        each: real.joined
        for each in call.targets
        if (real := known.get(each)) and real.joined and real.message_id and chat in (real.asked_for, real.chat)
    }
    # A pin or a reaction harms no neighbour.
    if not joined or (call.traits.answer is Answer.TRUE and call.traits.operation is Operation.EDIT):
        return call
    if call.get("message_ids"):
        others = [each for each in call.targets if each not in joined]
        return call.changed(message_ids=others) if others else None
    [(given, original)] = joined.items()
    own = dict(call.params) | {"message_id": None, "from_chat_id": None}
    if call.traits.posts:
        return Relay(SEND_MESSAGE, ()).changed(**own | {"text": original.get("text"), "parse_mode": None})
    buttons = list_at(parsed(call.get("reply_markup")), "inline_keyboard")
    if call.method == "editMessageText" or (call.method == "editMessageReplyMarkup" and buttons):
        # An edit makes no sound.
        anew = original.changed(parse_mode=None).changed(**own | {"disable_notification": True})
        return replace(anew, takes_over=given)
    return None
