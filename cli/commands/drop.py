"""`tellwell drop`: shows what waits for a chat or from a key, and withdraws it."""

from dataclasses import asdict

import typer

from cli import exits, output
from cli.actor import current_actor
from cli.runtime import session
from db.core.calls import storable
from db.keys import stored_keys
from db.monitoring import workers
from db.support.deliveries import waiting
from domain.senders.routes import chat_named


def drop(chat: str | None, key: str | None, bot: str | None, *, dry_run: bool, yes: bool, as_json: bool) -> None:
    if not (chat or key) or "" in (chat, key, bot):
        raise exits.Stop("Say what to drop, with --chat or --key. No option may be empty.", exits.WRONG_USAGE)
    address = chat_named(chat) if chat else None
    if chat and address is None:
        raise exits.Stop("--chat takes a chat's id or its @name.", exits.WRONG_USAGE)
    with session() as (_, conn):
        selection = waiting.Selection(chat=address, key=key and storable(key, "key"), bot=bot and storable(bot, "bot"))
        shown, dropped = waiting.preview(conn, selection), 0
        (output.warn if as_json else output.say)("\n".join(map(_line, shown.groups)) or "Nothing waits there.")
        if key and not shown.total and stored_keys.named(conn, key) is None:
            output.warn(
                "`tellwell keys list` has no key of that name. For an event's key, use `tellwell event withdraw`."
            )
        if shown.total and not dry_run:
            if not yes:
                counted = output.counted(shown.total, "notification")
                typer.confirm(f"{counted} will never be sent, and leave the inbox. Go on?", abort=True, err=True)
            dropped = waiting.drop(conn, shown, actor=current_actor())
            if not workers.alive(conn):
                output.warn_of_no_worker()
    if as_json:
        output.say_json({"waiting": list(map(asdict, shown.groups)), "dropped": dropped})
    elif shown.total and not dry_run:
        output.say(f"Dropped {output.counted(dropped, 'notification')}.")


def _line(group: waiting.Group) -> str:
    key = f" from the key {group.key}" if group.key else ""
    scheduled = f", {group.scheduled:,} of them scheduled for later" if group.scheduled else ""
    oldest = f"The oldest, {group.oldest_id}, is of {group.oldest_at:%Y-%m-%d %H:%M:%S} UTC."
    return f"{group.count:,} of the kind {group.kind}{key}{scheduled}. {oldest}"
