"""One conversation's threads and its model."""

from bridge.context import Context
from bridge.runtime import NotFound
from db.bridge import chats
from db.bridge.chats import Thread
from db.core.connection import Conn
from domain.bridge.conversation import ConversationKey
from domain.bridge.events import ThreadView

_LONGEST_MODEL = 200


class Threads:
    def __init__(self, context: Context, key: ConversationKey) -> None:
        self._context, self._runtime, self._key = context, context.runtime, key

    async def owned(self) -> list[Thread]:
        return await self._context.db(lambda conn: chats.threads(conn, self._key, self._runtime.name))

    async def current_and_model(self) -> tuple[str | None, str | None]:
        def read(conn: Conn) -> tuple[str | None, str | None]:
            current = (each.thread for each in chats.threads(conn, self._key, self._runtime.name) if each.current)
            return next(current, None), chats.model(conn, self._key) or self._context.settings.bridge_model

        return await self._context.db(read)

    async def claim(self, thread: str) -> bool:
        return await self._context.db(lambda conn: chats.claim_thread(conn, self._key, self._runtime.name, thread))

    async def use(self, thread: str, title: str | None = None) -> None:
        await self._context.db(lambda conn: chats.use_thread(conn, self._key, self._runtime.name, thread, title=title))

    async def new(self) -> str:
        _, model = await self.current_and_model()
        thread = await self._runtime.new_thread(model)
        await self.use(thread)
        return thread

    async def open(self, thread: str) -> ThreadView | None:
        try:
            return await self._runtime.open(thread)
        except NotFound:
            return None

    async def set_model(self, name: str) -> str:
        if len(name) > _LONGEST_MODEL or not name.isprintable():
            return "That is not a model's name."
        if name:
            chosen = None if name.lower() == "default" else name
            await self._context.db(lambda conn: chats.set_model(conn, self._key, chosen))
        _, model = await self.current_and_model()
        return f"Model: {model or 'the default'}"
