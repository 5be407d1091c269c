"""`tellwell publish`: publishes the events in a file."""

from collections.abc import Iterable, Iterator, Sequence

from cli import output
from cli.files import source
from cli.files.json_file import Entry, read_entries
from cli.runtime import session
from db.core import calls
from db.core.bulk import bulk_transaction
from db.core.calls import Json
from db.core.connection import Conn
from db.monitoring import workers
from domain.content import json_size

_MOST_LISTED = 20


def publish(file: str, *, as_json: bool) -> None:
    published: list[Json] = []
    with source.problems_of(file):
        entries = read_entries(source.read_text(file))
        with session() as (_, conn):
            with bulk_transaction(conn), source.progress(entries, "Publishing") as tracked:
                for batch in _batches(tracked):
                    published += _publish(conn, batch, first_number=len(published) + 1)
            if any(event["created"] for event in published) and not workers.alive(conn):
                output.warn_of_no_worker()
    output.report({"events": published}, _summary(published), as_json=as_json)


def _batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    notifications = characters = 0
    for entry in entries:
        count = _people_in(entry.value)
        if batch and (
            len(batch) == calls.MOST_EVENTS
            or notifications + count > calls.MOST_NOTIFICATIONS
            or characters + entry.length > json_size.SAFE_LENGTH
        ):
            yield batch
            batch, notifications, characters = [], 0, 0
        batch.append(entry)
        notifications += count
        characters += entry.length
    if batch:
        yield batch


def _people_in(event: object) -> int:
    """As a batch's limit counts them. What has another shape is refused later."""
    if not isinstance(event, dict):
        return 0
    steps = event["then"] if isinstance(event.get("then"), list) else []
    lists = [event.get("except"), *(each.get("recipients") for each in [event, *steps] if isinstance(each, dict))]
    return sum(len(each) for each in lists if isinstance(each, list))


def _publish(conn: Conn, batch: Sequence[Entry], *, first_number: int) -> list[Json]:
    try:
        events: list[Json] = calls.publish_many(conn, [entry.value for entry in batch])["events"]
    except calls.Refusal as refusal:
        place, _, field = refusal.field.removeprefix("events[").partition("]")
        # A list may be all on one line.
        where = f"line {batch[int(place)].line} (event {first_number + int(place)})"
        raise source.BadFile(f"{where}: {field.removeprefix('.') or 'body'}: {refusal.problem}") from None
    return events


def _summary(published: Sequence[Json]) -> list[str]:
    new = [event for event in published if event["created"]]
    made = [(event["key"], each) for event in new for each in event["notifications"]]
    lines = [f"Published {output.counted(len(new), 'event')}, with {output.counted(len(made), 'notification')}."]
    if repeats := len(published) - len(new):
        lines.append(f"Skipped {output.counted(repeats, 'event')} published before.")
    if len(made) <= _MOST_LISTED:
        lines += [f"  Notification {each['id']} to {each['recipient']} ({key})" for key, each in made]
    listed = new if len(new) <= _MOST_LISTED else [event for event in new if "shortfall" in event]
    return [*lines, *(line for event in listed for line in output.outlook_lines(event))]
