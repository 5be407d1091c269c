"""Keeps one process running, and leaves nothing of it behind."""

import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

from cli.exits import DO_NOT_RESTART
from cli.supervisor.terminal import say_line

RESTART_DELAYS = (0.5, 1, 2, 4, 8, 15, 30)
HEALTHY_AFTER_SECONDS = 60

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


class Child:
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
        say_line(f"{self.label} | {text}")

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
