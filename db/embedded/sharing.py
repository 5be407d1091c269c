"""The first process to need the server starts it, and the last to leave stops it."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from db.embedded import server
from db.embedded.errors import USE_ANOTHER, EmbeddedError
from db.embedded.layout import Layout, url_of
from db.embedded.locks import is_held, locked


@contextmanager
def embedded_database(folder: Path, *, durable: bool = True) -> Iterator[str]:
    """Yield the URL of the database kept in `folder`. Only tests may give up `durable`."""
    with _using(folder, durable=durable) as (layout, _):
        yield url_of(layout)


def ensure_running(folder: Path, *, durable: bool = True) -> bool:
    """Inside `embedded_database`, bring a crashed server back at the same URL. True if it had crashed."""
    with _using(folder, durable=durable) as (_, started):
        return started


@contextmanager
def _using(folder: Path, *, durable: bool) -> Iterator[tuple[Layout, bool]]:
    with ExitStack() as stack:
        with _plain_errors(folder):
            layout = Layout(folder)
            layout.make_private()
            membership = stack.enter_context(locked(layout.users_lock, fcntl.LOCK_SH))
            stack.callback(_leave, layout, membership)
            with locked(layout.turn_lock):
                layout.link_socket_folder()
                started = server.start(layout, durable=durable)
        yield layout, started


def _leave(layout: Layout, membership: int) -> None:
    if not layout.folder.exists():
        return  # PostgreSQL stops by itself when it finds its data gone.
    with _plain_errors(layout.folder), locked(layout.turn_lock):
        fcntl.flock(membership, fcntl.LOCK_UN)
        if not is_held(layout.users_lock):
            server.stop(layout)


@contextmanager
def _plain_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EmbeddedError(
            f"Cannot keep a database in {folder}: {error}. "
            f"Set TELLWELL_STATE_DIR to a folder that you can write to, {USE_ANOTHER}"
        ) from error
