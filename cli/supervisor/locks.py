"""Keeps a command from running twice at once."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cli.supervisor.errors import StartError


@contextmanager
def only_one(lock_file: Path, what: str) -> Iterator[None]:
    """Refuse to run `what` twice at once. The lock ends with the process, however that ends."""
    with ExitStack() as stack:
        try:
            lock_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = stack.enter_context(lock_file.open("a+"))
            # The folder's lock makes taking the file and writing the pid one step.
            with _locked_folder(lock_file.parent):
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


@contextmanager
def _locked_folder(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
