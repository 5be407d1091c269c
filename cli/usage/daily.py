"""Commands that send, and that follow what was sent."""

from typing import Annotated

import typer

from cli import exits
from cli.commands import audiences, events, schedules
from cli.options import AsJson, ToAudiences, ToRecipients, Yes, one_id_each

app = typer.Typer()
_WORK = "Day to day"
Wait = Annotated[bool, typer.Option("--wait", help="Stay through the retries, until it is sent or given up.")]
NotificationId = Annotated[int, typer.Argument(metavar="ID", min=0, max=2**63 - 1, help="The notification's id.")]


@app.command(rich_help_panel=_WORK)
def send(
    text: Annotated[str | None, typer.Argument(help="The message. Standard input if left out, or -.")] = None,
    to: ToRecipients = None,
    audience: ToAudiences = None,
    except_: Annotated[
        list[str] | None, typer.Option("--except", help="A recipient to leave out. Repeatable.", callback=one_id_each)
    ] = None,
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


app.add_typer(events.app, name="event", rich_help_panel=_WORK)
app.add_typer(audiences.app, name="audiences", rich_help_panel=_WORK)
app.add_typer(schedules.app, name="schedules", rich_help_panel=_WORK)
