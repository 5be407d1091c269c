"""The run's own PostgreSQL, which can crash, run out of disk, and be replaced by a standby."""

import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psycopg

from benchmarks.rig import until
from db.core.connection import connect, scalar
from db.embedded.account import handed_over, spawn
from db.embedded.binaries import find_binaries
from db.embedded.layout import PORT, SOCKET_NAME, Layout
from db.embedded.server import SETTINGS

_USER = "tellwell"
# Recovery replays up to a gigabyte of log.
_PATIENCE = 600


@dataclass(slots=True)
class _Server:
    # Also the name of its data folder. Nothing listens on TCP.
    port: int
    process: subprocess.Popen[bytes] | None = None

    def end(self, how: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait()


class Cluster:
    """Clients know one address: a link to the primary's socket, which moves as a virtual IP would."""

    def __init__(self, folder: Path, binaries: Path, home: Path, seen_as: Path, inherit: Sequence[int]) -> None:
        self._binaries, self._home, self._seen_as, self._inherit = binaries, home, seen_as, inherit
        self._log, self._link = folder / "postgres.log", folder / "primary" / SOCKET_NAME
        self._primary = _Server(PORT + 1)
        self._standby: _Server | None = None
        self.url = f"postgresql://{_USER}@/postgres?host={quote(str(self._link.parent))}&port={PORT}"
        self.disk_can_fill = _build_shim(home / "full_disk.so")

    def create(self) -> None:
        data = self._seen_as / str(self._primary.port)
        self._run("initdb", "-D", data, "-U", _USER, "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self._link.parent.mkdir()
        self._point_at(self._primary)
        self.bring_up()

    def bring_up(self) -> None:
        self._bring_up(self._primary)

    def crash(self) -> None:
        self._primary.end(signal.SIGKILL)

    def add_standby(self) -> None:
        """From its return on, no commit is confirmed before the standby has it."""
        self._standby = standby = _Server(self._primary.port + 1)
        source = ("-h", self._seen_as, "-p", str(self._primary.port), "-U", _USER)
        copy = ("-D", self._seen_as / str(standby.port), "--write-recovery-conf", "--checkpoint=fast", "--no-manifest")
        self._run("pg_basebackup", *source, *copy, "--no-sync")
        self._bring_up(standby)
        with connect(self.url) as conn:
            conn.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            conn.execute("SELECT pg_reload_conf()")
            is_synchronous = "SELECT true FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
            until(lambda: scalar(conn, is_synchronous), timeout=_PATIENCE)
            written = scalar(conn, "SELECT pg_current_wal_lsn()::text")
            has_it = "SELECT true FROM pg_stat_replication WHERE flush_lsn >= %s::pg_lsn"
            until(lambda: scalar(conn, has_it, [written]), timeout=_PATIENCE)

    def turn_to_standby(self) -> None:
        """After a crash. Until `promote`, clients find a server that is read-only."""
        assert self._standby is not None
        old, self._primary, self._standby = self._primary, self._standby, None
        self._point_at(self._primary)
        # Its last processes may still be ending.
        shutil.rmtree(self._home / str(old.port), ignore_errors=True)

    def promote(self) -> None:
        with connect(self.url) as conn:
            if not scalar(conn, "SELECT pg_promote(true, %s::integer)", [_PATIENCE]):
                raise TimeoutError("the standby was not promoted")

    @contextmanager
    def full_disk(self) -> Iterator[None]:
        flag = self._home / "full"
        flag.touch()
        try:
            yield
        finally:
            flag.unlink()

    def use_up_the_log(self) -> None:
        """On a full disk, PostgreSQL stops when it has no prepared file left for its write-ahead log."""
        with suppress(psycopg.OperationalError), connect(self.url) as conn:
            for _ in range(1000):
                conn.execute("SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal()")
            raise RuntimeError("the write-ahead log still grows on a disk that should be full")

    def writes_refused(self) -> int:
        with self._log.open(errors="replace") as lines:
            return sum("No space left on device" in line for line in lines)

    def dump(self, file: Path) -> bool:
        command: list[str | Path] = [self._binaries / "pg_dump", "--format=custom", "--compress=1", "-f", file]
        return subprocess.run([*command, self.url], check=False).returncode == 0

    def stop(self) -> None:
        for server in filter(None, (self._standby, self._primary)):
            server.end(signal.SIGQUIT)

    def _point_at(self, server: _Server) -> None:
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(self._home / f".s.PGSQL.{server.port}")

    def _bring_up(self, server: _Server) -> None:
        def answers() -> bool:
            # A start fails for as long as processes of the crashed server are left.
            if server.process is None or server.process.poll() is not None:
                server.process = self._launch(server.port)
            with suppress(psycopg.OperationalError):
                connect(f"postgresql://{_USER}@/postgres?host={quote(str(self._home))}&port={server.port}").close()
                return True
            return False

        try:
            until(answers, timeout=_PATIENCE, every=0.2)
        except TimeoutError:
            raise self._failure("postgres") from None

    def _launch(self, port: int) -> subprocess.Popen[bytes]:
        settings = SETTINGS | {"port": port, "unix_socket_directories": self._seen_as, "shared_buffers": "512MB"}
        options = [f"--{name}={value}" for name, value in settings.items()]
        shim = ["env", f"LD_PRELOAD={self._seen_as}/full_disk.so", f"DISK_IS_FULL={self._seen_as}/full"]
        command: list[str | Path] = [self._binaries / "postgres", "-D", self._seen_as / str(port), *options]
        return self._spawn([*shim, *command] if self.disk_can_fill else command)

    def _run(self, program: str, *arguments: str | Path) -> None:
        if self._spawn([self._binaries / program, *arguments]).wait():
            raise self._failure(program)

    def _spawn(self, command: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            return spawn(command, output=log, inherit=self._inherit)

    def _failure(self, program: str) -> RuntimeError:
        return RuntimeError(f"{program} failed:\n{self._log.read_text(errors='replace')[-2000:]}")


def _build_shim(target: Path) -> bool:
    if sys.platform != "linux" or not (compiler := shutil.which("cc")):
        return False
    source = Path(__file__).with_name("full_disk.c")
    subprocess.run([compiler, "-shared", "-fPIC", "-o", target, source, "-ldl"], check=True)
    target.chmod(0o755)
    return True


@contextmanager
def open_cluster(folder: Path) -> Iterator[Cluster]:
    layout = Layout(folder / "postgres")
    layout.make_private()
    with handed_over(layout.home) as (seen_as, inherit):
        cluster = Cluster(folder, find_binaries(layout), layout.home, seen_as, inherit)
        try:
            cluster.create()
            yield cluster
        finally:
            cluster.stop()
            layout.remove_scratch()
