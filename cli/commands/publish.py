"""`tellwell publish`: publishes the events in a file."""

from collections.abc import Iterable, Iterator, Sequence

from cli import output
from cli.files import source
from cli.files.json_file import Entry, read_entries
from cli.runtime import session
from cli.send.preview import previewer_of
from db.content import previews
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


def preview(file: str, *, locale: str | None, timezone: str | None, as_json: bool) -> None:
    shown: list[Json] = []
    with source.problems_of(file):
        entries = read_entries(source.read_text(file))
        with session() as (installation, conn), conn.transaction(force_rollback=True), bulk_transaction(conn):
            previewer = previewer_of(installation.settings)
            person = previews.reader(conn, locale=locale, timezone=timezone)
            for batch in _batches(entries):
                for entry, published in zip(batch, _publish(conn, batch, first_number=len(shown) + 1), strict=True):
                    try:
                        shown.append(previews.of_published(conn, previewer, published, person))
                    except calls.Refusal as refusal:
                        raise source.BadFile(f"line {entry.line} (event {len(shown) + 1}): {refusal}") from None
    lines = [line for each in shown for line in _preview_lines(each)]
    ending = f"Checked {output.counted(len(shown), 'event')}. Nothing was stored."
    output.report({"previews": shown}, [*lines, ending], as_json=as_json)


def _preview_lines(shown: Json) -> Iterator[str]:
    repeat = ", published before" * shown["is_repeat"]
    unsent = f", would not be sent ({shown['not_sending']})" if shown["not_sending"] else ""
    steps = [(f"{shown['key']}{repeat}{unsent}", shown)]
    steps += [(f"{shown['key']}, follow-up {each['step']}", each) for each in shown["then"]]
    for heading, step in steps:
        yield f"{heading}:"
        for message in step["messages"]:
            yield from (f"  {line}".rstrip() for line in _message_lines(message))
            yield ""


def _message_lines(message: Json) -> Iterator[str]:
    if message["subject"]:
        yield f"Subject: {message['subject']}"
    if place := message["location"]:
        yield f"(location {place['latitude']}, {place['longitude']})"
    yield from (f"({each['type']} {each['name'] or each['url']})" for each in message["attachments"])
    if message["document"] is not None:
        yield "(the whole text, as a document)"
    yield from message["text"].splitlines()
    for row in message["buttons"]:
        yield " ".join(f"[{' '.join(filter(None, (each['label'], each['url'], each['web_app'])))}]" for each in row)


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
