"""The password form. It is plain HTTP, because only a response can set a cookie that scripts cannot read."""

import re
from datetime import timedelta
from importlib.resources import files
from urllib.parse import parse_qsl, urlencode

import psycopg
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from console import deployment, passwords
from db.history import audit
from db.support import staff

PATH = "/sign-in"
COOKIE = "tellwell_session"
DATABASE_DOWN = "The database is not available. Nothing can be shown or changed until it is back."
_WRONG = "That name and password do not match."
_TOO_MANY = f"Too many tries with this name. Wait up to {staff.TRIES_COUNT_FOR.seconds // 60} minutes."
_LARGEST_FORM = 8192


def address(*, then: str) -> str:
    return f"{deployment.current().settings.base_path}{PATH}?{urlencode({'next': then})}"


async def sign_in(request: Request) -> Response:
    if request.method != "POST":
        return form()
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_FORM:
            return form(_WRONG, 413)
    fields = dict(parse_qsl(body.decode(errors="replace")))
    try:
        return await run_in_threadpool(_check, request, fields.get("name", ""), fields.get("password", ""))
    except psycopg.OperationalError:
        return form(DATABASE_DOWN, 503)


def form(problem: str = "", status: int = 200, *, notice_only: bool = False) -> Response:
    page = Markup((files("console") / "assets" / "sign_in.html").read_text(encoding="utf-8"))
    return HTMLResponse(
        page % {"problem": problem, "look": "notice-only" if notice_only else ""}, status, {"Cache-Control": "no-store"}
    )


def _check(request: Request, name: str, password: str) -> Response:
    site = deployment.current()
    lifetime = timedelta(hours=site.settings.console_session_hours)
    with site.pool.connection() as conn:
        tries = staff.count_try(conn, name)
        stored = staff.password_hash(conn, name)
    if tries > staff.MOST_TRIES:
        return form(_TOO_MANY, 429)
    is_right = passwords.matches(password, stored)
    with site.pool.connection() as conn:
        token = staff.open_session(conn, name, stored, lifetime) if stored and is_right else None
        if token is None and stored and tries == staff.MOST_TRIES:
            audit(conn, "console", "lock_sign_in", name=staff.folded(name))
    if token is None:
        return form(_WRONG, 401)
    wanted, base = request.query_params.get("next", ""), site.settings.base_path
    is_a_page = re.fullmatch(re.escape(base) + r"/[a-z]*(\?[!-~]*)?", wanted)
    response = RedirectResponse(wanted if is_a_page else f"{base}/", 303)
    over_tls = (site.settings.console_url or request.headers.get("origin", "")).startswith("https:")
    # Lax, so that a link in a ticket opens signed in. The path keeps it from the site's other applications.
    response.set_cookie(
        COOKIE, token, int(lifetime.total_seconds()), path=base or "/", secure=over_tls, httponly=True, samesite="lax"
    )
    return response
