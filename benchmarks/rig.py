"""A throw-away deployment: a durable embedded database, and real processes on it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from actors.render.catalog import load_catalog
from db.core import catalog, schema
from db.core.connection import connect
from db.embedded import embedded_database

T = TypeVar("T")
ROOT = Path(__file__).parent.parent


def until(condition: Callable[[], T], *, timeout: float, every: float = 0.02) -> T:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {timeout} s")
        time.sleep(every)
    return value


def family(pid: int) -> Iterator[int]:
    """A process and all of its descendants."""
    yield pid
    for listed in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listed.read_text().split():
                yield from family(int(child))


def cpu_seconds(pid: int) -> float:
    """What a process and its descendants have used, with those that have ended."""
    ticks = 0
    for each in family(pid):
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def idle_share(pids: list[int], seconds: float) -> float:
    """The percent of a core that these processes use over that time."""
    before = sum(map(cpu_seconds, pids))
    time.sleep(seconds)
    return (sum(map(cpu_seconds, pids)) - before) / seconds * 100


class Process(subprocess.Popen[bytes]):
    def __init__(self, arguments: Sequence[str], env: Mapping[str, str], log: Path, checkout: Path | None) -> None:
        self.log = log
        python = checkout / ".venv/bin/python" if checkout else sys.executable
        with log.open("w") as file:
            super().__init__([python, "-m", *arguments], cwd=checkout or ROOT, env=env, stdout=file, stderr=file)

    def peak_megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

    def wait_until_it_says(self, words: str) -> None:
        until(lambda: words in self.log.read_text() or self.poll() is not None, timeout=180)
        if words not in self.log.read_text():
            raise RuntimeError(f"a process ended early:\n{self.log.read_text()}")


class Rig:
    def __init__(self, folder: Path, url: str, release: Path | None = None) -> None:
        self.folder, self.url, self.release = folder, url, release
        self.checkout: Path | None = None
        self.processes: list[Process] = []

    @property
    def postmaster(self) -> int:
        return int(next((self.folder / "postgres").rglob("postmaster.pid")).read_text().split()[0])

    def beside_the_release(self) -> dict[str, "Rig"]:
        """Fresh deployments, by the ending of their labels: this one, and the release's if --release names it."""
        self.reset()
        if self.release is None:
            return {"": self}
        with connect(self.url) as conn:
            conn.execute("DROP DATABASE IF EXISTS release WITH (FORCE)")
            conn.execute("CREATE DATABASE release")
        old = Rig(self.folder, self.url.replace("/tellwell?", "/release?", 1))
        old.checkout, old.processes = self.release, self.processes
        old.start("cli", "migrate").wait_until_it_says("Applied")
        return {"": self, " (the release)": old}

    def reset(self, kinds_dir: Path | None = None) -> None:
        with connect(self.url) as conn:
            conn.execute("DROP SCHEMA IF EXISTS tellwell CASCADE")
            schema.migrate(conn)
            catalog.sync(conn, load_catalog(kinds_dir).kinds.values(), drop_others=True)

    def sibling(self, name: str) -> "Rig":
        """Another database on the same server. Its processes are stopped with this one's."""
        with connect(self.url) as conn:
            conn.execute(f"CREATE DATABASE {name}".encode())
        rig = Rig(self.folder, self.url.replace("/tellwell?", f"/{name}?", 1))
        rig.processes = self.processes
        rig.reset()
        return rig

    def environment(self, **settings: object) -> dict[str, str]:
        """With these settings, and none of the caller's."""
        env = {name: value for name, value in os.environ.items() if not name.upper().startswith("TELLWELL_")}
        own = {"env_file": os.devnull, "state_dir": self.folder, "database_url": self.url} | settings
        return env | {f"TELLWELL_{name.upper()}": str(value) for name, value in own.items()}

    def start(self, *arguments: str, **settings: object) -> Process:
        """`python -m ARGUMENTS`."""
        log = self.folder / f"process-{len(self.processes)}.log"
        self.processes.append(Process(arguments, self.environment(**settings), log, self.checkout))
        return self.processes[-1]

    def stop_all(self) -> None:
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(60)
            finally:
                process.kill()


@contextmanager
def open_rig(release: Path | None = None) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="tellwell-") as name, embedded_database(Path(name) / "postgres") as url:
        rig = Rig(Path(name), url, release)
        try:
            rig.reset()
            yield rig
        finally:
            rig.stop_all()
