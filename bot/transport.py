"""One request to the Bot API, made once, with its outcome as a value."""

from dataclasses import dataclass
from typing import Any

import aiohttp
from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.methods import TelegramMethod

from bot.answers import ApiReply, read_answer
from config import Settings, diagnostic, fingerprint
from domain.delivery import Result
from domain.states import Reason

_NEVER_LEFT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)
_BROKE_OFF = (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError)
_FORM = "application/x-www-form-urlencoded"


@dataclass(frozen=True, slots=True)
class Encoded:
    """A request with no file, as it goes on the wire."""

    name: str
    form: bytes


Call = TelegramMethod[Any] | Encoded


class _RawSession(AiohttpSession):
    """Gives the reply as it came.

    aiogram's own reading loses the status of a reply that is not JSON, raises for a send that succeeded
    but does not fit its models, and lets one such update spoil a whole batch.
    """

    async def post(self, bot: Bot, method: Call, timeout: aiohttp.ClientTimeout) -> tuple[int, bytes]:
        client = await self.create_session()
        if isinstance(method, Encoded):
            name = method.name
            form: aiohttp.Payload = aiohttp.BytesPayload(method.form, content_type=_FORM)
        else:
            name, form = method.__api_method__, self.build_form_data(bot=bot, method=method)()
        url = self.api.api_url(token=bot.token, method=name)
        async with client.post(url, data=form, timeout=timeout, allow_redirects=False) as response:
            return response.status, await response.read()

    async def close(self) -> None:
        # aiogram adds a quarter of a second for TLS to wind down, which aiohttp no longer needs.
        if self._session is not None:
            await self._session.close()


class Transport:
    """Never raises for anything that a request can meet: those errors hold the token and the text."""

    def __init__(self, settings: Settings, token: str) -> None:
        self._settings = settings
        # Unlimited, because waiting for a free connection would count as failing to connect.
        self._session = _RawSession(api=TelegramAPIServer.from_base(settings.telegram_url), limit=0)
        self.use(token)

    def use(self, token: str) -> None:
        self._current = Bot(token, session=self._session), fingerprint(token)

    @property
    def fingerprint(self) -> str:
        return self._current[1]

    @property
    def bot_id(self) -> int:
        return self._current[0].id

    def encode(self, method: TelegramMethod[Any]) -> Encoded:
        form = self._session.build_form_data(bot=self._current[0], method=method)()
        return Encoded(method.__api_method__, form.decode().encode())

    async def call(self, method: Call, *, sent: str = "", patience: float | None = None) -> ApiReply:
        """`patience` replaces the read timeout, as a long poll needs."""
        bot, used = self._current
        connect, read = self._settings.connect_timeout, patience or self._settings.read_timeout
        # The total ends a reply that drips in for ever, before the lease does.
        timeout = aiohttp.ClientTimeout(connect=connect, sock_read=read, total=connect + read + 2)
        try:
            status, body = await self._session.post(bot, method, timeout)
        except Exception as error:
            return ApiReply(_failure(error))
        answer = read_answer(status, body, sent=sent)
        if answer.result.reason is Reason.TOKEN_REFUSED:
            return ApiReply(Result(Reason.TOKEN_REFUSED, answer.result.detail, credential=used), status=status)
        return answer

    async def close(self) -> None:
        await self._session.close()


def _failure(error: Exception) -> Result:
    name = type(error).__name__
    if isinstance(error, _NEVER_LEFT):
        return Result(Reason.CONNECT_FAILED, name)
    if isinstance(error, TimeoutError):
        return Result(Reason.TIMEOUT, name)
    if isinstance(error, _BROKE_OFF):
        return Result(Reason.CONNECTION_DROPPED, name)
    if isinstance(error, aiohttp.ClientResponseError):
        return Result(Reason.UNREADABLE_REPLY, name)
    if isinstance(error, UnicodeEncodeError):
        return Result(Reason.MALFORMED_REQUEST, name)
    return Result(Reason.SENDER_ERROR, diagnostic(error))
