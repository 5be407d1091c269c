"""The CPU that one call costs with its sending, in all processes and PostgreSQL, from callers who each wait."""

import asyncio
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import aiohttp

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, cpu_seconds, until
from benchmarks.stub import TOKEN, Stub
from benchmarks.tools.alertmanager import free_port
from db.core.connection import connect

_CALLERS, _WARM_UP = 16, 400
_KEY = "the-key-of-the-benchmark-and-of-nothing-else"
_Request = Callable[[int], tuple[str, dict[str, Any]]]


def _event(chat: int) -> tuple[str, dict[str, Any]]:
    return "/events", load.event(range(chat, chat + 1))


def _message(chat: int) -> tuple[str, dict[str, Any]]:
    return f"/bot{TOKEN}/sendMessage", {"chat_id": chat, "text": f"Hello, {chat}"}


def cost(rig: Rig, plan: Plan) -> Samples:
    samples: Samples = {}
    for whose, each in rig.beside_the_release().items():
        samples |= {label + whose: values for label, values in _cost(each, plan).items()}
    return dict(sorted(samples.items()))


def _cost(rig: Rig, plan: Plan) -> Samples:
    size, chats, samples = plan.size(500), count(1), Samples()
    ports = {"api_port": free_port(), "gateway_port": free_port()}
    with connect(rig.url) as conn, Stub() as stub:
        load.link_people(conn, 2 * (_WARM_UP + plan.rounds * size))
        settings = {"bot_token": TOKEN, "telegram_url": stub.url, "rate_per_second": load.PACING_LIFTED} | ports
        roles = {role: rig.start("cli", role, api_key=_KEY, **settings) for role in ("api", "gateway", "worker")}

        def milliseconds(role: str, request: _Request, calls: int) -> dict[str, float]:
            pids = {"the server": roles[role].pid, "the worker": roles["worker"].pid, "PostgreSQL": rig.postmaster}
            before, due = {name: cpu_seconds(pid) for name, pid in pids.items()}, len(stub.arrivals) + calls
            asyncio.run(_call(ports[f"{role}_port"], (request(next(chats)) for _ in range(calls))))
            until(lambda: len(stub.arrivals) >= due, timeout=120)
            load.wait_until_recorded(conn, 0, due)
            parts = {f", of it {name}": (cpu_seconds(pid) - before[name]) * 1000 / calls for name, pid in pids.items()}
            return {"": sum(parts.values())} | parts

        try:
            roles["worker"].wait_until_it_says("The worker is running")
            roles["gateway"].wait_until_it_says("The gateway is listening")
            for role, request in (("api", _event), ("gateway", _message)):
                milliseconds(role, request, _WARM_UP)
                for _ in range(plan.rounds):
                    for part, value in milliseconds(role, request, size).items():
                        samples.setdefault(f"ms of CPU for a call to the {role}{part}", []).append(value)
            stub.require_one_each(next(chats) - 1)
        finally:
            rig.stop_all()
    return samples


async def _call(port: int, requests: Iterator[tuple[str, dict[str, Any]]]) -> None:
    async def caller(http: aiohttp.ClientSession) -> None:
        for path, body in requests:
            async with http.post(f"http://127.0.0.1:{port}{path}", json=body, raise_for_status=True) as response:
                await response.read()

    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {_KEY}"}) as http:
        await asyncio.gather(*(caller(http) for _ in range(_CALLERS)))
