"""Runs `tellwell` in a process of its own.

Importing aiogram takes seconds, so a command is forked from a process that has the libraries loaded already.
`fresh=True` starts a new interpreter instead, for a test of what is settled as Python or a library starts: the
streams' encoding, pipes, the certificates that aiohttp trusts.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import ModuleType

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "tests.preloaded"])
_PATIENCE = 180


class Commands:
    """Runs `tellwell` as its users do, with nothing of the caller's own settings."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = {"state_dir": folder / "state", **settings}
        self._started = []

    def env(self, **settings):
        inherited = {name: value for name, value in os.environ.items() if "TELLWELL" not in name}
        inherited.pop("DATABASE_URL", None)
        given = self.settings | settings
        return inherited | {f"TELLWELL_{name.upper()}": str(value) for name, value in given.items() if value}

    def run(self, *arguments, stdin="", fresh=False, **settings):
        env = self.env(**settings)
        if fresh:
            options = {"input": stdin, "capture_output": True, "text": True, "timeout": _PATIENCE}
            return subprocess.run(_argv(arguments), cwd=self.folder, env=env, **options)
        with tempfile.TemporaryDirectory() as folder:
            given, out, err = streams = [Path(folder, name) for name in ("in", "out", "err")]
            given.write_text(stdin, errors="surrogateescape")
            process = _Forked(arguments, self.folder, env, streams)
            try:
                code = process.wait(_PATIENCE)
            finally:
                process.kill()
            return subprocess.CompletedProcess(arguments, code, out.read_text(), err.read_text())

    def start(self, *arguments, fresh=False, **settings):
        """The process, with `.output()` for what it has printed so far."""
        env, log = self.env(**settings), self.folder / f"process-{len(self._started)}.log"
        with log.open("w") as file:
            if fresh:
                streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
                process = subprocess.Popen(_argv(arguments), cwd=self.folder, env=env, **streams)
            else:
                process = _Forked(arguments, self.folder, env, [os.devnull, log, log])
        process.output = log.read_text
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            process.terminate()
        for process in self._started:
            try:
                process.wait(60)
            finally:
                process.kill()


def _argv(arguments):
    return [sys.executable, "-m", "cli", *map(str, arguments)]


class _Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, folder, env, streams):
        self.args = [str(argument) for argument in arguments]
        self._process = _FORKS.Process(target=_become_tellwell, args=[self.args, folder, env, streams])
        # The child would run our main module again, and Streamlit's AppTest leaves its script in that place.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            self._process.start()
        finally:
            sys.modules["__main__"] = main
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _become_tellwell(arguments, folder, env, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    for number, path in enumerate(streams):
        opened = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT if number else os.O_RDONLY)
        os.dup2(opened, number)
        os.close(opened)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", buffering=1, closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    sys.path[:0] = [str(folder), *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv[1:] = arguments
    runpy.run_module("cli", run_name="__main__", alter_sys=True)
