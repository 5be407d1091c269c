"""Carries out one conversation's commands, in order and each at most once. Its turn runs beside them."""

import asyncio
import logging
import secrets
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from bot.outgoing.downloads import NotFetched, download
from bot.outgoing.transport import Transport
from bridge.chat import decisions, wording
from bridge.chat.chat_writer import Line, Replies, Reply
from bridge.chat.held_prompts import HeldPrompts
from bridge.chat.threads import Threads
from bridge.chat.turn_runner import run_turn
from bridge.chat.turn_state import LiveTurn
from bridge.context import Context
from bridge.runtime import AgentRuntime, Refused, RuntimeTrouble, Unanswered
from config import diagnostic, with_fields
from db.bridge import commands, turns
from db.bridge.chats import Thread
from db.bridge.commands import Command
from db.bridge.held import HeldPrompt
from domain.bridge.conversation import ConversationKey
from domain.bridge.events import PromptFile
from domain.bridge.prompt import MAX_FILE_BYTES, Extras, are_too_big, for_agent
from domain.bridge.turn import AgentTurn, Phase, with_cards_again
from domain.bridge.waiting import Hold, doubt_about, is_too_late, was_written_blind

log = logging.getLogger("tellwell.bridge")

# A prompt or a compaction is not among these: it has no effect until it has become a turn.
_MARKED_BEFORE_RUNNING = frozenset({"new", "resume", "interrupt", "model", "allow", "deny", "press"})


class Conversation:
    def __init__(self, context: Context, key: ConversationKey, tasks: asyncio.TaskGroup) -> None:
        self._context, self._runtime, self._tasks = context, context.runtime, tasks
        self._key, self._line = key, Line(context, key)
        # None stands for a look at the queued prompts.
        self._commands: asyncio.Queue[Command | None] = asyncio.Queue()
        self._replies = Replies(self._line)
        self._threads, self._held = Threads(context, self._key), HeldPrompts(context, self._replies)
        self._live: LiveTurn | None = None
        self._is_starting = False
        # The approvals that the chat had been shown before a restart, and when that was.
        self._shown: set[str] = set()
        self._restored_at: datetime | None = None
        # The command in hand wants the open cards below its reply.
        self._wants_cards = False
        for work in (self._work(), self._replies.run(), self._line.keep_typing(self._is_working)):
            tasks.create_task(work)

    def submit(self, command: Command) -> None:
        self._commands.put_nowait(command)

    def restore(self, turn: AgentTurn, *, age: timedelta, unseen_for: timedelta, at: datetime | None = None) -> None:
        live = LiveTurn(self._context, self._line, turn, age=age)
        self._shown, self._restored_at = {turn.cards[index].ask.request for index in live.shown_cards}, at
        self._run(live, unseen_for)

    async def restore_held(self, prompt: HeldPrompt, turn_unseen_for: timedelta | None) -> None:
        await self._held.restore(prompt, turn_unseen_for)

    def look_at_queue(self) -> None:
        self._commands.put_nowait(None)

    @property
    def _running(self) -> LiveTurn | None:
        return self._live if self._live is not None and self._live.is_running else None

    def _run(self, live: LiveTurn, unseen_for: timedelta | None = None) -> None:
        running = self._tasks.create_task(run_turn(live, after=self._live, unseen_for=unseen_for))
        self._live = live
        # The next prompt need not wait for this answer to be delivered. A turn that is given up never ends.
        ending = self._tasks.create_task(live.ended.wait())
        running.add_done_callback(lambda _: ending.cancel())
        ending.add_done_callback(lambda _: self.look_at_queue())

    def _is_working(self) -> bool:
        return self._is_starting or (self._live is not None and self._live.is_working)

    async def _work(self) -> None:
        while True:
            command = await self._commands.get()
            if self._live is not None:
                await self._live.attached.wait()
            if command is not None:
                await self._serve(command)
            elif not self._running and (queued := await self._held.release_next()):
                await self._serve(queued)
                # It may have been refused, and then no turn's end would bring on the next.
                self.look_at_queue()

    async def _serve(self, command: Command) -> None:
        pending = await self._context.db(lambda conn: commands.pending(conn, command.id))
        # A prompt from the queue is stored as a command, so it comes by a second time.
        if pending is None:
            return
        self._wants_cards = False
        reply = await self._reply_to(command, pending["age"])
        self._is_starting = False
        if reply is not None:
            if command.name in ("prompt", "compact"):
                # At once, or a restart would start what the person is about to hear was refused.
                await self._finish(command)
            self._replies.say(reply)
            # Only then, so that a restart which swallows the reply still tells the person something.
            self._replies.then(partial(self._finish, command))
        elif command.name not in ("prompt", "compact"):
            await self._finish(command)
        if self._wants_cards:
            self._replies.then(self._show_cards_again)

    async def _show_cards_again(self) -> None:
        if live := self._running:
            live.update(with_cards_again(live.turn))

    async def _reply_to(self, command: Command, age: timedelta | None) -> Reply | None:
        try:
            if command.name in _MARKED_BEFORE_RUNNING and not await self._mark(command):
                return wording.not_repeated(command.name)
            if is_too_late(command.name, age):
                return wording.too_late(command.name)
            return await (self._prompt(command, age) if command.name == "prompt" else self._carry_out(command))
        except Unanswered:
            return wording.UNANSWERED
        except Refused as refusal:
            return wording.notice(str(refusal))
        except Exception as error:
            log.error("A command failed", extra=with_fields(command=command.name, error=diagnostic(error)))
            return wording.BROKE

    async def _finish(self, command: Command) -> None:
        await self._context.db(lambda conn: commands.finish(conn, command.id))

    async def _mark(self, command: Command) -> bool:
        return await self._context.db(lambda conn: commands.start(conn, command.id, self._context.owner))

    async def _carry_out(self, command: Command) -> Reply | None:
        match command.name:
            case "status":
                return await self._status()
            case "compact":
                return wording.BUSY if self._running else await self._begin(command)
            case "new":
                return wording.BUSY if self._running else f"Started a new thread, {await self._threads.new()}."
            case "threads":
                owned = await self._threads.owned()
                return wording.thread_list(owned) if owned else wording.NO_THREAD
            case "resume":
                return await self._resume([t for t in await self._threads.owned() if t.thread == command.argument])
            case "press" if command.argument.startswith("t"):
                return await self._resume([t for t in await self._threads.owned() if f"t{t.id}" == command.argument])
            case "press" if command.argument.startswith(wording.HELD):
                self.look_at_queue()
                return await self._held.press(command, is_busy=self._running is not None)
            case "press" | "allow" | "deny":
                return await self._decide(command)
            case "interrupt":
                return await self._interrupt()
            case "model":
                return await self._threads.set_model(command.argument)
            case "menu":
                return wording.menu()
            case _:
                return wording.help_message(self._line.prefix)

    async def _resume(self, matches: list[Thread]) -> Reply:
        if not matches:
            return wording.NOT_YOUR_THREAD
        if self._running:
            return wording.BUSY
        if not await self._threads.claim(matches[0].thread):
            return wording.NOT_YOUR_THREAD
        await self._threads.use(matches[0].thread)
        return f"Resumed {matches[0].thread}."

    async def _prompt(self, command: Command, age: timedelta | None) -> Reply | None:
        text, extras = command.argument, command.extras
        await _check_files(self._runtime, extras)
        if not (text.strip() or extras.files):
            return "Write your text after /prompt."
        live, hold = self._running, doubt_about(age, may_be_partial=extras.may_be_partial)
        if hold is None and live is not None:
            if text and not extras.files and (pick := decisions.written(live.turn, text)):
                await self._finish(command)
                return await decisions.decide(live, *pick)
            self._wants_cards = live.turn.phase is Phase.WAITING
            hold = Hold.DECIDING if self._wants_cards else Hold.BUSY
        if hold is None:
            return await self._begin(command)
        await self._held.hold(command, hold)
        return None

    async def _begin(self, command: Command) -> Reply | None:
        compacts = command.name == "compact"
        self._is_starting = True
        self._line.stirred.set()
        attached = await _fetch_files(self._context.transport, command.extras)
        thread, model = await self._threads.current_and_model()
        if thread is not None and not await self._threads.claim(thread):
            thread = None
        view = None if thread is None else await self._threads.open(thread)
        if thread is None or view is None:
            if compacts:
                return wording.NO_THREAD
            if thread is not None:
                self._tasks.create_task(self._line.reply(wording.THREAD_GONE))
            thread = await self._runtime.new_thread(model)
            view = await self._runtime.open(thread)
        if view.running is not None:
            return wording.BUSY
        title = command.argument or " ".join(file.name for file in attached)
        await self._threads.use(thread, None if compacts else wording.title_of(title))
        turn = AgentTurn(
            key=secrets.token_hex(8),
            thread=thread,
            compacts=compacts,
            after=view.latest,
            cursor=view.cursor,
        )
        await self._start(command, turn, model, attached)
        return None

    async def _start(self, command: Command, turn: AgentTurn, model: str | None, attached: list[PromptFile]) -> None:
        context, runtime = self._context, self._runtime
        if not await context.db(lambda c: turns.begin(c, self._key, turn, command_id=command.id, owner=context.owner)):
            return
        live = LiveTurn(context, self._line, turn)
        try:
            prompt, thread = for_agent(command.argument, command.extras.quote), turn.thread
            start = runtime.compact(thread) if turn.compacts else runtime.start(thread, prompt, model, attached)
            live.update(replace(turn, id=await start))
            live.attached.set()
        except Unanswered:
            log.warning("The runtime did not confirm a turn; looking for it in the thread")
        except Exception:
            await live.forget()
            raise
        self._run(live)

    async def _interrupt(self) -> Reply:
        thread, _ = await self._threads.current_and_model()
        live = self._running
        # A turn that was started elsewhere blocks this conversation's thread just the same.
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
            pick = decisions.pressed(live.turn, command.argument)
        else:
            pick = decisions.typed(live.turn, command.argument, allow=command.name == "allow")
        if live is None or pick is None:
            return wording.DEAD_BUTTON if by_button else wording.NOTHING_TO_DECIDE
        is_new = live.turn.cards[pick[0]].ask.request not in self._shown
        if command.name == "allow" and is_new and was_written_blind(command.sent_at, unshown_until=self._restored_at):
            return wording.ALLOWED_UNSEEN
        if command.pressed_in is not None:
            await self._line.found(live.card_place(pick[0]), command.pressed_in)
        return await decisions.decide(live, *pick)

    async def _status(self) -> Reply:
        thread, model = await self._threads.current_and_model()
        try:
            about = await self._runtime.describe()
        except RuntimeTrouble as trouble:
            about = [str(trouble)]
        live = self._running
        state = "none" if live is None else "waiting for you" if live.turn.phase is Phase.WAITING else "running"
        lines = [f"Thread: {thread or 'none yet'}", f"Model: {model or 'the default'}", f"Turn: {state}", *about]
        if queued := await self._held.count_queued():
            lines.insert(3, f"Queued prompts: {queued}")
        self._replies.then(self._held.offer_unconfirmed)
        self._wants_cards = state == "waiting for you"
        return wording.notice(*lines)


async def _check_files(runtime: AgentRuntime, extras: Extras) -> None:
    """Raises Refused for every fault that shows without downloading. One file that cannot go refuses the prompt."""
    if extras.has_unsupported:
        raise Refused(wording.TEXT_ONLY)
    for file in extras.files:
        if not await runtime.accepts(file.media_type):
            raise Refused(wording.not_accepted(file))
    if are_too_big(extras.files):
        raise Refused(wording.TOO_BIG)


async def _fetch_files(transport: Transport, extras: Extras) -> list[PromptFile]:
    files, room = [], MAX_FILE_BYTES
    for file in extras.files:
        content = await download(transport, file.file_id, limit=room)
        if isinstance(content, NotFetched):
            raise Refused(wording.TOO_BIG if content is NotFetched.TOO_BIG else wording.NOT_FETCHED)
        files.append(PromptFile(file.name, file.media_type, content))
        room -= len(content)
    return files
