"""What every request passes first: the key, paths whose ids may hold any character, and the check of its query."""

import hmac
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from fastapi import Request
from fastapi.dependencies.models import Dependant
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from api.errors import error_response
from config import SettingsError
from db.core.calls import Refusal

log = logging.getLogger("tellwell.api")


class Gate:
    def __init__(self, app: ASGIApp, keys: Callable[[], Sequence[str]]) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Routed while still encoded, so that an id can hold a slash, written as %2F.
        scope["path"] = scope["raw_path"].decode("latin-1")
        if _needs_no_key(scope) or self._admits(Headers(scope=scope).get("authorization", "")):
            await self._app(scope, receive, send)
            return
        message = "Send the API key as `Authorization: Bearer <key>`."
        await error_response(401, message, headers={"WWW-Authenticate": "Bearer"})(scope, receive, send)

    def _admits(self, authorization: str) -> bool:
        scheme, _, offered = authorization.partition(" ")
        given = offered.strip().encode("latin-1")
        return scheme.lower() == "bearer" and any(hmac.compare_digest(given, key.encode()) for key in self._current())

    def _current(self) -> Sequence[str]:
        try:
            return self._keys()
        except SettingsError as error:
            log.error("Admitting nobody: %s", error)
            return ()


def _needs_no_key(scope: Scope) -> bool:
    method, path = str(scope["method"]), str(scope["path"])
    return path.startswith("/unsubscribe/") or (method == "GET" and (path == "/health" or is_page(path)))


def is_page(path: str) -> bool:
    """People open these from a mail or a chat. Each link has a signature of its own."""
    return path.startswith(("/unsubscribe/", "/inbox/"))


async def check_query(request: Request) -> None:
    """Refuses a query that a route would only partly read: an ignored filter answers with everybody's records."""
    # Mail programs and chat apps add tracking parameters to the links that people open.
    if not request.scope["query_string"] or is_page(request.scope["path"]):
        return
    known = list(_parameters(request.scope["route"].dependant))
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in known:
            listed = f"the parameters are {', '.join(known)}" if known else "there are none"
            raise Refusal(name[:60], f"is not a known query parameter; {listed}")
        if count > 1:
            raise Refusal(name, "is given more than once")


def _parameters(dependant: Dependant) -> Iterator[str]:
    yield from (each.alias for each in dependant.query_params)
    for each in dependant.dependencies:
        yield from _parameters(each)
