"""Any agent that speaks the Agent Client Protocol as the runtime: one child process, with a session for each thread."""

import asyncio
import logging
import os
import shlex
from collections.abc import AsyncGenerator, Awaitable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import TypeVar, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from bridge.acp_prompt import Block, blocks, takes
from bridge.acp_session import Listener, Session
from bridge.clock import Clock
from bridge.runtime import FILE_REFUSED, NotFound, Refused, RuntimeTrouble, Unanswered
from bridge.settings import BridgeSettings
from config import PREFIX, diagnostic, with_fields
from domain.bridge.events import Ask, Choice, Ended, Ending, PromptFile, ThreadEvent, ThreadView, well_formed

log = logging.getLogger("tellwell.bridge")
T = TypeVar("T")

# An agent may have to start its tools, or replay a long session.
_PATIENCE = 60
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
class _Agent:
    connection: ClientSideConnection
    process: asyncio.subprocess.Process
    hello: schema.InitializeResponse
    # The sessions that this process has open, each with its choice of models if it offers one.
    opened: dict[str, _Model | None] = field(default_factory=dict)
    broken: bool = False

    def note(self, thread: str, options: Sequence[object] | None) -> None:
        selects = (each for each in options or () if isinstance(each, schema.SessionConfigOptionSelect))
        models = (_Model(s.id, s.current_value, s.current_value) for s in selects if "model" in (s.category, s.id))
        self.opened[thread] = next(models, None)


class AcpRuntime:
    name = "acp"
    outlives_bridge = False

    def __init__(self, settings: BridgeSettings, clock: Clock) -> None:
        self._settings, self._workspace = settings, str(settings.bridge_workspace)
        self._sessions: dict[str, Session] = {}
        self._listener = Listener(self._sessions, clock, settings.bridge_approval_timeout)
        self._agent: _Agent | None = None
        self._cleanup = AsyncExitStack()
        self._starting = asyncio.Lock()
        self._prompts: set[asyncio.Task[None]] = set()

    async def describe(self) -> list[str]:
        info = (await self._running()).hello.agent_info
        named = well_formed(f"{info.name} {info.version}") if info else "an agent"
        return [f"Runtime: {named}, over ACP", f"Workspace: {self._workspace}"]

    async def new_thread(self, model: str | None) -> str:
        agent = await self._running()
        created = await _answered(agent, agent.connection.new_session(cwd=self._workspace, mcp_servers=[]))
        agent.note(created.session_id, created.config_options)
        return created.session_id

    async def open(self, thread: str) -> ThreadView:
        agent = await self._running()
        if thread not in agent.opened:
            await self._reopen(agent, thread)
        return await self.read(thread)

    async def read(self, thread: str) -> ThreadView:
        return self._session(thread).view()

    async def accepts(self, media_type: str) -> bool:
        return takes((await self._running()).hello, media_type)

    async def start(self, thread: str, prompt: str, model: str | None, files: Sequence[PromptFile] = ()) -> str:
        agent, session = await self._running(), self._session(thread)
        if not all(takes(agent.hello, file.media_type) for file in files):
            raise Refused(FILE_REFUSED)
        await self._choose_model(agent, thread, model)
        return self._begin(agent, thread, session, blocks(prompt, files))

    async def compact(self, thread: str) -> str:
        session = self._session(thread)
        if "compact" not in session.commands:
            raise Refused("This agent does not offer to compact a thread.")
        return self._begin(await self._running(), thread, session, blocks("/compact"))

    async def interrupt(self, thread: str, turn: str) -> None:
        session, agent = self._session(thread), self._agent
        if agent is not None and session.turn == turn:
            await _answered(agent, agent.connection.cancel(session_id=thread))
            session.withdraw_permissions("The turn was interrupted.")

    async def answer(self, thread: str, answers: Sequence[tuple[Ask, Choice]]) -> None:
        ask, choice = answers[0]
        if not self._session(thread).settle(ask.request, choice.value, f"You chose: {choice.label}"):
            raise NotFound("That had already been settled.")

    def events(self, thread: str, *, since: int, until: int | None) -> AsyncGenerator[ThreadEvent, None]:
        return self._session(thread).events(since, until)

    async def close(self) -> None:
        for prompt in self._prompts:
            prompt.cancel()
        await asyncio.gather(*self._prompts, return_exceptions=True)
        await self._stop()

    def _session(self, thread: str) -> Session:
        return self._sessions.setdefault(thread, Session())

    def _begin(self, agent: _Agent, thread: str, session: Session, prompt: list[Block]) -> str:
        turn = session.begin()
        task = asyncio.create_task(self._prompt(agent, thread, session, prompt))
        self._prompts.add(task)
        task.add_done_callback(self._prompts.discard)
        return turn

    async def _prompt(self, agent: _Agent, thread: str, session: Session, prompt: list[Block]) -> None:
        try:
            answer = await _answered(agent, agent.connection.prompt(session_id=thread, prompt=[*prompt]), None)
            session.end(_ENDINGS.get(answer.stop_reason, Ended(Ending.COMPLETED)))
        except RuntimeTrouble as trouble:
            session.end(Ended(Ending.LOST) if agent.broken else Ended(Ending.FAILED, str(trouble)))

    async def _reopen(self, agent: _Agent, thread: str) -> None:
        able = agent.hello.agent_capabilities or schema.AgentCapabilities()
        request: Awaitable[schema.ResumeSessionResponse | schema.LoadSessionResponse]
        if able.load_session:
            request = agent.connection.load_session(cwd=self._workspace, session_id=thread, mcp_servers=[])
        elif able.session_capabilities and able.session_capabilities.resume is not None:
            request = agent.connection.resume_session(cwd=self._workspace, session_id=thread, mcp_servers=[])
        else:
            raise NotFound("This agent cannot reopen a thread.")
        try:
            agent.note(thread, (await _answered(agent, request)).config_options)
        except Refused as refusal:
            raise NotFound(str(refusal)) from None

    async def _choose_model(self, agent: _Agent, thread: str, name: str | None) -> None:
        model = agent.opened.get(thread)
        if model is None:
            if name is not None:
                is_set = self._settings.bridge_model is not None
                cure = f"Its operator must unset {PREFIX}BRIDGE_MODEL." if is_set else "Choose the default in the menu."
                raise Refused(f"This agent offers no choice of model. {cure}")
        elif (wanted := name or model.default) != model.current:
            request = agent.connection.set_config_option(config_id=model.option, session_id=thread, value=wanted)
            await _answered(agent, request)
            model.current = wanted

    async def _running(self) -> _Agent:
        async with self._starting:
            if self._agent is None or self._agent.broken or self._agent.process.returncode is not None:
                await self._stop()
                self._agent = await self._spawn()
            return self._agent

    async def _spawn(self) -> _Agent:
        # The package adds only HOME, PATH and the like, so no secret of Tellwell's is inherited.
        env = {name: os.environ[name] for name in self._settings.agent_env_names if name in os.environ}
        spawning = acp.spawn_agent_process(
            cast(acp.Client, self._listener),
            *shlex.split(self._settings.bridge_agent_command or ""),
            env=env,
            cwd=self._workspace,
            # It can quote prompts and keys, and a pipe that nobody reads would fill up and block the agent.
            transport_kwargs={"stderr": asyncio.subprocess.DEVNULL},
        )
        try:
            connection, process = await self._cleanup.enter_async_context(spawning)
            hello = await asyncio.wait_for(connection.initialize(protocol_version=acp.PROTOCOL_VERSION), _PATIENCE)
        except (OSError, ValueError, acp.RequestError) as error:
            log.error("Could not start the ACP agent", extra=with_fields(error=diagnostic(error)))
            await self._stop()
            raise Refused("The agent could not be started, so nothing was passed on.") from None
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            await self._stop()
            raise Refused(f"The agent speaks version {hello.protocol_version} of ACP, which the bridge does not.")
        return _Agent(connection, process, hello)

    async def _stop(self) -> None:
        self._agent = None
        with suppress(OSError):
            await self._cleanup.aclose()


async def _answered(agent: _Agent, request: Awaitable[T], patience: float | None = _PATIENCE) -> T:
    try:
        return await asyncio.wait_for(request, patience)
    except acp.RequestError as error:
        raise Refused(f"The agent said: {well_formed(str(error))[:500]}") from None
    except (TimeoutError, ValueError):
        raise Unanswered("The agent gave no answer that could be read.") from None
    except OSError:
        agent.broken = True
        log.warning("The ACP agent's process has gone")
        raise Unanswered("The agent's process has gone.") from None
