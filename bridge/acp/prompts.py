"""Prompts on their way to an ACP agent: as the protocol's content blocks, and in their queue."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from urllib.parse import quote

from acp import schema

from domain.bridge.events import PromptFile

Block = schema.TextContentBlock | schema.ImageContentBlock | schema.EmbeddedResourceContentBlock

# What models take as a picture. Another image, such as an SVG, goes as a document.
_PICTURES = frozenset({"image/jpeg", "image/png", "image/gif", "image/webp"})


def takes(hello: schema.InitializeResponse, media_type: str) -> bool:
    able = hello.agent_capabilities.prompt_capabilities if hello.agent_capabilities else None
    return able is not None and bool(able.image if media_type in _PICTURES else able.embedded_context)


def blocks(prompt: str, files: Sequence[PromptFile] = ()) -> list[Block]:
    words = [schema.TextContentBlock(type="text", text=prompt)] if prompt or not files else []
    return [*words, *map(_block, files)]


def _block(file: PromptFile) -> Block:
    if file.media_type in _PICTURES:
        return schema.ImageContentBlock(type="image", data=b64encode(file.content).decode(), mime_type=file.media_type)
    return schema.EmbeddedResourceContentBlock(type="resource", resource=_resource(file))


def _resource(file: PromptFile) -> schema.TextResourceContents | schema.BlobResourceContents:
    # Not `file:`, or the agent would look on its own disk for a name that the sender chose.
    uri = f"attachment:///{quote(file.name, safe='')}"
    if file.media_type != "application/pdf" and b"\0" not in file.content:
        with suppress(UnicodeDecodeError):
            return schema.TextResourceContents(uri=uri, mime_type=file.media_type, text=file.content.decode())
    return schema.BlobResourceContents(uri=uri, mime_type=file.media_type, blob=b64encode(file.content).decode())


class PromptQueue:
    """Gives prompts to an agent in turn, once it is known to take only one at a time."""

    def __init__(self, *, one_at_a_time: bool) -> None:
        self.one_at_a_time = one_at_a_time
        # Turns, in the order of their arrival.
        self._line: list[str] = []
        self._served: set[str] = set()
        self._moved = asyncio.Event()

    @contextmanager
    def place(self, turn: str) -> Iterator[None]:
        """A turn keeps its place until it ends, so that a prompt which the agent has refused is not overtaken."""
        self._line.append(turn)
        try:
            yield
        finally:
            self._line.remove(turn)
            self._move()

    @asynccontextmanager
    async def served(self, turn: str, when_waiting: Callable[[], object]) -> AsyncIterator[None]:
        while self.one_at_a_time and (self._served or self._line[0] != turn):
            when_waiting()
            await self._moved.wait()
        self._served.add(turn)
        try:
            yield
        finally:
            self._served.remove(turn)
            self._move()

    def _move(self) -> None:
        self._moved.set()
        self._moved = asyncio.Event()
