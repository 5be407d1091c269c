"""What a message in another tool's format costs, beside a `POST /events` that says the same."""

import asyncio
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import aiohttp

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, cpu_seconds
from benchmarks.stub import TOKEN, Stub
from benchmarks.tools.alertmanager import free_port
from db.core.connection import connect, scalar
from db.keys import stored_keys

_CALLERS, _WARM_UP = 16, 200
_BASE = "POST /events"
_TITLE, _TEXT, _URL = (
    "Backup failed",
    "The disk of nas-2 is **97% full**, so nothing was written.",
    "https://example.org/log",
)
_BLOCKS = [
    {"type": "header", "text": {"type": "plain_text", "text": _TITLE}},
    {"type": "section", "text": {"type": "mrkdwn", "text": _TEXT.replace("**", "*")}},
    {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Log"}, "url": _URL}]},
]
_EXTRAS = {"client::display": {"contentType": "text/markdown"}, "client::notification": {"click": {"url": _URL}}}
_DATA = {"text": f"**{_TITLE}**\n{_TEXT}", "format": "markdown"}
_ALERT = {"status": "firing", "labels": {"alertname": _TITLE}, "annotations": {"summary": _TEXT}, "generatorURL": _URL}
# Each gives a path, in which {} stands for the key, and a body.
_REQUESTS: dict[str, Callable[[], tuple[str, Any]]] = {
    _BASE: lambda: ("/events", {"key": str(uuid.uuid4()), "kind": "message", "data": _DATA, "action": {"url": _URL}}),
    "ntfy": lambda: ("/", {"topic": "a", "title": _TITLE, "message": _TEXT, "markdown": True, "click": _URL}),
    "Slack": lambda: ("/hooks/{}", {"text": _TITLE, "blocks": _BLOCKS}),
    "Gotify": lambda: ("/message", {"title": _TITLE, "message": _TEXT, "extras": _EXTRAS}),
    "Apprise": lambda: ("/notify", {"title": _TITLE, "body": _TEXT, "format": "markdown"}),
    "any JSON": lambda: ("/in/{}", _DATA),
    "a new alert": lambda: ("/alerts", {"alerts": [_ALERT | {"fingerprint": uuid.uuid4().hex}]}),
}


def cost(rig: Rig, plan: Plan) -> Samples:
    """No worker runs, since sending costs the same for all and would hide a difference."""
    rig.reset()
    size, samples = plan.size(1000), Samples()
    ports = {"api_port": free_port(), "gateway_port": free_port()}
    with connect(rig.url) as conn, Stub() as stub:
        load.link_people(conn, 1)
        key = stored_keys.add(conn, {"name": "tool", "scopes": ["send"], "recipients": ["p1"]}, None, actor="bench")
        settings = {"bot_token": TOKEN, "telegram_url": stub.url} | ports
        roles = {role: rig.start("cli", role, **settings) for role in ("api", "gateway")}

        def milliseconds(name: str, calls: int) -> float:
            role, stored = "api" if name == _BASE else "gateway", "SELECT count(*) FROM tellwell.events"
            pids, due = (roles[role].pid, rig.postmaster), scalar(conn, stored) + calls
            before = sum(map(cpu_seconds, pids))
            asyncio.run(_call(ports[f"{role}_port"], key["secret"], (_REQUESTS[name]() for _ in range(calls))))
            used = sum(map(cpu_seconds, pids)) - before
            if scalar(conn, stored) != due:
                raise AssertionError(f"not every call of {name} stored an event")
            return used * 1000 / calls

        try:
            roles["gateway"].wait_until_it_says("The gateway is listening")
            for name in _REQUESTS:
                milliseconds(name, _WARM_UP)
            for _ in range(plan.rounds):
                costs = {name: milliseconds(name, size) for name in _REQUESTS}
                for name, each in costs.items():
                    samples.setdefault(f"ms of CPU for {name}", []).append(each)
                    if name != _BASE:
                        samples.setdefault(f"times a {_BASE}, {name}", []).append(each / costs[_BASE])
        finally:
            rig.stop_all()
    return dict(sorted(samples.items()))


async def _call(port: int, secret: str, requests: Iterator[tuple[str, Any]]) -> None:
    async def caller(http: aiohttp.ClientSession) -> None:
        for path, body in requests:
            url = f"http://127.0.0.1:{port}{path.format(secret)}"
            async with http.post(url, json=body, raise_for_status=True) as response:
                await response.read()

    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {secret}"}) as http:
        await asyncio.gather(*(caller(http) for _ in range(_CALLERS)))
