"""`tellwell staff`: who may use the console. Each command imports its work when it runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cli import exits, output
from cli.actor import current_actor
from cli.options import AsJson

if TYPE_CHECKING:
    from db.core.connection import Conn

app = typer.Typer(help="Say who may use the support console.", no_args_is_help=True)


class RoleName(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


Name = Annotated[str, typer.Argument(help="A name, or the email address that single sign-on gives.")]
_ROLES = "A viewer reads. An operator also retries, reveals content and sends. An admin also manages bots and keys."


@app.command()
def add(
    name: Name,
    role: Annotated[RoleName, typer.Option(help=_ROLES)] = RoleName.VIEWER,
    no_password: Annotated[bool, typer.Option("--no-password", help="For OIDC or a signing-in proxy.")] = False,
) -> None:
    """Add an account. The password is asked for, or read from standard input."""
    from db.support.access import staff

    with _account(name, exists=False) as conn:
        staff.add(conn, name, staff.Role(role), None if no_password else _new_hash(), actor=current_actor())
    output.say(f"Added {staff.folded(name)} as {'a' if role is RoleName.VIEWER else 'an'} {role}.")


@app.command()
def remove(name: Name) -> None:
    """Remove an account. It stops working at once, even in an open page."""
    from db.support.access import staff

    with _account(name, exists=True) as conn:
        staff.remove(conn, name, actor=current_actor())
    output.say(f"Removed {staff.folded(name)}.")


@app.command()
def role(name: Name, role: Annotated[RoleName, typer.Argument(help=_ROLES)]) -> None:
    """Change an account's role."""
    from db.support.access import staff

    with _account(name, exists=True) as conn:
        staff.set_role(conn, name, staff.Role(role), actor=current_actor())
    output.say(f"The role of {staff.folded(name)} is now {role}.")


@app.command()
def password(name: Name) -> None:
    """Set a new password, end the account's sessions and let it try again at once."""
    from db.support.access import staff

    with _account(name, exists=True) as conn:
        staff.set_password(conn, name, _new_hash(), actor=current_actor())
    output.say(f"Set a new password for {staff.folded(name)}.")


@app.command("list")
def list_accounts(as_json: AsJson = False) -> None:
    """List the accounts."""
    from cli.runtime import session
    from db.support.access import staff

    with session() as (_, conn):
        accounts = staff.everyone(conn)
    lines = [f"{each['role']:<9} {each['name']}{'' if each['has_password'] else ' (no password)'}" for each in accounts]
    lines = lines or ["Nobody has an account yet. Add one with `tellwell staff add NAME`."]
    output.report({"accounts": accounts}, lines, as_json=as_json)


@contextmanager
def _account(name: str, *, exists: bool) -> Iterator["Conn"]:
    """Refuses a wrong name in a whole sentence, and before anyone has typed a password for it."""
    from cli.runtime import session
    from db.core.calls import Refusal
    from db.support.access import staff

    known_as = staff.folded(name)
    if exists:
        problem = f"There is no account named {known_as or name!r}. `tellwell staff list` shows the accounts."
    else:
        problem = f"There is already an account named {known_as!r}. Change it with `tellwell staff role` or `password`."
    if not known_as and not exists:
        raise exits.Stop("A name must have 1 to 200 printable characters.", exits.WRONG_USAGE)
    with session() as (_, conn):
        if (staff.named(conn, name) is not None) != exists:
            raise exits.Stop(problem)
        try:
            yield conn
        except Refusal:
            # Someone else added or removed it meanwhile.
            raise exits.Stop(problem) from None


def _new_hash() -> str:
    from console.auth import passwords

    if sys.stdin.isatty():
        chosen: str = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        chosen = sys.stdin.readline(passwords.LONGEST + 3).rstrip("\r\n")
    if not passwords.SHORTEST <= len(chosen) <= passwords.LONGEST:
        limits = f"{passwords.SHORTEST} to {passwords.LONGEST}"
        raise exits.Stop(f"The password must have {limits} characters.", exits.WRONG_USAGE)
    return passwords.hashed(chosen)
