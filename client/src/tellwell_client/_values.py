"""Turns Python values into JSON, and refuses what could not reach SQL intact, in the service's own words."""

import json
import math
import re
import sys
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from tellwell_client.errors import Invalid

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NAME = re.compile("[^\x01-\x1f\x7f]{1,200}")
_NOT_AN_INSTANT = "must be a date and time with a zone, such as 2027-11-08T17:00:00Z, in the years 1970 to 8999"
# The body's own levels, on top of the 16 that `data` may have. SQL applies the exact limit.
_DEEPEST = 20
_MAX_BYTES = 8 * 1024 * 1024
_MAX_DATA_BYTES = 256 * 1024
_MOST_EVENTS = 10_000
_MAX_FILE_BYTES = 50 * 1024 * 1024
_BACKSLASH_OR_NUL = re.compile(r"(\\\\)|\\u0000")
_FORMS = "must be an Update of aiogram or python-telegram-bot, or Telegram's JSON as a dict, a string or bytes"


def body_json(body: Mapping[str, object]) -> str:
    advice = ". Store large attachments with put_file" if body.get("attachments") else ""
    return _encoded(_plain(body, "body", 0), _MAX_BYTES, advice)


def batch_json(events: object) -> str:
    if not isinstance(events, list):
        raise Invalid("events", "must be a list")
    if len(events) > _MOST_EVENTS:
        raise Invalid("events", f"may hold at most {_MOST_EVENTS:,} entries")
    plain = []
    for position, event in enumerate(events):
        try:
            plain.append(_plain(event, "body", 0))
        except Invalid as invalid:
            inner = f".{invalid.field}" if isinstance(event, Mapping) else ""
            raise Invalid(f"events[{position}]{inner}", invalid.problem) from None
    return _encoded(plain, _MAX_BYTES - len('{"events":}'), ". Publish fewer events at a time")


def _encoded(plain: object, most_bytes: int, advice: str) -> str:
    try:
        encoded = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    except ValueError:
        raise Invalid("body", "holds a number with too many digits") from None
    if len(encoded.encode()) > most_bytes:
        raise Invalid("body", f"a request may take at most 8 MiB{advice}")
    if len(encoded) > _MAX_DATA_BYTES:
        _check_data(plain)
    return encoded


def _check_data(plain: object) -> None:
    """PostgreSQL would parse it all before any function could refuse it, in up to 220 times the memory."""
    for position, event in enumerate(plain if isinstance(plain, list) else [plain]):
        data = event.get("data") if isinstance(event, dict) else None
        if len(json.dumps(data, ensure_ascii=False, separators=(",", ":"))) > _MAX_DATA_BYTES:
            field = f"events[{position}].data" if isinstance(plain, list) else "data"
            raise Invalid(field, "may take at most 256 KiB as JSON")


def unlazy(value: object) -> object:
    """Django's lazy strings, such as `gettext_lazy` gives, become text in the language that is active now."""
    django = sys.modules.get("django.utils.functional")
    return str(value) if django is not None and isinstance(value, django.Promise) else value


def name(value: object, field: str) -> str:
    """An id that travels in a URL, where an empty or endless one would never reach SQL."""
    if isinstance(value := unlazy(value), UUID):
        return str(value)
    if not isinstance(value, str) or not _NAME.fullmatch(_text(value, field)):
        raise Invalid(field, "must be a string of 1 to 200 characters, without control characters")
    return value


def file_content(value: object) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise Invalid("content", f"must be bytes, not {type(value).__name__}")
    if len(value) > _MAX_FILE_BYTES:
        raise Invalid("content", "a file may take at most 50 MB")
    return bytes(value)


def whole_number(value: object, field: str, least: int, most: int) -> str:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise Invalid(field, f"must be a whole number from {least} to {most}")
    return str(int(value))


def page_cursor(value: object) -> str | None:
    if value is None or (isinstance(value, str) and re.fullmatch("[0-9]{1,18}", _text(value, "cursor"))):
        return value
    raise Invalid("cursor", 'must be the "next" of an earlier page')


def change_cursor(value: object) -> str | None:
    if value is None or (isinstance(value, str) and re.fullmatch("[0-9a-z-]{0,40}", value)):
        return value
    raise Invalid("cursor", 'must be the "next" of an earlier page, the id of a change, or "now"')


def seconds(value: object, field: str, most: int) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise Invalid(field, f"must be a number of seconds from 0 to {most}")
    return value


def duration(value: object) -> object:
    """Rounded up, so that nothing goes early. SQL refuses one that is out of range."""
    return f"{max(math.ceil(value.total_seconds()), 0)}s" if isinstance(value, timedelta) else value


def local_time(value: object) -> object:
    """A zone is kept, for SQL to refuse. `isoformat` alone would drop that of a `time`."""
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="seconds") + str(value.tzinfo or "")
    return value


def _text(value: str, field: str) -> str:
    if _UNSTORABLE.search(value):
        raise Invalid(field, "must not contain NUL characters or lone surrogates")
    return value


def _instant(value: datetime, field: str) -> str:
    if value.utcoffset() is None or not 1970 <= value.year <= 8999:
        raise Invalid(field, _NOT_AN_INSTANT)
    # `data` is compared as text, and one instant must not become other content in another zone.
    return value.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _plain(value: object, field: str, depth: int) -> object:
    match value := unlazy(value):
        case str():
            return _text(value, field)
        case float() if not math.isfinite(value):
            raise Invalid(field, "must be a finite number")
        case None | int() | float():
            return value
        case datetime():
            return _instant(value, field)
        case date() | time():
            return value.isoformat()
        case UUID() | Decimal() | ZoneInfo():
            return str(value)
        case Mapping() | list() | tuple() if depth > _DEEPEST:
            raise Invalid(re.split(r"[.\[]", field)[0], "may be nested at most 16 deep")
        case list() | tuple():
            return [_plain(entry, f"{field}[{index}]", depth + 1) for index, entry in enumerate(value)]
        case Mapping():
            entries = ((unlazy(key), entry) for key, entry in value.items())
            return {key: _plain(entry, _place(key, field, depth), depth + 1) for key, entry in entries}
    raise Invalid(field, f"is of type {type(value).__name__}, which JSON cannot hold")


def _place(key: object, field: str, depth: int) -> str:
    if not isinstance(key, str):
        raise Invalid(field, "must have only strings as keys")
    key = _text(key, field)[:60]
    return f"{field}.{key}" if depth else key


def update_json(update: object) -> str:
    """A Telegram update, in whichever form a bot's library hands it over. Neither library is imported."""
    try:
        text = json.dumps(_fields(update), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise Invalid("update", _FORMS) from None
    # NULs and lone surrogates become "?": PostgreSQL cannot store them, and would refuse the whole update.
    return _BACKSLASH_OR_NUL.sub(lambda found: found[1] or "?", text.encode(errors="replace").decode())


def _fields(update: Any) -> object:
    if isinstance(update, str | bytes):
        return json.loads(update)
    if isinstance(update, Mapping):
        return dict(update)
    if hasattr(update, "model_dump"):
        # Unset fields are left out, since aiogram fills some of them with values that JSON cannot hold.
        return update.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
    if hasattr(update, "to_json"):
        return json.loads(update.to_json())
    raise TypeError
