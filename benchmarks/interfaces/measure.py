"""Times the features, and prints the table."""

import asyncio
import http.client
import itertools
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any
from urllib.parse import urlencode

import psycopg

from benchmarks import load
from benchmarks.interfaces import plain
from benchmarks.interfaces.features import FEATURES, Case, Feature, populate
from benchmarks.plan import Plan, Samples
from benchmarks.rig import ROOT, Rig, until
from benchmarks.stub import TOKEN, Stub
from benchmarks.tools.alertmanager import free_port
from db.core.connection import connect, scalar
from tellwell_client import AsyncTellwell, Tellwell
from tellwell_client._calls import Call
from tellwell_client._operations import Operations
from tellwell_client._sql import statement

_KEY = "the-key-of-the-benchmark-and-of-nothing-else"
_BUSY = """
    SELECT EXISTS (SELECT FROM tellwell.texts_wanted) OR EXISTS (SELECT FROM tellwell.new_changes)
        OR EXISTS (SELECT FROM tellwell.deliveries WHERE check_at <= now())
"""
Work = Callable[[], object]


@dataclass(frozen=True, slots=True)
class Interface:
    """Each prepares a case, and returns the work that is timed. `own` gives None for what it does not offer."""

    own: Callable[[Case], Work | None]
    baseline: Callable[[Case], Work]


def table(rig: Rig, plan: Plan) -> Samples:
    sizes = plan.size(50), plan.size(5000)
    rig.reset()
    with connect(rig.url) as conn, psycopg.connect(rig.url, autocommit=True) as own, Stub() as stub:
        tellwell = Tellwell(own)
        conn.execute(plain.TABLES, prepare=False)
        with own.transaction():
            plain.run(own, "insert", _plain_body("insert", 2 * sizes[1]))
        for size in sizes:
            populate(conn, tellwell, size)
        with load.workers(rig, stub.url, rate_per_second=load.PACING_LIFTED):
            until(lambda: not scalar(conn, _BUSY), timeout=600, every=0.2)
            sending = list(_sending(rig, plan, stub, sizes))
        conn.execute("VACUUM ANALYZE")
        with _interfaces(rig, own) as interfaces:
            print("Milliseconds, and times the baseline.")
            _print("", "size", list(interfaces))
            for (name, feature), size in itertools.product(FEATURES.items(), sizes):
                _print(name, size, [_cell(plan, each, feature, tellwell, size) for each in interfaces.values()])
        for row in sending:
            _print(*row)
    return {}


def _print(name: str, size: object, cells: list[str]) -> None:
    print(f"{name:<19}{size:>5}" + "".join(f"{cell:>13}" for cell in cells), flush=True)


def _milliseconds(work: Work) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def _compared(pairs: list[tuple[float, float]]) -> str:
    own, baseline = (median(each) for each in zip(*pairs, strict=True))
    return f"{own:.{int(own < 10)}f} {own / baseline:>4.{int(own < 9.9 * baseline)}f}x"


def _cell(plan: Plan, interface: Interface, feature: Feature, tellwell: Tellwell, size: int) -> str:
    pairs = []
    for _ in range(plan.rounds):
        if (work := interface.own(case := feature(tellwell, size))) is None:
            return "-"
        pairs.append((_milliseconds(work), _milliseconds(interface.baseline(case))))
    return _compared(pairs)


def _sending(rig: Rig, plan: Plan, stub: Stub, sizes: tuple[int, int]) -> Iterator[tuple[str, int, list[str]]]:
    """These wait for a worker to send. Their baseline is the same request, made directly."""
    settings = {"bot_token": TOKEN, "telegram_url": stub.url}
    port, chats = free_port(), itertools.count(1)
    rig.start("cli", "gateway", gateway_port=port, **settings).wait_until_it_says("The gateway is listening")
    form = {"Content-Type": "application/x-www-form-urlencoded"}

    def send(http: http.client.HTTPConnection, text: str) -> Work:
        body = urlencode({"chat_id": next(chats), "text": text}).encode()
        return partial(_request, http, "POST", f"/bot{TOKEN}/sendMessage", body, form)

    with closing(_http(port)) as gateway, closing(_http(int(stub.url.rpartition(":")[2]))) as direct:
        for size in sizes:
            text = "x" * min(size, 4000)
            calls = [(send(gateway, text), send(direct, text)) for _ in range(5 * plan.rounds)]
            commands = [
                (
                    partial(_command, rig, ["send", "--to", f"chat:{next(chats)}"], text, **settings),
                    _after_a_start(rig, send(direct, text)),
                )
                for _ in range(plan.rounds)
            ]
            for name, works in (("a gateway call", calls), ("tellwell send", commands)):
                yield name, len(text), [_compared([(_milliseconds(a), _milliseconds(b)) for a, b in works])]


@contextmanager
def _interfaces(rig: Rig, conn: psycopg.Connection) -> Iterator[Mapping[str, Interface]]:
    port, bare_port = free_port(), free_port()
    url = f"http://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.callback(rig.stop_all)
        rig.start("cli", "api", api_key=_KEY, api_port=port)
        rig.start("benchmarks.interfaces.plain", str(bare_port))
        until(lambda: _answers(port) and _answers(bare_port), timeout=60, every=0.2)
        bare = stack.enter_context(closing(_http(bare_port)))
        loop = stack.enter_context(asyncio.Runner()).get_loop()
        async_conn = loop.run_until_complete(psycopg.AsyncConnection.connect(rig.url, autocommit=True))
        async_http = AsyncTellwell(url, api_key=_KEY)
        for each in (async_conn, async_http):
            stack.callback(lambda closed: loop.run_until_complete(closed.close()), each)

        def plain_sql(case: Case) -> Work:
            return partial(plain.run, conn, case.job, _plain_body(case.job, case.rows))

        def plain_http(case: Case) -> Work:
            return partial(_request, bare, "POST", f"/{case.job}", _plain_body(case.job, case.rows), {})

        def plain_command(case: Case) -> Work:
            body = _plain_body(case.job, case.command_rows or case.rows)
            return _after_a_start(rig, partial(plain.run, conn, case.job, body))

        def by_sql(case: Case) -> Work | None:
            if (call := _call(case)) is None or call.function is None:
                return None
            query, values = statement(call, lambda _: "%s")
            return lambda: conn.execute(query.encode(), values).fetchall()

        def by_http(case: Case) -> Work | None:
            if (call := _call(case)) is None:
                return None
            body = call.content if call.http_body is None else call.http_body.encode()
            # A connection of its own, since the API closes one that has been idle.
            (api := stack.enter_context(closing(_http(port)))).connect()
            headers = {"Authorization": f"Bearer {_KEY}"}
            return partial(_request, api, call.method, f"{call.path}?{urlencode(call.query)}", body, headers)

        def by_client(client: Tellwell | AsyncTellwell, case: Case, *, on_a_connection: bool = False) -> Work | None:
            if (call := _call(case)) is None or (on_a_connection and call.function is None):
                return None
            method = partial(getattr(client, str(case.method)), **case.arguments)
            return lambda: _check(case, method() if isinstance(client, Tellwell) else loop.run_until_complete(method()))

        def by_command(case: Case) -> Work | None:
            return partial(_command, rig, list(case.command), case.stdin) if case.command else None

        yield {
            "SQL": Interface(by_sql, plain_sql),
            "client, SQL": Interface(partial(by_client, Tellwell(conn), on_a_connection=True), plain_sql),
            "async, SQL": Interface(partial(by_client, AsyncTellwell(async_conn), on_a_connection=True), plain_sql),
            "HTTP": Interface(by_http, plain_http),
            "client, HTTP": Interface(partial(by_client, stack.enter_context(Tellwell(url, api_key=_KEY))), plain_http),
            "async, HTTP": Interface(partial(by_client, async_http), plain_http),
            "command": Interface(by_command, plain_command),
        }


def _call(case: Case) -> Call[Any] | None:
    """The request and the statement that the client would make, so that they can be made without it."""
    return vars(Operations)[case.method].describe(None, **case.arguments) if case.method else None


def _check(case: Case, answer: Any) -> None:
    if "limit" in case.arguments and len(answer["items"]) != case.rows:
        raise AssertionError(f"{case.method} listed {len(answer['items'])} of {case.rows}")


def _plain_body(job: plain.Job, rows: int) -> bytes:
    if job == "file":
        return random.randbytes(1000 * rows)
    return json.dumps([f"member-{n}" for n in range(rows)] if job == "insert" else rows).encode()


def _http(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=120)


def _answers(port: int) -> bool:
    with suppress(ConnectionError), closing(_http(port)) as connection:
        connection.request("GET", "/")
        return bool(connection.getresponse())
    return False


def _request(
    connection: http.client.HTTPConnection, method: str, path: str, body: bytes | None, headers: Mapping[str, str]
) -> None:
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    answer = response.read()
    if response.status >= 300:
        raise AssertionError(f"{response.status}: {answer!r}")


def _python(rig: Rig, arguments: list[str], stdin: str = "", **settings: object) -> None:
    env = rig.environment(**settings)
    done = subprocess.run([sys.executable, *arguments], input=stdin.encode(), capture_output=True, cwd=ROOT, env=env)
    if done.returncode:
        raise AssertionError(f"{arguments}: {done.stderr.decode()}")


def _command(rig: Rig, arguments: list[str], stdin: str, **settings: object) -> None:
    _python(rig, ["-m", "tellwell_command", *arguments], stdin, **settings)


def _after_a_start(rig: Rig, work: Work) -> Work:
    def both() -> None:
        _python(rig, ["-c", ""])
        work()

    return both
