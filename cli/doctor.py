"""`tellwell doctor`: checks each part and says how to mend it. It changes nothing."""

from collections.abc import Iterator
from dataclasses import asdict

import psycopg

from actors.catalog import load_catalog
from alarms.bell import read_destinations
from bridge.settings import BridgeSettings
from cli import bridge, exits, output
from cli.doctor_telegram import examine_telegram
from cli.finding import Finding
from cli.runtime import first_line, reach_database, read_settings
from config import PREFIX, Settings, SettingsError, load
from console.settings import ConsoleSettings
from db import credentials, health, outages, schema
from db.connection import Conn
from db.embedded import EmbeddedError
from domain.health import DATABASE_UNREACHABLE, NO_WORKER, problems

_MARKS = {"ok": "ok  ", "warning": "warn", "failed": "FAIL"}


def doctor(*, as_json: bool) -> int:
    findings = list(_examine())
    if as_json:
        output.say_json({"checks": [asdict(each) for each in findings]})
    else:
        for each in findings:
            output.say(f"{_MARKS[each.status]}  {each.check:<11} {each.message}")
            if each.fix:
                output.say(f"{'':18}→ {each.fix}")
    return exits.FAILED if any(each.status == "failed" for each in findings) else 0


def _examine() -> Iterator[Finding]:
    try:
        settings = read_settings()
        kinds = load_catalog(settings.kinds_dir).kinds
        _check_optional_parts(settings)
    except SettingsError as error:
        yield Finding("settings", "failed", str(error), "Correct it in the environment or in .env.")
        return
    yield Finding("settings", "ok", f"All are well formed, with {len(kinds)} kinds.")
    if not settings.inbox_url and not settings.public_url:
        fix = f"Set {PREFIX}INBOX_URL or {PREFIX}PUBLIC_URL."
        yield Finding("inbox link", "warning", "It leads to this machine's loopback, which no phone can open.", fix)
    if settings.alarm_urls is None:
        fix = f"Set {PREFIX}ALARM_URLS, and try it with `tellwell alarms --test`."
        yield Finding("alarms", "warning", "Nobody is told when something breaks.", fix)
    token = None
    try:
        token = settings.current_token()
    except SettingsError as error:
        yield Finding("token", "failed", str(error), "Workers and the bot need it; the API and the console do not.")
    else:
        yield from examine_telegram(settings, token)
    yield from _database(settings, token)


def _check_optional_parts(settings: Settings) -> None:
    if settings.check_url:
        settings.check_key()
    if settings.api_key or settings.api_key_file:
        settings.api_keys()
    if settings.alarm_urls is not None:
        read_destinations(settings.alarm_urls.get_secret_value().split())
    if bridge.is_configured():
        load(BridgeSettings).check()
    load(ConsoleSettings).check()


def _database(settings: Settings, token: str | None) -> Iterator[Finding]:
    try:
        with reach_database(settings) as installation, installation.connect() as conn:
            outages.require_writable(conn)
            which = "" if settings.database_url else ", embedded"
            yield Finding("database", "ok", f"PostgreSQL {conn.info.server_version // 10000}{which}.")
            schema.require_current(conn)
            yield Finding("migrations", "ok", f"The schema is at version {schema.version(conn)}.")
            yield from _service(conn, token)
    except schema.SchemaError as error:
        what, _, fix = str(error).rpartition(". ")
        yield Finding("migrations", "failed", f"{what}.", fix)
    except (outages.ReadOnlyDatabase, outages.UndeclaredPgBouncer) as error:
        problem = outages.problem_of(error)
        yield Finding("database", "failed", problem.summary, problem.fix)
    except (psycopg.Error, EmbeddedError, SettingsError) as error:
        yield Finding("database", "failed", first_line(error), DATABASE_UNREACHABLE.fix)


def _service(conn: Conn, token: str | None) -> Iterator[Finding]:
    if token is not None:
        try:
            credentials.require_same_bot(conn, token)
        except SettingsError as error:
            what, _, fix = str(error).rpartition(". ")
            yield Finding("bot", "failed", f"{what}.", fix)
    seen = health.snapshot(conn)
    found = problems(seen)
    if NO_WORKER not in found:
        yield Finding("workers", "ok", f"{seen.workers} running.")
    if not seen.poller_is_silent and seen.poller_trouble:
        fix = "If it is a conflict, stop whatever else polls with this token. Otherwise see the log of `tellwell bot`."
        yield Finding("poller", "warning", f"Its last trouble: {seen.poller_trouble}", fix)
    elif not seen.poller_is_silent:
        yield Finding("poller", "ok", "Polling.")
    for problem in found:
        check = {"no_worker": "workers", "poller_dead": "poller"}.get(problem.name, "sending")
        yield Finding(check, "failed", problem.summary, problem.fix)
