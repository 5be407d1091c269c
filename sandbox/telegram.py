"""The sandbox as a whole: a server, a clock, and a handle on its first bot."""

import time
from collections.abc import Callable, Mapping
from typing import Self

from aiohttp import web

from sandbox.control.routes import Control
from sandbox.handle import BotHandle
from sandbox.listener import HOST, Listener
from sandbox.mail.mailbox import Mailbox
from sandbox.server.endpoint import Endpoint, not_found, other_environment
from sandbox.server.params import MAX_UPLOAD_BYTES
from sandbox.state.flood import Limits
from sandbox.state.world import World

DEFAULT_TOKEN = "7000000001:sandbox-token-that-Telegram-refuses"
DEFAULT_LIMITS = Limits()
MAX_SKIP_SECONDS = 3653 * 24 * 3600
MAX_REQUEST_BYTES = MAX_UPLOAD_BYTES + 1024 * 1024


class Sandbox(BotHandle):
    def __init__(
        self,
        port: int = 0,
        *,
        token: str = DEFAULT_TOKEN,
        username: str = "sandbox_bot",
        limits: Limits | None = DEFAULT_LIMITS,
        clock: Callable[[], float] = time.time,
        on_skip: Callable[[float], object] | None = None,
        open_chats: bool = True,
        links: Mapping[str, str] | None = None,
        mailbox: Mailbox | None = None,
    ) -> None:
        world = World(limits=limits, clock=clock, open_chats=open_chats)
        super().__init__(world, world.add_bot(token, username))
        self.port = port
        self.links = dict(links or {})
        self.mailbox = mailbox
        if mailbox:
            mailbox.follow(world.now)
        self._on_skip = on_skip
        self._listener: Listener | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def start(self) -> None:
        """Serve in a background thread. Raises OSError when the port is busy."""
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        endpoint = Endpoint(self._world)
        app.on_cleanup.append(endpoint.courier.stop)
        app.router.add_route("*", "/bot{token}/{method:[^/]*}", endpoint.handle)
        app.router.add_route("*", "/bot{token}/test/{method:[^/]*}", other_environment)
        app.router.add_get("/file/bot{token}/{path:.+}", endpoint.download)
        app.add_routes(Control(self._world, self.skip, self.links, self.mailbox).routes())
        app.router.add_route("*", "/{anything:.*}", not_found)
        self._listener = Listener(app, self.port)
        self.port = self._listener.port

    def stop(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            listener.stop()

    def add_bot(self, token: str, username: str) -> BotHandle:
        """Another bot on the same server, with chats, updates, faults and allowances of its own."""
        return BotHandle(self._world, self._world.add_bot(token, username))

    def now(self) -> float:
        return self._world.now()

    def skip(self, seconds: float) -> None:
        """Move the sandbox's clock ahead, then tell `on_skip`."""
        if not 0 <= seconds <= MAX_SKIP_SECONDS:
            raise ValueError("The clock only moves ahead, by ten years at most")
        with self._changing():
            self._world.skipped += seconds
        if self._on_skip:
            self._on_skip(seconds)

    def refuse_connections(self) -> None:
        """Close the port and every open connection."""
        self._started().close()

    def accept_connections(self) -> None:
        self._started().open()

    def _started(self) -> Listener:
        if self._listener is None:
            raise RuntimeError("The sandbox is not running")
        return self._listener
