"""What people type after /snooze."""

import re
from datetime import datetime, time, timedelta, tzinfo

from domain.recipients.hours import next_time_of_day
from domain.text.durations import duration

# `tellwell.as_snooze` in db/functions/recipients.sql has the same limit.
LONGEST = timedelta(days=30)

_MORNING = time(8)
# At seven, "tomorrow" does not mean an hour.
_SHORTEST_NIGHT = timedelta(hours=3)
_MOST_TYPED = 60
_END = re.compile(r"0|off|end|stop|cancel|no|none|aus|ende|fin|fim|não|нет|стоп|выкл")
_TOMORROW = re.compile(r"tomorrow( morning)?|morning|morgen|mañana|amanhã|завтра|утра")
_FILLERS = re.compile(r"\b(for|until|till|to|and|please|für|bis|und|por|durante|hasta|até|y|e|на|до|и)\b")
_HALF = re.compile(r"\b(half an?|(eine )?halbe|media|meia)\b|\bпол(?=час|дня)")
_ONE = re.compile(r"\b(an?|one|einen?|una?|uma?)\b(?= \D)")
_CLOCK = re.compile(r"([0-9]{1,2})(?::([0-5][0-9]))? ?(am|pm)?")
_AMOUNT = re.compile(r"([0-9]{1,6}(?:[.,][0-9]{1,3})?)? ?([^\W\d_]*)[., ]*")
_UNITS = {
    r"minut\w+|м|мин\w*": timedelta(minutes=1),
    r"std|stunden?|horas?|ч|час\w*": timedelta(hours=1),
    r"tage?n?|d[ií]as?|д|дн\w*|день|сут\w+": timedelta(days=1),
    r"w|wks?|weeks?|wochen?|semanas?|нед\w*": timedelta(weeks=1),
    r"mo|months?|monate?|m[eê]s(es)?|мес\w*": LONGEST,
}


def snooze_end(typed: str, now: datetime, zone: tzinfo) -> datetime | None:
    """`now` for a word that ends a snooze, and None for what cannot be read, such as a number with no unit.

    It may lie beyond LONGEST.
    """
    if len(typed) > _MOST_TYPED:
        return None
    said = " ".join(_FILLERS.sub(" ", typed.lower()).split())
    if _END.fullmatch(said):
        return now
    if _TOMORROW.fullmatch(said):
        return next_time_of_day(_MORNING, zone, now + _SHORTEST_NIGHT)
    if (clock := _time_of_day(said)) is not None:
        return next_time_of_day(clock, zone, now + timedelta(seconds=1))
    length = _length(_ONE.sub("1", _HALF.sub("0.5", said)))
    return None if length is None else now + min(length, 2 * LONGEST)


def _time_of_day(said: str) -> time | None:
    match = _CLOCK.fullmatch(said)
    if not match or not (match[2] or match[3]) or int(match[1]) > (12 if match[3] else 24):
        return None
    hour = int(match[1]) % 12 + 12 * (match[3] == "pm") if match[3] else int(match[1]) % 24
    return time(hour, int(match[2] or 0))


def _length(said: str) -> timedelta | None:
    parts = [match for match in _AMOUNT.finditer(said) if match[0]]
    if not parts or "".join(match[0] for match in parts) != said:
        return None
    total, unit = timedelta(0), None
    for number, word in (match.groups() for match in parts):
        # "1h30" has minutes after its hours, and a unit alone, as in "week", is one of it.
        unit = _unit(word) if word else timedelta(minutes=1) if unit == timedelta(hours=1) else None
        if unit is None or not (number or (len(parts) == 1 and len(word) > 2)):
            return None
        total += unit * float((number or "1").replace(",", "."))
    return total


def _unit(word: str) -> timedelta | None:
    try:
        return duration(f"1{word}")
    except ValueError:
        return next((unit for spellings, unit in _UNITS.items() if re.fullmatch(spellings, word)), None)
