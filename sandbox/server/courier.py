"""Posts updates to webhooks. Only a loopback address is ever called, and no redirect is followed."""

import asyncio

import aiohttp
from aiohttp import web

from sandbox.records import Json
from sandbox.state.webhook import Webhook, is_loopback
from sandbox.state.world import BotState, World

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
PATIENCE_SECONDS = 60
# The clock can be moved from outside, which wakes nobody.
LOOK_SECONDS = 0.02


class Courier:
    def __init__(self, world: World) -> None:
        self._world = world
        self._rounds: dict[Webhook, asyncio.Task[None]] = {}

    def serve(self, bot: BotState) -> None:
        """For as long as the bot keeps the webhook that it has now."""
        webhook = bot.webhook
        if webhook and webhook not in self._rounds and is_loopback(webhook.url):
            self._rounds[webhook] = asyncio.create_task(self._keep_posting(bot, webhook))
            self._rounds[webhook].add_done_callback(lambda _: self._rounds.pop(webhook))

    async def stop(self, _: web.Application) -> None:
        rounds = list(self._rounds.values())
        for each in rounds:
            each.cancel()
        await asyncio.gather(*rounds, return_exceptions=True)

    async def _keep_posting(self, bot: BotState, webhook: Webhook) -> None:
        headers, timeout = {SECRET_HEADER: webhook.secret}, aiohttp.ClientTimeout(PATIENCE_SECONDS)
        session = aiohttp.ClientSession(headers=headers if webhook.secret else None, timeout=timeout)
        async with session, asyncio.TaskGroup() as posts:
            while bot.webhook is webhook:
                now = self._world.now()
                with self._world.lock:
                    due = webhook.take_due(bot.updates.pending(now), now)
                for update in due:
                    posts.create_task(self._post(session, bot, webhook, update))
                await asyncio.sleep(LOOK_SECONDS)

    async def _post(self, session: aiohttp.ClientSession, bot: BotState, webhook: Webhook, update: Json) -> None:
        error = await _error_of_posting(session, webhook.url, update)
        now = self._world.now()
        with self._world.lock:
            webhook.record(update, error, now)
            if error is None:
                bot.updates.settle(update)
            self._world.changed()


async def _error_of_posting(session: aiohttp.ClientSession, url: str, update: Json) -> str | None:
    try:
        async with session.post(url, json=update, allow_redirects=False) as response:
            is_taken = 200 <= response.status < 300
            return None if is_taken else f"Wrong response from the webhook: {response.status} {response.reason}"
    except TimeoutError:
        return "Read timeout expired"
    except aiohttp.ClientConnectorError:
        return "Connection refused"
    except aiohttp.ClientError:
        return "Connection reset by peer"
