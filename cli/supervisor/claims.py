"""What two processes cannot both have: the lock that keeps a command from running twice, and a port."""

import errno
import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from db.embedded.locks import locked


class StartError(Exception):
    """The processes cannot be started. The message says why, and what to do."""


@contextmanager
def only_one(lock_file: Path, what: str) -> Iterator[None]:
    """Refuse to run `what` twice at once. The lock ends with the process, however that ends."""
    with ExitStack() as stack:
        try:
            lock_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = stack.enter_context(lock_file.open("a+"))
            # The folder's lock makes taking the file and writing the pid one step.
            with locked(lock_file.parent):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                file.truncate(0)
                print(os.getpid(), file=file, flush=True)
        except BlockingIOError:
            pid = lock_file.read_text().strip()
            raise StartError(f"{what} is already running (pid {pid}). Stop that one first.") from None
        except OSError as error:
            raise StartError(
                f"Cannot write {lock_file}: {error.strerror}. Set TELLWELL_STATE_DIR to a folder that you can write to."
            ) from error
        yield


@cache
def listener(host: str, port: int, setting: str) -> socket.socket:
    """The same socket each time, so a forked role finds the one that `up` has opened for it."""
    return _listen(host, port, setting)


def require_free_port(host: str, port: int, setting: str) -> None:
    _listen(host, port, setting).close()


def _listen(host: str, port: int, setting: str) -> socket.socket:
    try:
        # This sets SO_REUSEADDR, so a port in TIME_WAIT counts as free.
        server = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartError(
                f"Port {port} is in use. Stop the program that has it, or set {setting} to another port."
            ) from None
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise StartError(f"Cannot listen on {host}, port {port}: {reason}. Check the address and {setting}.") from None
    # Connections inherit it. asyncio sets it only for sockets that it has made.
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return server
