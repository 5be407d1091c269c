"""The account that PostgreSQL's programs run as: ours, unless we are root, which they refuse."""

import os
import pwd
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from db.embedded.errors import USE_ANOTHER, EmbeddedError

UNPRIVILEGED_USERS = ("postgres", "nobody", "daemon")
DESCRIPTORS = Path("/proc/self/fd")


def spawn(
    argv: Sequence[str | Path],
    *,
    output: IO[bytes] | int,
    stdin: int = subprocess.DEVNULL,
    inherit: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Start a program out of reach of the terminal's Ctrl-C, our secrets and any PG* variable."""
    user = _stand_in()
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return subprocess.Popen(
        argv,
        stdin=stdin,
        stdout=output,
        stderr=subprocess.STDOUT,
        cwd="/",
        env={**kept, "LC_ALL": "C", "TZ": "UTC"},
        start_new_session=True,
        pass_fds=inherit,
        user=user.pw_uid if user else None,
        group=user.pw_gid if user else None,
        extra_groups=[] if user else None,
    )


@contextmanager
def handed_over(folder: Path) -> Iterator[tuple[Path, list[int]]]:
    """Give a folder to the account. Yields the path by which it gets there, and descriptors to inherit."""
    user = _stand_in()
    if user is None:
        yield folder, []
        return
    if folder.stat().st_uid != user.pw_uid:
        # The folder itself comes last, so that an interrupted change is taken up again.
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    # A path through an open descriptor skips the folders above, so they can all stay closed.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield DESCRIPTORS / str(descriptor), [descriptor]
    finally:
        os.close(descriptor)


def _stand_in() -> pwd.struct_passwd | None:
    if os.geteuid() != 0:
        return None
    if DESCRIPTORS.is_dir():
        for name in UNPRIVILEGED_USERS:
            with suppress(KeyError):
                return pwd.getpwnam(name)
    raise EmbeddedError(
        "As root, the embedded database needs Linux's /proc and one of the users "
        f"{', '.join(UNPRIVILEGED_USERS)}. Run Tellwell as an ordinary user, {USE_ANOTHER}"
    )
