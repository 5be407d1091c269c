"""A bot's webhook, and which of its updates may be posted now."""

import ipaddress
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sandbox.errors import BadRequest
from sandbox.records import Json

MAX_CONNECTIONS = 40
MAX_SECRET = 256
MAX_DELAY_SECONDS = 60


@dataclass(slots=True)
class Lane:
    """Updates that are posted one after another. One that fails holds up only its own lane."""

    is_busy: bool = False
    failures: int = 0
    not_before: float = 0


@dataclass(slots=True, eq=False)
class Webhook:
    url: str
    secret: str = field(repr=False)
    max_connections: int
    last_error: Json = field(default_factory=dict)
    lanes: dict[Hashable, Lane] = field(default_factory=dict)

    def take_due(self, pending: Iterable[Json], now: float) -> list[Json]:
        room = self.max_connections - sum(lane.is_busy for lane in self.lanes.values())
        due: list[Json] = []
        for update in pending:
            if len(due) >= room:
                break
            lane = self.lanes.setdefault(_lane_of(update), Lane())
            if not lane.is_busy and lane.not_before <= now:
                lane.is_busy = True
                due.append(update)
        return due

    def record(self, update: Json, error: str | None, now: float) -> None:
        failures = self.lanes.pop(_lane_of(update)).failures
        if error is not None:
            self.last_error = {"last_error_date": int(now), "last_error_message": error}
            delay = min(2**failures, MAX_DELAY_SECONDS) if failures else 0
            self.lanes[_lane_of(update)] = Lane(failures=failures + 1, not_before=now + delay)


def checked_webhook(url: str, secret: str, max_connections: int) -> Webhook:
    try:
        parts = urlsplit(url)
        is_valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if "://" in url and not is_valid:
        raise BadRequest("invalid webhook URL specified")
    if not (url.lower().startswith("https://") or (url.lower().startswith("http://") and is_loopback(url))):
        raise BadRequest("bad webhook: An HTTPS URL must be provided for webhook")
    if len(secret) > MAX_SECRET:
        raise BadRequest("secret token is too long")
    if not re.fullmatch("[A-Za-z0-9_-]*", secret):
        raise BadRequest("secret token contains unallowed characters")
    return Webhook(url, secret, min(max(max_connections or MAX_CONNECTIONS, 1), 100))


def is_loopback(url: str) -> bool:
    # The whole authority, so that no client can read another host out of it.
    match = re.match(r"https?://(localhost|[0-9][0-9.]*|\[::1\])(:[0-9]+)?([/?#]|$)", url, re.IGNORECASE)
    try:
        return bool(match and (not match[1][0].isdigit() or ipaddress.IPv4Address(match[1]).is_loopback))
    except ValueError:
        return False


def _lane_of(update: Json) -> Hashable:
    """Presses by who pressed, and all else by its type and chat."""
    kind = next((key for key in update if key != "update_id"), "")
    node = update.get(kind)
    for key in ("from" if kind == "callback_query" else "chat", "id"):
        node = node.get(key) if isinstance(node, dict) else None
    return kind, str(node)
