"""Reads the text of a `kinds.toml` into kinds."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from enum import StrEnum
from typing import Any

from domain.content.kinds import RETRY_DELAYS, Cap, CountedFrom, Kind, OutsideHours, Unlinked
from domain.states import Purpose
from domain.text.durations import duration
from domain.text.locales import fallbacks, known_locale

_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
# A batch and a backlog have the kind of their items.
_RESERVED = {*(each for each in Purpose if not each.policy.defers_to_items), "button_gone"}
_CAP = re.compile(r"\s*([0-9]{1,9})\s*/(.*)", re.DOTALL)
_HIGHEST_CAP = 1000
_MOST_STEPS = 20
_DATA_TYPES = ("text", "time", "number", "format", "any")


class KindError(ValueError):
    """The file cannot be used. The message names the kind and the field."""


def read_kinds(source: str, *, base: Mapping[str, Kind]) -> dict[str, Kind]:
    """The kinds of `base`, with those in `source` added or changed field by field."""
    try:
        tables = tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        raise KindError(f"not valid TOML: {error}") from None
    kinds = dict(base)
    for typed_name, table in tables.items():
        name = typed_name.lower()
        if not isinstance(table, dict):
            raise KindError(f"{typed_name}: must stand below the heading of a kind, such as [reminder]")
        if not _NAME.fullmatch(name):
            raise KindError(f"[{typed_name}]: a name has up to 40 of a-z, 0-9 and _, and starts with a letter")
        if name in _RESERVED:
            raise KindError(f"[{typed_name}]: Tellwell uses this name for its own messages")
        fields = dict(_field(name, key.lower(), value) for key, value in table.items())
        own: dict[str, Any] = {"name": name, "label": name.replace("_", " ").capitalize(), "translations": {}}
        if (like := fields.get("like")) and (like == name or like not in kinds):
            raise KindError(f"[{name}] like: must be a built-in kind, or one that stands above this one")
        kinds[name] = replace(replace(kinds[like], **own) if like else kinds.get(name) or Kind(**own), **fields)
        if kinds[name].batch and kinds[name].join_backlog:
            raise KindError(f"[{name}] batch: cannot be combined with join_backlog, so set that to false")
    return kinds


def _field(kind: str, key: str, value: object) -> tuple[str, Any]:
    if key not in _READERS:
        raise KindError(f"[{kind}] {key}: not a field of a kind; the fields are {', '.join(_READERS)}")
    try:
        return key, _READERS[key](value)
    except ValueError as error:
        raise KindError(f"[{kind}] {key}: {error}") from None


def _short_text(value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value.strip()) <= 64:
        raise ValueError("must be text of 1 to 64 characters")
    return value.strip()


def _priority(value: object) -> int:
    if type(value) is not int or not 1 <= value <= 8:
        raise ValueError("must be a whole number from 1 (most urgent) to 8")
    return value


def _lifetime(value: object) -> timedelta | None:
    return None if str(value).strip().lower() == "action" else duration(value, or_else=', or else "action"')


def _retry_delays(value: object) -> tuple[timedelta, ...]:
    if not isinstance(value, list) or len(value) > len(RETRY_DELAYS):
        raise ValueError(f'must be a list of up to {len(RETRY_DELAYS)} durations, such as ["5s", "1m"]')
    return tuple(map(duration, value))


def _cap(value: object) -> Cap:
    if not (match := _CAP.fullmatch(str(value))):
        raise ValueError('must be a count and a duration, such as "3/24h"')
    if not 1 <= int(match[1]) <= _HIGHEST_CAP:
        raise ValueError(f"its count must lie between 1 and {_HIGHEST_CAP}")
    try:
        return Cap(int(match[1]), duration(match[2]))
    except ValueError as error:
        raise ValueError(f"its period {error}") from None


def _steps(value: object) -> tuple[dict[str, Any], ...]:
    """In the form of an event's `then`. A step's data is checked against the kind when an event is published."""
    if not isinstance(value, list) or len(value) > _MOST_STEPS or not all(isinstance(each, dict) for each in value):
        raise ValueError(
            f'must be a list of up to {_MOST_STEPS} steps, such as [{{ after = "1h", channel = "email" }}]'
        )
    return tuple(_step(number, step) for number, step in enumerate(value, start=1))


def _step(number: int, typed: dict[str, object]) -> dict[str, Any]:
    step = {}
    for name, value in ({"after": ""} | {name.lower(): value for name, value in typed.items()}).items():
        if name not in _STEP_READERS:
            raise ValueError(
                f"step {number}: {name} is not a field of a step; the fields are {', '.join(_STEP_READERS)}"
            )
        try:
            step[name] = _STEP_READERS[name](value)
        except ValueError as error:
            raise ValueError(f"step {number}: {name} {error}") from None
    return step


def _as_typed(value: object) -> str:
    """A duration, which SQL reads again."""
    duration(value)
    return str(value)


def _recipients(value: object) -> tuple[str, ...]:
    ids = [value] if isinstance(value, str) else value
    if not isinstance(ids, list) or not ids or not all(isinstance(each, str) and each.strip() for each in ids):
        raise ValueError('must be a list of recipients, such as ["ada", "chat:1001"]')
    return tuple(ids)


def _table(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError('must be a table such as { title = "Still open" }')
    return value


def _choice(choices: type[StrEnum]) -> Callable[[object], StrEnum]:
    def read(value: object) -> StrEnum:
        try:
            return choices(str(value).strip().lower())
        except ValueError:
            raise ValueError(f"must be one of {', '.join(choices)}") from None

    return read


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false, without quotes")
    return value


def _channels(value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) and name.strip() for name in names):
        raise ValueError('must be a list of channels, such as ["email"]')
    return tuple(dict.fromkeys(name.strip().lower() for name in names))


def _data(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError('must be a table such as { title = "text", body = "text?" }')
    types = {name: str(type_name).strip().lower() for name, type_name in value.items()}
    for name, type_name in types.items():
        if type_name.removesuffix("?") not in _DATA_TYPES:
            raise ValueError(f"{name} must be one of {', '.join(_DATA_TYPES)}, with ? after it if optional")
    return types


def _translations(value: object) -> dict[str, dict[str, str]]:
    if not isinstance(value, dict):
        raise ValueError('must be a table such as { de = { label = "Versand", button = "Verfolgen" } }')
    translations = {}
    for typed, texts in value.items():
        locale = next(iter(fallbacks(typed)), "")
        if known_locale(locale) is None:
            raise ValueError(f"'{typed}' is not a known locale")
        if not isinstance(texts, dict) or not {name.lower() for name in texts} <= {"label", "button"}:
            raise ValueError(f"{typed} must be a table with a label, a button or both")
        translations[locale] = {name.lower(): _short_text(text) for name, text in texts.items()}
    return translations


_STEP_READERS: dict[str, Callable[[object], object]] = {
    "after": _as_typed,
    "recipients": _recipients,
    "channel": lambda value: _short_text(value).lower(),
    "data": _table,
    "exclusive": _flag,
}
_READERS: dict[str, Callable[[object], object]] = {
    "like": lambda value: _short_text(value).lower(),
    "label": _short_text,
    "priority": _priority,
    "lifetime": _lifetime,
    "counted_from": _choice(CountedFrom),
    "outside_hours": _choice(OutsideHours),
    "obeys_ignored_organizers": _flag,
    "retry_uncertain": _flag,
    "retry_delays": _retry_delays,
    "ordered": _flag,
    "fallback": _channels,
    "then": _steps,
    "answerers": _recipients,
    "unlinked": _choice(Unlinked),
    "batch": duration,
    "cap": _cap,
    "join_backlog": _flag,
    "paid_broadcast": _flag,
    "button": _short_text,
    "data": _data,
    "translations": _translations,
}
