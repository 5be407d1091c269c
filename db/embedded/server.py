"""Creates, starts and stops the server. The caller holds the turn lock throughout."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from db.embedded.account import handed_over, spawn
from db.embedded.binaries import find_binaries
from db.embedded.errors import USE_ANOTHER, EmbeddedError
from db.embedded.layout import DATABASE, PORT, SOCKET_NAME, SUPERUSER, Layout
from db.embedded.locks import is_held, locked

PATIENCE_SECONDS = 120  # Recovery after a crash and the last checkpoint can both be slow.
SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_permissions": "0700",
    "log_checkpoints": "off",
    # An error's details and its statement can quote a message's text.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
}
NOT_DURABLE = {"fsync": "off", "full_page_writes": "off"}


class PidFile(NamedTuple):
    pid: int
    socket: Path
    ready: bool


def start(layout: Layout, *, durable: bool) -> bool:
    """Return once the server accepts connections. True if it had to be started."""

    def ready_or_gone() -> bool:
        return not is_held(layout.server_lock) or _is_ready(layout)

    # A server that a killed process left behind either becomes ready or exits by itself.
    _wait(ready_or_gone, layout, to="start")
    if is_held(layout.server_lock):
        return False
    _clear_leftovers(layout)
    _launch(layout, durable=durable)
    _wait(ready_or_gone, layout, to="start")
    if not is_held(layout.server_lock):
        raise _failure(layout, "did not start")
    return True


def stop(layout: Layout) -> None:
    def stopped() -> bool:
        if not is_held(layout.server_lock):
            return True
        # Asked each time, since a server that is only just starting has no pid file yet.
        if pid_file := _read_pid_file(layout):
            with suppress(ProcessLookupError):
                os.kill(pid_file.pid, signal.SIGINT)  # PostgreSQL's fast, clean shutdown.
        return False

    _wait(stopped, layout, to="stop")
    layout.remove_scratch()


def _clear_leftovers(layout: Layout) -> None:
    pid_file = _read_pid_file(layout)
    if pid_file and _accepts(pid_file.socket):
        raise EmbeddedError(
            f"A PostgreSQL server that Tellwell did not start (pid {pid_file.pid}) is using {layout.data}. "
            "Stop it, or point TELLWELL_DATABASE_URL at it."
        )
    # Stale lock files would stop PostgreSQL from starting once another process has their pid.
    (layout.data / "postmaster.pid").unlink(missing_ok=True)
    (layout.home / f"{SOCKET_NAME}.lock").unlink(missing_ok=True)
    if layout.draft.exists():
        shutil.rmtree(layout.draft)
    if layout.log.exists():
        layout.log.replace(layout.log.with_suffix(".log.1"))


def _launch(layout: Layout, *, durable: bool) -> None:
    binaries = find_binaries(layout)
    with ExitStack() as stack:
        home, inherit = stack.enter_context(handed_over(layout.home))
        inherit.append(stack.enter_context(locked(layout.server_lock)))
        if binaries.is_relative_to(layout.scratch) or layout.socket_folder != layout.home:
            # systemd's cleaning of old files in /tmp spares a folder that is locked.
            inherit.append(stack.enter_context(locked(layout.scratch, fcntl.LOCK_SH)))
        if not layout.data.exists():
            _create(layout, binaries, draft=home / layout.draft.name, inherit=inherit, durable=durable)

        sockets = layout.socket_folder if home == layout.home else home
        settings = {**SETTINGS, **({} if durable else NOT_DURABLE), "unix_socket_directories": sockets}
        settings["tellwell.folder"] = _identity(layout.data)
        options = [f"--{name}={value}" for name, value in settings.items()]
        log = stack.enter_context(layout.log.open("ab"))
        server = spawn([binaries / "postgres", "-D", home / layout.data.name, *options], output=log, inherit=inherit)
    # Another process may stop the server, which must not then remain as our zombie child.
    threading.Thread(target=server.wait, name="postgres-reaper", daemon=True).start()


def _identity(data: Path) -> str:
    """No copy can keep a file's ctime, so a folder that was put back from a backup shows by this."""
    mark = data / "PG_VERSION"
    # rsync skips that file, as it never changes. Every run writes this one, and a copy of it keeps the old mtime.
    with suppress(FileNotFoundError):
        control = (data / "global" / "pg_control").stat()
        if control.st_ctime - control.st_mtime > 1:
            mark.touch()
    return str(mark.stat().st_ctime_ns)


def _create(layout: Layout, binaries: Path, *, draft: Path, inherit: Sequence[int], durable: bool) -> None:
    """Build the cluster under another name, so that a half-made one is never taken for data."""

    def run(program: str, *arguments: str | Path, script: str = "") -> None:
        with layout.log.open("ab") as log:
            process = spawn([binaries / program, *arguments], stdin=subprocess.PIPE, output=log, inherit=inherit)
            process.communicate(script.encode())
        if process.returncode != 0:
            raise _failure(layout, "could not be created")

    identity = [f"--username={SUPERUSER}", "--auth-local=trust", "--auth-host=reject"]
    # The C locale sorts alike everywhere, so a system upgrade cannot invalidate an index.
    text = ["--encoding=UTF8", "--no-locale"]
    run("initdb", "-D", draft, *identity, *text, "--no-instructions", *([] if durable else ["--no-sync"]))
    alone = ["--single", "-D", str(draft), "--exit_on_error=on", f"--fsync={durable}", "postgres"]
    run("postgres", *alone, script=f"CREATE DATABASE {DATABASE}\n")
    layout.draft.rename(layout.data)
    # If a power cut undid the rename, the next start would throw the data away as a draft.
    home = os.open(layout.home, os.O_RDONLY)
    try:
        os.fsync(home)
    finally:
        os.close(home)


def _is_ready(layout: Layout) -> bool:
    pid_file = _read_pid_file(layout)
    return pid_file is not None and pid_file.ready and _accepts(layout.socket_folder / SOCKET_NAME)


def _read_pid_file(layout: Layout) -> PidFile | None:
    try:
        lines = (layout.data / "postmaster.pid").read_text(errors="replace").splitlines()
        pid, _, _, port, sockets, *rest = lines
        return PidFile(abs(int(pid)), Path(sockets, f".s.PGSQL.{port}"), "ready" in map(str.strip, rest))
    except (FileNotFoundError, ValueError):
        return None


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
        probe.settimeout(1)
        probe.connect(str(path))
        return True
    return False


def _wait(condition: Callable[[], bool], layout: Layout, *, to: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise _failure(layout, f"did not {to} within {PATIENCE_SECONDS} seconds")
        time.sleep(0.02)


def _failure(layout: Layout, what: str) -> EmbeddedError:
    lines = layout.log.read_text(errors="replace").splitlines() if layout.log.exists() else []
    ending = "".join(f"  {line}\n" for line in lines[-6:] if line)
    return EmbeddedError(
        f"The embedded database {what}. Its log, {layout.log}, ends:\n{ending}Put that right, {USE_ANOTHER}"
    )
