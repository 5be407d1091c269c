"""Runs a Procfile's processes side by side, restarts those that fail, and stops them gently."""

import errno
import fcntl
import math
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType

from cli.exits import DO_NOT_RESTART

RESTART_DELAYS = (0.5, 1, 2, 4, 8, 15, 30)
HEALTHY_AFTER_SECONDS = 60
POLL_SECONDS = 0.05

# Leads each child's process group. Its second `read` returns only when the supervisor has died, even by
# SIGKILL; it then stops the child as the supervisor would have. Unlike a parent-death signal, this works
# on macOS and reaches the child's own children.
GUARD = """
read -r child
read -r _
kill -TERM "$child"
left=$1
while [ "$left" -gt 0 ] && kill -0 "$child"; do sleep 1; left=$((left - 1)); done
kill -KILL 0
"""

_output_lock = threading.Lock()


class StartError(Exception):
    """The processes cannot be started. The message says why, and what to do."""


def read_procfile(text: str) -> dict[str, list[str]]:
    """Each process's command, split as a shell would split it. No shell runs it."""
    processes: dict[str, list[str]] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if not line or line.startswith("#"):
            continue
        name, _, command = line.partition(":")
        try:
            argv = shlex.split(command)
        except ValueError:
            argv = []
        if not argv or not re.fullmatch(r"[\w-]+", name):
            raise StartError(f"Line {number} of the Procfile should look like 'worker: tellwell worker'.")
        if name in processes:
            raise StartError(f"Line {number} of the Procfile uses the name '{name}' again. Choose another.")
        # -P keeps a `cli` or `config` in the working directory from being imported instead of ours.
        processes[name] = [sys.executable, "-P", "-m", "cli", *argv[1:]] if argv[0] == "tellwell" else argv
    return processes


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


@contextmanager
def unwind_on_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into SystemExit, so that the `with` blocks inside are left in order."""
    unwinding = False

    def unwind(number: int, _frame: FrameType | None) -> None:
        nonlocal unwinding
        # A closing terminal can send two, and the second must not cut the cleaning up short.
        if not unwinding:
            unwinding = True
            raise SystemExit(128 + number)

    with _handling(unwind, signal.SIGTERM, signal.SIGHUP):
        yield


def supervise(
    processes: Mapping[str, Sequence[str]],
    *,
    env: Mapping[str, str],
    ports: Sequence[tuple[str, int]] = (),
    on_ready: Callable[[], None] = lambda: None,
    on_tick: Callable[[], object] = lambda: None,
    grace: float = 35,
) -> int:
    """Run the processes, with `env` as their whole environment, until a signal comes or all have ended.

    Returns 1 if one had to be killed, or if all ended and one could not run; otherwise 0. An exception
    from a callback stops the processes as a signal would, and is then raised. Main thread only.
    """
    width = max(map(len, processes), default=0)
    children = [_Child(name.ljust(width), argv, env, grace) for name, argv in processes.items()]
    signals: list[int] = []

    with _handling(lambda number, _: signals.append(number), signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        try:
            announced, next_tick = False, time.monotonic() + 1
            while not signals:
                for child in children:
                    child.tend()
                if all(child.ended for child in children):
                    return int(any(child.gave_up for child in children))
                if not announced and all(map(_accepts, ports)):
                    announced = True
                    on_ready()
                if time.monotonic() >= next_tick:
                    on_tick()
                    next_tick = time.monotonic() + 1
                time.sleep(POLL_SECONDS)
        finally:
            gentle = _stop(children, grace, impatient=lambda: signal.SIGINT in signals[1:])
    return 0 if gentle else 1


class _Child:
    """One line of the Procfile, through all of its restarts."""

    def __init__(self, label: str, argv: Sequence[str], env: Mapping[str, str], grace: float) -> None:
        self.label, self.argv, self.grace = label, argv, grace
        self.env = {"PYTHONUNBUFFERED": "1", **env}
        self.process: subprocess.Popen[bytes] | None = None
        self.cleanup = ExitStack()
        self.start_at = time.monotonic()
        self.failures = 0
        self.ended = self.gave_up = False

    def tend(self) -> None:
        if self.process is None:
            if not self.ended and time.monotonic() >= self.start_at:
                self._start()
        elif (code := self.process.poll()) is not None:
            self.clear_away()
            self._after_exit(code)

    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def terminate(self) -> None:
        if self.process is not None:
            self.process.terminate()

    def clear_away(self) -> None:
        """Kill whatever is left of the process and its children, and pass on the last of their output."""
        self.cleanup.close()
        self.process = None

    def say(self, text: str) -> None:
        _say(f"{self.label} | {text}")

    def _start(self) -> None:
        try:
            self._spawn()
        except OSError as error:
            self.clear_away()
            problem = f"could not run {self.argv[0]}: {error.strerror}."
            if isinstance(error, FileNotFoundError | PermissionError):
                self.say(f"{problem} Check the Procfile.")
                self.ended = self.gave_up = True
            else:
                self._restart_later(problem)

    def _spawn(self) -> None:
        # A group of its own keeps the terminal's Ctrl-C away, so the child is asked to stop only once.
        guard = self.cleanup.enter_context(
            subprocess.Popen(
                ["/bin/sh", "-c", GUARD, "guard", str(math.ceil(self.grace))],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                process_group=0,
            )
        )
        assert guard.stdin is not None
        process = self.process = subprocess.Popen(
            self.argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self.env,
            process_group=guard.pid,
        )
        relay = threading.Thread(target=self._relay, args=(process,), daemon=True)

        @self.cleanup.callback
        def kill_all() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(guard.pid, signal.SIGKILL)
            process.kill()
            process.wait()
            relay.join(timeout=1)  # A process that left the group may hold the pipe open for ever.

        relay.start()
        guard.stdin.write(b"%d\n" % process.pid)

    def _relay(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        with process.stdout as output:
            for line in output:
                self.say(line.decode(errors="replace").rstrip())

    def _after_exit(self, code: int) -> None:
        if code == 0:
            self.say("finished, and will not be restarted.")
            self.ended = True
        elif code == DO_NOT_RESTART:
            self.say("cannot run as it is set up, and will not be restarted. Its last lines say why.")
            self.ended = self.gave_up = True
        else:
            self._restart_later(f"exited with code {code}." if code > 0 else f"was killed by signal {-code}.")

    def _restart_later(self, problem: str) -> None:
        if time.monotonic() - self.start_at > HEALTHY_AFTER_SECONDS:
            self.failures = 0
        delay = RESTART_DELAYS[min(self.failures, len(RESTART_DELAYS) - 1)]
        self.failures += 1
        self.start_at = time.monotonic() + delay
        self.say(f"{problem} Restarting in {delay:g} s.")


def _stop(children: Sequence[_Child], grace: float, *, impatient: Callable[[], bool]) -> bool:
    """True if every process stopped by itself."""
    running = [child for child in children if child.is_running()]
    for child in running:
        child.terminate()
    if running:
        _say(f"Stopping. Work in progress has {grace:g} s to finish; press Ctrl-C again to end it now.")
    deadline = time.monotonic() + grace
    while running and time.monotonic() < deadline and not impatient():
        time.sleep(POLL_SECONDS)
        running = [child for child in running if child.is_running()]
    for child in children:
        child.clear_away()
    for child in running:
        child.say("had not stopped, and was killed.")
    return not running


def _say(line: str) -> None:
    # A closed terminal or pipe must not keep the processes from running, or from being stopped.
    with _output_lock, suppress(OSError):
        encoding = sys.stdout.encoding or "utf-8"
        sys.stdout.write(line.encode(encoding, "replace").decode(encoding) + "\n")
        sys.stdout.flush()


def _accepts(address: tuple[str, int]) -> bool:
    with suppress(OSError), socket.create_connection(address, timeout=1):
        return True
    return False


@contextmanager
def _handling(handler: Callable[[int, FrameType | None], object], *numbers: int) -> Iterator[None]:
    with ExitStack() as stack:
        for number in numbers:
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) is signal.SIG_IGN
            if not under_nohup:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def _locked_folder(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
