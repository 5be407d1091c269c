"""What routes take from a request."""

import json
import math
from collections.abc import AsyncIterator
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import Depends, Path, Query, Request
from starlette.convertors import Convertor, register_url_convertor

from db.core.calls import Refusal
from db.keys.keyed_pool import KeyedPool
from domain.content import json_size
from domain.keys.key import Key

MAX_REQUEST_BYTES = 8 * 1024 * 1024


class _Segment(Convertor[str]):
    """An id in a path, which the gate has left encoded."""

    regex = "[^/]+"

    def convert(self, value: str) -> str:
        # Bytes that are not UTF-8 become lone surrogates, which are refused by name further on.
        return unquote(value, errors="surrogateescape")

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("segment", _Segment())


class _Floats:
    """PostgreSQL writes 1e308 out in full, so a small request of such numbers could grow fifty-fold there."""

    def __init__(self) -> None:
        self._digits = 0

    def read(self, text: str) -> float:
        number = float(text)
        if number and math.isfinite(number):
            self._digits += abs(int(math.log10(abs(number))))
        if self._digits > MAX_REQUEST_BYTES:
            raise Refusal("body", "a request may take at most 8 MiB, with its numbers written out in full", 413)
        return number


async def limited_body(request: Request, most: int, too_large: Refusal) -> AsyncIterator[bytes]:
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    read = 0
    async for chunk in request.stream():
        if (read := read + len(chunk)) > most:
            raise too_large
        yield chunk


async def json_body(request: Request) -> Any:
    """Only read and measured here. SQL checks it, so that its refusals are the same over HTTP."""
    # Kept, so that the route gets the very body that its key was checked against.
    if not hasattr(request.state, "body"):
        value = await _parsed(request)
        if too_large := json_size.excess(value):
            raise Refusal(*too_large)
        request.state.body = value
    return request.state.body


async def _parsed(request: Request) -> Any:
    body, too_large = bytearray(), Refusal("body", "a request may take at most 8 MiB", 413)
    async for chunk in limited_body(request, MAX_REQUEST_BYTES, too_large):
        body += chunk
    try:
        return json.loads(body, parse_float=_Floats().read) if body.strip() else {}
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})"
    except UnicodeDecodeError:
        problem = "must be JSON in UTF-8"
    except ValueError:
        problem = "holds a number with too many digits"
    except RecursionError:
        problem = "is nested too deeply; data may be nested at most 16 deep"
    raise Refusal("body", problem, 400)


async def _pool(request: Request) -> KeyedPool:
    pool: KeyedPool = request.state.pool
    return pool


async def _caller(request: Request) -> Key:
    key: Key = request.state.key
    return key


Body = Annotated[Any, Depends(json_body)]
Database = Annotated[KeyedPool, Depends(_pool)]
Caller = Annotated[Key, Depends(_caller)]
RecipientId = Annotated[
    str, Path(description="The application's id of a person, or a `chat:` address.", examples=["ada"])
]
EventKey = Annotated[str, Path(description="The `key` with which it was published.", examples=["book-club-42"])]
ActionId = Annotated[str, Path(description="The `action.id` of one or more events.", examples=["rsvp-42"])]
NotificationId = Annotated[int, Path(ge=0, le=2**63 - 1, description="As publishing answered it.", examples=[1])]
Subject = Annotated[str, Query(description="The `subject` with which it was posted.", examples=["shop-pull-12"])]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most entries that the page may hold.")]
