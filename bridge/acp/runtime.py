"""Any agent that speaks the Agent Client Protocol as the runtime: one child process, with a session for each thread."""

import asyncio
import logging
import secrets
from collections.abc import AsyncGenerator, Awaitable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from acp import schema

from bridge.acp.agent_process import AgentProcess, NotStarted, Occupied, report
from bridge.acp.prompts import Block, PromptQueue, blocks, takes
from bridge.acp.session import Listener, Session
from bridge.clock import Clock
from bridge.runtime import FILE_REFUSED, NotFound, Refused, RuntimeTrouble, Unanswered
from bridge.settings import BridgeSettings
from config import PREFIX
from domain.bridge.events import Ask, Choice, Ended, Ending, PromptFile, ThreadEvent, ThreadView

log = logging.getLogger("tellwell.bridge")

_ENDINGS = {
    "end_turn": Ended(Ending.COMPLETED),
    "cancelled": Ended(Ending.INTERRUPTED),
    "max_tokens": Ended(Ending.FAILED, "the agent reached its limit of tokens."),
    "max_turn_requests": Ended(Ending.FAILED, "the agent reached its limit of requests."),
    "refusal": Ended(Ending.FAILED, "the agent declined to go on."),
}


@dataclass(slots=True)
class _Model:
    option: str
    default: str
    current: str


@dataclass(slots=True)
class _Opened:
    # The same as the thread's id, unless the agent was busy when the thread was created.
    session_id: str
    model: _Model | None


@dataclass(slots=True)
class _Agent:
    process: AgentProcess
    queue: PromptQueue
    # The threads that this process has open.
    opened: dict[str, _Opened] = field(default_factory=dict)
    # The threads that were created while the agent was busy, and have no session yet.
    promised: set[str] = field(default_factory=set)

    def note(self, thread: str, session_id: str, options: Sequence[object] | None) -> None:
        selects = (each for each in options or () if isinstance(each, schema.SessionConfigOptionSelect))
        models = (_Model(s.id, s.current_value, s.current_value) for s in selects if "model" in (s.category, s.id))
        self.opened[thread] = _Opened(session_id, next(models, None))


class AcpRuntime:
    """A busy agent refuses every request. The turn's own task retries them, so the chat can still interrupt it."""

    name = "acp"
    outlives_bridge = False

    def __init__(self, settings: BridgeSettings, clock: Clock) -> None:
        self._settings, self._workspace = settings, str(settings.bridge_workspace)
        self._sessions: dict[str, Session] = {}
        self._listener = Listener(self._sessions, clock, settings.bridge_approval_timeout)
        self._agent: _Agent | None = None
        self._starting = asyncio.Lock()
        # The task that runs each turn's prompt, by the turn's id.
        self._prompts: dict[str, asyncio.Task[None]] = {}

    async def describe(self) -> list[str]:
        return [f"Runtime: {(await self._running()).process.name}, over ACP", f"Workspace: {self._workspace}"]

    async def new_thread(self, model: str | None) -> str:
        agent = await self._running()
        try:
            return await self._create(agent)
        except Occupied:
            agent.promised.add(thread := f"queued-{secrets.token_hex(8)}")
            return thread
        except Unanswered as trouble:
            if agent.process.broken and not agent.opened:
                raise self._reported(await agent.process.failure(trouble)) from None
            raise

    async def open(self, thread: str) -> ThreadView:
        agent = await self._running()
        if thread not in agent.opened and thread not in agent.promised:
            with suppress(Occupied):
                await self._reopen(agent, thread)
        return await self.read(thread)

    async def read(self, thread: str) -> ThreadView:
        return self._session(thread).view()

    async def accepts(self, media_type: str) -> bool:
        return takes((await self._running()).process.hello, media_type)

    async def start(self, thread: str, prompt: str, model: str | None, files: Sequence[PromptFile] = ()) -> str:
        agent = await self._running()
        if not all(takes(agent.process.hello, file.media_type) for file in files):
            raise Refused(FILE_REFUSED)
        if thread in agent.opened:
            with suppress(Occupied):
                await self._choose_model(agent, thread, model)
        return self._begin(agent, thread, blocks(prompt, files), model)

    async def compact(self, thread: str) -> str:
        agent = await self._running()
        if "compact" not in self._session(thread).commands or thread not in agent.opened:
            raise Refused("This agent does not offer to compact a thread.")
        model = agent.opened[thread].model
        return self._begin(agent, thread, blocks("/compact"), model.current if model else None)

    async def must_wait(self, thread: str) -> bool:
        session = self._session(thread)
        await session.held_up.wait()
        return session.turn is not None

    async def interrupt(self, thread: str, turn: str) -> None:
        session, agent = self._session(thread), self._agent
        if agent is None or session.turn != turn:
            return
        session.interrupted = True
        if session.prompted:
            process = agent.process
            await process.answered(process.connection.cancel(session_id=agent.opened[thread].session_id))
            session.withdraw_permissions("The turn was interrupted.")
        else:
            self._prompts[turn].cancel()
            session.end(Ended(Ending.INTERRUPTED))

    async def answer(self, thread: str, answers: Sequence[tuple[Ask, Choice]]) -> None:
        ask, choice = answers[0]
        if not self._session(thread).settle(ask.request, choice.value, f"You chose: {choice.label}"):
            raise NotFound("That had already been settled.")

    def events(self, thread: str, *, since: int, until: int | None) -> AsyncGenerator[ThreadEvent, None]:
        return self._session(thread).events(since, until)

    async def close(self) -> None:
        for prompt in self._prompts.values():
            prompt.cancel()
        await asyncio.gather(*self._prompts.values(), return_exceptions=True)
        await self._stop()

    def _session(self, thread: str) -> Session:
        return self._sessions.setdefault(thread, Session())

    def _begin(self, agent: _Agent, thread: str, prompt: list[Block], model: str | None) -> str:
        turn = self._session(thread).begin()
        task = self._prompts[turn] = asyncio.create_task(self._take_turn(agent, thread, turn, prompt, model))
        task.add_done_callback(lambda _: self._prompts.pop(turn))
        return turn

    async def _take_turn(self, agent: _Agent, thread: str, turn: str, prompt: list[Block], model: str | None) -> None:
        session, queue, ended = self._session(thread), agent.queue, None
        with queue.place(turn):
            while ended is None:
                async with queue.served(turn, session.held_up.set):
                    was_alone = queue.one_at_a_time
                    try:
                        ended = await self._prompt(agent, thread, prompt, model)
                    except RuntimeTrouble as trouble:
                        if agent.process.broken:
                            log.warning("The ACP agent's process has gone")
                            ended = Ended(Ending.LOST)
                        elif session.interrupted:
                            ended = Ended(Ending.INTERRUPTED)
                        elif isinstance(trouble, Occupied) and not was_alone and not session.has_acted:
                            queue.one_at_a_time, session.prompted = True, False
                        else:
                            ended = Ended(Ending.FAILED, str(trouble))
        session.end(ended)

    async def _prompt(self, agent: _Agent, thread: str, prompt: list[Block], model: str | None) -> Ended:
        session, process = self._session(thread), agent.process
        if thread not in agent.opened:
            await (self._create(agent, thread) if thread in agent.promised else self._reopen(agent, thread))
        await self._choose_model(agent, thread, model)
        process.output.discard()
        session.prompted = True
        request = process.connection.prompt(session_id=agent.opened[thread].session_id, prompt=[*prompt])
        return _ENDINGS.get((await process.answered(request, None)).stop_reason, Ended(Ending.COMPLETED))

    async def _create(self, agent: _Agent, thread: str | None = None) -> str:
        process = agent.process
        created = await process.answered(process.connection.new_session(cwd=self._workspace, mcp_servers=[]))
        session_id = created.session_id
        if thread is not None:
            self._session(thread).commands = self._session(session_id).commands
            self._sessions[session_id] = self._session(thread)
        agent.note(thread or session_id, session_id, created.config_options)
        return session_id

    async def _reopen(self, agent: _Agent, thread: str) -> None:
        process = agent.process
        able = process.hello.agent_capabilities or schema.AgentCapabilities()
        request: Awaitable[schema.ResumeSessionResponse | schema.LoadSessionResponse]
        if able.load_session:
            request = process.connection.load_session(cwd=self._workspace, session_id=thread, mcp_servers=[])
        elif able.session_capabilities and able.session_capabilities.resume is not None:
            request = process.connection.resume_session(cwd=self._workspace, session_id=thread, mcp_servers=[])
        else:
            raise NotFound("This agent cannot reopen a thread.")
        process.output.discard()
        try:
            agent.note(thread, thread, (await process.answered(request)).config_options)
        except Occupied:
            raise
        except Refused as refusal:
            raise NotFound(str(refusal)) from None

    async def _choose_model(self, agent: _Agent, thread: str, name: str | None) -> None:
        opened, process = agent.opened[thread], agent.process
        if (model := opened.model) is None:
            if name is not None:
                is_set = self._settings.bridge_model is not None
                cure = f"Its operator must unset {PREFIX}BRIDGE_MODEL." if is_set else "Choose the default in the menu."
                raise Refused(f"This agent offers no choice of model. {cure}")
        elif (wanted := name or model.default) != model.current:
            await process.answered(
                process.connection.set_config_option(config_id=model.option, session_id=opened.session_id, value=wanted)
            )
            model.current = wanted

    async def _running(self) -> _Agent:
        async with self._starting:
            if self._agent is None or not self._agent.process.is_alive:
                await self._stop()
                process = AgentProcess(self._settings)
                try:
                    await process.start(self._listener)
                except NotStarted as failure:
                    raise self._reported(failure) from None
                self._agent = _Agent(process, PromptQueue(one_at_a_time=self._settings.bridge_agent_one_at_a_time))
            return self._agent

    def _reported(self, failure: NotStarted) -> NotStarted:
        report(self._settings.agent_errors_file, failure.cause, failure.output)
        return failure

    async def _stop(self) -> None:
        agent, self._agent = self._agent, None
        if agent is not None:
            await agent.process.stop()
