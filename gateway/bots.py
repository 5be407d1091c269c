"""The bots that the gateway admits callers to."""

import asyncio
import hmac
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import psycopg

from bot.outgoing.transport import Session, Transport
from config import BotSettings, Settings, SettingsError, bot_id_of
from db.senders.roster import Roster
from gateway.database import Database
from gateway.passed_calls import Sieve

_FRESH_SECONDS = 1
# While the database is away, calls that only pass through go on with the bots that are known.
_PATIENCE_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Bot:
    settings: BotSettings
    token: str = field(repr=False)
    transport: Transport
    sieve: Sieve


class Bots:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._roster, self._session = Roster(settings), Session(settings)
        self._from_settings = list(self._roster.bots.values())
        self._stored_by_id: dict[str, BotSettings] = {}
        self._in_use: dict[str, Bot] = {}
        self._reading: asyncio.Task[None] | None = None
        self._read_at = -math.inf

    async def with_token(self, token: str) -> Bot | None:
        return await self._first(token.partition(":")[0], partial(_is_same, token))

    def knows(self, token: str) -> bool:
        """Without asking the database."""
        return self._find(token.partition(":")[0], partial(_is_same, token)) is not None

    async def with_id(self, bot_id: int) -> Bot | None:
        return await self._first(str(bot_id), lambda own: bot_id_of(own) == bot_id)

    async def close(self) -> None:
        await self._session.close()

    async def _first(self, bot_id: str, fits: Callable[[str], bool]) -> Bot | None:
        # An unknown token may be that of a bot which was added a moment ago.
        if time.monotonic() - self._read_at > _FRESH_SECONDS or not (found := self._find(bot_id, fits)):
            self._read_at = time.monotonic()
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(self._read())
            await asyncio.wait([self._reading], timeout=_PATIENCE_SECONDS)
            if not (found := self._find(bot_id, fits)):
                return None
        settings, token = found
        bot = self._in_use.get(settings.name)
        if bot is None or bot.settings is not settings:
            transport = Transport(self._settings, token, self._session)
            bot = Bot(settings, token, transport, Sieve(self._database, transport, settings.name))
        elif bot.token != token:
            bot.transport.use(token)
            bot = replace(bot, token=token)
        self._in_use[settings.name] = bot
        return bot

    def _find(self, bot_id: str, fits: Callable[[str], bool]) -> tuple[BotSettings, str] | None:
        for bot in filter(None, [*self._from_settings, self._stored_by_id.get(bot_id)]):
            # A file that cannot be read for a moment admits nobody to its bot.
            with suppress(SettingsError):
                if fits(token := bot.current_token()):
                    return bot, token
        return None

    async def _read(self) -> None:
        with suppress(psycopg.Error):
            if await self._database.run(self._roster.refresh):
                stored = (bot for bot in self._roster.bots.values() if bot.is_stored)
                self._stored_by_id = {bot.current_token().partition(":")[0]: bot for bot in stored}


def _is_same(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())
