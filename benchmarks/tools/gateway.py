"""What the gateway adds to a send, and what many waiting callers cost."""

import asyncio
import itertools
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median, quantiles

import aiohttp

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Process, Rig
from benchmarks.stub import TOKEN, Stub
from benchmarks.tools.alertmanager import free_port
from db.core.connection import connect, scalar
from db.keys import stored_keys

_CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


@contextmanager
def _running(rig: Rig, stub: Stub, **settings: object) -> Iterator[tuple[str, Process]]:
    port = free_port()
    rig.reset()
    gateway = rig.start("cli", "gateway", bot_token=TOKEN, telegram_url=stub.url, gateway_port=port, **settings)
    gateway.wait_until_it_says("The gateway is listening")
    try:
        yield f"http://127.0.0.1:{port}", gateway
    finally:
        rig.stop_all()


async def _send(http: aiohttp.ClientSession, url: str, chat: int, token: str = TOKEN) -> float:
    """Milliseconds until Telegram's own answer."""
    began = time.perf_counter()
    async with http.post(f"{url}/bot{token}/sendMessage", data={"chat_id": chat, "text": "Hello"}) as response:
        if (await response.json())["result"]["message_id"] != 1:
            raise AssertionError("a caller did not get Telegram's answer")
    return (time.perf_counter() - began) * 1000


def idle(rig: Rig, plan: Plan) -> Samples:
    """Sends with the real token and under a key take turns. Each is set against a direct send just after it."""

    async def added(url: str, direct: str, tokens: dict[str, str]) -> dict[str, list[float]]:
        rng, chats = random.Random(1), itertools.count(1)
        differences: dict[str, list[float]] = {label: [] for label in tokens}
        async with aiohttp.ClientSession() as http:
            for _, label in itertools.product(range(plan.size(300)), tokens):
                await asyncio.sleep(rng.uniform(0.04, 0.1))
                chat = next(chats)
                differences[label].append(await _send(http, url, chat, tokens[label]) - await _send(http, direct, chat))
        return differences

    with Stub() as stub, _running(rig, stub) as (url, _), load.workers(rig, stub.url):
        with connect(rig.url) as conn:
            key = stored_keys.add(conn, {"name": "tool", "scopes": ["send"], "kind": "reminder"}, None, actor="bench")
        measured = asyncio.run(added(url, stub.url, {"": TOKEN, " under a key": key["bot_token"]}))
    samples: Samples = {}
    for label, figures in measured.items():
        samples[f"ms added{label}, median"] = [median(figures)]
        samples[f"ms added{label}, 99th percentile"] = [quantiles(figures, n=100, method="inclusive")[98]]
    return samples


def crowd(rig: Rig, plan: Plan) -> Samples:
    """All wait at once, since the worker starts only when each call has been stored."""
    count = plan.size(500)

    async def call(url: str, stub: Stub) -> tuple[int, float]:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            callers = asyncio.gather(*(_send(http, url, chat) for chat in range(1, count + 1)))
            began = time.perf_counter()
            with connect(rig.url) as conn:
                while scalar(conn, "SELECT count(*) FROM tellwell.gateway_calls") < count:
                    await asyncio.sleep(0.05)
                stored_in, connections = time.perf_counter() - began, scalar(conn, _CONNECTIONS)
            rig.start("cli", "worker", bot_token=TOKEN, telegram_url=stub.url)
            await callers
        return connections, stored_in

    with Stub() as stub, _running(rig, stub, gateway_wait=120) as (url, gateway):
        connections, seconds = asyncio.run(call(url, stub))
        stub.require_one_each(count)
        memory = gateway.peak_megabytes()
    return {
        f"database connections, {count} waiting": [connections],
        "s to store them": [seconds],
        "MB, the gateway": [memory],
    }
