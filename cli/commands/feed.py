"""`tellwell feed`: posts what a poller sees, or shows a subject's record."""

from cli import output
from cli.files import source
from cli.files.json_file import read_entries
from cli.runtime import session
from db.core import calls
from db.core.calls import Json
from db.monitoring import workers
from domain.delivery.explanations import explain
from domain.states import Reason, State


def post(file: str, *, retry_held: bool, as_json: bool) -> None:
    with source.problems_of(file):
        entries = read_entries(source.read_text(file))
        if len(entries) != 1 or not isinstance(entries[0].value, dict):
            raise source.BadFile("must hold one JSON object, with subject, recipients and items")
        body = entries[0].value | ({"retry_held": True} if retry_held else {})
        with session() as (_, conn):
            try:
                record = calls.post_feed(conn, body)
            except calls.Refusal as refusal:
                raise source.BadFile(str(refusal)) from None
            if record["queued"] and not workers.alive(conn):
                output.warn_of_no_worker()
    output.report(
        record, [f"Queued {output.counted(len(record['queued']), 'message')}.", *_lines(record)], as_json=as_json
    )


def show(subject: str, *, as_json: bool) -> None:
    with session() as (_, conn):
        record = calls.get_feed(conn, subject)
    output.report(record, _lines(record), as_json=as_json)


def _lines(record: Json) -> list[str]:
    delivered = [
        f"  Delivered {signature} to {recipient} at {at}"
        for signature, got in record["delivered"].items()
        for recipient, at in got.items()
    ]
    undelivered = [
        f"  {'Held' if each['held'] else 'Undelivered'} {each['signature']} to {each['recipient']} "
        f"(notification {each['id']}). {explain(State(each['state']), Reason(each['reason']))}"
        for each in record["undelivered"]
    ]
    attempts = output.counted(record["attempts"], "attempt")
    lines = [f"{record['subject']}: {len(delivered):,} delivered, {len(undelivered):,} undelivered, {attempts}."]
    if record["held_since"]:
        lines.append(f"Something has been waiting since {record['held_since']}.")
    return [*lines, *delivered, *undelivered]
