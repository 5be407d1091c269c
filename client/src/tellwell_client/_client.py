"""The two clients. Each makes the calls that `Operations` describes, one for synchronous code and one for asyncio."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from functools import wraps
from typing import Any, Self

from tellwell_client._calls import Awaited, Blocking, Call, Listing, Operation, Pages
from tellwell_client._http import AsyncHttp, Http
from tellwell_client._operations import Operations
from tellwell_client._sql import AsyncSql, Sql

# How often a call that waits asks again over SQL.
_LOOK_SECONDS = 0.25


class Tellwell(Operations, Blocking):
    """Takes the API's URL and its key, or an open database connection.

    On a connection, each call joins the current transaction and never commits it. `timeout` is in seconds, for HTTP.
    """

    def __init__(self, via: object, /, *, api_key: str | None = None, timeout: float = 30) -> None:
        self._route = Http(via, api_key, timeout) if isinstance(via, str) else Sql(via)

    def __repr__(self) -> str:
        return f"<Tellwell via {self._route!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the HTTP connections. A database connection stays open."""
        self._route.close()


class AsyncTellwell(Operations, Awaited):
    """As `Tellwell`, for asyncio. Its methods are awaited, and those named `iter_…` are for `async for`."""

    def __init__(self, via: object, /, *, api_key: str | None = None, timeout: float = 30) -> None:
        self._route = AsyncHttp(via, api_key, timeout) if isinstance(via, str) else AsyncSql(via)

    def __repr__(self) -> str:
        return f"<AsyncTellwell via {self._route!r}>"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the HTTP connections. A database connection stays open."""
        await self._route.close()


def _calling(describe: Callable[..., Call[Any]]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def blocking(self: Tellwell, /, *args: Any, **kwargs: Any) -> Any:
        call = describe(self, *args, **kwargs)
        answer, until = self._route.run(call), time.monotonic() + call.wait * isinstance(self._route, Sql)
        while call.again and not answer["items"] and time.monotonic() < until:
            time.sleep(_LOOK_SECONDS)
            answer = self._route.run(call.again(answer["next"]))
        return call.gives(answer)

    async def awaited(self: AsyncTellwell, /, *args: Any, **kwargs: Any) -> Any:
        call = describe(self, *args, **kwargs)
        answer, until = await self._route.run(call), time.monotonic() + call.wait * isinstance(self._route, AsyncSql)
        while call.again and not answer["items"] and time.monotonic() < until:
            await asyncio.sleep(_LOOK_SECONDS)
            answer = await self._route.run(call.again(answer["next"]))
        return call.gives(answer)

    return blocking, awaited


def _iterating(describe: Callable[..., Pages[Any]]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def blocking(*args: Any, **kwargs: Any) -> Iterator[Any]:
        pages = describe(*args, **kwargs)
        page = None
        while page is None or not pages.is_last(page):
            page = pages.fetch(cursor=page["next"] if page else pages.start)
            yield from page["items"]

    async def awaited(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        pages = describe(*args, **kwargs)
        page = None
        while page is None or not pages.is_last(page):
            page = await pages.fetch(cursor=page["next"] if page else pages.start)
            for item in page["items"]:
                yield item

    return blocking, awaited


# The clients get plain functions, so that `help`, `inspect` and `mock.create_autospec` see ordinary methods.
for _name, _each in vars(Operations).items():
    if isinstance(_each, Operation | Listing):
        _forms = _calling(_each.describe) if isinstance(_each, Operation) else _iterating(_each.describe)
        for _client, _form in zip((Tellwell, AsyncTellwell), _forms, strict=True):
            setattr(_client, _name, wraps(_each.describe)(_form))
