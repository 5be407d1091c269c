"""One test's phones and mailboxes: the sandbox, and the worker's and the bot's own code, run a step at a time."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from aiogram.methods import GetUpdates
from pydantic import SecretStr

from actors.dispatch.engine import Engine
from actors.render.catalog import Catalog
from actors.upkeep.inbox_texts import render_wanted
from bot.incoming.handlers import ALLOWED_UPDATES, Handlers
from bot.incoming.update_queue import handle_stored
from bot.outgoing.transport import Transport
from cli.kit import rows
from config import Settings
from db.changes import change_log
from db.core import calls, clock
from db.core.calls import Json, Refusal
from db.core.connection import Conn, column, now
from db.steps import stored_steps
from db.updates import stored_updates
from sandbox import BotHandle, Mailbox, Sandbox

# Long enough for a chat's next turn, since the pace is all but switched off.
_LINGER_SECONDS = 0.05
# Enough for an offer to pass 20 people who cannot be reached.
_MOST_ROUNDS = 80
_JUST_PASSED = timedelta(minutes=1)
_FIRST_CHAT = 5_000_000_001


@contextmanager
def open_scene(
    settings: Settings, url: str, conn: Conn, catalog: Catalog, usernames: Mapping[str, str]
) -> Iterator["Scene"]:
    with ExitStack() as stack:
        mailbox = stack.enter_context(Mailbox())
        ahead = _Ahead()
        first, *further = settings.all_bots
        sandbox = Sandbox(token=first.current_token(), username=usernames[first.name], limits=None, clock=ahead.time)
        handles: dict[str, BotHandle] = {first.name: stack.enter_context(sandbox)}
        handles |= {bot.name: sandbox.add_bot(bot.current_token(), usernames[bot.name]) for bot in further}
        settings = settings.model_copy(update={"telegram_url": sandbox.url, "smtp_url": SecretStr(mailbox.url)})

        # A plug-in would really send.
        engine = stack.enter_context(closing(Engine(settings, url, catalog, plug_ins=False)))
        runner = stack.enter_context(asyncio.Runner())
        bots = {name: _Bot(settings, name, handle, runner) for name, handle in handles.items()}
        for bot in bots.values():
            stack.enter_context(closing(bot))
        render_inbox = partial(render_wanted, conn, catalog)
        yield Scene(conn, engine, render_inbox, bots, mailbox, ahead)


class _Ahead:
    """The sandbox's clock, which is as far from the true time as the database's."""

    by = timedelta(0)

    def time(self) -> float:
        return (datetime.now(UTC) + self.by).timestamp()


class _Bot:
    def __init__(self, settings: Settings, name: str, handle: BotHandle, runner: asyncio.Runner) -> None:
        self.handle, self._runner = handle, runner
        self._transport, self._handlers = Transport(settings, handle.token), Handlers(settings, name)
        self._offset: int | None = None

    def receive(self, conn: Conn) -> None:
        self._runner.run(self._receive(conn))

    def close(self) -> None:
        self._runner.run(self._transport.close())

    async def _receive(self, conn: Conn) -> None:
        transport, members = self._transport, self._handlers.members
        poll = GetUpdates(offset=self._offset, timeout=0, allowed_updates=ALLOWED_UPDATES)
        if batch := (await transport.call(poll)).value:
            self._offset = batch[-1]["update_id"] + 1
            stored_updates.store(conn, transport.bot_id, batch)
        while True:
            for method in handle_stored(conn, transport.bot_id, self._handlers):
                await transport.call(method)
            if not members.wanted:
                return
            await members.ask(transport, members.wanted.pop())


class Scene:
    """Its public methods are requests of the plug-in. Each first sends what a running worker would have sent by now."""

    def __init__(
        self,
        conn: Conn,
        engine: Engine,
        render_inbox: Callable[[], None],
        bots: Mapping[str, _Bot],
        mailbox: Mailbox,
        ahead: _Ahead,
    ) -> None:
        self._conn, self._engine, self._bots, self._mailbox, self._ahead = conn, engine, bots, mailbox, ahead
        self._render_inbox = render_inbox
        self._chats: dict[tuple[str, str], int] = {}
        self._new_chats = itertools.count(_FIRST_CHAT)

    def deliver(self) -> None:
        # Again and again, since one sender's failure can give work to another, or start a follow-up.
        for _ in range(_MOST_ROUNDS):
            has_worked = self._engine.loop.run(self._engine.catch_up(_LINGER_SECONDS))
            if not has_worked and not any(stored_steps.what_is_wanted(self._conn).values()):
                break
        self._render_inbox()
        while change_log.place(self._conn):
            pass

    def advance(self, seconds: float) -> None:
        """It stops wherever something falls due, or a reminder that is good for two minutes would be jumped over."""
        reached = now(self._conn)
        end = reached + timedelta(seconds=seconds)
        if seconds < 0 and rows.has_deliveries(self._conn):
            # The clock keeps running, so a test that names a time just ahead may find it just passed.
            if reached - end > _JUST_PASSED:
                raise ValueError("The clock can go back only before anything has been published or linked.")
            end = reached
        self.deliver()
        while (due := rows.next_due(self._conn, after=reached)) is not None and due < end:
            reached = due
            self._set_clock(max(due, now(self._conn)))
            self.deliver()
        self._set_clock(end if end < reached else max(end, now(self._conn)))
        self.deliver()

    def move_to(self, moment: str) -> None:
        self.advance((datetime.fromisoformat(moment) - now(self._conn)).total_seconds())

    def look(self, recipient: str, bot: str) -> Json:
        self.deliver()
        handle, chat = self._chat_of(recipient, bot)
        ids = column(self._conn, "SELECT id FROM tellwell.inbox WHERE recipient_id = %s ORDER BY id", [recipient])
        return {
            "messages": [
                {
                    "id": message.message_id,
                    "text": message.text,
                    "buttons": [button for row in message.buttons for button in row],
                    "silent": message.silent,
                    "edited": message.edits > 0,
                    "file": message.file and (message.file.url or message.file.name),
                }
                for message in handle.messages(chat)
            ],
            "notifications": [calls.get_notification(self._conn, each) for each in ids],
        }

    def act(self, recipient: str, bot: str, action: str, arguments: list[Any]) -> str | None:
        """`action` is a method of the sandbox that acts as a person. Gives the notice that answered a press."""
        self.deliver()
        handle, chat = self._chat_of(recipient, bot)
        getattr(handle, action)(chat, *arguments)
        self._bots[bot].receive(self._conn)
        self.deliver()
        return handle.presses[-1].answer if action == "press" else None

    def mails(self, address: str) -> list[Json]:
        self.deliver()
        return [{"subject": mail.subject, "text": mail.text} for mail in self._mailbox.messages(address)]

    def _set_clock(self, moment: datetime) -> None:
        clock.advance(self._conn, moment - now(self._conn))
        self._ahead.by = moment - datetime.now(UTC)

    def _chat_of(self, recipient: str, bot: str) -> tuple[BotHandle, int]:
        """The chat on record, or else the one that they last had, or else a new one."""
        if bot not in self._bots:
            raise LookupError(f"There is no bot {bot!r}. Name it in pytest's setting tellwell_bots.")
        with suppress(Refusal):
            for endpoint in calls.get_recipient(self._conn, recipient)["endpoints"]:
                if endpoint["sender"] == bot and not endpoint["address"].startswith("@"):
                    self._chats[recipient, bot] = int(endpoint["address"])
        return self._bots[bot].handle, self._chats.setdefault((recipient, bot), next(self._new_chats))
