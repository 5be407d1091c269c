"""The bot process: polls for updates and handles them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from aiogram.methods import SetMyCommands, TelegramMethod
from aiogram.types import BotCommand

from bot import commands
from bot.handlers import ALLOWED_UPDATES, Handlers
from bot.incoming import handle_stored
from bot.poller import Poller, in_database
from bot.token import TokenWatch
from bot.transport import Transport
from config import PREFIX, Settings
from db.connection import Conn, open_pool
from domain.polling import GiveUp

log = logging.getLogger("tellwell.bot")


async def run_bot(
    settings: Settings, database_url: str, *, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
) -> GiveUp:
    """Until it is cancelled, or has to give up."""
    if not settings.inbox_url and not settings.public_url:
        log.warning(
            "Links to the inbox lead to %s, which a phone cannot open. Set %sINBOX_URL or %sPUBLIC_URL.",
            *(settings.api_url, PREFIX, PREFIX),
        )
    transport = Transport(settings, settings.current_token())
    token, handlers = TokenWatch(settings, transport), Handlers(settings)

    def handle(conn: Conn) -> list[TelegramMethod[Any]]:
        token.refresh(conn)
        return handle_stored(conn, transport.bot_id, handlers)

    with open_pool(database_url, size=3, pgbouncer=settings.pgbouncer) as pool:
        poller = Poller(pool, transport, allowed_updates=ALLOWED_UPDATES, sleep=sleep)

        async def handle_updates() -> None:
            # These calls are courtesies. Each is made once, and none holds up an update.
            async with asyncio.TaskGroup() as courtesies:
                courtesies.create_task(transport.call(_command_list()))
                while True:
                    poller.received.clear()
                    for method in await in_database(pool, handle):
                        courtesies.create_task(transport.call(method))
                    with suppress(TimeoutError):
                        async with asyncio.timeout(1):
                            await poller.received.wait()

        try:
            await in_database(pool, token.refresh)
            return await poller.run(handle_updates)
        finally:
            await transport.close()


def _command_list() -> SetMyCommands:
    listed = [BotCommand(command=name, description=text) for name, text in commands.DESCRIPTIONS.items()]
    return SetMyCommands(commands=listed)
