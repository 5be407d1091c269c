"""`tellwell doctor`: checks each part and says how to mend it. It changes nothing, but for a stale hold or pause."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import entry_points, version

import psycopg

from actors.render.catalog import load_catalog
from actors.senders import routes
from alarms.bell import read_destinations
from bridge.settings import BridgeSettings
from cli import exits, output
from cli.commands import bridge
from cli.doctor.bridge_checks import examine_agent
from cli.doctor.chat_checks import examine_chat
from cli.doctor.finding import Finding
from cli.doctor.mail_checks import examine_mail, examine_mailbox
from cli.doctor.telegram_checks import examine_telegram
from cli.runtime import first_line, reach_database
from cli.setting_names import strays
from config import PREFIX, Settings, SettingsError, configure_logging, fingerprint, load
from console.settings import ConsoleSettings
from db.core import outages, schema
from db.core.connection import Conn
from db.embedded import EmbeddedError
from db.monitoring import health, workers
from db.senders import credentials, registry
from db.senders.roster import Roster
from domain.delivery import Result
from domain.health import DATABASE_UNREACHABLE, problems
from domain.health.facts import Polling
from domain.senders.routes import DEFAULT_BOT
from domain.states import Reason

# Each takes a request. Trouble with the others shows among the problems that the processes have recorded.
_MOST_STORED_BOTS = 10
_MARKS = {"ok": "ok  ", "warning": "warn", "failed": "FAIL"}


def doctor(*, as_json: bool, chat: str | None = None, bot: str = DEFAULT_BOT, mailbox: str | None = None) -> int:
    asked = [*(() if chat is None else examine_chat(chat, bot)), *(() if mailbox is None else examine_mailbox(mailbox))]
    findings = asked or list(_examine())
    if as_json:
        output.say_json({"version": version("tellwell"), "checks": [asdict(each) for each in findings]})
    else:
        output.say(f"Tellwell {version('tellwell')}")
        for each in findings:
            output.say(f"{_MARKS[each.status]}  {each.check:<11} {each.message}")
            if each.fix:
                output.say(f"{'':18}→ {each.fix}")
    return exits.FAILED if any(each.status == "failed" for each in findings) else 0


def _examine() -> Iterator[Finding]:
    for stray in strays():
        # A plug-in's settings can have any name.
        if stray.likely or not entry_points(group=routes.ENTRY_POINTS):
            fix = (
                "Correct it in the environment or in .env."
                if stray.likely
                else "Remove it, unless another program reads it."
            )
            yield Finding("settings", "warning", str(stray), fix)
    try:
        settings = load(Settings)
        configure_logging(settings)
        kinds = load_catalog(settings.kinds_dir).kinds
        _check_optional_parts(settings)
    except SettingsError as error:
        yield Finding("settings", "failed", str(error), "Correct it in the environment or in .env.")
        return
    yield Finding("settings", "ok", f"All are well formed, with {len(kinds)} kinds.")
    if settings.alarm_urls is None:
        fix = f"Set {PREFIX}ALARM_URLS, and try it with `tellwell alarms --test`."
        yield Finding("alarms", "warning", "Nobody is told when something breaks.", fix)
    tokens: dict[str, str] = {}
    accepted: set[str] = set()
    roster = _roster(settings)
    stored = [bot for bot in roster.bots.values() if bot.is_stored]
    if roster.unreadable:
        what, _, fix = roster.why_unreadable.partition(". ")
        yield Finding("secret key", "failed", f"{what}.", fix or "Correct it in the environment or in .env.")
    elif not (stored or routes.built_in(settings)):
        fix = "Get a token from @BotFather. Set it, or give it to `tellwell bots add default`."
        yield Finding("token", "failed", f"There is no bot yet, and {PREFIX}BOT_TOKEN is not set.", fix)
    if len(stored) > _MOST_STORED_BOTS:
        yield Finding("token", "ok", f"Of {len(stored):,} stored bots, the first {_MOST_STORED_BOTS} are tried here.")
    for bot in settings.all_bots + stored[:_MOST_STORED_BOTS]:
        try:
            tokens[bot.name] = bot.current_token()
        except SettingsError as error:
            yield Finding("token", "failed", str(error), "Workers and the bot need it; the API and the console do not.")
            continue
        for finding in examine_telegram(settings, tokens[bot.name], bot.name, is_polled=bot.is_polled):
            if (finding.check, finding.status) == ("token", "ok"):
                accepted.add(bot.name)
            yield _about(bot.name, finding)
    if settings.smtp_url is not None:
        yield from examine_mail(settings)
    if bridge.is_configured():
        yield from examine_agent(load(BridgeSettings))
    yield from _database(settings, tokens, accepted)


def _roster(settings: Settings) -> Roster:
    roster = Roster(settings)
    # The database's own check reports these errors.
    with (
        suppress(psycopg.Error, EmbeddedError, SettingsError),
        reach_database(settings) as installation,
        installation.connect() as conn,
    ):
        roster.refresh(conn, report=False)
    return roster


def _about(sender: str, finding: Finding) -> Finding:
    return finding if sender == DEFAULT_BOT else replace(finding, message=f"Bot {sender}: {finding.message}")


def _check_optional_parts(settings: Settings) -> None:
    routes.plug_ins(settings)
    if settings.smtp_url is not None:
        settings.email_author()
    if settings.check_url:
        settings.check_keys()
    settings.webhook()
    if settings.api_key or settings.api_key_file:
        settings.api_keys()
    if settings.alarm_urls is not None:
        read_destinations(settings.alarm_urls.get_secret_value().split())
    if bridge.is_configured():
        load(BridgeSettings).check()
    load(ConsoleSettings).check()


def _database(settings: Settings, tokens: Mapping[str, str], accepted: Collection[str]) -> Iterator[Finding]:
    try:
        with reach_database(settings) as installation, installation.connect() as conn:
            outages.require_writable(conn)
            which = "" if settings.database_url else ", embedded"
            yield Finding("database", "ok", f"PostgreSQL {conn.info.server_version // 10000}{which}.")
            schema.require_current(conn)
            yield Finding("migrations", "ok", f"The schema is at version {schema.version(conn)}.")
            yield from _service(conn, tokens, accepted)
    except schema.SchemaError as error:
        what, _, fix = str(error).rpartition(". ")
        yield Finding("migrations", "failed", f"{what}.", fix)
    except (outages.ReadOnlyDatabase, outages.UndeclaredPgBouncer) as error:
        problem = outages.problem_of(error)
        yield Finding("database", "failed", problem.summary, problem.fix)
    except (psycopg.Error, EmbeddedError, SettingsError) as error:
        yield Finding("database", "failed", first_line(error), DATABASE_UNREACHABLE.fix)


def _service(conn: Conn, tokens: Mapping[str, str], accepted: Collection[str]) -> Iterator[Finding]:
    for bot, token in tokens.items():
        try:
            credentials.require_same_bot(conn, token, bot)
        except SettingsError as error:
            what, _, fix = str(error).rpartition(". ")
            yield Finding("bot", "failed", f"{what}.", fix)
            continue
        if bot in accepted and _lift_stale_hold(conn, bot, token):
            yield _about(bot, Finding("sending", "ok", "It was on hold for a cause that has passed. That is lifted."))
    seen = health.snapshot(conn)
    found = problems(seen)
    if seen.workers:
        yield Finding("workers", "ok", f"{seen.workers} running.")
    for sender in seen.senders:
        if sender.forwarded and not sender.forwarded.is_behind(seen.now):
            yield _about(sender.name, Finding("updates", "ok", "They are forwarded, and none has been left waiting."))
        if sender.poller and sender.poller.state(seen.now) is Polling.LISTENING:
            yield _about(sender.name, Finding("poller", "ok", "Polling."))
    if seen.webhook and not any(each.type.check == "changes" for each in found):
        yield Finding("changes", "ok", "The webhook is neither failing nor behind.")
    for problem in found:
        yield Finding(problem.type.check, "warning" if problem.is_minor else "failed", problem.in_full, problem.fix)


def _lift_stale_hold(conn: Conn, bot: str, token: str) -> bool:
    """Telegram has just accepted the token. A worker's network may differ, so its own probe judges that."""
    with conn.transaction():
        sender = registry.lock(conn, bot)
        is_unreachable = sender.holds.unreachable_since is not None and not workers.alive(conn)
        is_stale = fingerprint(token) in sender.refused_tokens or is_unreachable
        if is_stale:
            credentials.record_probe(conn, fingerprint(token), Result(Reason.CONFIRMED), None, bot)
    return is_stale
