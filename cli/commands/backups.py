"""`tellwell backup`, `restore` and `restored`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path

import typer

from cli import exits, output
from cli.actor import current_actor
from cli.exits import Stop
from cli.runtime import migrate, plain_errors, reach_database, read_settings, session
from cli.supervisor import only_one
from config import PREFIX, Settings
from db.backups import lineage
from db.backups.dumps import DumpError, Dumps, open_dumps
from db.core import schema
from db.core.connection import Conn
from db.delivery import history
from db.monitoring import workers


def backup(file: Path) -> None:
    with _dumps() as (settings, conn, dumps):
        if not schema.version(conn):
            raise Stop(f"The database holds nothing of Tellwell's. Is {PREFIX}DATABASE_URL as the service has it?")
        dumps.write(file)
    output.say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB). It holds people's data and messages.")
    for key in ("secret_key", "api_key"):
        if isinstance(source := settings.key_source(key), Path) and source.exists():
            output.say(f"It does not hold the key in {source}. Keep a copy of that elsewhere.")


def restore(file: Path, *, nothing_lost: bool, yes: bool) -> None:
    with _dumps() as (settings, conn, dumps), only_one(settings.state_dir / "up.lock", "Tellwell"):
        if schema.version(conn):
            _require_stopped(conn)
            if not yes:
                typer.confirm("All that Tellwell has in this database will be replaced. Go on?", abort=True)
        refused_grants = dumps.restore(file)
        output.say(f"Restored {file}.")
        for error in refused_grants:
            output.warn(f"A grant could not be made again: {error}. If your application uses SQL, run its grant again.")
        try:
            migrate(conn, settings)
            _settle(conn, nothing_lost=nothing_lost)
        except BaseException:
            last = "tellwell restored" + " --nothing-lost" * nothing_lost
            output.warn(f"It is not ready yet. Before you start the service, run `tellwell migrate` and `{last}`.")
            raise
        dumps.analyze()


def restored(*, nothing_lost: bool) -> None:
    with session() as (_, conn):
        # It is too late to vouch for what a worker has judged, and what it is sending now would be put in doubt.
        _require_stopped(conn)
        _settle(conn, nothing_lost=nothing_lost)


def _require_stopped(conn: Conn) -> None:
    if workers.alive(conn):
        raise Stop("A worker is running, or was a few seconds ago. Stop all of Tellwell's processes first.")


def _settle(conn: Conn, *, nothing_lost: bool) -> None:
    if nothing_lost:
        lineage.accept(conn)
        output.say("The database is taken to be whole. This puts nothing in doubt.")
    else:
        since, doubted = lineage.absorb(conn)
        output.say(
            f"Its record ends at {since.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC. "
            f"{output.counted(doubted, 'waiting notification')} may have been sent since. Each goes again or ends as "
            "uncertain, as its kind says.\nRepeat any erasure or revocation that was made after that time."
        )
    history.audit(conn, current_actor(), "restore", nothing_lost=nothing_lost)


@contextmanager
def _dumps() -> Iterator[tuple[Settings, Conn, Dumps]]:
    """Whatever the state of the schema, since a backup is wanted before an upgrade."""
    with plain_errors():
        settings = read_settings()
        if settings.pgbouncer:
            raise Stop(
                f"PostgreSQL's programs cannot work through PgBouncer. For this command, point {PREFIX}DATABASE_URL at "
                f"the server itself, and set {PREFIX}PGBOUNCER=false.",
                exits.WRONG_USAGE,
            )
        with reach_database(settings) as installation, installation.connect() as conn:
            try:
                with open_dumps(conn, installation.database_url) as dumps:
                    yield settings, conn, dumps
            except DumpError as error:
                raise Stop(f"{error}\nNothing has been changed.") from None
            except OSError as error:
                raise Stop(f"{error.filename}: {error.strerror}") from None
