"""An ACP agent's process: starting it, making a request of it, stopping it, and its error output."""

import asyncio
import logging
import os
import shlex
from collections.abc import Awaitable, Iterable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TypeVar, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from bridge.acp.session import Listener
from bridge.runtime import Refused, Unanswered
from bridge.settings import BridgeSettings
from config import diagnostic, redacted, with_fields
from domain.bridge.agent_errors import explained, means_occupied
from domain.bridge.events import well_formed

T = TypeVar("T")

# Seconds to wait for an answer. An agent may have to start its tools, or replay a long session.
_PATIENCE = 60
log = logging.getLogger("tellwell.bridge")

_KEPT_BYTES = 16_384
# A shorter value is a switch such as `1` or `true`, and hiding it would garble the rest.
_SHORTEST_SECRET = 8
# A child of the agent may hold the pipe open after the agent has gone.
_LAST_WORDS_SECONDS = 1


class NotStarted(Refused):
    """The agent could not start. The chat is told only that; `cause` and `output` are for the operator."""

    def __init__(self, cause: str, output: str = "") -> None:
        super().__init__("The agent could not be started, so nothing was passed on. `tellwell doctor` can tell why.")
        self.cause, self.output = cause, output


class Occupied(Refused):
    """The agent takes no request until it has finished another prompt."""


class AgentProcess:
    connection: ClientSideConnection
    hello: schema.InitializeResponse

    def __init__(self, settings: BridgeSettings) -> None:
        self.broken = False
        self._settings, self._cleanup = settings, AsyncExitStack()
        # The acp package adds only HOME, PATH and the like, so the agent inherits no secret of Tellwell's.
        self._env = {name: os.environ[name] for name in settings.agent_env_names if name in os.environ}

    @property
    def is_alive(self) -> bool:
        return not self.broken and self._process.returncode is None

    @property
    def name(self) -> str:
        info = self.hello.agent_info
        return well_formed(f"{info.name} {info.version}") if info else "an agent"

    async def start(self, listener: Listener) -> None:
        command = shlex.split(self._settings.bridge_agent_command or "")
        spawning = acp.spawn_agent_process(
            cast(acp.Client, listener), *command, env=self._env, cwd=self._settings.bridge_workspace
        )
        try:
            self.connection, self._process = await self._cleanup.enter_async_context(spawning)
        except OSError as error:
            raise NotStarted(f"{command[0]} could not be run: {error.strerror}.") from None
        self.output = ErrorOutput(cast(asyncio.StreamReader, self._process.stderr), self._env.values())
        try:
            self.hello = await self.answered(self.connection.initialize(protocol_version=acp.PROTOCOL_VERSION))
            if (version := self.hello.protocol_version) != acp.PROTOCOL_VERSION:
                raise Refused(f"The agent speaks version {version} of ACP, which the bridge does not.")
            listener.agent = self.hello.agent_info.name if self.hello.agent_info else ""
        except (Refused, Unanswered) as trouble:
            raise await self.failure(trouble) from None
        except asyncio.CancelledError:
            await self.stop()
            raise

    async def failure(self, trouble: Refused | Unanswered) -> NotStarted:
        """Stops an agent that never got to work."""
        output = await self.stop()
        cause = f"The agent exited with status {self._process.returncode}." if self.broken else str(trouble)
        return NotStarted(cause, output or "")

    async def stop(self) -> str | None:
        """Stops the agent, and returns its error output unless that has been discarded."""
        with suppress(OSError):
            await self._cleanup.aclose()
        return await self.output.close()

    async def answered(self, request: Awaitable[T], patience: float | None = _PATIENCE) -> T:
        try:
            return await asyncio.wait_for(request, patience)
        except acp.RequestError as error:
            said = self.output.without_secrets(explained(str(error), error.data))
            kind = Occupied if means_occupied(error.code, said) else Refused
            raise kind(f"The agent said: {said[:480]}") from None
        except (TimeoutError, ValueError):
            raise Unanswered("The agent gave no answer that could be read.") from None
        except OSError:
            self.broken = True
            raise Unanswered("The agent's process has gone.") from None


class ErrorOutput:
    """What the agent writes to its error output while it starts. It can quote keys, so it is never logged."""

    def __init__(self, stream: asyncio.StreamReader, secrets: Iterable[str]) -> None:
        self._secrets = sorted((each for each in secrets if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)
        self._kept: bytes | None = b""
        self._reading = asyncio.create_task(self._read(stream))

    def discard(self) -> None:
        """Drops the output once the agent has a conversation, which it could quote from then on."""
        self._kept = None

    async def close(self) -> str | None:
        """Returns the end of the output, without the values that the agent was given. None if it was discarded."""
        await asyncio.wait([self._reading], timeout=_LAST_WORDS_SECONDS)
        self._reading.cancel()
        if self._kept is None:
            return None
        # A truncated first line is dropped, since it could begin with the end of a secret.
        whole_lines = self._kept if len(self._kept) < _KEPT_BYTES else self._kept.partition(b"\n")[2]
        return self.without_secrets(whole_lines.decode(errors="replace"))

    def without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return redacted(text).strip()

    async def _read(self, stream: asyncio.StreamReader) -> None:
        """Reads to the end even after `discard`, since a full pipe would block the agent."""
        with suppress(OSError):
            while chunk := await stream.read(65_536):
                if self._kept is not None:
                    self._kept = (self._kept + chunk)[-_KEPT_BYTES:]


def report(path: Path, cause: str, output: str) -> None:
    """Writes the cause and the output to a file that only Tellwell's user can read, and logs its path."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"{cause}\n{output}\n")
    except OSError as error:
        log.error("Could not start the ACP agent; run `tellwell doctor`", extra=with_fields(error=diagnostic(error)))
    else:
        log.error("Could not start the ACP agent; the file says why", extra=with_fields(file=str(path)))
