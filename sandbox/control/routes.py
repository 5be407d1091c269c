"""The page and the JSON control interface under /sandbox/."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from functools import wraps
from importlib.resources import files
from urllib.parse import quote

from aiohttp import web

from sandbox.control.actions import BOT_ACTIONS, act, call_checked
from sandbox.control.views import bot_summary, bot_view, chat_named, message_view, press_view, request_view
from sandbox.handle import BotHandle
from sandbox.mail.control import MailControl
from sandbox.mail.mailbox import Mailbox
from sandbox.mail.views import mailbox_view
from sandbox.records import File
from sandbox.state.images import read_image
from sandbox.state.world import BotState, World

Handler = Callable[[web.Request], Awaitable[web.Response]]

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
BYTES = "application/octet-stream"
SCRIPTS = ("page", "chat", "message", "files", "contents", "rich", "buttons", "mail", "dom")
ASSET_TYPES = {
    "index.html": "text/html",
    "page.css": "text/css",
    **{f"{name}.js": "text/javascript" for name in SCRIPTS},
    "icon.svg": "image/svg+xml",
}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
# A file is whatever a bot sent. Opened in a tab of its own, it still runs and loads nothing.
FILE_HEADERS = {"Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'"}


class Control:
    def __init__(
        self, world: World, skip: Callable[[float], None], links: Mapping[str, str], mailbox: Mailbox | None
    ) -> None:
        self._world = world
        self._skip = skip
        self._links = links
        self._mailbox = mailbox

    def routes(self) -> list[web.RouteDef]:
        mail = MailControl(self._mailbox, self._json, self._without_tokens)
        return [
            web.get("/", self._guarded(self._asset)),
            web.get("/sandbox/page/{name}", self._guarded(self._asset)),
            web.get("/sandbox/state", self._guarded(self._state)),
            web.get("/sandbox/requests", self._guarded(self._requests)),
            web.get("/sandbox/messages", self._guarded(self._messages)),
            web.get("/sandbox/document", self._guarded(self._document)),
            web.get("/sandbox/photo", self._guarded(self._photo)),
            web.get("/sandbox/presses", self._guarded(self._presses)),
            web.get("/sandbox/mail/messages", self._guarded(mail.messages)),
            web.get("/sandbox/mail/messages/{number}", self._guarded(mail.message)),
            web.get("/sandbox/mail/messages/{number}/html", self._guarded(mail.html)),
            web.get("/sandbox/mail/transactions", self._guarded(mail.transactions)),
            web.post("/sandbox/mail/{action}", self._guarded(mail.act)),
            web.post("/sandbox/{action}", self._guarded(self._act)),
        ]

    def _guarded(self, handler: Handler) -> Handler:
        @wraps(handler)
        async def guarded(request: web.Request) -> web.Response:
            try:
                response = self._refuse_other_sites(request)
                if response is None:
                    response = await handler(request)
            except LookupError as missing:
                response = self._json({"error": str(missing)}, 404)
            except (TypeError, ValueError) as mistake:
                response = self._json({"error": str(mistake)}, 400)
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded

    def _refuse_other_sites(self, request: web.Request) -> web.Response | None:
        # Another site can point its own name at loopback, but cannot change the Host header.
        if request.url.host not in LOOPBACK_HOSTS:
            return self._json({"error": "The Host header must name loopback"}, 403)
        # A browser sends JSON to another origin only after a preflight, which nothing here grants.
        if request.method == "POST" and request.content_type != "application/json":
            return self._json({"error": "Content-Type must be application/json"}, 415)
        return None

    async def _asset(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in ASSET_TYPES:
            raise LookupError("No such file")
        body = files("sandbox").joinpath("page", name).read_bytes()
        return web.Response(body=body, content_type=ASSET_TYPES[name], charset="utf-8")

    async def _state(self, request: web.Request) -> web.Response:
        now, search = self._world.now(), request.query.get("search", "")
        mail = mailbox_view(self._mailbox, search) if self._mailbox else None
        with self._world.lock:
            return self._json(
                {
                    "now": now,
                    "skipped": self._world.skipped,
                    "links": dict(self._links),
                    "bots": [bot_summary(bot) for bot in self._world.bots.values()],
                    "bot": bot_view(self._bot(request), now, search, request.query.get("chat", "")),
                    "mail": mail,
                }
            )

    async def _requests(self, request: web.Request) -> web.Response:
        bot, method = self._handle(request), request.query.get("method")
        chat_id = _integer(request, "chat_id") if "chat_id" in request.query else None
        calls = bot.calls(method) if method else bot.requests
        return self._json({"items": [request_view(c) for c in calls if chat_id in (None, c.chat_id)]})

    async def _messages(self, request: web.Request) -> web.Response:
        messages = self._handle(request).messages(_integer(request, "chat_id"), request.query.get("deleted") == "true")
        return self._json({"items": [message_view(message) for message in messages]})

    async def _presses(self, request: web.Request) -> web.Response:
        return self._json({"items": [press_view(press) for press in self._handle(request).presses]})

    async def _document(self, request: web.Request) -> web.Response:
        file = self._file(request, "document")
        headers = FILE_HEADERS | {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"}
        return web.Response(body=self._without_tokens(file.content), content_type=BYTES, headers=headers)

    async def _photo(self, request: web.Request) -> web.Response:
        content = self._without_tokens(self._file(request, "photo").content)
        image = read_image(content)
        return web.Response(body=content, content_type=image.content_type if image else BYTES, headers=FILE_HEADERS)

    def _file(self, request: web.Request, kind: str) -> File:
        message_id = _integer(request, "message_id")
        with self._world.lock:
            chat = self._bot(request).chats.get(_integer(request, "chat_id"))
            message = chat.standing(message_id) if chat else None
        file = (message.photo if kind == "photo" else message.document) if message else None
        if file is None:
            raise LookupError(f"No such {kind}")
        if file.url:
            raise LookupError(f"The {kind} was sent by URL, and the sandbox fetches nothing")
        return file

    async def _act(self, request: web.Request) -> web.Response:
        action = request.match_info["action"]
        arguments = json.loads(await request.text() or "{}")
        if not isinstance(arguments, dict):
            raise ValueError("The body must be a JSON object")
        if action == "skip":
            # on_skip may block on a database, and calls to the Bot API must go on meanwhile.
            return self._json({"result": await asyncio.to_thread(call_checked, self._skip, arguments)})
        if action not in BOT_ACTIONS:
            raise LookupError(f"No such action; there are skip, {', '.join(BOT_ACTIONS)}")
        return self._json({"result": act(self._handle(request), action, arguments)})

    def _bot(self, request: web.Request) -> BotState:
        with self._world.lock:
            # With no bot named, one that has the chat asked for goes before the first.
            asked = request.query.get("chat", "")
            for bot in sorted(self._world.bots.values(), key=lambda each: chat_named(each, asked) is None):
                if request.query.get("bot", "") in ("", str(bot.id), bot.username):
                    return bot
        raise LookupError("No such bot")

    def _handle(self, request: web.Request) -> BotHandle:
        return BotHandle(self._world, self._bot(request))

    def _json(self, value: object, status: int = 200) -> web.Response:
        body = self._without_tokens(json.dumps(value).encode())
        return web.Response(status=status, body=body, content_type="application/json")

    def _without_tokens(self, body: bytes) -> bytes:
        """A bot may put its token in a message or a webhook's URL. The mask keeps entities in place."""
        with self._world.lock:
            tokens = [token for bot in self._world.bots.values() for token in (bot.token, *bot.former_tokens)]
        for token in tokens:
            body = body.replace(token.encode(), b"*" * len(token))
        return body


def _integer(request: web.Request, name: str) -> int:
    try:
        return int(request.query.get(name, ""))
    except ValueError:
        raise ValueError(f'"{name}" must be an integer') from None
