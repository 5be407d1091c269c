"""Listing every recipient, beside a plain SELECT of as many rows."""

import time
from collections.abc import Callable
from functools import partial

import httpx

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig
from benchmarks.tools.alertmanager import free_port
from db.core.connection import connect

_KEY = "the-key-of-the-benchmark-and-of-nothing-else"


def recipients(rig: Rig, plan: Plan) -> Samples:
    count, port = plan.size(100_000), free_port()
    rig.reset()
    with connect(rig.url) as conn, httpx.Client(headers={"Authorization": f"Bearer {_KEY}"}, timeout=60) as http:
        load.link_people(conn, count)
        conn.execute("VACUUM ANALYZE")
        api = rig.start("cli", "api", api_key=_KEY, api_port=port)

        def plain() -> int:
            return len(conn.execute("SELECT * FROM tellwell.recipients ORDER BY id").fetchall())

        def over_http() -> int:
            listed, query = 0, {"limit": "1000"}
            while True:
                page = http.get(f"http://127.0.0.1:{port}/recipients", params=query).json()
                listed += len(page["items"])
                if page["next"] is None:
                    return listed
                query["cursor"] = page["next"]

        def by_command() -> int:
            command = rig.start("cli", "recipients", "--json")
            command.wait()
            return command.log.read_text().count("\n")

        def seconds(listing: Callable[[], int]) -> float:
            began = time.perf_counter()
            if (listed := listing()) != count:
                raise AssertionError(f"{listed} of {count} were listed")
            return time.perf_counter() - began

        ways = {"a plain SELECT": plain, "tellwell recipients --json": by_command, "GET /recipients": over_http}
        try:
            return plan.interleave({f"s, {name}": partial(seconds, way) for name, way in ways.items()})
        finally:
            api.terminate()
