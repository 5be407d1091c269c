"""`tellwell import`: adds or updates recipients from a CSV file."""

from collections.abc import Collection

from cli import files, output
from cli.actor import current_actor
from cli.recipient_file import read_recipients, shared_chats
from cli.runtime import session
from db import calls
from db.bulk import bulk_transaction


def import_recipients(file: str, *, ignore: Collection[str], as_json: bool) -> None:
    actor = current_actor()
    with files.problems_of(file):
        rows = read_recipients(files.read_text(file), ignore=ignore)
        with session() as (_, conn), bulk_transaction(conn), files.progress(rows, "Importing") as tracked:
            for row in tracked:
                try:
                    calls.change_recipient(conn, row.id, row.fields, actor=actor)
                except calls.Refusal as refusal:
                    raise files.BadFile(f"line {row.line}: {refusal}") from None
    bare = [row.line for row in rows if not row.fields]
    if 0 < len(bare) < len(rows):
        # A spreadsheet exports a note under the table just like this.
        output.warn(f"Only an id was given in {output.counted(len(bare), 'row')}, last on line {bare[-1]}.")
    if warnings := shared_chats(rows):
        output.warn("\n".join(warnings))
    if as_json:
        output.say_json({"imported": len(rows)} | ({"warnings": warnings} if warnings else {}))
    else:
        output.say(f"Imported {output.counted(len(rows), 'recipient')}.")
