"""Reads JSON that another program wrote. Whatever is missing or has another shape counts as empty."""

import json
from typing import Any


def at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def list_at(value: Any, *path: str) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def objects_at(value: Any, *path: str) -> list[dict[str, Any]]:
    return [each for each in list_at(value, *path) if isinstance(each, dict)]


def parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
