"""The bridge process: polls for updates, and gives each conversation its commands."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NoReturn

from aiogram.methods import SetMyCommands
from aiogram.types import BotCommand

from bot.incoming.leases import Leases
from bot.incoming.poller import Poller, first_of, in_database
from bot.incoming.update_queue import handle_stored
from bot.outgoing.transport import Transport
from bridge.chat import wording
from bridge.chat.chat_writer import Line
from bridge.chat.command_runner import Conversation
from bridge.chat.sent_messages import Standing
from bridge.clock import Clock
from bridge.codewhale.runtime import CodeWhale
from bridge.context import Context
from bridge.intake import ALLOWED_UPDATES, Intake, TurnedAway
from bridge.pacer import Urgency
from bridge.runtime import AgentRuntime
from bridge.sender import BridgeSender
from bridge.settings import BridgeSettings
from bridge.succession import Succession
from config import PREFIX, diagnostic, with_fields
from db.bridge import commands, held, leases, pieces, turns
from db.core.connection import now, open_pool
from domain.bridge.conversation import ConversationKey
from domain.bridge.prompt import QUIET
from domain.messages.message import Message
from domain.text.formatted import Text
from domain.updates.polling import GiveUp

log = logging.getLogger("tellwell.bridge")

_ASK_NAME_AGAIN_AFTER = 15


async def run_bridge(settings: BridgeSettings, database_url: str, *, clock: Clock | None = None) -> GiveUp:
    """Until it is cancelled, or has to give up."""
    if not settings.allowlist.entries:
        log.warning("%sBRIDGE_ALLOWLIST is empty, so nobody is admitted. Write to the bot to learn your id.", PREFIX)
    clock = clock or Clock()
    transport = Transport(settings, settings.bridge_token())
    succession = Succession(settings.state_dir, transport.bot_id)
    with open_pool(database_url, size=4, pgbouncer=settings.pgbouncer, check=False) as pool:
        poller = Poller(pool, transport, allowed_updates=ALLOWED_UPDATES, sleep=clock.sleep)

        async def serve() -> NoReturn:
            await in_database(pool, succession.note_holder)
            await in_database(pool, lambda conn: leases.announce(conn, transport.bot_id))
            runtime, sender = _runtime(settings, clock), BridgeSender(pool, transport, settings.rates, clock)
            context = Context(
                settings=settings,
                pool=pool,
                transport=transport,
                runtime=runtime,
                sender=sender,
                standing=Standing(pool, sender.name),
                clock=clock,
            )
            try:
                async with asyncio.TaskGroup() as tasks:
                    await _Switchboard(context, tasks, poller).run()
            finally:
                await runtime.close()

        lease, ended = Leases(pool, renew_every=2), None
        lease.want(poller, Poller.ACTIVITY, lambda: first_of(poller.receive(), serve()))
        try:
            await in_database(pool, succession.release_dead_holder)
            while ended is None:
                ended = await lease.keep()
            return ended[1]
        finally:
            await lease.close(ended and ended[1])
            succession.close()
            await transport.close()


def _runtime(settings: BridgeSettings, clock: Clock) -> AgentRuntime:
    if settings.bridge_agent_command is None:
        return CodeWhale(settings)
    from bridge.acp.runtime import AcpRuntime

    return AcpRuntime(settings, clock)


class _Switchboard:
    def __init__(self, context: Context, tasks: asyncio.TaskGroup, poller: Poller) -> None:
        self._context, self._tasks, self._bot_id = context, tasks, context.transport.bot_id
        self._intake = Intake(context.settings, self._bot_id, context.identity)
        self._poller = poller
        self._conversations: dict[ConversationKey, Conversation] = {}
        self._turning_away: set[int] = set()
        self._last_command = 0
        # Since when the bridge has waited for the next part of a paste or album, by the id of the latest part.
        self._quiet_since: dict[int, datetime] = {}

    async def run(self) -> NoReturn:
        received = self._poller.received
        # The bot's name comes first, since it decides which of a group's messages are for the bridge.
        await self._context.identity.learn(self._context.transport)
        await self._restore()
        self._tasks.create_task(self._context.sender.pacer.run())
        self._tasks.create_task(self._context.sender.keep_probing())
        self._tasks.create_task(self._introduce())
        while True:
            received.clear()
            await self._take_updates()
            with suppress(TimeoutError):
                async with asyncio.timeout(0.2 if self._quiet_since else 1):
                    await received.wait()

    def _conversation(self, key: ConversationKey) -> Conversation:
        if key not in self._conversations:
            self._conversations[key] = Conversation(self._context, key, self._tasks)
        return self._conversations[key]

    async def _restore(self) -> None:
        context = self._context
        await context.sender.restore()
        await context.standing.restore()
        at, running = await context.db(lambda conn: (now(conn), turns.take_over(conn, self._bot_id, context.owner)))
        unseen_for = {found.conversation: found.unseen_for for found in running}
        waiting = await context.db(lambda conn: held.unfinished(conn, self._bot_id))
        # Held prompts are restored before turns, since a turn that ends would start a queued prompt however old it is.
        for prompt in waiting:
            await self._conversation(prompt.conversation).restore_held(prompt, unseen_for.get(prompt.conversation))
        for found in running:
            try:
                conversation = self._conversation(found.conversation)
                conversation.restore(found.turn(), age=found.age, unseen_for=found.unseen_for, at=at)
            except ValueError as error:
                log.error("Could not read a saved turn", extra=with_fields(error=diagnostic(error)))
                self._tasks.create_task(self._discard(found))
        for key in {prompt.conversation for prompt in waiting}:
            self._conversation(key).look_at_queue()

    async def _discard(self, found: turns.Found) -> None:
        await self._context.db(lambda conn: turns.finish(conn, found.key, self._context.owner))
        await Line(self._context, found.conversation).reply(wording.BROKE)

    async def _introduce(self) -> None:
        transport = self._context.transport
        while self._context.identity.username is None and not await self._context.identity.learn(transport):
            await self._context.clock.sleep(_ASK_NAME_AGAIN_AFTER)
        listed = [BotCommand(command=name, description=text) for name, text in wording.COMMANDS.items()]
        await transport.call(SetMyCommands(commands=listed))

    async def _take_updates(self) -> None:
        db, clock = self._context.db, self._context.clock
        # Timeouts are worked out before the stored updates are handled, so that a part which came in time is never left
        # out.
        if not self._poller.is_listening:
            self._quiet_since.clear()
        overdue = {piece for piece, since in self._quiet_since.items() if clock.since(since) >= QUIET}
        for effect in await db(lambda conn: handle_stored(conn, self._bot_id, self._intake)):
            if not isinstance(effect, TurnedAway):
                self._tasks.create_task(self._context.transport.call(effect))
            elif effect.conversation.chat_id not in self._turning_away:
                # Each chat has one refusal under way at most, so that a stranger who keeps writing builds up no queue.
                self._turning_away.add(effect.conversation.chat_id)
                self._tasks.create_task(self._turn_away(effect))
        writers = await db(lambda conn: pieces.writers(conn, self._bot_id))
        self._quiet_since = {piece: self._quiet_since.get(piece, clock.now()) for piece in writers}
        for piece in sorted(overdue & writers.keys()):
            await db(partial(self._intake.complete, writer=writers[piece]))
        for command in await db(lambda conn: commands.waiting(conn, self._bot_id, after=self._last_command)):
            self._last_command = command.id
            self._conversation(command.conversation).submit(command)

    async def _turn_away(self, refusal: TurnedAway) -> None:
        line = Line(self._context, refusal.conversation)
        await line.deliver(Message(Text(refusal.text)), urgency=Urgency.DRAFT)
        self._turning_away.discard(refusal.conversation.chat_id)
