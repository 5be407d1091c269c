"""Carries out one chat's commands, in order and each at most once. Its turn runs beside them."""

import asyncio
import logging
import secrets
from dataclasses import replace
from datetime import timedelta

from bridge import deciding, wording
from bridge.conducting import conduct
from bridge.context import Context
from bridge.line import Line, Nowhere
from bridge.live import LiveTurn
from bridge.runtime import NotFound, Refused, RuntimeTrouble, Unanswered
from config import diagnostic, with_fields
from db.bridge import chats, commands, turns
from db.bridge.chats import Thread
from db.bridge.commands import Command
from db.connection import Conn
from domain.bridge.events import ThreadView
from domain.bridge.turn import AgentTurn, Phase, with_cards_again
from domain.message import Message

log = logging.getLogger("tellwell.bridge")

Reply = Message | str
# A prompt or a compaction is not among these: it has no effect until it has become a turn.
_MARKED_BEFORE_RUNNING = frozenset({"new", "resume", "interrupt", "model", "allow", "deny", "press"})
_LONGEST_MODEL = 200


class Conversation:
    def __init__(self, context: Context, chat_id: int, tasks: asyncio.TaskGroup) -> None:
        self._context, self._runtime, self._tasks = context, context.runtime, tasks
        self._line = Line(context, chat_id)
        self._key = self._line.chat
        self._commands: asyncio.Queue[Command] = asyncio.Queue()
        # Replies have a queue of their own, so that a chat which Telegram holds can still interrupt its agent.
        self._replies: asyncio.Queue[tuple[Command, Reply]] = asyncio.Queue()
        self._live: LiveTurn | None = None
        self._starting: Command | None = None
        for work in (self._work(), self._send_replies(), self._line.keep_typing(self._typing_in)):
            tasks.create_task(work)

    def submit(self, command: Command) -> None:
        self._commands.put_nowait(command)

    def restore(self, turn: AgentTurn, *, age: timedelta, unseen_for: timedelta) -> None:
        self._conduct(LiveTurn(self._context, self._line, turn, age=age), unseen_for)

    @property
    def _running(self) -> LiveTurn | None:
        return self._live if self._live is not None and self._live.is_running else None

    def _conduct(self, live: LiveTurn, unseen_for: timedelta | None = None) -> None:
        self._tasks.create_task(conduct(live, after=self._live, unseen_for=unseen_for))
        self._live = live

    def _typing_in(self) -> int | Nowhere | None:
        if self._starting is not None:
            return self._starting.topic
        return self._live.turn.topic if self._live is not None and self._live.is_working else False

    async def _work(self) -> None:
        while True:
            command = await self._commands.get()
            if self._live is not None:
                await self._live.attached.wait()
            reply = await self._reply_to(command)
            self._starting = None
            if command.name in ("prompt", "compact"):
                if reply is not None:
                    # At once, or a restart would start what the person is about to hear was refused.
                    await self._finish(command)
                    self._replies.put_nowait((command, reply))
            elif reply is None:
                await self._finish(command)
            else:
                self._replies.put_nowait((command, reply))

    async def _reply_to(self, command: Command) -> Reply | None:
        try:
            if command.name in _MARKED_BEFORE_RUNNING and not await self._mark(command):
                return wording.not_repeated(command.name)
            return await self._carry_out(command)
        except Unanswered:
            return wording.UNANSWERED
        except Refused as refusal:
            return wording.notice(str(refusal))
        except Exception as error:
            log.error("A command failed", extra=with_fields(command=command.name, error=diagnostic(error)))
            return wording.BROKE

    async def _send_replies(self) -> None:
        while True:
            command, reply = await self._replies.get()
            await self._line.reply(command.topic, reply)
            # Only now, so that a restart which swallows the reply still tells the person something.
            await self._finish(command)

    async def _finish(self, command: Command) -> None:
        await self._context.db(lambda conn: commands.finish(conn, command.id))

    async def _mark(self, command: Command) -> bool:
        return await self._context.db(lambda conn: commands.start(conn, command.id, self._context.owner))

    async def _carry_out(self, command: Command) -> Reply | None:
        match command.name:
            case "status":
                return await self._status()
            case "prompt" | "compact":
                return await self._prompt(command)
            case "new":
                return wording.BUSY if self._running else f"Started a new thread, {await self._new_thread()}."
            case "threads":
                owned = await self._threads()
                return wording.thread_list(owned) if owned else wording.NO_THREAD
            case "resume":
                return await self._resume([t for t in await self._threads() if t.thread == command.argument])
            case "press" if command.argument.startswith("t"):
                return await self._resume([t for t in await self._threads() if f"t{t.id}" == command.argument])
            case "press" | "allow" | "deny":
                return await self._decide(command)
            case "interrupt":
                return await self._interrupt()
            case "model":
                return await self._set_model(command.argument)
            case "menu":
                return wording.menu()
            case _:
                return wording.help_message(self._line.prefix)

    async def _threads(self) -> list[Thread]:
        return await self._context.db(lambda conn: chats.threads(conn, self._key, self._runtime.name))

    async def _thread_and_model(self) -> tuple[str | None, str | None]:
        def read(conn: Conn) -> tuple[str | None, str | None]:
            current = (each.thread for each in chats.threads(conn, self._key, self._runtime.name) if each.current)
            return next(current, None), chats.model(conn, self._key) or self._context.settings.bridge_model

        return await self._context.db(read)

    async def _use(self, thread: str, title: str | None = None) -> None:
        await self._context.db(lambda conn: chats.use_thread(conn, self._key, self._runtime.name, thread, title=title))

    async def _new_thread(self) -> str:
        _, model = await self._thread_and_model()
        thread = await self._runtime.new_thread(model)
        await self._use(thread)
        return thread

    async def _resume(self, matches: list[Thread]) -> Reply:
        if not matches:
            return wording.NOT_YOUR_THREAD
        if self._running:
            return wording.BUSY
        await self._use(matches[0].thread)
        return f"Resumed {matches[0].thread}."

    async def _prompt(self, command: Command) -> Reply | None:
        compacts, prompt = command.name == "compact", command.argument
        if not compacts and not prompt.strip():
            return "Write your text after /prompt."
        if live := self._running:
            if compacts or (pick := deciding.written(live.turn, prompt)) is None:
                return wording.BUSY
            await self._finish(command)
            return await deciding.decide(live, *pick)

        self._starting = command
        self._line.stirred.set()
        thread, model = await self._thread_and_model()
        view = None if thread is None else await self._open(thread)
        if thread is None or view is None:
            if compacts:
                return wording.NO_THREAD
            if thread is not None:
                self._tasks.create_task(self._line.reply(command.topic, wording.THREAD_GONE))
            thread = await self._runtime.new_thread(model)
            view = await self._runtime.open(thread)
        if view.running is not None:
            return wording.BUSY
        await self._use(thread, None if compacts else wording.title_of(prompt))
        turn = AgentTurn(
            key=secrets.token_hex(8),
            thread=thread,
            topic=command.topic,
            compacts=compacts,
            after=view.latest,
            cursor=view.cursor,
        )
        await self._start(command, turn, model)
        return None

    async def _open(self, thread: str) -> ThreadView | None:
        try:
            return await self._runtime.open(thread)
        except NotFound:
            return None

    async def _start(self, command: Command, turn: AgentTurn, model: str | None) -> None:
        context, runtime = self._context, self._runtime
        if not await context.db(lambda c: turns.begin(c, self._key, turn, command_id=command.id, owner=context.owner)):
            return
        live = LiveTurn(context, self._line, turn)
        try:
            prompt = command.argument
            start = runtime.compact(turn.thread) if turn.compacts else runtime.start(turn.thread, prompt, model)
            live.update(replace(turn, id=await start))
            live.attached.set()
        except Unanswered:
            log.warning("The runtime did not confirm a turn; looking for it in the thread")
        except Exception:
            await live.forget()
            raise
        self._conduct(live)

    async def _interrupt(self) -> Reply:
        thread, _ = await self._thread_and_model()
        live = self._running
        # A turn that was started elsewhere blocks this chat's thread just the same.
        turn = live.turn.id if live else None
        if thread is not None and turn is None:
            turn = (await self._runtime.read(thread)).running
        if thread is None or turn is None:
            return wording.IDLE
        await self._runtime.interrupt(thread, turn)
        return wording.INTERRUPTING

    async def _decide(self, command: Command) -> Reply | None:
        live, by_button = self._running, command.name == "press"
        if live is None:
            pick = None
        elif by_button:
            pick = deciding.pressed(live.turn, command.argument)
        else:
            pick = deciding.typed(live.turn, command.argument, allow=command.name == "allow")
        if live is None or pick is None:
            return wording.DEAD_BUTTON if by_button else wording.NOTHING_TO_DECIDE
        return await deciding.decide(live, *pick)

    async def _set_model(self, name: str) -> Reply:
        if len(name) > _LONGEST_MODEL or not name.isprintable():
            return "That is not a model's name."
        if name:
            chosen = None if name.lower() == "default" else name
            await self._context.db(lambda conn: chats.set_model(conn, self._key, chosen))
        _, model = await self._thread_and_model()
        return f"Model: {model or 'the default'}"

    async def _status(self) -> Reply:
        thread, model = await self._thread_and_model()
        try:
            about = await self._runtime.describe()
        except RuntimeTrouble as trouble:
            about = [str(trouble)]
        live = self._running
        state = "none" if live is None else "waiting for you" if live.turn.phase is Phase.WAITING else "running"
        lines = [f"Thread: {thread or 'none yet'}", f"Model: {model or 'the default'}", f"Turn: {state}", *about]
        if live is not None:
            # A card whose send was not confirmed is not repeated unasked, so this is the way to it.
            live.update(with_cards_again(live.turn))
        return wording.notice(*lines)


Chat = Conversation  # Its name in 0.1.0.
