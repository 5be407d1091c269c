"""When the texts that wait for one chat are joined, and the message that they then make."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from domain.delivery.lifecycle import Delivery
from domain.delivery.limits import Window
from domain.gateway.joined_texts import envelope_of
from domain.messages.message import Message
from domain.text.formatted import Text, join
from domain.text.splitting import MAX_UNITS, fits

_LONGEST_QUEUE = timedelta(minutes=1)
_BETWEEN = "\n\n"


def most_unjoined(first: Delivery, window: Window | None, chat_interval: timedelta) -> int:
    """How many texts may wait before they are joined.

    A backlog that is being joined is joined to its end, or its last minute's worth would still take a minute.
    """
    is_being_joined = window is not None and first.created_at < window.closes_at
    return 1 if is_being_joined else max(_LONGEST_QUEUE // chat_interval, 1)


def is_plain(message: Message) -> bool:
    if message.relay is not None:
        return envelope_of(message.relay) is not None
    return not (message.buttons or message.attachments or message.document or message.subject or message.edits)


def can_follow(earlier: Sequence[Message], message: Message) -> bool:
    """Whether it can go, whole, in one message with these plain ones."""
    if not is_plain(message) or _envelope(message) != _envelope(earlier[0]):
        return False
    text = join(map(_text, (*earlier, message)), _BETWEEN)
    return fits(text) if text.entities else text.units <= MAX_UNITS


def joined(messages: Sequence[Message]) -> Message:
    first, text = messages[0], join(map(_text, messages), _BETWEEN)
    silent = all(each.silent for each in messages)
    if first.relay is None:
        return replace(first, text=text, silent=silent)
    return replace(first, relay=first.relay.changed(text=text.text, parse_mode=None), silent=silent)


def _text(message: Message) -> Text:
    return message.text if message.relay is None else Text(message.relay.get("text"))


def _envelope(message: Message) -> object:
    return message.relay and envelope_of(message.relay)
