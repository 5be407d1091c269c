"""What every command begins with: settings, logging, and a database whose schema is current."""

import gc
import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psycopg

from actors.senders import routes
from cli import exits, output
from cli.exits import Stop
from cli.setting_names import strays
from cli.supervisor import StartError, unwind_on_signals
from config import PREFIX, Settings, SettingsError, configure_logging, load, redacted
from db.backups import lineage
from db.core import catalog, schema
from db.core.calls import Refusal
from db.core.connection import Conn, connect
from db.core.outages import ReadOnlyDatabase, UndeclaredPgBouncer
from db.core.pgbouncer import loses_prepared_statements
from db.core.schema import SchemaError
from db.embedded import EmbeddedError, embedded_database
from db.senders import registry

log = logging.getLogger("tellwell")
S = TypeVar("S", bound=Settings)
_SCHEMA_WATCH_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Installation:
    """The Tellwell that a command works on: its settings, and where its database is."""

    settings: Settings
    database_url: str

    def connect(self) -> Conn:
        return connect(self.database_url, pgbouncer=self.settings.pgbouncer)


@contextmanager
def plain_errors(*, long_running: bool = False) -> Iterator[None]:
    """A mistake that a person can mend ends the command with a message, and no traceback."""
    mistake = exits.DO_NOT_RESTART if long_running else exits.WRONG_USAGE
    outage = exits.RESTART_ME if long_running else exits.FAILED
    try:
        with unwind_on_signals():
            yield
    except (SettingsError, SchemaError, StartError, EmbeddedError, UndeclaredPgBouncer) as error:
        raise Stop(str(error), mistake) from None
    except Refusal as refusal:
        raise Stop(str(refusal), exits.WRONG_USAGE if refusal.status == 422 else exits.FAILED) from None
    except psycopg.errors.InsufficientPrivilege as error:
        raise Stop(f"The database's user lacks a right: {error.diag.message_primary}", mistake) from None
    except ReadOnlyDatabase as error:
        raise Stop(str(error), outage) from None
    except psycopg.OperationalError as error:
        raise Stop(f"The database ({PREFIX}DATABASE_URL) is not available: {first_line(error)}", outage) from None


def first_line(error: Exception) -> str:
    return redacted(str(error)).partition("\n")[0]


def read_settings() -> Settings:
    return read_settings_as(Settings)


def read_settings_as(kind: type[S], *, file_may_be_new: bool = False) -> S:
    misspelt = [str(each) for each in strays() if each.likely]
    try:
        settings = load(kind, file_may_be_new=file_may_be_new)
    except SettingsError as error:
        raise SettingsError("\n".join([str(error), *misspelt])) from None
    configure_logging(settings)
    for each in misspelt:
        log.warning("%s", each)
    return settings


def embedded_folder(settings: Settings) -> Path:
    return settings.state_dir / "postgres"


@contextmanager
def reach_database(settings: Settings) -> Iterator[Installation]:
    """Whatever the state of its schema."""
    if settings.database_url is None:
        with embedded_database(embedded_folder(settings)) as url:
            yield Installation(settings, url)
        return
    url = settings.database_url.get_secret_value()
    try:
        psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        raise SettingsError(f"{PREFIX}DATABASE_URL: is not a valid PostgreSQL URL") from None
    if not settings.pgbouncer and loses_prepared_statements(url):
        raise UndeclaredPgBouncer
    yield Installation(settings, url)


@contextmanager
def open_database(settings: Settings) -> Iterator[Installation]:
    """An outside database is migrated only when someone asks. The embedded one is ours to keep current."""
    with reach_database(settings) as installation:
        with installation.connect() as conn:
            if settings.database_url is None and not schema.is_current(conn):
                migrate(conn, settings)
            schema.require_current(conn)
        yield installation


@contextmanager
def serving_database(settings: Settings) -> Iterator[Installation]:
    """For a long-running process. If the schema changes under it, it stops in good order and says why."""
    leaving, mismatch = threading.Event(), []

    def watch(installation: Installation) -> None:
        while not leaving.wait(_SCHEMA_WATCH_SECONDS):
            try:
                with installation.connect() as conn:
                    schema.require_current(conn)
            except psycopg.Error:
                continue
            except SchemaError as error:
                mismatch.append(error)
                os.kill(os.getpid(), signal.SIGTERM)
                return

    with open_database(settings) as installation:
        threading.Thread(target=watch, args=[installation], name="schema", daemon=True).start()
        try:
            yield installation
        finally:
            leaving.set()
            if mismatch:
                raise mismatch[0]


@contextmanager
def session(settings: Settings | None = None) -> Iterator[tuple[Installation, Conn]]:
    """For a command that does one piece of work and ends."""
    with ExitStack() as stack:
        stack.enter_context(plain_errors())
        settings = settings or read_settings()
        if settings.database_url is None:
            output.warn(
                f"Using the embedded database in {embedded_folder(settings)}, as {PREFIX}DATABASE_URL is not set."
            )
        installation = stack.enter_context(open_database(settings))
        yield installation, stack.enter_context(installation.connect())


def migrate(conn: Conn, settings: Settings) -> list[str]:
    # The templates' libraries are a quarter of a command's start, and few commands need them.
    from actors.render.catalog import load_catalog

    kinds = load_catalog(settings.kinds_dir).kinds
    # One transaction, so that no process finds the schema current and the kinds missing.
    with conn.transaction():
        applied = schema.migrate(conn)
        catalog.sync(conn, kinds.values(), drop_others=False)
        registry.register(conn, routes.built_in(settings))
        lineage.begin(conn)
    return applied


def collect_seldom() -> None:
    """What is loaded lives as long as the process, and a batch's objects die with it. Collecting finds neither."""
    gc.freeze()
    gc.set_threshold(20_000)
