"""What the chats share for as long as this process holds the lease."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from aiogram.methods import GetMe

from bot.incoming.poller import in_database
from bot.outgoing.transport import Transport
from bridge.chat.sent_messages import Standing
from bridge.clock import Clock
from bridge.runtime import AgentRuntime
from bridge.sender import BridgeSender
from bridge.settings import BridgeSettings
from db.core.connection import Conn, Pool

T = TypeVar("T")


@dataclass(slots=True)
class Identity:
    """What Telegram says of the bridge's own bot."""

    username: str | None = None
    # True if Telegram's privacy mode is off. It is on for a new bot.
    hears_groups: bool = False

    async def learn(self, transport: Transport) -> bool:
        me = (await transport.call(GetMe(), patience=5)).value
        if not isinstance(me, dict):
            return False
        self.username, self.hears_groups = me.get("username"), me.get("can_read_all_group_messages") is True
        return True

    def addressed(self, command: str) -> str:
        """The command in the form that is sure to reach the bot in a group."""
        return command if self.hears_groups or self.username is None else f"{command}@{self.username}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    settings: BridgeSettings
    pool: Pool
    transport: Transport
    runtime: AgentRuntime
    sender: BridgeSender
    standing: Standing
    clock: Clock
    identity: Identity = field(default_factory=Identity)
    owner: str = field(default_factory=lambda: secrets.token_hex(8))

    async def db(self, work: Callable[[Conn], T]) -> T:
        return await in_database(self.pool, work)
