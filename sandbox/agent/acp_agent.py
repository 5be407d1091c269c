"""A scripted agent behind the Agent Client Protocol. `python -m sandbox.agent.acp_agent` plays the demo's script."""

import asyncio
import secrets
from base64 import b64decode
from collections.abc import Iterable
from typing import Any, cast

import acp
from acp import schema

from sandbox.agent.showcase import showcase
from sandbox.agent.steps import Approve, Fail, Say, Script, Step, Think, Wait

MODELS = ("small", "large")
_OPTIONS = [
    schema.PermissionOption(option_id="yes", name="Yes", kind="allow_once"),
    schema.PermissionOption(option_id="always", name="Sure", kind="allow_always"),
    schema.PermissionOption(option_id="no", name="No", kind="reject_once"),
]


def _block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


def _as_text(block: object) -> str:
    """A script sees a file as a line in brackets, followed by its content if that is text."""
    match block:
        case schema.TextContentBlock():
            return block.text
        case schema.ImageContentBlock():
            return f"[{block.mime_type}, {len(b64decode(block.data))} bytes]"
        case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as file):
            return f"[{file.uri}, {file.mime_type}]\n{file.text}"
        case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
            return f"[{blob.uri}, {blob.mime_type}, {len(b64decode(blob.blob))} bytes]"
    return ""


class ScriptedAgent:
    def __init__(
        self, script: Script, *, loads_sessions: bool = True, takes_files: bool = True, one_at_a_time: bool = False
    ) -> None:
        self.model = MODELS[0]
        self._script, self._loads_sessions, self._takes_files = script, loads_sessions, takes_files
        self._one_at_a_time = one_at_a_time
        self._playing: dict[str, asyncio.Task[None]] = {}

    def serve(self) -> None:
        """On standard input and output, until the client closes them."""
        asyncio.run(acp.run_agent(cast(acp.Agent, self)))

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        files = schema.PromptCapabilities(image=self._takes_files, embedded_context=self._takes_files)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities(load_session=self._loads_sessions, prompt_capabilities=files),
            agent_info=schema.Implementation(name="scripted", version="1"),
        )

    async def new_session(self, cwd: str, **_: Any) -> schema.NewSessionResponse:
        self._refuse_if_occupied()
        session_id = f"session-{secrets.token_hex(4)}"
        await self._list_commands(session_id)
        return schema.NewSessionResponse(session_id=session_id, config_options=[self._models()])

    async def load_session(self, cwd: str, session_id: str, **_: Any) -> schema.LoadSessionResponse:
        self._refuse_if_occupied()
        await self._say(session_id, "A loaded session replays its history.")
        await self._list_commands(session_id)
        return schema.LoadSessionResponse(config_options=[self._models()])

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        self._refuse_if_occupied()
        if value not in MODELS:
            raise acp.RequestError(-32602, "No such model")
        self.model = str(value)
        return schema.SetSessionConfigOptionResponse(config_options=[self._models()])

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        self._refuse_if_occupied()
        text = "\n".join(map(_as_text, prompt))
        steps = [] if text == "/compact" else self._script(text)
        playing = self._playing[session_id] = asyncio.create_task(self._play(session_id, steps))
        await asyncio.wait([playing])
        if playing.cancelled():
            return schema.PromptResponse(stop_reason="cancelled")
        playing.result()
        return schema.PromptResponse(stop_reason="end_turn")

    async def cancel(self, session_id: str, **_: Any) -> None:
        if playing := self._playing.get(session_id):
            playing.cancel()

    def _refuse_if_occupied(self) -> None:
        """As CodeWhale does over ACP."""
        if self._one_at_a_time and not all(playing.done() for playing in self._playing.values()):
            raise acp.RequestError(-32603, "a session/prompt turn is already in progress")

    def _models(self) -> schema.SessionConfigOptionSelect:
        options = [schema.SessionConfigSelectOption(value=name, name=name) for name in MODELS]
        return schema.SessionConfigOptionSelect(
            type="select", id="model", name="Model", category="model", current_value=self.model, options=options
        )

    async def _list_commands(self, session_id: str) -> None:
        commands = [schema.AvailableCommand(name="compact", description="Shorten the history")]
        update = schema.AvailableCommandsUpdate(session_update="available_commands_update", available_commands=commands)
        await self._client.session_update(session_id=session_id, update=update)

    async def _say(self, session_id: str, text: str) -> None:
        update = schema.AgentMessageChunk(session_update="agent_message_chunk", content=_block(text))
        await self._client.session_update(session_id=session_id, update=update)

    async def _play(self, session_id: str, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case Say():
                    for piece in step.pieces():
                        await self._say(session_id, piece)
                        await asyncio.sleep(step.pause)
                case Think(text):
                    thought = schema.AgentThoughtChunk(session_update="agent_thought_chunk", content=_block(text))
                    await self._client.session_update(session_id=session_id, update=thought)
                case Wait(seconds):
                    await asyncio.sleep(seconds)
                case Approve():
                    allowed = await self._approved(session_id, step)
                    await self._play(session_id, step.allowed if allowed else step.denied)
                case Fail(error, cause):
                    raise acp.RequestError(-32603, error, cause)
                case _:
                    raise acp.RequestError(-32603, f"The ACP agent cannot play a {type(step).__name__}")

    async def _approved(self, session_id: str, step: Approve) -> bool:
        key = secrets.token_hex(4)
        call = schema.ToolCallUpdate(tool_call_id=key)
        if step.input is None:
            call.title, call.raw_input = step.tool, step.description
        else:
            remarks = [schema.ContentToolCallContent(type="content", content=_block(step.description))]
            for update in (
                schema.ToolCallStart(session_update="tool_call", tool_call_id=key, title=step.tool, content=[*remarks]),
                schema.ToolCallProgress(
                    session_update="tool_call_update", tool_call_id=key, raw_input=dict(step.input)
                ),
            ):
                await self._client.session_update(session_id=session_id, update=update)
        answer = await self._client.request_permission(session_id=session_id, tool_call=call, options=_OPTIONS)
        return isinstance(answer.outcome, schema.AllowedOutcome) and answer.outcome.option_id != "no"


if __name__ == "__main__":
    ScriptedAgent(showcase).serve()
