"""`tellwell schedules`: events that are published by a cron expression. Each command imports its work when it runs."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Annotated, Any

import typer

from cli import exits, output
from cli.actor import current_actor
from cli.options import AsJson, ToAudiences, ToRecipients, one_id_each
from cli.pages import all_items

app = typer.Typer(help="List, create and delete schedules.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The schedule's name.")]


@app.command("list")
def list_schedules(as_json: AsJson = False) -> None:
    """List the schedules, each with its next time."""
    from cli.runtime import session
    from db.steps import schedules

    with session() as (_, conn):
        found = list(all_items(partial(schedules.page, conn)))
    lines = [f"{_heading(each)}. {_next(each, 1)}{' It is failing.' * bool(each['last_error'])}" for each in found]
    lines = lines or ["There is no schedule yet. Create one with `tellwell schedules put`."]
    output.report({"items": found}, lines, as_json=as_json)


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show a schedule's event, and its coming times."""
    from cli.runtime import session
    from db.steps import schedules

    with session() as (_, conn):
        schedule = schedules.get(conn, name)
    output.report(schedule, _lines(schedule), as_json=as_json)


@app.command()
def put(
    name: Name,
    cron: Annotated[str, typer.Option(help='Five fields, such as "0 8 * * mon".')],
    timezone: Annotated[str, typer.Option(help="Such as Europe/Lisbon, or `recipient` for each one's own.")],
    text: Annotated[str | None, typer.Argument(help="The message, for --to and --audience.")] = None,
    to: ToRecipients = None,
    audience: ToAudiences = None,
    event: Annotated[str | None, typer.Option(metavar="FILE", help="The whole event as JSON, without a key.")] = None,
    until: Annotated[str | None, typer.Option(help="Its end, such as 2027-11-08T17:00:00Z.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create or replace a schedule."""
    from cli.runtime import session
    from db.delivery.history import audit
    from db.monitoring import workers
    from db.steps import schedules

    if any((text, to, audience)) if event else not (text and (to or audience)):
        raise exits.Stop("Give a text with --to or --audience, or else only --event.", exits.WRONG_USAGE)
    message: dict[str, object] = {"kind": "message", "data": {"text": text}}
    message |= {field: names for field, names in (("recipients", one_id_each(to)), ("audiences", audience)) if names}
    body = {"cron": cron, "timezone": timezone, "until": until, "event": _read_event(event) if event else message}
    with session() as (_, conn):
        with conn.transaction():
            schedule = schedules.put(conn, name, body)
            audit(conn, current_actor(), "put_schedule", name=name)
        if not workers.alive(conn):
            output.warn_of_no_worker()
    output.report(schedule, _lines(schedule), as_json=as_json)


@app.command()
def delete(name: Name) -> None:
    """Publish no more of a schedule."""
    from cli.runtime import session
    from db.delivery.history import audit
    from db.steps import schedules

    with session() as (_, conn), conn.transaction():
        schedules.delete(conn, name)
        audit(conn, current_actor(), "delete_schedule", name=name)
    output.say(f"Deleted the schedule {name}.")


def _read_event(file: str) -> object:
    from cli.files import source
    from cli.files.json_file import read_entries

    with source.problems_of(file):
        if len(entries := read_entries(source.read_text(file))) != 1:
            raise source.BadFile("must hold one event")
    return entries[0].value


def _lines(schedule: Mapping[str, Any]) -> Iterator[str]:
    yield _heading(schedule)
    yield f"Event: {json.dumps(schedule['event'], ensure_ascii=False)}"
    yield _next(schedule, 5)
    if schedule["last_event_key"]:
        yield f"Last published: {schedule['last_event_key']}"
    if schedule["last_error"]:
        yield f"It could not publish: {schedule['last_error']}"


def _heading(schedule: Mapping[str, Any]) -> str:
    zone = "each recipient's zone" if schedule["timezone"] == "recipient" else schedule["timezone"]
    return f"{schedule['name']}: {schedule['cron']} in {zone}" + (
        f", until {schedule['until']}" if schedule["until"] else ""
    )


def _next(schedule: Mapping[str, Any], most: int) -> str:
    if schedule["next"] is None:
        return "A worker has yet to work out its times."
    return f"Next: {', '.join(schedule['next'][:most]) or 'none'}."
