"""Finds the times in a message for a group, whose members' apps can each show them in their own zone.

A time can pass through filters and translations on its way into a text. So it is not marked as it is printed: the
instants that an event holds are printed again, and looked for.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from domain.content.events import Event
from domain.messages.message import LocalTime, Message
from domain.text.characters import utf16_length
from domain.text.dates import format_when
from domain.text.spans import CODE
from domain.text.splitting import MAX_ENTITIES

_MOST_INSTANTS = 500
_ISO_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[Tt ]\d\d")
# Every time that `format_when` prints ends so.
_OFFSET = re.compile(r"\([+-]\d\d:\d\d\)")


@dataclass(frozen=True, slots=True)
class Printed:
    """Unix times, by the words in which one reader gets them."""

    times: Mapping[str, int]


def may_hold_a_time(message: Message) -> bool:
    return _OFFSET.search(message.text.text) is not None


def printed(events: Iterable[Event], others: Iterable[datetime | None], *, timezone: str, locale: str) -> Printed:
    held = [(each.occurred_at, each.action and each.action.deadline, each.in_locale(locale).data) for each in events]
    instants = islice(_instants([*others, *held]), _MOST_INSTANTS)
    # Telegram takes 32 bits.
    usable = (each for each in instants if each.tzinfo and 0 < each.timestamp() < 2**31)
    return Printed({format_when(each, timezone=timezone, locale=locale): int(each.timestamp()) for each in usable})


def with_times(message: Message, known: Printed) -> Message:
    text = message.text
    # Telegram lets no time overlap code or a link.
    taken = [span for span in text.spans() if span.url or span.type in CODE]
    times = [
        LocalTime(utf16_length(text.text[: found.start()]), utf16_length(words), unix_time)
        for words, unix_time in known.times.items()
        for found in re.finditer(re.escape(words), text.text)
        if not any(span.start < found.end() and found.start() < span.end for span in taken)
    ]
    return replace(message, times=tuple(times[: max(MAX_ENTITIES - len(text.entities), 0)]))


def _instants(value: object) -> Iterator[datetime]:
    if isinstance(value, datetime):
        yield value
    elif isinstance(value, str) and _ISO_TIME.match(value):
        with suppress(ValueError):
            yield datetime.fromisoformat(value.upper())
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _instants(each)
