"""The commands and their options. Each imports its work when it runs, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cli import exits, output
from cli.commands import audiences, bots, events, keys, schedules, staff
from cli.options import AsJson, ToAudiences, ToRecipients, Yes

app = typer.Typer(
    name="tellwell",
    help="Delivers an application's notifications over Telegram.",
    no_args_is_help=True,
    add_completion=False,
    # Those tracebacks show errors' messages, which can hold a token or someone's text.
    pretty_exceptions_enable=False,
)
_RUN, _PROCESS, _WORK, _ADMIN = "Run everything", "Run one process", "Day to day", "Administer"
Wait = Annotated[bool, typer.Option("--wait", help="Stay through the retries, until it is sent or given up.")]
NothingLost = Annotated[
    bool, typer.Option("--nothing-lost", help="It is a planned move: Tellwell has not run since the copy was made.")
]

RecipientId = Annotated[str, typer.Argument(metavar="ID", help="The recipient's id.")]
NotificationId = Annotated[int, typer.Argument(metavar="ID", min=0, max=2**63 - 1, help="The notification's id.")]


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        output.say(f"tellwell {version('tellwell')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command(rich_help_panel=_RUN)
def demo() -> None:
    """Try everything against local stand-ins for Telegram and a mail server. Needs no setting."""
    from cli.demo.command import demo

    raise typer.Exit(demo())


@app.command(rich_help_panel=_RUN)
def sandbox(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. With 0, any free port.")] = 8081,
    flood_control: Annotated[bool, typer.Option(help="Answer 429 past Telegram's rate limits.")] = True,
) -> None:
    """Run only the local stand-in for Telegram, for any bot to talk to. Needs no database and no setting."""
    from cli.commands.sandbox import serve

    serve(port, flood_control=flood_control)


@app.command(rich_help_panel=_RUN)
def init(
    token: Annotated[str | None, typer.Argument(help="Left out, it is asked for or read from standard input.")] = None,
    chat: Annotated[int | None, typer.Option(help="Write to the chat with this id, and wait for no /start.")] = None,
    forwarded: Annotated[bool, typer.Option("--forwarded", help="Your own program receives its messages.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the token of another bot.")] = False,
) -> None:
    """Set up a bot: check its token, wait for your /start, write the settings and send a first message."""
    from cli.commands.init import init

    init(token, chat, forwarded=forwarded, replace=replace)


@app.command(rich_help_panel=_RUN)
def up() -> None:
    """Migrate, then run all processes against Telegram."""
    from cli.commands.up import up

    raise typer.Exit(up())


@app.command(rich_help_panel=_PROCESS)
def migrate() -> None:
    """Bring the database's schema up to date."""
    from cli import runtime

    with runtime.plain_errors(long_running=True):
        settings = runtime.read_settings()
        with runtime.reach_database(settings) as installation, installation.connect() as conn:
            applied = runtime.migrate(conn, settings)
    output.say("\n".join(f"Applied {name}" for name in applied) or "The schema is up to date.")


def _add_process(name: str, about: str) -> None:
    @app.command(name, help=about, rich_help_panel=_PROCESS)
    def run() -> None:
        from cli.commands import processes

        getattr(processes, name)()


_add_process("worker", "Deliver what is due. Any number may run.")
_add_process("bot", "Receive people's commands, button presses, blocks and returns.")
_add_process("api", "Serve the HTTP API. Any number may run, on different ports.")
_add_process(
    "gateway", "Speak the Bot API, so that any tool can send through Tellwell. Any number may run, on different ports."
)
_add_process("console", "Serve the support console.")


@app.command(rich_help_panel=_PROCESS)
def bridge(
    forget: Annotated[bool, typer.Option("--forget", help="Stop reporting a stopped bridge as down.")] = False,
) -> None:
    """Stream an agent's answers into a chat, through a bot of its own."""
    from cli.commands.bridge import bridge, forget_stopped

    if forget:
        forget_stopped()
    else:
        bridge()


@app.command(rich_help_panel=_PROCESS)
def alarms(test: Annotated[bool, typer.Option("--test", help="Send a test to each destination.")] = False) -> None:
    """Alert an operator, outside Telegram, when something breaks and when it is well again."""
    from cli.commands.alarms import alarms

    raise typer.Exit(alarms(test=test))


@app.command(rich_help_panel=_WORK)
def send(
    text: Annotated[str | None, typer.Argument(help="The message. Standard input if left out, or -.")] = None,
    to: ToRecipients = None,
    audience: ToAudiences = None,
    except_: Annotated[list[str] | None, typer.Option("--except", help="A recipient to leave out. Repeatable.")] = None,
    delay: Annotated[str | None, typer.Option(help="Send it after this long, such as 90s, 10m or 2h.")] = None,
    at_local: Annotated[
        str | None, typer.Option(help="Send it at 08:00, or 2027-11-08T08:00, on each recipient's clock.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Read the text as Markdown.")] = False,
    monospace: Annotated[bool, typer.Option("--monospace", help="Show the text in a fixed-width font.")] = False,
    skip_empty: Annotated[bool, typer.Option("--skip-empty", help="With no text, send nothing and exit 0.")] = False,
    attach: Annotated[list[str] | None, typer.Option(help="A file or a URL to send along. May be repeated.")] = None,
    as_document: Annotated[bool, typer.Option("--as-document", help="Send pictures as files, unchanged.")] = False,
    replace: Annotated[str | None, typer.Option(metavar="SERIES", help="Edit this series' last message.")] = None,
    silent: Annotated[bool, typer.Option("--silent", help="Deliver without sound.")] = False,
    key: Annotated[str | None, typer.Option(help="Sending again with the same key sends nothing.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the message and the decision only.")] = False,
    bot: Annotated[str | None, typer.Option(help="The bot to send with, if not the default one.")] = None,
    channel: Annotated[str | None, typer.Option(help="The channel, such as email, if not telegram.")] = None,
    fallback: Annotated[list[str] | None, typer.Option(help="A channel to fall back to. May be repeated.")] = None,
    wait: Wait = False,
    as_json: AsJson = False,
) -> None:
    """Send a message and report the outcome. Exits 0 sent or queued, 1 not sent, 2 wrong usage, 3 uncertain."""
    if not to and not audience:
        raise exits.Stop("Say whom it is for, with --to or --audience.", exits.WRONG_USAGE)
    if except_ and not audience:
        raise exits.Stop("--except leaves someone out of an audience, so it needs --audience.", exits.WRONG_USAGE)
    from cli.send.command import Options, send
    from cli.send.content import read_text

    options = Options(
        to=to or (),
        audiences=audience,
        except_=except_,
        delay=delay,
        at_local=at_local,
        text=read_text(text, is_optional=bool(attach)),
        attach=attach or (),
        as_document=as_document,
        replace=replace,
        key=key,
        markdown=markdown,
        monospace=monospace,
        skip_empty=skip_empty,
        silent=silent,
        dry_run=dry_run,
        bot=bot,
        channel=channel,
        fallback=fallback,
        wait=wait,
        as_json=as_json,
    )
    raise typer.Exit(send(options))


@app.command(rich_help_panel=_WORK)
def publish(
    file: Annotated[str, typer.Argument(help="One JSON event, a JSON list or JSON Lines. - is standard input.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show each message, and store nothing.")] = False,
    locale: Annotated[str | None, typer.Option(help="With --dry-run: the reader's, such as de.")] = None,
    timezone: Annotated[str | None, typer.Option(help="With --dry-run: the reader's, such as Europe/Lisbon.")] = None,
    as_json: AsJson = False,
) -> None:
    """Publish the events in a file: all of them, or none."""
    from cli.commands.publish import preview, publish

    if dry_run:
        preview(file, locale=locale, timezone=timezone, as_json=as_json)
    elif locale is not None or timezone is not None:
        raise typer.BadParameter("--locale and --timezone go only with --dry-run.")
    else:
        publish(file, as_json=as_json)


@app.command("import", rich_help_panel=_WORK)
def import_recipients(
    file: Annotated[str, typer.Argument(help="CSV with a header row and an id column. - is standard input.")],
    ignore_column: Annotated[list[str] | None, typer.Option(help="A column to skip. May be repeated.")] = None,
    audience: Annotated[list[str] | None, typer.Option(help="Add everyone to this audience. Repeatable.")] = None,
    override: Annotated[bool, typer.Option("--override", help="Also undo unlinking, erasure, off and mutes.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add or update recipients from a spreadsheet's CSV: all of them, or none."""
    from cli.commands.import_command import import_recipients

    import_recipients(
        file, ignore=ignore_column or [], audiences=audience or [], override=override, dry_run=dry_run, as_json=as_json
    )


@app.command(rich_help_panel=_WORK)
def recipients(
    prefix: Annotated[str, typer.Argument(help="Only those whose id begins with this.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object on each line.")] = False,
) -> None:
    """List recipients, with their preference, locale, timezone and addresses."""
    from cli.commands.recipients import list_recipients

    list_recipients(prefix, as_json=as_json)


@app.command(rich_help_panel=_WORK)
def feed(
    file: Annotated[str | None, typer.Argument(help="The feed as JSON. Standard input if left out, or -.")] = None,
    subject: Annotated[str | None, typer.Option(help="Show this subject's record, and post nothing.")] = None,
    retry_held: Annotated[bool, typer.Option("--retry-held", help="Queue the feed's held items again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Post a feed's present items, so that each new one is sent once; or show a subject's record."""
    if subject is not None and (file is not None or retry_held):
        raise exits.Stop("--subject only shows a record, so it takes no file and no --retry-held.", exits.WRONG_USAGE)
    from cli.commands.feed import post, show

    if subject is None:
        post(file or "-", retry_held=retry_held, as_json=as_json)
    else:
        show(subject, as_json=as_json)


@app.command(rich_help_panel=_WORK)
def explain(notification_id: NotificationId, as_json: AsJson = False) -> None:
    """Say what became of a notification, step by step."""
    from cli.commands.notifications import explain

    explain(notification_id, as_json=as_json)


@app.command(rich_help_panel=_WORK)
def retry(notification_id: NotificationId, wait: Wait = False, as_json: AsJson = False) -> None:
    """Try a failed or uncertain notification again, and report the outcome. Exits as send does."""
    from cli.commands.notifications import retry

    raise typer.Exit(retry(notification_id, wait=wait, as_json=as_json))


@app.command(rich_help_panel=_WORK)
def drop(
    chat: Annotated[str | None, typer.Option(help="What waits for this chat, an id or @name.")] = None,
    key: Annotated[str | None, typer.Option(help="What waits from the key of this name.")] = None,
    bot: Annotated[str | None, typer.Option(help="Only what this bot would send.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what waits, and drop nothing.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Show what waits for a chat or from a key, and withdraw it."""
    from cli.commands.drop import drop

    drop(chat, key, bot, dry_run=dry_run, yes=yes, as_json=as_json)


@app.command(rich_help_panel=_WORK)
def changes(
    cursor: Annotated[str | None, typer.Option(help="Start after the change with this id, or from `now`.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Stay, and print new changes as they come.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object on each line.")] = False,
) -> None:
    """Print outcomes, answers, blocks, returns and changed preferences, oldest first."""
    from cli.commands.changes import show

    show(cursor, follow=follow, as_json=as_json)


@app.command("export", rich_help_panel=_ADMIN)
def export_recipient(recipient: RecipientId) -> None:
    """Print everything that is stored about a person, as one JSON document."""
    from cli.commands.recipients import export

    export(recipient)


@app.command("erase", rich_help_panel=_ADMIN)
def erase_recipient(recipient: RecipientId, yes: Yes = False) -> None:
    """Delete everything that is stored about a person, and about their private chat."""
    from cli.commands.recipients import erase

    if not yes:
        typer.confirm(f"All that is stored about {recipient} will be deleted for good. Go on?", abort=True)
    erase(recipient)


@app.command(rich_help_panel=_ADMIN)
def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write.")]) -> None:
    """Write all of Tellwell's data to a file. The service can go on running."""
    from cli.commands.backups import backup

    backup(file)


@app.command(rich_help_panel=_ADMIN)
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    nothing_lost: NothingLost = False,
    yes: Yes = False,
) -> None:
    """Replace all of Tellwell's data with a backup's. Stop the service first."""
    from cli.commands.backups import restore

    restore(file, nothing_lost=nothing_lost, yes=yes)


@app.command(rich_help_panel=_ADMIN)
def restored(nothing_lost: NothingLost = False) -> None:
    """Say that another tool has restored or moved the database. Do it before starting the service."""
    from cli.commands.backups import restored

    restored(nothing_lost=nothing_lost)


@app.command(rich_help_panel=_ADMIN)
def skip_change(change_id: Annotated[str, typer.Argument(metavar="ID", help="As `doctor` names it.")]) -> None:
    """Let the webhook go on without the one change that its receiver keeps refusing."""
    from cli.commands.changes import skip

    skip(change_id)


@app.command(rich_help_panel=_ADMIN)
def doctor(
    chat: Annotated[
        str | None, typer.Option(help="Say only whether this chat, an id or @name, can be reached.")
    ] = None,
    live: Annotated[
        str | None,
        typer.Option(metavar="CHAT", help="Try Tellwell's assumptions about Telegram in your own chat. It asks first."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="With --live, do not ask.")] = False,
    bot: Annotated[str, typer.Option(help="With --chat or --live, the bot that is to reach it.")] = "default",
    mailbox: Annotated[
        str | None, typer.Option(help="Say only whether the mail server takes this address, and if so resume it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the settings, database, senders, workers and pollers, and say how to fix each."""
    if live is not None:
        if chat is not None or mailbox is not None:
            raise exits.Stop("--live goes with neither --chat nor --mailbox.", exits.WRONG_USAGE)
        from cli.doctor.live.command import check_live

        raise typer.Exit(check_live(live, bot, yes=yes, as_json=as_json))
    from cli.doctor.command import doctor

    raise typer.Exit(doctor(as_json=as_json, chat=chat, bot=bot, mailbox=mailbox))


@app.command(rich_help_panel=_ADMIN)
def forget_bot(
    yes: Yes = False,
    bot: Annotated[str, typer.Option(help="Its name in the settings.")] = "default",
) -> None:
    """Allow the token of another bot. Stop the workers and the bot first."""
    from cli.actor import current_actor
    from cli.runtime import session
    from db.senders import credentials

    if not yes:
        typer.confirm("Everyone will have to start the new bot before it can reach them. Go on?", abort=True)
    with session() as (_, conn):
        credentials.forget_bot(conn, actor=current_actor(), bot=bot)
    output.say("The next token that Telegram accepts decides the bot.")


@app.command("test-kit", hidden=True)
def serve_test_kit(folder: str, bot: Annotated[list[str] | None, typer.Option()] = None) -> None:
    """Serve the client's pytest plug-in, which starts this by itself."""
    from cli.kit.serving import serve

    serve(folder, bot or [])


app.add_typer(events.app, name="event", rich_help_panel=_WORK)
app.add_typer(audiences.app, name="audiences", rich_help_panel=_WORK)
app.add_typer(schedules.app, name="schedules", rich_help_panel=_WORK)
app.add_typer(bots.app, name="bots", rich_help_panel=_ADMIN)
app.add_typer(keys.app, name="keys", rich_help_panel=_ADMIN)
app.add_typer(staff.app, name="staff", rich_help_panel=_ADMIN)


def main() -> None:
    output.tolerate_any_text()
    try:
        app()
    except exits.Stop as stop:
        output.warn(str(stop))
        sys.exit(stop.code)
