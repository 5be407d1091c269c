"""`tellwell keys`: a key for each tool. Each command imports its work when it runs."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from cli import output
from cli.actor import current_actor
from cli.options import AsJson

app = typer.Typer(help="Add, list and revoke keys for the API and the gateway.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="What the audit trail, events and metrics call the key.")]
_SCOPES = "send, read, manage, relay or admin. May be repeated. send, if left out."


@app.command()
def add(
    name: Name,
    scope: Annotated[list[str] | None, typer.Option(help=_SCOPES)] = None,
    bot: Annotated[str | None, typer.Option(help="Limit it to this bot.")] = None,
    kind: Annotated[str | None, typer.Option(help="Limit it to this kind.")] = None,
    to: Annotated[list[str] | None, typer.Option(help="Limit it to this recipient. May be repeated.")] = None,
    prefix: Annotated[str | None, typer.Option(help="Limit it to the ids that begin with this.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a key, and show its secret this once."""
    from cli.runtime import session
    from config.tool_settings import gateway_note, takes_tools, tool_lines
    from db.keys import stored_keys

    body = {"name": name, "scopes": scope or ["send"], "bot": bot, "kind": kind, "recipients": to, "prefix": prefix}
    with session() as (installation, conn):
        key = stored_keys.add(conn, body, installation.settings, actor=current_actor())
    lines = [
        f"Added the key {name}: {_rights(key)}. It is shown only this once.",
        f"Secret:    {key['secret']}",
        f"Bot token: {key['bot_token'] or 'none, since its bot is not known yet'}",
    ]
    if takes_tools(key):
        tools = tool_lines(installation.settings, key["secret"])
        lines += [
            "",
            "Give your tool the line for its sort:",
            *(f"  {tool:<18} {line}" for tool, line in tools.items()),
        ]
        lines += filter(None, [gateway_note(installation.settings)])
    output.report(key, lines, as_json=as_json)


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys, and when each was last used."""
    from cli.runtime import session
    from db.keys import stored_keys

    with session() as (_, conn):
        keys = stored_keys.listed(conn)
    lines = [f"{key['name']:<20} {_last_use(key):<30} {_rights(key)}" for key in keys]
    lines = lines or ["There is no key yet, besides those in the settings. Add one with `tellwell keys add NAME`."]
    output.report({"items": keys}, lines, as_json=as_json)


@app.command()
def revoke(name: Name) -> None:
    """Revoke a key. Every process refuses it by the time this returns."""
    from cli.runtime import session
    from db.keys import stored_keys

    with session() as (_, conn):
        stored_keys.revoke(conn, name, actor=current_actor())
    stored_keys.wait_for_keyrings()
    output.say(f"Revoked {name}.")


@app.command()
def dismiss() -> None:
    """End the problem of a tool that uses a dead key, once you have mended the tool."""
    from cli.runtime import session
    from db.monitoring import call_counts

    with session() as (_, conn):
        call_counts.dismiss_dead_keys(conn, actor=current_actor())
    output.say("Dismissed. The problem comes back if a tool goes on using a dead key.")


def _last_use(key: Mapping[str, Any]) -> str:
    return f"last used {key['last_used_at'][:19]}Z" if key["last_used_at"] else "never used"


def _rights(key: Mapping[str, Any]) -> str:
    limits = {"bot": key["bot"], "kind": key["kind"], "to": ", ".join(key["recipients"] or ()), "prefix": key["prefix"]}
    return "; ".join([", ".join(key["scopes"]), *(f"{name} {value}" for name, value in limits.items() if value)])
