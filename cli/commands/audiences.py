"""`tellwell audiences`: named sets of recipients. Each command imports its work when it runs."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import typer

from cli import exits, output
from cli.actor import current_actor
from cli.options import AsJson, Yes, one_id_each
from cli.pages import all_items

app = typer.Typer(help="List, create and delete audiences, and change their members.", no_args_is_help=True)
members = typer.Typer(help="List, add, remove or set an audience's members.", no_args_is_help=True)
app.add_typer(members, name="members")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The audience's name.")]
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Recipients' ids.", callback=one_id_each)]
IdFile = Annotated[str | None, typer.Option(help="An id on each line, or CSV with an id column. - is standard input.")]


@app.command("list")
def list_audiences(as_json: AsJson = False) -> None:
    """List the audiences, with their sizes."""
    from cli.runtime import session
    from db.steps import audiences

    with session() as (_, conn):
        found = list(all_items(partial(audiences.page, conn)))
    lines = list(map(_line, found)) or ["There is no audience yet. Create one with `tellwell audiences put NAME`."]
    output.report({"items": found}, lines, as_json=as_json)


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show an audience's size, and the link that joins a public one."""
    from cli.runtime import session
    from db.steps import audiences

    with session() as (_, conn):
        audience = audiences.get(conn, name)
    output.report(audience, [_line(audience)], as_json=as_json)


@app.command()
def put(
    name: Name,
    label: Annotated[str | None, typer.Option(help="What people see it called.")] = None,
    public: Annotated[bool | None, typer.Option("--public/--private", help="Whether anyone may join it.")] = None,
    bot: Annotated[str | None, typer.Option(help="The bot through which people join.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create or change an audience. What is left out stays as it is."""
    from cli.runtime import session
    from db.delivery.history import audit
    from db.steps import audiences

    with session() as (_, conn), conn.transaction():
        audience = audiences.put(conn, name, {"label": label, "public": public, "bot": bot})
        audit(conn, current_actor(), "put_audience", name=name)
    output.report(audience, [_line(audience)], as_json=as_json)


@app.command()
def delete(name: Name, yes: Yes = False) -> None:
    """Delete an audience and its list of members."""
    from cli.runtime import session
    from db.delivery.history import audit
    from db.steps import audiences

    with session() as (_, conn):
        size = output.counted(audiences.get(conn, name)["size"], "member")
        if not yes:
            typer.confirm(f"Its list of {size}, and of those who left, will be gone for good. Go on?", abort=True)
        with conn.transaction():
            audiences.delete(conn, name)
            audit(conn, current_actor(), "delete_audience", name=name)
    output.say(f"Deleted the audience {name}.")


@members.command("list")
def list_members(
    name: Name, as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object on each line.")] = False
) -> None:
    """Print the members' ids, one on each line."""
    from cli.runtime import session
    from db.steps import audiences

    with session() as (_, conn):
        for member in all_items(partial(audiences.members, conn, name)):
            output.say(json.dumps(member) if as_json else member["id"])


def _add_change(verb: str, about: str) -> None:
    @members.command(verb, help=about)
    def change(name: Name, ids: Ids = None, file: IdFile = None, as_json: AsJson = False) -> None:
        from cli.runtime import session
        from db.delivery.history import audit
        from db.steps import audiences

        # With none, `set` would empty the audience whenever the command that lists them has failed.
        if not (given := [*(ids or ()), *(_read_ids(file) if file else ())]):
            raise exits.Stop("Give at least one id, as an argument or in --file.", exits.WRONG_USAGE)
        with session() as (_, conn), conn.transaction():
            changed = audiences.change_members(conn, name, {verb: given})
            audit(
                conn,
                current_actor(),
                "change_members",
                name=name,
                added=changed["added"],
                removed=changed["removed"],
            )
        size = output.counted(changed["size"], "member")
        lines = [f"Added {changed['added']:,} and removed {changed['removed']:,}. The audience {name} has {size}."]
        if changed["left"]:
            lines.append(f"{changed['left']:,} had left it by themselves, and stay out.")
        output.report(changed, lines, as_json=as_json)


_add_change("add", "Add members. Someone who has left by themselves stays out.")
_add_change("remove", "Remove members.")
_add_change("set", "Make these the only members. Someone who has left by themselves stays out.")


def _read_ids(file: str) -> list[str]:
    from cli.files import source
    from cli.files.id_file import read_ids

    with source.problems_of(file):
        return read_ids(source.read_text(file))


def _line(audience: Mapping[str, Any]) -> str:
    access = "private"
    if audience["public"]:
        access = f"public, {audience['url'] or 'with no link until a worker has reached Telegram'}"
    label = f" ({audience['label']})" if audience["label"] != audience["name"] else ""
    return f"{audience['name']}{label}: {output.counted(audience['size'], 'member')}, {access}"
