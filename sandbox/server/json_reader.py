"""JSON as Telegram's server reads it: any character may be escaped, and a string may hold a raw line break."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from sandbox.records import Json

ESCAPE = re.compile(r"\\(.)", re.DOTALL)
KNOWN_ESCAPES = '"\\/bfnrtu'
SPACE = re.compile(r"[ \t\r\n]*")


def first_of_each(fields: Iterable[tuple[str, object]]) -> Json:
    first: Json = {}
    for name, value in fields:
        first.setdefault(name, value)
    return first


def read_value(text: str) -> Any:
    value = json.loads(_with_known_escapes(text), strict=False, object_pairs_hook=first_of_each)
    if "\\ud" in text or "\\uD" in text:
        # JSON escapes can spell a lone surrogate, which this turns into a UnicodeError.
        json.dumps(value, ensure_ascii=False).encode()
    return value


def read_fields(body: str) -> list[tuple[str, str]]:
    """An object's fields, up to its first mistake. A value that is no string stays as written: null, or 1.10."""
    reader, fields = _Reader(_with_known_escapes(body)), []
    with suppress(ValueError, RecursionError):
        reader.skip("{")
        while reader.is_at('"'):
            name = reader.take()
            reader.skip(":")
            fields.append((name, reader.take()))
            reader.skip(",")
    return fields


class _Reader:
    _decoder = json.JSONDecoder(strict=False, parse_int=str)

    def __init__(self, text: str) -> None:
        self._text = text
        self._move_to(0)

    def is_at(self, mark: str) -> bool:
        return self._text.startswith(mark, self._at)

    def skip(self, mark: str) -> None:
        if not self.is_at(mark):
            raise ValueError(f"Expected {mark}")
        self._move_to(self._at + 1)

    def take(self) -> str:
        value, end = self._decoder.raw_decode(self._text, self._at)
        taken: str = value if self.is_at('"') else self._text[self._at : end]
        self._move_to(end)
        return taken

    def _move_to(self, at: int) -> None:
        space = SPACE.match(self._text, at)
        assert space
        self._at = space.end()


def _with_known_escapes(text: str) -> str:
    return ESCAPE.sub(lambda escape: escape[0] if escape[1] in KNOWN_ESCAPES else escape[1], text)
