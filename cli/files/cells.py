"""Turns a spreadsheet's cell into the JSON value of a recipient's field. SQL then checks that value."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

from domain.json_values import parsed
from domain.recipients.hours import DAYS

CLEAR = "(clear)"

_YES = {"true", "yes", "y", "t", "1", "1.0", "on"}
_NO = {"false", "no", "n", "f", "0", "0.0", "off"}
# What exports write where they have no value. It could mean "leave it" as well as "remove it".
_PLACEHOLDER = re.compile(r"null|none|nan|n/a|\\n|[-–—]", re.IGNORECASE)
_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|ERROR!|#+)")
_KEPT_AS_TEXT = re.compile(r"=\"([^\"]*)\"|'(-?[0-9]+)")
_SHORTENED = re.compile(r"-?[0-9]+([.,][0-9]+)?E\+?[0-9]+", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"(?P<digits>[-+]?[0-9]{1,20})([.,](0|00|0{4,})|(?<=[0-9]{4})[.,]000)?")
_GROUPED_NUMBER = re.compile(
    r"(?P<digits>[-+]?[1-9][0-9]{0,2}(?P<mark>[,.'’\s])([0-9]{2,3}(?P=mark)){0,6}[0-9]{3})((?!(?P=mark))[.,]0+)?"
)
_ONE_OR_A_THOUSAND = re.compile(r"[-+]?[0-9]{1,3}[.,]000")
_NAMED_ADDRESS = re.compile(r"[^<>@]*<([^<>]+)>")
_CLOCK = r"[0-9]{1,2}(?::[0-9]{2}){0,2}(?: ?[ap]\.?m\b\.?)?"
_TIME = re.compile(r"([0-9]{1,2})(?::([0-9]{2})(?::00)?)?(?: ?([ap])\.?m\.?)?")
_WINDOW = re.compile(rf"([^0-9]*)({_CLOCK})-({_CLOCK})")
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_GROUPS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekend": "sat-sun", "weekends": "sat-sun"}
_DIGITS_LOST = (
    "is in scientific notation, so a spreadsheet may have dropped digits. "
    "Format the column as text, and fill it again from its source"
)
_HOURS_SHAPE = "must be hours such as mon-fri 09:00-21:00; sat 10:00-14:00"


class BadCell(Exception):
    """The message says what the cell should hold."""


def cell_reader(field: str) -> Callable[[str], object]:
    """`read_cell` for a whole column. Settings repeat, so rows may share a value, and must not change it."""
    read = partial(read_cell, field)
    return read if field in ("id", "chat_id", "email") else lru_cache(maxsize=4096)(read)


def read_cell(field: str, cell: str) -> object:
    """`cell` is trimmed and not empty."""
    if wrapped := _KEPT_AS_TEXT.fullmatch(cell):
        cell = wrapped[2] or wrapped[1]
    if _FORMULA_ERROR.fullmatch(cell):
        raise BadCell("holds a spreadsheet's error in place of a value")
    if field == "audiences" and (cell.lower() == CLEAR or _PLACEHOLDER.fullmatch(cell)):
        raise BadCell("must name audiences, or be empty. An import only adds members, and removes none")
    if field != "id":
        if cell.lower() == CLEAR:
            return None
        if _PLACEHOLDER.fullmatch(cell):
            raise BadCell(f"holds a placeholder. Leave the cell empty to keep the value, or write {CLEAR} to remove it")
    return READERS[field](cell)


def _id(cell: str) -> str:
    # Without the plus sign it may well be an id in hexadecimal.
    if "+" in cell and _SHORTENED.fullmatch(cell):
        raise BadCell(_DIGITS_LOST)
    return cell


def _whole_number(cell: str) -> int:
    if cell.isascii() and cell.isdigit() and len(cell) <= 20:
        return int(cell)
    cell = cell.replace("−", "-")
    if _SHORTENED.fullmatch(cell):
        raise BadCell(_DIGITS_LOST)
    if _ONE_OR_A_THOUSAND.fullmatch(cell):
        raise BadCell("ends in 000, which could be decimals or thousands. Write it with digits only")
    if found := _PLAIN_NUMBER.fullmatch(cell) or _GROUPED_NUMBER.fullmatch(cell):
        return int(re.sub("[^-0-9]", "", found["digits"]))
    raise BadCell("must be the whole number that Telegram gave as its id")


def _email(cell: str) -> str:
    """The bare address, without what a mail program or a link puts around it."""
    if named := _NAMED_ADDRESS.fullmatch(cell):
        cell = named[1].strip()
    if cell.count("@") != 1:
        raise BadCell("must be one address, such as ada@example.com")
    return re.sub("^mailto:", "", cell, flags=re.IGNORECASE)


def _flag(cell: str) -> bool:
    if cell.lower() not in _YES | _NO:
        raise BadCell("must be yes or no, true or false, or 1 or 0")
    return cell.lower() in _YES


def _json_list(cell: str) -> object:
    if (value := parsed(cell)) is None:
        raise BadCell("begins with [ but is not a JSON list")
    return value


def _names(cell: str) -> object:
    if cell.startswith("["):
        return _json_list(cell)
    return [name for part in re.split(r"[,;|\r\n]", cell) if (name := part.strip())]


def _audiences(cell: str) -> tuple[str, ...]:
    names = _names(cell)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise BadCell("must be a list of names")
    return tuple(dict.fromkeys(names))


def _time_of_day(cell: str) -> str:
    found = _TIME.fullmatch(" ".join(cell.lower().split()))
    # A bare 9 could be morning or evening.
    if not found or not (found[2] or found[3]) or (found[3] and not 1 <= int(found[1]) <= 12):
        raise BadCell("must be a time of day such as 09:00 or 9:00 AM")
    hour = int(found[1]) % 12 + (12 if found[3] == "p" else 0) if found[3] else int(found[1])
    return f"{hour:02}:{found[2] or '00'}"


def _hours(cell: str) -> object:
    if cell.startswith("["):
        return _json_list(cell)
    text = re.sub(r" ?(?:[-–—]|\bto\b) ?", "-", " ".join(cell.lower().split())).rstrip(",; ")
    windows: list[dict[str, object]] = []
    days, position = list(DAYS), 0
    while position < len(text):
        found = _WINDOW.match(text, position)
        if not found:
            raise BadCell(_HOURS_SHAPE)
        if ("m" in found[2]) != ("m" in found[3]):
            raise BadCell("must give AM or PM for both ends of the hours, or for neither")
        # In "mon 09:00-12:00, 14:00-18:00" the second hours are Monday's too.
        days = _days(found[1]) or days
        opens, closes = _time_of_day(found[2]), _time_of_day(found[3])
        if _could_be_afternoon(found[2]) and _could_be_afternoon(found[3]) and not "06:00" <= opens < closes:
            raise BadCell("could mean day or night: write 09:00-17:00 or 9 AM-5 PM")
        windows.append({"days": days, "from": opens, "to": closes})
        position = found.end()
    if not windows:
        raise BadCell(_HOURS_SHAPE)
    return windows


def _could_be_afternoon(time: str) -> bool:
    """As in 9:00-5:00. A leading zero or a 13 shows the 24-hour clock."""
    return "m" not in time and re.match(r"([1-9]|1[0-2])\b", time) is not None


def _days(text: str) -> list[str]:
    chosen: set[int] = set()
    for word in re.findall(r"[^ ,;:|/&.]+", text):
        if word != "and":
            first, dash, last = _DAY_GROUPS.get(word, word).partition("-")
            start, end = _day(first), _day(last if dash else first)
            chosen.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return [DAYS[day] for day in sorted(chosen)]


def _day(word: str) -> int:
    for number, name in enumerate(_DAY_NAMES):
        if len(word) >= 2 and name.startswith(word):
            return number
    raise BadCell(_HOURS_SHAPE)


READERS: Mapping[str, Callable[[str], object]] = {
    "id": _id,
    "chat_id": _whole_number,
    "thread_id": _whole_number,
    "bot": str.lower,
    "email": _email,
    "timezone": str,
    "locale": str,
    "preference": str.lower,
    "permitted": _flag,
    "eligible": _flag,
    "muted": _names,
    "ignored_organizers": _names,
    "availability": _hours,
    "digest_at": _time_of_day,
    "audiences": _audiences,
}
