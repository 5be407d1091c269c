"""A socket in front of PostgreSQL that can lose the reply to a commit."""

import os
import socket
import threading
from contextlib import suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from typing import Self
from urllib.parse import quote

from psycopg.conninfo import conninfo_to_dict

_SOCKET = ".s.PGSQL.5432"


class Relay(ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, folder: Path, database_url: str) -> None:
        target = conninfo_to_dict(database_url)
        self.upstream = f"{target['host']}/{_SOCKET}"
        self.url = f"postgresql://{target['user']}@/{target['dbname']}?host={quote(str(folder))}"
        self.replies_to_lose = 0
        self.lost = 0
        super().__init__(os.fspath(folder / _SOCKET), _Connection)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Connection(BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        self._wrote_attempts = self._doomed = False
        with suppress(OSError), socket.socket(socket.AF_UNIX) as database:
            database.connect(self.server.upstream)
            threading.Thread(target=self._pass_replies, args=[database], daemon=True).start()
            try:
                while data := self.request.recv(65536):
                    self._watch(data)
                    database.sendall(data)
            finally:
                database.shutdown(socket.SHUT_RDWR)

    def _watch(self, data: bytes) -> None:
        """Only commits that start or complete attempts are worth losing. Both carry rows with this key."""
        self._wrote_attempts |= b'"delivery_id"' in data
        if data.startswith(b"Q") and b"COMMIT" in data:
            if self._wrote_attempts and self.server.replies_to_lose > 0:
                self.server.replies_to_lose -= 1
                self._doomed = True
            self._wrote_attempts = False

    def _pass_replies(self, database: socket.socket) -> None:
        with suppress(OSError):
            while (data := database.recv(65536)) and not self._doomed:
                self.request.sendall(data)
        self.server.lost += self._doomed
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)
