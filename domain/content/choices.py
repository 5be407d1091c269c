"""Buttons that answer: what they carry, and where a press must come from."""

import re
from collections.abc import Collection
from dataclasses import dataclass

_PREFIX = "c:"
_DATA = re.compile(rf"{_PREFIX}([0-7]):([0-9]{{1,18}})")


@dataclass(frozen=True, slots=True)
class Choice:
    id: str
    label: str
    closes: bool = False
    # Telegram's name for its colour.
    style: str | None = None


@dataclass(frozen=True, slots=True)
class Chosen:
    """The one answer to a notification."""

    choice: str
    # In a group, the name of the member who pressed.
    name: str | None = None
    # It came from a mail or the inbox's page, and so says nothing of whether a message arrived.
    by_link: bool = False


def button_data(place: int, notification_id: int | str = "") -> str:
    """A button's data grants nothing, since anyone can forge it. The id is last, so it can be added after rendering."""
    return f"{_PREFIX}{place}:{notification_id}"


def is_choice(data: str) -> bool:
    return data.startswith(_PREFIX)


def read_button_data(data: str) -> tuple[int, int] | None:
    """The place of the choice, and the notification."""
    match = _DATA.fullmatch(data)
    return (int(match[1]), int(match[2])) if match else None


def could_be_its_message(message_id: int, *, confirmed: Collection[int], has_unconfirmed: bool) -> bool:
    """Given what went to the chat that the press came from. A message that was never confirmed can have any id."""
    return message_id in confirmed or has_unconfirmed
