"""Which format a request to the gateway's port is in, and what each format needs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from domain.alerts.heartbeats import Ping
from domain.intake import alerts, any_json, apprise, gotify, ntfy, slack
from domain.intake.event import Json, Publish, Receipt, Withdraw
from domain.intake.request import MIB, Answer, Request
from domain.keys.key import Key

Reading = Publish | Withdraw | alerts.Webhook | Ping


@dataclass(frozen=True, slots=True, kw_only=True)
class Format:
    # Its label in the metrics and the log.
    name: str
    # With 0, the body is not read.
    most_bytes: int = MIB
    takes_multipart: bool = False
    # It sees no body, since none is read for a caller without a key.
    secret: Callable[[Request], str] = lambda request: request.path["key"]
    read: Callable[[Request, Key], Reading]
    accepted: Callable[[Json, Receipt], Answer] = any_json.accepted
    refused: Callable[[int, str], Answer] = any_json.refused


NTFY = Format(
    name="ntfy",
    most_bytes=16 * MIB,
    secret=ntfy.secret,
    read=lambda request, _: ntfy.read(request),
    accepted=ntfy.accepted,
    refused=ntfy.refused,
)
SLACK = Format(
    name="slack",
    takes_multipart=True,
    read=lambda request, _: slack.read(request),
    accepted=slack.accepted,
    refused=slack.refused,
)
GOTIFY = Format(
    name="gotify",
    takes_multipart=True,
    secret=gotify.secret,
    read=lambda request, _: gotify.read(request),
    accepted=gotify.accepted,
    refused=gotify.refused,
)
APPRISE = Format(
    name="apprise",
    most_bytes=16 * MIB,
    takes_multipart=True,
    secret=apprise.secret,
    read=lambda request, _: apprise.read(request),
    accepted=apprise.accepted,
    refused=apprise.refused,
)
ANY_JSON = Format(name="json", takes_multipart=True, read=lambda request, key: any_json.read(request, key.kind))
ALERTS = replace(NTFY, name="alerts", read=lambda request, _: alerts.read(request))
HEARTBEAT = Format(name="heartbeat", most_bytes=0, read=lambda request, _: alerts.ping(request))

_TOPIC, _SEQUENCE = r"/(?P<topic>[\w-]{1,64})", r"/(?P<sequence>[\w-]{1,64})"
# The first that fits counts, so ntfy has the topics that are left.
_ROUTES = [
    (methods.split(), re.compile(f"{path}/?", re.ASCII), format)
    for methods, path, format in (
        ("POST", "/hooks/(?P<key>[^/]*)", SLACK),
        ("POST", "/message", GOTIFY),
        ("POST PUT", "/notify(?:/(?P<key>[^/]+))?", APPRISE),
        ("POST PUT", "/in/(?P<key>[^/]*)", ANY_JSON),
        ("POST PUT", "/(?P<topic>alerts)", ALERTS),
        ("GET HEAD POST", "/ping/(?P<key>[^/]*)/(?P<name>.*)", HEARTBEAT),
        ("POST PUT", f"(?:{_TOPIC}(?:{_SEQUENCE})?)?", NTFY),
        ("GET", f"{_TOPIC}/(?:publish|send|trigger)", NTFY),
        ("PUT", f"{_TOPIC}{_SEQUENCE}/(?P<clear>clear|read)", NTFY),
        ("DELETE", f"{_TOPIC}{_SEQUENCE}", NTFY),
    )
]


def route(method: str, path: str) -> tuple[Format, dict[str, str]] | None:
    """With the named parts of the path."""
    for methods, pattern, format in _ROUTES:
        if method in methods and (found := pattern.fullmatch(path)):
            return format, {name: part for name, part in found.groupdict().items() if part is not None}
    return None
