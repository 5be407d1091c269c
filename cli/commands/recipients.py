"""`tellwell recipients`, `export` and `erase`."""

import json
from functools import partial

from pydantic_core import from_json, to_json

from cli import output
from cli.actor import current_actor
from cli.pages import all_items
from cli.runtime import session
from db.core import calls
from db.core.calls import Json
from db.recipients import erasure


def list_recipients(prefix: str, *, as_json: bool) -> None:
    with session() as (_, conn):
        for recipient in all_items(partial(calls.list_recipients, conn, prefix)):
            output.say(json.dumps(recipient) if as_json else _line(recipient))


def export(recipient: str) -> None:
    with session() as (_, conn):
        document = erasure.export(conn, recipient, actor=current_actor())
    # Python's own encoder takes longer to indent a long export than the database takes to gather it.
    output.write(to_json(from_json(document), indent=2, ensure_ascii=True).decode())


def erase(recipient: str) -> None:
    with session() as (_, conn):
        erasure.erase(conn, recipient, actor=current_actor())
    output.say(f"Erased {recipient}.")


def _line(recipient: Json) -> str:
    endpoints = ", ".join(f"{each['sender']} {each['address']} {each['access']}" for each in recipient["endpoints"])
    settings = (recipient[field] for field in ("id", "preference", "locale", "timezone"))
    return "\t".join([*settings, endpoints or "unlinked"])
