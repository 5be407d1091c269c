import asyncio
import json
from http.client import HTTPConnection

import pytest
from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer

from sandbox import Sandbox

NOON = 1_800_014_400.0


class BlockingBot:
    """A real aiogram bot whose methods return their result, or a task through `start`."""

    def __init__(self, loop, url, token):
        self.loop = loop
        self.aiogram = Bot(token, session=AiohttpSession(api=TelegramAPIServer.from_base(url), timeout=5))

    def __getattr__(self, method):
        return lambda *args, **kwargs: self.finish(self.start(method, *args, **kwargs))

    def start(self, method, *args, **kwargs):
        return self.loop.create_task(getattr(self.aiogram, method)(*args, **kwargs))

    def finish(self, task):
        return self.loop.run_until_complete(task)

    def run_until(self, blocking_wait, *args):
        return self.finish(asyncio.to_thread(blocking_wait, *args))


@pytest.fixture
def options():
    """Parametrize this to change how the sandbox is made."""
    return {}


@pytest.fixture
def telegram(options):
    with Sandbox(**{"limits": None, "clock": lambda: NOON, **options}) as sandbox:
        yield sandbox


@pytest.fixture
def connect(telegram):
    bots = []
    with asyncio.Runner() as runner:

        def connect(token):
            bots.append(BlockingBot(runner.get_loop(), telegram.url, token))
            return bots[-1]

        yield connect
        for bot in bots:
            # Closing aiogram's session waits a quarter of a second for TLS, which is not in use.
            bot.finish(bot.finish(bot.aiogram.session.create_session()).close())


@pytest.fixture
def bot(connect, telegram):
    return connect(telegram.token)


@pytest.fixture
def http(telegram):
    """GET a path, or POST to it when given a body. Gives the status and the decoded answer."""

    def http(path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", telegram.port, timeout=5)
        payload = body if isinstance(body, str | None) else json.dumps(body)
        headers = {"Content-Type": "application/json", **headers}
        try:
            connection.request("GET" if body is None else "POST", path, payload, headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
        finally:
            connection.close()

    return http
