"""What every request passes first: the key, paths whose ids may hold any character, and the check of its query."""

import hmac
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import psycopg
from fastapi import Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import iter_route_contexts
from starlette.types import ASGIApp, Receive, Scope, Send

from api.errors import DATABASE_AWAY, error_response
from config import SettingsError
from db.core.calls import Refusal
from domain.keys.key import SETTINGS_KEY, Key

log = logging.getLogger("tellwell.api")


class Gate:
    """Finds the caller's key. `api/rights.py` decides what it may do, once the route is known."""

    def __init__(self, app: ASGIApp, keys: Callable[[], Sequence[str]]) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Routed while still encoded, so that an id can hold a slash, written as %2F.
        scope["path"] = scope["raw_path"].decode("latin-1")
        request = Request(scope)
        request.state.key = None
        refusal = None if _needs_no_key(scope) else await self._identify(request)
        await (refusal or self._app)(scope, receive, send)

    async def _identify(self, request: Request) -> Response | None:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        secret = offered.strip() if scheme.lower() == "bearer" else ""
        try:
            found = SETTINGS_KEY if self._is_from_settings(secret) else await request.app.state.keyring.find(secret)
        except psycopg.OperationalError:
            return error_response(503, DATABASE_AWAY)
        if isinstance(found, Key):
            request.state.key = found
            return None
        source = request.client.host if request.client else None
        request.app.state.calls.count_dead(
            _method_of(request), secret=secret, revoked=found and found.name, source=source
        )
        message = "This key has been revoked." if found else "Send the API key as `Authorization: Bearer <key>`."
        return error_response(401, message, headers={"WWW-Authenticate": "Bearer"})

    def _is_from_settings(self, secret: str) -> bool:
        try:
            return any(hmac.compare_digest(secret.encode("latin-1"), key.encode()) for key in self._keys())
        except SettingsError as error:
            log.error("Admitting no key from the settings: %s", error)
            return False


def _method_of(request: Request) -> str:
    """For a call that is refused before it is routed. It is a route's template, and never the caller's own text."""
    for route in iter_route_contexts(request.app.routes):
        if request.method in (route.methods or ()) and route.path_regex.match(request.scope["path"]):
            return f"{request.method} {route.path_format}"
    return "other"


def _needs_no_key(scope: Scope) -> bool:
    method, path = str(scope["method"]), str(scope["path"])
    return is_page(path) or (method, path) == ("GET", "/health")


def is_page(path: str) -> bool:
    """People open these from a mail or a chat. Each link has a signature of its own."""
    return path.startswith(("/unsubscribe/", "/inbox/", "/answer/"))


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
