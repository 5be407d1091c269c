"""Writes whole lines for many threads at once."""

import sys
import threading
from contextlib import suppress

_output_lock = threading.Lock()


def say_line(line: str) -> None:
    # A closed terminal or pipe must not keep the processes from running, or from being stopped.
    with _output_lock, suppress(OSError):
        encoding = sys.stdout.encoding or "utf-8"
        sys.stdout.write(line.encode(encoding, "replace").decode(encoding) + "\n")
        sys.stdout.flush()
