"""Commands that look after the installation and its data."""

from pathlib import Path
from typing import Annotated

import typer

from cli import exits, output
from cli.commands import bots, keys, staff
from cli.options import AsJson, Yes

app = typer.Typer()
_ADMIN = "Administer"
NothingLost = Annotated[
    bool, typer.Option("--nothing-lost", help="It is a planned move: Tellwell has not run since the copy was made.")
]
RecipientId = Annotated[str, typer.Argument(metavar="ID", help="The recipient's id.")]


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


app.add_typer(bots.app, name="bots", rich_help_panel=_ADMIN)
app.add_typer(keys.app, name="keys", rich_help_panel=_ADMIN)
app.add_typer(staff.app, name="staff", rich_help_panel=_ADMIN)
