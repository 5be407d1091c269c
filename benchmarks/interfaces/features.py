"""What is timed. Each feature makes a fresh case of a given size, and nothing that it does on the way is timed."""

import json
import random
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from benchmarks.interfaces.plain import Job
from db.core.connection import Conn
from tellwell_client import Tellwell

PAGE = 1000


@dataclass(frozen=True, slots=True)
class Case:
    """A call of the client's `method`, and the `command` that does the same with `stdin`."""

    method: str | None
    arguments: Mapping[str, Any]
    # The baseline, and how many rows or kilobytes it handles.
    job: Job
    rows: int
    command: Sequence[str] = ()
    stdin: str = field(default="", repr=False)
    # For a command that goes through all the pages.
    command_rows: int | None = None


def _new() -> str:
    return uuid.uuid4().hex


def _people(size: int) -> list[str]:
    return [f"member-{size}-{n}" for n in range(size)]


def _prose(length: int) -> str:
    words = [
        "the",
        "**harbour**",
        "opens",
        "at",
        "nine,",
        "_weather_",
        "permitting;",
        "naïve",
        "café",
        "東京",
        "[map](https://example.com/m)",
    ]
    return " ".join(random.choices(words, k=length // 8 + 1))


def _event(people: Sequence[str], **more: object) -> dict[str, Any]:
    data = {"text": _prose(120), "format": "markdown"}
    return {"key": _new(), "kind": "message", "recipients": list(people), "data": data, **more}


def _events_for(person: str, size: int) -> list[Any]:
    return [_event([person]) for _ in range(size)]


def populate(conn: Conn, tellwell: Tellwell, size: int) -> None:
    """What the features that only read will find."""
    reader = f"reader-{size}"
    for person in _people(size):
        tellwell.update_recipient(person, timezone="Asia/Kolkata", locale="fr", email=f"{person}@example.com")
    tellwell.put_audience(f"club-{size}")
    tellwell.change_members(f"club-{size}", add=_people(size))
    tellwell.publish(**_event(_people(size), key=f"news-{size}"))
    tellwell.publish_many(_events_for(reader, size))
    for n in range(min(size, PAGE)):
        event: Any = {"kind": "message", "recipients": [reader], "data": {"text": "Water the plants"}}
        tellwell.put_schedule(f"plants-{size}-{n}", cron=f"{n % 60} 8 * * mon", timezone="Europe/Oslo", event=event)
    conn.execute(
        """
        INSERT INTO tellwell.received_messages (recipient_id, sender, chat_id, message_ids, at, text)
        SELECT %s, 'default', 7, ARRAY[n], now(), 'Is there a seat left? ' || n FROM generate_series(1, %s) AS n
        """,
        [reader, size],
    )


def _publishing(event: Mapping[str, Any], rows: int) -> Case:
    return Case("publish", event, "insert", rows, ["publish", "-"], json.dumps(event))


def _publish_text(_: Tellwell, size: int) -> Case:
    return _publishing(_event([_new()]) | {"data": {"text": _prose(size)}}, 1)


def _publish_many(_: Tellwell, size: int) -> Case:
    events = [_event([person]) for person in _people(size)]
    return Case("publish_many", {"events": events}, "insert", size, ["publish", "-"], json.dumps(events))


def _update(tellwell: Tellwell, size: int) -> Case:
    series = _new()
    tellwell.publish(**_event(_people(size), series=series))
    return _publishing(_event(_people(size), series=series, replace=True), size)


def _preview(_: Tellwell, size: int) -> Case:
    event = _event([_new()]) | {"data": {"text": _prose(size), "format": "markdown"}}
    return Case("preview", event, "insert", 1, ["publish", "--dry-run", "-"], json.dumps(event))


def _file(_: Tellwell, size: int) -> Case:
    return Case("put_file", {"content": random.randbytes(1000 * size), "name": "scan.pdf"}, "file", size)


def _feed(_: Tellwell, size: int) -> Case:
    now = datetime.now(UTC).isoformat()
    items = [{"kind": "comment", "id": n, "text": _prose(60), "at": now} for n in range(min(size, PAGE))]
    feed = {"subject": _new(), "recipients": [_new()], "items": items}
    return Case("post_feed", feed, "insert", len(items), ["feed", "-"], json.dumps(feed))


def _withdraw(tellwell: Tellwell, size: int) -> Case:
    key = tellwell.publish(**_event(_people(size)))["key"]
    return Case("withdraw", {"key": key}, "count", size, ["event", "withdraw", key])


def _put_recipient(_: Tellwell, size: int) -> Case:
    changes = {"timezone": "Africa/Lagos", "ignored_organizers": _people(size // 10)}
    return Case("update_recipient", {"id": _new(), **changes}, "insert", 1)


def _import(_: Tellwell, size: int) -> Case:
    zones = ("Africa/Lagos", "Europe/Kyiv", "America/Lima", "Asia/Seoul", "Australia/Perth")
    rows = (f"{(id := _new())};{id}@example.com;{random.choice(zones)};{n % 24}:30" for n in range(size))
    return Case(None, {}, "insert", size, ["import", "-"], "\n".join(["id;email;timezone;digest_at", *rows]))


def _add_members(tellwell: Tellwell, size: int) -> Case:
    tellwell.put_audience(name := _new())
    command = ["audiences", "members", "add", name, "--file", "-"]
    return Case(
        "change_members", {"name": name, "add": _people(size)}, "insert", size, command, "\n".join(_people(size))
    )


def _put_schedule(_: Tellwell, size: int) -> Case:
    event = {"kind": "message", "recipients": _people(size), "data": {"text": _prose(120)}}
    when = {"name": f"weekly-{_new()}", "cron": "0 8 * * mon", "timezone": "Europe/Oslo"}
    command = ["schedules", "put", when["name"], "--cron", when["cron"], "--timezone", when["timezone"], "--event", "-"]
    return Case("put_schedule", when | {"event": event}, "insert", size, command, json.dumps(event))


def _with_a_past(tellwell: Tellwell, size: int) -> str:
    tellwell.publish_many(_events_for(person := _new(), size // 5))
    return person


def _mark_read(tellwell: Tellwell, size: int) -> Case:
    return Case("mark_read", {"id": _with_a_past(tellwell, size)}, "insert", size // 5)


def _erase(tellwell: Tellwell, size: int) -> Case:
    person = _with_a_past(tellwell, size)
    return Case("erase_recipient", {"id": person}, "insert", size // 5, ["erase", "--yes", person])


def _page(method: str, size: int, *command: str, **arguments: object) -> Case:
    rows = min(size, PAGE)
    return Case(method, arguments | {"limit": rows}, "select", rows, command, command_rows=size)


Feature = Callable[[Tellwell, int], Case]

# Those that only read come first, so that what they find is the same in every run.
FEATURES: dict[str, Feature] = {
    "get a recipient": lambda _, n: Case("get_recipient", {"id": f"reader-{n}"}, "select", 1),
    "list recipients": lambda _, n: _page(
        "list_recipients", n, "recipients", "--json", f"member-{n}-", prefix=f"member-{n}-"
    ),
    "list members": lambda _, n: _page(
        "list_members", n, "audiences", "members", "list", f"club-{n}", name=f"club-{n}"
    ),
    "list schedules": lambda _, n: _page("list_schedules", n),
    "inbox records": lambda _, n: _page("get_inbox", n, id=f"reader-{n}"),
    "inbox view": lambda _, n: _page("view_inbox", n, id=f"reader-{n}"),
    "count unread": lambda _, n: Case("count_unread", {"id": f"reader-{n}"}, "count", n),
    "list notifications": lambda _, n: _page("list_notifications", n, event_key=f"news-{n}"),
    "one's status": lambda _, n: Case("get_notification", {"id": n}, "select", 1, ["explain", str(n)]),
    "event's status": lambda _, n: Case("get_event", {"key": f"news-{n}"}, "count", n, ["event", "show", f"news-{n}"]),
    "changes": lambda _, n: _page("get_changes", n),
    "replies": lambda _, n: _page("list_messages", n, id=f"reader-{n}"),
    "export": lambda _, n: Case("export_recipient", {"id": f"reader-{n}"}, "select", 2 * n, ["export", f"reader-{n}"]),
    "preview": _preview,
    "publish to one": _publish_text,
    "publish to many": lambda _, n: _publishing(_event(_people(n)), n),
    "to an audience": lambda _, n: _publishing(_event([], audiences=[f"club-{n}"]), 1),
    "publish_many": _publish_many,
    "update": _update,
    "withdraw": _withdraw,
    "feed": _feed,
    "put a file": _file,
    "put a recipient": _put_recipient,
    "import": _import,
    "add members": _add_members,
    "put a schedule": _put_schedule,
    "mark read": _mark_read,
    "erase": _erase,
}
