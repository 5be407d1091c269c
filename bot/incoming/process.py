"""The bot process: polls for each bot's updates, unless they are forwarded, and handles them.

However many bots there are, it has two threads and two connections: one of each for leases and for storing updates,
and one for handling them.
"""

import asyncio
import logging
import resource
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

from aiogram.methods import TelegramMethod

from bot.incoming.command_list import command_lists
from bot.incoming.handlers import ALLOWED_UPDATES, Handlers
from bot.incoming.leases import Leases
from bot.incoming.poller import GIVE_UP_MESSAGES, Poller, first_of, in_database
from bot.incoming.reply_files import fetch_due
from bot.incoming.update_queue import handle_in_order
from bot.outgoing.token import TokenWatch
from bot.outgoing.transport import Encoded, Session, Transport
from config import BotSettings, Settings, with_fields
from db.core.connection import Conn, Pool, open_pool
from db.replies import received
from db.senders import registry
from db.senders.roster import Roster
from db.updates import forwarding, stored_updates
from domain.senders.routes import bot_route
from domain.updates.forwarding import conflict_fix
from domain.updates.polling import GiveUp

log = logging.getLogger("tellwell.bot")
Sleep = Callable[[float], Awaitable[None]]

_RENEW_SECONDS = 5
# Forwarded updates are found by a query and not by LISTEN, so that it works through PgBouncer.
_FORWARDED_CHECK_SECONDS = 0.1
_COMMAND_LISTS_AT_ONCE = 8
_MOST_OPEN_FILES = 65_536


async def run_bot(settings: Settings, database_url: str, *, sleep: Sleep = asyncio.sleep) -> GiveUp:
    """Until it is cancelled, or has to give up."""
    # Each long poll keeps a socket open, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard % 2**64, _MOST_OPEN_FILES)), hard))
    with open_pool(database_url, size=2, pgbouncer=settings.pgbouncer, check=False) as pool:
        return await _Process(settings, pool, sleep).run()


@dataclass(slots=True)
class _Bot:
    settings: BotSettings
    transport: Transport
    token: TokenWatch
    handlers: Handlers
    poller: Poller
    delayed: dict[int | None, float] = field(default_factory=dict)
    has_given_up: bool = False


class _Process:
    def __init__(self, settings: Settings, pool: Pool, sleep: Sleep) -> None:
        self._settings, self._pool, self._sleep = settings, pool, sleep
        self._roster, self._session = Roster(settings), Session(settings)
        self._storing, self._handling = ThreadPoolExecutor(1, "bot-storing"), ThreadPoolExecutor(1, "bot-handling")
        self._db = partial(in_database, pool, thread=self._storing)
        self._bots: dict[str, _Bot] = {}
        self._leases = Leases(pool, renew_every=_RENEW_SECONDS, thread=self._storing)
        # Those whose leases this process holds, by their ids.
        self._held: dict[int, _Bot] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._received = asyncio.Event()
        self._command_lists = list(map(_encoded, command_lists(settings.languages)))
        self._listing = asyncio.Semaphore(_COMMAND_LISTS_AT_ONCE)

    async def run(self) -> GiveUp:
        try:
            routes = [bot_route(bot.name) for bot in self._settings.all_bots]
            await self._db(lambda conn: registry.register(conn, routes))
            return await first_of(self._supervise(), self._handle_updates(), self._fetch_files())
        finally:
            await self._leases.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self._session.close()
            self._storing.shutdown(wait=False)
            self._handling.shutdown(wait=False)

    async def _supervise(self) -> GiveUp:
        watched: list[TokenWatch] | None = None
        while True:
            if await self._db(self._roster.refresh) or watched is None:
                await self._follow_roster()
                watched = [bot.token for bot in self._bots.values() if not bot.settings.is_stored]
            if watched:
                await self._db(partial(_refresh_tokens, watched))
            if (ended := await self._leases.keep()) and (gave_up := await self._after_giving_up(*ended)):
                return gave_up

    async def _follow_roster(self) -> None:
        known, wanted = self._bots, self._roster.bots
        self._bots = {
            name: known[name] if name in known and known[name].settings is bot else self._new(bot)
            for name, bot in wanted.items()
        }
        for name, bot in known.items():
            if self._bots.get(name) is not bot:
                await self._leases.release(bot.poller)

    def _new(self, bot: BotSettings) -> _Bot:
        transport = Transport(self._settings, bot.current_token(), self._session)
        poller = Poller(
            self._pool,
            transport,
            allowed_updates=ALLOWED_UPDATES,
            sleep=self._sleep,
            on_conflict=conflict_fix(bot.name),
            received=self._received,
            thread=self._storing,
        )
        handlers = Handlers(self._settings, bot.name, is_polled=bot.is_polled)
        new = _Bot(bot, transport, TokenWatch(bot, transport), handlers, poller)
        activity = Poller.ACTIVITY if bot.is_polled else "Handling forwarded updates"
        self._leases.want(poller, activity, partial(self._receive, new))
        return new

    async def _receive(self, bot: _Bot) -> GiveUp:
        name, is_polled, bot_id = bot.settings.name, bot.settings.is_polled, bot.poller.bot_id
        self._held[bot_id] = bot
        self._received.set()
        try:
            if not bot.settings.is_stored:
                await self._db(lambda conn: forwarding.note_mode(conn, name, is_polled=is_polled, overrule=True))
            if not is_polled:
                return await asyncio.Future[GiveUp]()
            self._start(self._list_commands(bot.transport))
            return await bot.poller.receive()
        finally:
            del self._held[bot_id]

    async def _list_commands(self, transport: Transport) -> None:
        async with self._listing:
            for call in self._command_lists:
                await transport.call(call)

    async def _after_giving_up(self, poller: Poller, gave_up: GiveUp) -> GiveUp | None:
        """Why the whole process should end, if it should. One bot's trouble must not silence the others."""
        if gave_up is GiveUp.UNREACHABLE and any(each.poller.is_listening for each in self._bots.values()):
            return None
        [bot] = (each for each in self._bots.values() if each.poller is poller)
        bot.has_given_up = True
        await self._leases.release(poller, gave_up)
        # A stored bot is polled again as soon as it is put again, so the process stays for it.
        is_needed = any(each.settings.is_stored or not each.has_given_up for each in self._bots.values())
        if gave_up is GiveUp.UNREACHABLE or not is_needed:
            return gave_up
        log.error(GIVE_UP_MESSAGES[gave_up], extra=with_fields(bot=bot.settings.name))
        return None

    def _start(self, work: Coroutine[Any, Any, Any]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _answer(self, bot: _Bot, call: Encoded) -> None:
        self._start(bot.transport.call(call))

    async def _fetch_files(self) -> GiveUp:
        # Without the setting, there can only be files from the time when it was on.
        while self._settings.replies == "keep" or await self._db(received.has_files_to_fetch):
            bots = {bot.settings.name: bot.transport for bot in self._held.values()}
            if not await fetch_due(self._pool, bots, self._storing):
                await asyncio.sleep(1)
        return await asyncio.Future[GiveUp]()

    async def _handle_updates(self) -> NoReturn:
        loop = asyncio.get_running_loop()

        def handle(bots: dict[int, _Bot], conn: Conn) -> list[_Bot]:
            by_bot = defaultdict(list)
            for stored in stored_updates.unhandled(conn, *bots):
                by_bot[stored.bot_id].append(stored)
            for bot_id, updates in by_bot.items():
                bot, handlers = bots[bot_id], bots[bot_id].handlers
                for method in handle_in_order(conn, updates, handlers, handlers.on_choices, delayed=bot.delayed):
                    # At once, so that the first of many presses need not wait for the last.
                    loop.call_soon_threadsafe(self._answer, bot, _encoded(method))
            return [bots[bot_id] for bot_id in by_bot]

        async def ask_about(bot: _Bot, member: tuple[int, int]) -> None:
            await bot.handlers.members.ask(bot.transport, member)
            bot.delayed.pop(member[0], None)
            self._received.set()

        while True:
            self._received.clear()
            bots = dict(self._held)
            for bot in await in_database(self._pool, partial(handle, bots), thread=self._handling):
                while wanted := bot.handlers.members.wanted:
                    self._start(ask_about(bot, wanted.pop()))
            are_all_polled = all(bot.settings.is_polled for bot in bots.values())
            with suppress(TimeoutError):
                async with asyncio.timeout(1 if are_all_polled else _FORWARDED_CHECK_SECONDS):
                    await self._received.wait()


def _encoded(method: TelegramMethod[Any]) -> Encoded:
    """aiogram's own encoding of a call costs as much as sending it."""
    return Encoded.of(method.__api_method__, **method.model_dump(exclude_none=True))


def _refresh_tokens(tokens: list[TokenWatch], conn: Conn) -> None:
    for token in tokens:
        token.refresh(conn)
