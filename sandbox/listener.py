"""An aiohttp application on a loopback port, served by a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from aiohttp import web

HOST = "127.0.0.1"
BACKLOG = 2048
T = TypeVar("T")


class Listener:
    def __init__(self, app: web.Application, port: int) -> None:
        self._socket = bound_socket(port)
        self.port: int = self._socket.getsockname()[1]
        self._server: asyncio.Server | None = None
        self._switching = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        self._thread = threading.Thread(target=self._loop.run_forever, name="sandbox", daemon=True)
        self._thread.start()
        try:
            self._run(self._runner.setup())
            self.open()
        except BaseException:
            self.stop()
            raise

    def open(self) -> None:
        self._run(self._open())

    def close(self) -> None:
        self._run(self._close())

    def stop(self) -> None:
        self.close()
        self._run(self._runner.cleanup())
        self._run(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._socket.close()

    def call(self, work: Callable[[], T]) -> T:
        """Runs `work` on the server's thread."""

        async def inside() -> T:
            return work()

        return self._run(inside())

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _open(self) -> None:
        async with self._switching:
            if self._server is None and self._runner.server:
                self._server = await self._loop.create_server(self._runner.server, sock=self._socket, backlog=BACKLOG)

    async def _close(self) -> None:
        async with self._switching:
            if self._server is None or self._runner.server is None:
                return
            self._loop.remove_reader(self._socket)
            # A connection that was just accepted takes a few turns of the loop to reach aiohttp.
            await asyncio.sleep(0.005)
            self._server.close()
            self._server = None
            # A bound socket that does not listen refuses connections, and keeps the port for later.
            self._socket = bound_socket(self.port)
            for connection in self._runner.server.connections:
                if connection.transport:
                    connection.transport.abort()
            await asyncio.sleep(0)


def bound_socket(port: int) -> socket.socket:
    bound = socket.socket()
    try:
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((HOST, port))
    except OSError:
        bound.close()
        raise
    return bound
