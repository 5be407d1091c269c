"""`tellwell bots`: adds, lists and removes bots while Tellwell runs. Each command imports its work when it runs."""

import sys
from typing import Annotated

import typer

from cli import output
from cli.actor import current_actor
from cli.options import AsJson, Yes

app = typer.Typer(help="Add, list and remove bots, with no restart.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The name by which events choose the bot, or `default`.")]


@app.command()
def add(
    name: Name,
    forwarded: Annotated[
        bool | None, typer.Option("--forwarded/--polled", help="Whether your own program receives its messages.")
    ] = None,
    rate_per_second: Annotated[int | None, typer.Option(help="Its own limit on messages a second.")] = None,
) -> None:
    """Add a bot, or change its token and given options. The token is asked for, or read from standard input."""
    import asyncio

    from bot import registration
    from cli.runtime import session

    token = typer.prompt("Token", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline(1000).strip()
    updates = {True: "forwarded", False: "poll", None: None}[forwarded]
    given = {"token": token, "updates": updates, "rate_per_second": rate_per_second}
    body = {field: value for field, value in given.items() if value is not None}
    with session() as (installation, conn):
        bot = asyncio.run(registration.prepare(installation.settings, name, body, actor=current_actor()))(conn)
    output.say(f"The bot {name} is @{bot['username']}.")


@app.command("list")
def list_bots(as_json: AsJson = False) -> None:
    """List the bots, without their tokens."""
    from cli.runtime import session
    from db.senders import stored_bots

    with session() as (_, conn):
        bots = stored_bots.listed(conn)
    lines = [f"{bot['name']:<20} {bot['source']:<9} {bot['updates']:<10} @{bot['username'] or '?'}" for bot in bots]
    lines = lines or ["There is no bot yet. Add one with `tellwell bots add default`."]
    output.report({"items": bots}, lines, as_json=as_json)


@app.command()
def remove(name: Name, yes: Yes = False) -> None:
    """Remove a bot that was added at run time. What waits to be sent through it fails."""
    from cli.runtime import session
    from db.core.calls import storable
    from db.senders import stored_bots

    if not yes:
        typer.confirm(f"All that waits to be sent through {name} will fail. Go on?", abort=True)
    with session() as (_, conn):
        stored_bots.remove(conn, storable(name, "name"), actor=current_actor())
    output.say(f"Removed {name}.")
