"""The password form. It is plain HTTP, because only a response can set a cookie that scripts cannot read."""

import math
import re
import secrets
from datetime import timedelta
from importlib.resources import files
from urllib.parse import parse_qsl, urlencode

import psycopg
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from console import deployment
from console.auth import devices, passwords
from console.wording import words
from db.delivery.history import audit
from db.support.access import login_attempts, staff
from domain.support import login_throttle

PATH = "/sign-in"
COOKIE = "tellwell_session"
# Ties the sessions of one browser together. It signs nobody in.
_BROWSER_COOKIE = "tellwell_browser"
DATABASE_DOWN = "The database is not available. Nothing can be shown or changed until it is back."
_WRONG = "That name and password do not match."
STILL_SIGNED_IN = "This signs nobody out, and the page returns by itself."
RETRY_SECONDS = 5
_LARGEST_FORM = 8192


def address(*, then: str) -> str:
    return f"{deployment.current().settings.base_path}{PATH}?{urlencode({'next': then})}"


async def sign_in(request: Request) -> Response:
    if request.method != "POST":
        # Given with the form, so that two tabs that sign in at the same moment already share it.
        response = form()
        _set_cookie(request, response, _BROWSER_COOKIE, _browser(request), devices.REMEMBERED_FOR, only_to=PATH)
        return response
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_FORM:
                return form(_WRONG, 413)
    except ClientDisconnect:
        return form(_WRONG, 400)
    fields = dict(parse_qsl(body.decode(errors="replace")))
    try:
        return await run_in_threadpool(_check, request, fields.get("name", ""), fields.get("password", ""))
    except psycopg.OperationalError:
        return form(DATABASE_DOWN, 503)


def form(problem: str = "", status: int = 200) -> Response:
    return _page("Sign in", problem, status, look="")


def outage() -> Response:
    """It stands at the address that was asked for, so loading it again leads back there."""
    response = _page("Waiting for the database", f"{DATABASE_DOWN} {STILL_SIGNED_IN}", 503, look="notice-only")
    response.headers["Refresh"] = response.headers["Retry-After"] = str(RETRY_SECONDS)
    return response


def _page(title: str, problem: str, status: int, *, look: str) -> Response:
    page = Markup((files("console") / "assets" / "sign_in.html").read_text(encoding="utf-8"))
    filled = page % {"title": title, "problem": problem, "look": look}
    return HTMLResponse(filled, status, {"Cache-Control": "no-store"})


def _check(request: Request, typed_name: str, password: str) -> Response:
    site, name = deployment.current(), staff.folded(typed_name)
    lifetime = timedelta(hours=site.settings.console_session_hours)
    peer = request.client.host if request.client else ""
    source = login_throttle.source(peer, request.headers.getlist("x-forwarded-for"), site.settings.is_proxy)
    with site.pool.connection() as conn:
        stored = staff.password_hash(conn, name)
        # Tries count against one password, so a new one starts afresh.
        target = f"{name}\n{stored}"
        allowances = login_throttle.allowances(source, devices.recognised(request.cookies, name, stored))
        turn = login_attempts.take(conn, target, allowances)
    if turn.wait:
        return _too_many(turn.wait)
    is_right = passwords.matches(password, stored)
    with site.pool.connection() as conn:
        browser, earlier = _browser(request), request.cookies.get(COOKIE, "")
        if (
            stored
            and is_right
            and (token := staff.open_session(conn, name, stored, lifetime, browser=browser, replaces=earlier))
        ):
            login_attempts.forget(conn, target, allowances)
            response = RedirectResponse(_wanted(request), 303)
            _set_cookie(request, response, COOKIE, token, lifetime)
            mark = devices.new_mark(stored)
            _set_cookie(request, response, devices.cookie_name(name), mark, devices.REMEMBERED_FOR, only_to=PATH)
            return response
        if stored and turn.ends_the_burst:
            audit(conn, "console", "slow_sign_in", name=name, address=source)
    return form(_WRONG, 401)


def _browser(request: Request) -> str:
    return request.cookies.get(_BROWSER_COOKIE) or secrets.token_urlsafe(32)


def _too_many(wait: timedelta) -> Response:
    seconds = math.ceil(wait.total_seconds())
    minutes = words.counted(math.ceil(seconds / 60), "minute")
    advice = f"Wait {minutes}, or use another browser in which you have signed in before."
    response = form(f"Too many tries with this name. {advice}", 429)
    response.headers["Retry-After"] = str(seconds)
    return response


def _wanted(request: Request) -> str:
    wanted, base = request.query_params.get("next", ""), deployment.current().settings.base_path
    return wanted if re.fullmatch(re.escape(base) + r"/[a-z]*(\?[!-~]*)?", wanted) else f"{base}/"


def _set_cookie(
    request: Request, response: Response, name: str, value: str, lifetime: timedelta, *, only_to: str = ""
) -> None:
    settings = deployment.current().settings
    over_tls = (settings.console_url or request.headers.get("origin", "")).startswith("https:")
    # Lax, so that a link in a ticket opens signed in. The path keeps it from the site's other applications.
    path = settings.base_path + only_to or "/"
    response.set_cookie(
        name, value, int(lifetime.total_seconds()), path=path, secure=over_tls, httponly=True, samesite="lax"
    )
