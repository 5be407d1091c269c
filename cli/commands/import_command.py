"""`tellwell import`: adds or updates recipients from a CSV file."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict

import psycopg

from cli import output
from cli.actor import current_actor
from cli.exits import Stop
from cli.files import source
from cli.files.recipient_file import read_recipients, shared_chats
from cli.files.table import BadRows, Fault
from cli.runtime import collect_seldom, session
from db.core import calls
from db.core.bulk import bulk_transaction
from db.recipients.imports import Outcome, Row, changes_since, last_change, store
from db.steps.imported_members import Filled

_MOST_LINES_NAMED = 10
_MOST_LINES = 2_000_000


def import_recipients(
    file: str,
    *,
    ignore: Collection[str],
    as_json: bool,
    audiences: Sequence[str] = (),
    override: bool = False,
    dry_run: bool = False,
) -> None:
    collect_seldom()
    with source.problems_of(file):
        try:
            rows = read_recipients(_read(file), ignore=ignore)
        except BadRows as bad:
            raise BadRows([*bad.faults, *_further_faults(bad.sound, override=override)]) from None
        outcome, changed = _store(rows, audiences, override=override, dry_run=dry_run)
        if outcome.faults:
            raise BadRows(list(outcome.faults.items()))
    bare = [row.line for row in rows if not row.fields and not row.audiences]
    if 0 < len(bare) < len(rows):
        # A spreadsheet exports a note under the table just like this.
        output.warn(f"Only an id was given in {output.counted(len(bare), 'row')}, last on line {bare[-1]}.")
    if warnings := shared_chats(rows):
        output.warn("\n".join(warnings))
    kept = {"kept_their_no": outcome.kept_their_no, "stayed_erased": outcome.stayed_erased}
    imported = len(rows) - len(outcome.stayed_erased)
    if as_json:
        filled = list(map(asdict, outcome.audiences))
        notes = {name: len(found) for name, found in kept.items()} | {"warnings": warnings, "audiences": filled}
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
    for each in outcome.audiences:
        output.say(_filled_line(each, dry_run=dry_run))
    _report(outcome.kept_their_no, "kept an unlinked address, an off, a withheld permission or a mute")
    _report(outcome.stayed_erased, "had been erased, and stayed so")
    if any(kept.values()):
        output.say("If these people have since said yes, import the file again with --override.")


def _read(file: str) -> str:
    text = source.read_text(file)
    if text.count("\n") + text.count("\r") - text.count("\r\n") > _MOST_LINES:
        raise source.BadFile("has more than 2,000,000 lines, which is the limit. Split it into several files.")
    return text


def _store(
    rows: Sequence[Row], audiences: Sequence[str], *, override: bool, dry_run: bool
) -> tuple[Outcome, dict[str, calls.Json]]:
    """With what a dry run would have changed."""
    actor, changed = current_actor(), {}
    with session() as (_, conn), bulk_transaction(conn), source.busy("Importing"):
        since = last_change(conn)
        outcome = store(conn, rows, actor=actor, override=override, audiences=audiences)
        if dry_run and not outcome.faults:
            changed = changes_since(conn, since, [row.id for row in rows], actor=actor)
        if dry_run or outcome.faults:
            raise psycopg.Rollback
    return outcome, changed


def _further_faults(rows: Sequence[Row], *, override: bool) -> list[Fault]:
    """What only the database can tell. If that cannot be asked, the faults already found still matter most."""
    if not rows:
        return []
    try:
        with session() as (_, conn), bulk_transaction(conn), source.busy("Checking"):
            faults = store(conn, rows, actor=current_actor(), override=override).faults
            raise psycopg.Rollback
    except Stop as stop:
        output.warn(f"The other rows could not be checked. {stop}")
        return []
    return list(faults.items())


def _described(field: str, change: calls.Json) -> str:
    old, new = (json.dumps(change.get(side), ensure_ascii=False) for side in ("from", "to"))
    return f"{field} {old} -> {new}"


def _filled_line(filled: Filled, *, dry_run: bool) -> str:
    audience = f"the {'new, private ' * filled.created}audience {filled.name}"
    line = f"{'This would add' if dry_run else 'Added'} {output.counted(filled.added, 'member')} to {audience}."
    return line + (f" {filled.left:,} had left it by themselves, and stay out." if filled.left else "")


def _report(lines: list[int], what: str) -> None:
    if lines:
        named = ", ".join(map(str, lines[:_MOST_LINES_NAMED])) + (", …" if len(lines) > _MOST_LINES_NAMED else "")
        output.say(f"{output.counted(len(lines), 'recipient')} {what} (line{'s' * (len(lines) > 1)} {named}).")
