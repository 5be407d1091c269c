"""The control interface under /sandbox/mail/."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from aiohttp import web

from sandbox.control.actions import act
from sandbox.mail.mailbox import Mailbox
from sandbox.mail.records import Mail
from sandbox.mail.views import mail_view, transaction_view

ACTIONS = ("accept_connections", "clear_faults", "refuse_connections", "will_answer")
# A mail's HTML is anyone's: it runs nothing, loads nothing and has no origin. Its links open beside the page.
FRAME_HEADERS = {
    "Content-Security-Policy": "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; "
    "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'",
    "Referrer-Policy": "no-referrer",
    "X-DNS-Prefetch-Control": "off",
}
_LINKS_OPEN_BESIDE = '<base target="_blank">'


class MailControl:
    def __init__(
        self, mailbox: Mailbox | None, as_json: Callable[[object], web.Response], masked: Callable[[bytes], bytes]
    ) -> None:
        self._given = mailbox
        self._json = as_json
        self._masked = masked

    async def messages(self, request: web.Request) -> web.Response:
        return self._json({"items": [mail_view(mail) for mail in self._mailbox.messages(request.query.get("address"))]})

    async def message(self, request: web.Request) -> web.Response:
        return self._json(mail_view(self._mail(request)))

    async def html(self, request: web.Request) -> web.Response:
        body = self._masked(((self._mail(request).html or "") + _LINKS_OPEN_BESIDE).encode(errors="replace"))
        return web.Response(body=body, content_type="text/html", charset="utf-8", headers=FRAME_HEADERS)

    async def transactions(self, request: web.Request) -> web.Response:
        return self._json({"items": [transaction_view(each) for each in self._mailbox.transactions]})

    async def act(self, request: web.Request) -> web.Response:
        action = request.match_info["action"]
        arguments = json.loads(await request.text() or "{}")
        if not isinstance(arguments, dict):
            raise ValueError("The body must be a JSON object")
        if action not in ACTIONS:
            raise LookupError(f"No such action; there are {', '.join(ACTIONS)}")
        # `act` goes by the method's name and signature, so it serves a mailbox as it does a bot.
        server: Any = self._mailbox
        # Closing the port waits for the mail server's thread.
        return self._json({"result": await asyncio.to_thread(act, server, action, arguments)})

    @property
    def _mailbox(self) -> Mailbox:
        if self._given is None:
            raise LookupError("This sandbox has no mailbox")
        return self._given

    def _mail(self, request: web.Request) -> Mail:
        mails, number = self._mailbox.messages(), int(request.match_info["number"])
        if not 1 <= number <= len(mails):
            raise LookupError("No such mail")
        return mails[number - 1]
