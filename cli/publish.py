"""`tellwell publish`: publishes the events in a file."""

from collections.abc import Sequence

from cli import files, output
from cli.json_file import read_entries
from cli.runtime import session
from db import calls, workers
from db.bulk import bulk_transaction
from db.calls import Json

_MOST_LISTED = 20


def publish(file: str, *, as_json: bool) -> None:
    published: list[Json] = []
    with files.problems_of(file):
        entries = read_entries(files.read_text(file))
        with session() as (_, conn):
            with bulk_transaction(conn), files.progress(entries, "Publishing") as tracked:
                for number, entry in enumerate(tracked, start=1):
                    try:
                        published.append(calls.publish(conn, entry.value))
                    except calls.Refusal as refusal:
                        # A list may be all on one line.
                        raise files.BadFile(f"line {entry.line} (event {number}): {refusal}") from None
            if any(event["created"] for event in published) and not workers.alive(conn):
                output.warn_of_no_worker()
    if as_json:
        output.say_json({"events": published})
    else:
        output.say("\n".join(_summary(published)))


def _summary(published: Sequence[Json]) -> list[str]:
    new = [event for event in published if event["created"]]
    made = [(event["key"], each) for event in new for each in event["notifications"]]
    lines = [f"Published {output.counted(len(new), 'event')}, with {output.counted(len(made), 'notification')}."]
    if repeats := len(published) - len(new):
        lines.append(f"Skipped {output.counted(repeats, 'event')} published before.")
    if len(made) <= _MOST_LISTED:
        lines += [f"  Notification {each['id']} to {each['recipient']} ({key})" for key, each in made]
    return lines
