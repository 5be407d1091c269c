"""The buttons under a message about alerts. Each acts on all the alerts in that message."""

import re
from collections.abc import Sequence
from datetime import timedelta
from enum import StrEnum

from domain.alerts.state import Alert
from domain.messages.message import Button, Keyboard
from domain.text.words import Words

PREFIX = "alert:"
_DATA = re.compile(rf"{PREFIX}(\w+):([0-9]{{1,18}})", re.ASCII)


class Verb(StrEnum):
    ACKNOWLEDGE = "ack"
    UNACKNOWLEDGE = "unack"
    SILENCE_1H = "1h"
    SILENCE_4H = "4h"
    SILENCE_24H = "24h"
    UNSILENCE = "unsilence"
    # Of /alerts. Its number is where the page starts.
    PAGE = "page"


SILENCES = {
    Verb.SILENCE_1H: timedelta(hours=1),
    Verb.SILENCE_4H: timedelta(hours=4),
    Verb.SILENCE_24H: timedelta(days=1),
}


def button(label: str, verb: Verb, number: int) -> Button:
    """Its data grants nothing, since anyone can forge it."""
    return Button(label, data=f"{PREFIX}{verb}:{number}")


def read_press(data: str) -> tuple[Verb, int] | None:
    found = _DATA.fullmatch(data)
    return (Verb(found[1]), int(found[2])) if found and found[1] in tuple(Verb) else None


def keyboard(alerts: Sequence[Alert], delivery_id: int, words: Words) -> Keyboard:
    open_ones = [each for each in alerts if not each.resolved_at]
    acknowledged = [each.acknowledged_by is not None for each in open_ones]
    silenced = [each.silenced_until is not None for each in open_ones]
    rows = []
    if not all(acknowledged):
        label = words.gettext("Acknowledge all") if len(alerts) > 1 else words.gettext("Acknowledge")
        rows.append({Verb.ACKNOWLEDGE: label})
    if any(acknowledged):
        rows.append({Verb.UNACKNOWLEDGE: words.gettext("Undo acknowledgement")})
    if not all(silenced):
        hours = {verb: length // timedelta(hours=1) for verb, length in SILENCES.items()}
        shortest, *longer = [(verb, words.gettext("Silence {hours} h", hours=each)) for verb, each in hours.items()]
        # With three in a row, a phone cuts off the hours.
        rows += [dict([shortest]), dict(longer)]
    if any(silenced):
        rows.append({Verb.UNSILENCE: words.gettext("Undo silence")})
    return tuple(tuple(button(label, verb, delivery_id) for verb, label in row.items()) for row in rows)
