"""A process's own memory of how far the database had got, which a restore of that database cannot take back."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from db.backups import lineage
from db.core.connection import Conn
from domain.backups.lineage import Pulse


class Witness:
    def __init__(self) -> None:
        self._pulse: Pulse | None = None
        self._file: Path | None = None

    def remember_in(self, state_dir: Path) -> None:
        """So that the memory outlasts the process. Without a folder that it can write to, it does without."""
        self._file = state_dir / "database-seen"
        with suppress(OSError, ValueError):
            state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            name, at = self._file.read_text().split()
            self._pulse = Pulse(name, datetime.fromisoformat(at))

    def check(self, conn: Conn) -> None:
        self._pulse = pulse = lineage.check(conn, self._pulse)
        if self._file:
            with suppress(OSError):
                self._file.write_text(f"{pulse.name} {pulse.at.isoformat(timespec='microseconds')}\n")
