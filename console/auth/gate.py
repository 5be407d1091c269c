"""What every request passes before Streamlit sees it. Pages check the account again each time they run."""

from ipaddress import ip_address
from urllib.parse import urlsplit

import psycopg
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from config import PREFIX
from console import deployment
from console.auth import sign_in, uploads
from console.settings import LOOPBACK_NAMES
from db.support.access import staff

_STREAMLIT = "/_stcore/"
# All that the pages need. Streamlit's other routes, such as its metrics, ask nobody to sign in.
_STREAMLIT_ROUTES = ("health", "host-config", "stream")
_UPLOAD = f"{_STREAMLIT}upload_file/"
_OPEN_PATHS = ("/static/", _STREAMLIT, "/favicon", sign_in.PATH)
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; img-src 'self' data: blob:; form-action 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = await _own_answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (answer or self._app)(scope, receive, send_with_headers)


async def _own_answer(request: HTTPConnection) -> Response | None:
    """None lets the request through."""
    base, path = deployment.current().settings.base_path, request.scope["path"]
    # For a platform's probe, which knows neither the console's name nor its path.
    if path == "/health":
        return JSONResponse({"status": "ok"})
    if objection := _objection(request):
        return PlainTextResponse(objection, 403)
    if path == base:
        return RedirectResponse(f"{base}/", 307)
    if not path.startswith(f"{base}/"):
        return PlainTextResponse(f"The console is at {base}/. A proxy must pass that path on unchanged.", 404)
    path = path.removeprefix(base)
    if path.startswith(_UPLOAD):
        return await run_in_threadpool(_turn_away_uploads, path.removeprefix(_UPLOAD).partition("/")[0])
    if path.startswith(_STREAMLIT) and path.removeprefix(_STREAMLIT) not in _STREAMLIT_ROUTES:
        return PlainTextResponse("Not Found", 404)
    return None if path.startswith(_OPEN_PATHS) else await run_in_threadpool(_turn_away_strangers, request)


def _objection(request: HTTPConnection) -> str | None:
    site = deployment.current()
    host = request.headers.get("host", "").lower()
    try:
        name = urlsplit(f"//{host}").hostname
    except ValueError:
        name = None
    peer = request.client.host if request.client else "0.0.0.0"
    if site.is_demo:
        is_forwarded = "x-forwarded-for" in request.headers or "forwarded" in request.headers
        if is_forwarded or name not in LOOPBACK_NAMES or not ip_address(peer).is_loopback:
            return "The demo's console has no sign-in, so it answers only on its own machine."
    if name not in site.settings.hosts:
        return f"The console does not answer to this name. Set {PREFIX}CONSOLE_URL or {PREFIX}CONSOLE_ALLOWED_HOSTS."
    # Refused here, since Streamlit would ask an outside service for this machine's address to judge it.
    if request.headers.get("origin", f"//{host}").lower().partition("//")[2] != host:
        return "This request came from another site, or through a proxy that does not pass on the Host header."
    if site.sign_in == "proxy" and not site.settings.is_proxy(peer):
        return f"The console answers only its signing-in proxy ({PREFIX}CONSOLE_PROXY_ADDRESSES)."
    return None


def _turn_away_uploads(session: str) -> Response | None:
    try:
        with deployment.current().pool.connection() as conn:
            return None if uploads.is_allowed(conn, session) else PlainTextResponse("Not Found", 404)
    except psycopg.OperationalError:
        return sign_in.outage()


def _turn_away_strangers(request: HTTPConnection) -> Response | None:
    site = deployment.current()
    if site.sign_in != "password":
        return None
    if token := request.cookies.get(sign_in.COOKIE):
        try:
            with site.pool.connection() as conn:
                if staff.of_session(conn, token):
                    return None
        except psycopg.OperationalError:
            return sign_in.outage()
    wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    return RedirectResponse(sign_in.address(then=wanted), 303)
