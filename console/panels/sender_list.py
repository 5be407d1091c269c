"""A page of senders, those in trouble first, so that a thousand take no longer to draw than ten."""

from collections.abc import Callable, Iterable

from console import lists
from domain.health import Snapshot, problems
from domain.health.facts import SenderHealth

SIZE = 10


def ranks(seen: Snapshot) -> Callable[[str], int]:
    """Gives each name its place: the gravest problem first, and those with none last."""
    troubled = list(dict.fromkeys(each.sender for each in problems(seen) if each.sender))
    places = {name: place for place, name in enumerate(troubled)}
    return lambda name: places.get(name, len(places))


def matches(typed: str, name: str, username: str | None) -> bool:
    return typed.lower() in f"{name} @{username or ''}".lower()


def _username(sender: SenderHealth) -> str | None:
    return sender.credential.username if sender.credential else None


def paged(name: str, seen: Snapshot, draw: Callable[[list[SenderHealth]], None]) -> list[SenderHealth]:
    """Draws one page and gives its senders."""
    typed = lists.search_box(name, f"Find one of {len(seen.senders):,} senders") if len(seen.senders) > SIZE else ""
    rank = ranks(seen)
    found = [each for each in seen.senders if matches(typed, each.name, _username(each))]
    if len(found) > SIZE:
        # While all sending is paused, those that have something to send matter most.
        found.sort(key=lambda each: (rank(each.name), not (seen.paused_at and (each.due_since or each.chat_queue))))

    def senders(rows: Iterable[dict[str, SenderHealth]]) -> list[SenderHealth]:
        return [row["item"] for row in rows]

    when_empty = f"No sender's name or username has “{typed}”."
    return senders(lists.paged(name, typed, lists.slices(found, SIZE), lambda rows: draw(senders(rows)), when_empty))
