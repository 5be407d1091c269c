"""Tells whether a port is free, and whether something answers on it."""

import errno
import socket
from contextlib import suppress

from cli.supervisor.errors import StartError


def require_free_port(host: str, port: int, setting: str) -> None:
    try:
        # Like the servers themselves this sets SO_REUSEADDR, so a port in TIME_WAIT counts as free.
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartError(
                f"Port {port} is in use. Stop the program that has it, or set {setting} to another port."
            ) from None
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise StartError(f"Cannot listen on {host}, port {port}: {reason}. Check the address and {setting}.") from None


def accepts(address: tuple[str, int]) -> bool:
    with suppress(OSError), socket.create_connection(address, timeout=1):
        return True
    return False
