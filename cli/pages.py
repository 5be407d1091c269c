"""Reads a whole list through the function that gives a page of it."""

from collections.abc import Callable, Iterator
from typing import Any

_SIZE = 1000


def all_items(page: Callable[..., dict[str, Any]]) -> Iterator[dict[str, Any]]:
    cursor = None
    while True:
        found = page(cursor=cursor, limit=_SIZE)
        yield from found["items"]
        if (cursor := found["next"]) is None:
            return
