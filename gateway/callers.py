"""Who is calling: the holder of a bot's real token, or of a key. Each call is counted here."""

import asyncio
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import aiogram.methods
import psycopg

from config.tokens import TOKEN
from db.keys.keyring import Keyring
from db.monitoring.call_counts import CallCounter, Refusal
from db.recipients.places import places_of
from domain.gateway.replies import Refused, Reply
from domain.intake.request import Rejected
from domain.keys import gateway_rule
from domain.keys.gateway_rule import DOWNLOAD, Forbidden, Params, Place
from domain.keys.key import TOKEN_NAME, Key, Revoked, is_secret, read_bot_token
from gateway.bots import Bot, Bots
from gateway.database import Database

_FRESH_SECONDS = _PATIENCE_SECONDS = 1
# By the name in lower case. A caller can make up any other name, so those share one label.
_LABELS = {name.lower(): name[0].lower() + name[1:] for name in aiogram.methods.__all__} | {DOWNLOAD: "download"}


@dataclass(frozen=True, slots=True)
class Caller:
    bot: Bot
    # None for the real token, which may do anything.
    key: Key | None

    def may_see(self, reply: Reply) -> Reply:
        """Telegram repeats the real token in a webhook's URL, and a server in local mode does in a file's path."""
        if self.key is None:
            return reply
        return reply[0], reply[1].replace(self.bot.token.partition(":")[2].encode(), b"hidden")


@dataclass(slots=True)
class Attempt:
    """One call, for the counts. Its method may be known only once its body has been read."""

    method: str
    # True if `method` is the name of another tool's format, which no caller has chosen.
    is_format: bool = False
    key_name: str | None = None

    @property
    def label(self) -> str:
        return self.method if self.is_format else _LABELS.get(self.method.lower(), "other")


@dataclass(slots=True)
class _Reach:
    key: Key
    places: Sequence[Place] | None = None
    read_at: float = -math.inf
    reading: asyncio.Task[None] | None = None


class Callers:
    def __init__(self, bots: Bots, database: Database) -> None:
        self._bots, self._database = bots, database
        self._keyring = Keyring(database.connection)
        self._counter = CallCounter("gateway", database.connection)
        self._reach: dict[tuple[str, str], _Reach] = {}

    @contextmanager
    def counting(self, method: str, *, is_format: bool = False) -> Iterator[Attempt]:
        attempt, refusal = Attempt(method, is_format), None
        try:
            yield attempt
        except (Forbidden, Rejected) as refused:
            refusal = Refusal.FORBIDDEN if isinstance(refused, Forbidden) or refused.status == 403 else None
            raise
        finally:
            if attempt.key_name is not None:
                self._counter.count(attempt.key_name, attempt.label, refusal)

    async def admit(self, token: str, attempt: Attempt, *, source: str | None) -> Caller:
        bot_id, secret = read_bot_token(token) or (0, "")
        # A real token can have the shape of a key by chance.
        found = await self._keyring.find(secret) if secret and not self._bots.knows(token) else None
        if isinstance(found, Key):
            attempt.key_name = found.name
            if (bot := await self._bots.with_id(bot_id)) is None:
                raise Forbidden("comes with the id of a bot that is not known here")
            gateway_rule.check_bot(found, bot.settings.name)
            return Caller(bot, found)
        if found is None and (bot := await self._bots.with_token(token)):
            attempt.key_name = TOKEN_NAME
            return Caller(bot, None)
        # What is not even in a token's shape has never worked for any tool.
        offered = secret or (token if TOKEN.fullmatch(token) else "")
        revoked = found.name if isinstance(found, Revoked) else None
        self._counter.count_dead(attempt.label, secret=offered, revoked=revoked, source=source)
        raise Refused(401, "Unauthorized")

    async def admit_key(self, secret: str, attempt: Attempt, *, source: str | None) -> Key:
        """For another tool's format, which has a key's secret and no bot's token."""
        found = await self._keyring.find(secret)
        if isinstance(found, Key):
            attempt.key_name = found.name
            return found
        revoked = found.name if found else None
        self._counter.count_dead(attempt.label, secret=secret * is_secret(secret), revoked=revoked, source=source)
        raise Rejected(401, "the key is missing, unknown or revoked")

    async def allowed_calls(self, caller: Caller, method: str, params: Params) -> list[Params]:
        key, bot = caller.key, caller.bot.settings.name
        if key is None:
            return [params]
        places = await self._places(key, bot) if key.recipients else ()
        return gateway_rule.allowed_calls(key, bot, method, params, places)

    async def close(self) -> None:
        await asyncio.gather(asyncio.to_thread(self._counter.close), asyncio.to_thread(self._keyring.write_uses))

    async def _places(self, key: Key, bot: str) -> Sequence[Place]:
        """Read at most once a second. While the database is away, the last reading counts."""
        reach = self._reach.get((key.name, bot))
        if reach is None or reach.key is not key:
            reach = self._reach[key.name, bot] = _Reach(key)
        if reach.reading is None or (reach.reading.done() and time.monotonic() - reach.read_at > _FRESH_SECONDS):
            reach.read_at, reach.reading = time.monotonic(), asyncio.create_task(self._read(reach, bot))
        if not reach.reading.done():
            await asyncio.wait([reach.reading], timeout=None if reach.places is None else _PATIENCE_SECONDS)
        if reach.places is None:
            raise psycopg.OperationalError("the key's chats could not be read")
        return reach.places

    async def _read(self, reach: _Reach, bot: str) -> None:
        with suppress(psycopg.Error):
            reach.places = await self._database.run(partial(places_of, key=reach.key, bot=bot))
