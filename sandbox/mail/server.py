"""SMTP connections on a loopback port, served by a thread of their own."""

import asyncio
import threading
from collections.abc import Coroutine
from weakref import WeakSet

from sandbox.listener import BACKLOG, bound_socket
from sandbox.mail.connection import Connection, Options
from sandbox.mail.store import Store


class Server:
    def __init__(self, store: Store, options: Options, port: int) -> None:
        self._store = store
        self._options = options
        self._socket = bound_socket(port)
        self.port: int = self._socket.getsockname()[1]
        self._server: asyncio.Server | None = None
        self._connections: WeakSet[Connection] = WeakSet()
        self._switching = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="mailbox", daemon=True)
        self._thread.start()
        self.open()

    @property
    def is_open(self) -> bool:
        return self._server is not None

    def open(self) -> None:
        self._run(self._open())

    def close(self) -> None:
        self._run(self._close())

    def stop(self) -> None:
        self.close()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._socket.close()

    def _run(self, work: Coroutine[object, object, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _connect(self) -> Connection:
        connection = Connection(self._store, self._options)
        self._connections.add(connection)
        return connection

    async def _open(self) -> None:
        async with self._switching:
            if self._server is None:
                self._server = await self._loop.create_server(
                    self._connect, sock=self._socket, backlog=BACKLOG, ssl=self._options.tls
                )

    async def _close(self) -> None:
        async with self._switching:
            if self._server is None:
                return
            self._loop.remove_reader(self._socket)
            # A connection that was just accepted takes a few turns of the loop to reach aiosmtpd.
            await asyncio.sleep(0.005)
            self._server.close()
            self._server = None
            # A bound socket that does not listen refuses connections, and keeps the port for later.
            self._socket = bound_socket(self.port)
            for connection in self._connections:
                connection.abort()
            # Their handlers end a few turns later.
            await asyncio.sleep(0.005)
