"""Where the files of one embedded database are, who may reach them, and the URL by which clients do."""

import hashlib
import os
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode

from db.embedded.errors import USE_ANOTHER, EmbeddedError

PORT = 5432  # Only a part of the socket's name: nothing listens on TCP.
SOCKET_NAME = f".s.PGSQL.{PORT}"
LONGEST_SOCKET_PATH = 103  # macOS; Linux allows four bytes more.
DATABASE = SUPERUSER = "tellwell"

# A client fills in what a URL leaves out from these variables, which were set for some other server.
OVERRIDES = {
    "PGHOSTADDR": ("hostaddr", ""),
    "PGOPTIONS": ("options", ""),
    "PGCLIENTENCODING": ("client_encoding", "UTF8"),
    "PGSSLMODE": ("sslmode", "disable"),
    "PGSSLNEGOTIATION": ("sslnegotiation", "postgres"),
    "PGSSLROOTCERT": ("sslrootcert", ""),
    "PGGSSENCMODE": ("gssencmode", "disable"),
    "PGCHANNELBINDING": ("channel_binding", "disable"),
    "PGREQUIREAUTH": ("require_auth", ""),
    "PGREQUIREPEER": ("requirepeer", ""),
    "PGTARGETSESSIONATTRS": ("target_session_attrs", "any"),
    # A service's entry can hold an address, which would win over the socket.
    "PGSERVICE": ("hostaddr", ""),
}


class Layout:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.turn_lock = self.folder / "turn.lock"  # Held while one process starts or stops the server.
        self.users_lock = self.folder / "users.lock"  # Shared by every process that needs the server.
        self.server_lock = self.folder / "server.lock"  # Inherited by every PostgreSQL process.
        self.log = self.folder / "server.log"
        self.home = self.folder / "server"  # All that the server's account owns.
        self.data = self.home / "data"
        self.draft = self.home / "draft"

        # Not TMPDIR: it differs between processes, and may itself be long or closed to other users.
        digest = hashlib.sha256(bytes(self.folder)).hexdigest()[:16]
        self.scratch = Path(f"/tmp/tellwell-{os.geteuid()}-{digest}")
        self.socket_folder = self.home if _can_hold_a_socket(self.home) else self.scratch / "socket"

    def make_private(self) -> None:
        """Close the folder to other users, which is all that guards the data and the socket."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.folder.stat().st_uid != os.geteuid():
            raise EmbeddedError(
                f"The database in {self.folder} belongs to another user. "
                "Run Tellwell as that user, or set TELLWELL_STATE_DIR to a folder of your own."
            )
        self.folder.chmod(0o700)
        self.home.mkdir(mode=0o700, exist_ok=True)

    def link_socket_folder(self) -> None:
        if self.socket_folder != self.home:
            self.make_scratch()
            with suppress(FileExistsError):
                self.socket_folder.symlink_to(self.home)

    def make_scratch(self) -> None:
        self.scratch.mkdir(mode=0o700, exist_ok=True)
        if not self._scratch_is_ours():
            raise EmbeddedError(
                f"Tellwell needs {self.scratch} for itself, but someone else controls it. "
                f"Have it removed, {USE_ANOTHER}"
            )
        self.scratch.chmod(0o711)

    def remove_scratch(self) -> None:
        with suppress(FileNotFoundError):
            if self._scratch_is_ours():
                shutil.rmtree(self.scratch)

    def _scratch_is_ours(self) -> bool:
        found = self.scratch.lstat()
        return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o022


def _can_hold_a_socket(folder: Path) -> bool:
    # PostgreSQL and its clients read this path as a list, in which commas and quotes have a meaning.
    plain = re.fullmatch(r'[^,"]+', str(folder)) and str(folder).isprintable()
    return bool(plain) and len(bytes(folder / SOCKET_NAME)) <= LONGEST_SOCKET_PATH


def url_of(layout: Layout) -> str:
    parameters = {"host": str(layout.socket_folder), "port": str(PORT)}
    parameters.update(override for variable, override in OVERRIDES.items() if variable in os.environ)
    return f"postgresql://{SUPERUSER}@/{DATABASE}?{urlencode(parameters, safe='/', quote_via=quote)}"
