"""`tellwell import`: adds or updates recipients from a CSV file."""

import json
from collections.abc import Collection

import psycopg

from cli import files, output
from cli.actor import current_actor
from cli.recipient_file import read_recipients, shared_chats
from cli.runtime import session
from db import calls
from db.bulk import bulk_transaction
from db.importing import Imported, changes_since, last_change, store

_MOST_LINES_NAMED = 10


def import_recipients(
    file: str, *, ignore: Collection[str], as_json: bool, override: bool = False, dry_run: bool = False
) -> None:
    actor, changed = current_actor(), {}
    lines: dict[Imported, list[int]] = {outcome: [] for outcome in Imported}
    with files.problems_of(file):
        rows = read_recipients(files.read_text(file), ignore=ignore)
        with session() as (_, conn), bulk_transaction(conn), files.progress(rows, "Importing") as tracked:
            since = last_change(conn)
            for row in tracked:
                try:
                    lines[store(conn, row.id, row.fields, actor=actor, override=override)].append(row.line)
                except calls.Refusal as refusal:
                    raise files.BadFile(f"line {row.line}: {refusal}") from None
            if dry_run:
                changed = changes_since(conn, since, [row.id for row in rows], actor=actor)
                raise psycopg.Rollback
    bare = [row.line for row in rows if not row.fields]
    if 0 < len(bare) < len(rows):
        # A spreadsheet exports a note under the table just like this.
        output.warn(f"Only an id was given in {output.counted(len(bare), 'row')}, last on line {bare[-1]}.")
    if warnings := shared_chats(rows):
        output.warn("\n".join(warnings))
    kept = {"kept_their_no": lines[Imported.IN_PART], "stayed_erased": lines[Imported.STAYS_ERASED]}
    imported = len(rows) - len(lines[Imported.STAYS_ERASED])
    if as_json:
        notes = {name: len(found) for name, found in kept.items()} | {"warnings": warnings}
        trial: calls.Json = {"dry_run": True, "changes": changed} if dry_run else {}
        output.say_json({"imported": imported} | {name: note for name, note in notes.items() if note} | trial)
        return
    if dry_run:
        for recipient, fields in changed.items():
            output.say(f"{recipient}: {'; '.join(_described(*each) for each in sorted(fields.items()))}")
        count = output.counted(imported, "recipient")
        output.say(f"This would import {count}, and change the settings of {len(changed):,}. Nothing was stored.")
    else:
        output.say(f"Imported {output.counted(imported, 'recipient')}.")
    _report(lines[Imported.IN_PART], "kept an unlinked address, an off, a withheld permission or a mute")
    _report(lines[Imported.STAYS_ERASED], "had been erased, and stayed so")
    if any(kept.values()):
        output.say("If these people have since said yes, import the file again with --override.")


def _described(field: str, change: calls.Json) -> str:
    old, new = (json.dumps(change.get(side), ensure_ascii=False) for side in ("from", "to"))
    return f"{field} {old} -> {new}"


def _report(lines: list[int], what: str) -> None:
    if lines:
        named = ", ".join(map(str, lines[:_MOST_LINES_NAMED])) + (", …" if len(lines) > _MOST_LINES_NAMED else "")
        output.say(f"{output.counted(len(lines), 'recipient')} {what} (line{'s' * (len(lines) > 1)} {named}).")
