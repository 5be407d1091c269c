"""What `tellwell up` takes to start, and to stay idle."""

import socket
import time
from contextlib import suppress
from functools import partial
from urllib.request import ProxyHandler, build_opener

from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, cpu_seconds, family, until
from benchmarks.tools.alertmanager import free_port
from sandbox import Sandbox

_PAGES = {"api_port": "/health", "console_port": "/_stcore/health", "gateway_port": "/health"}


def up(rig: Rig, plan: Plan) -> Samples:
    samples: Samples = {}
    deployments = rig.beside_the_release()
    for _ in range(plan.rounds):
        for whose, each in deployments.items():
            for label, value in _start_up(each).items():
                samples.setdefault(label + whose, []).append(value)
    return samples


def _start_up(rig: Rig) -> dict[str, float]:
    ports = {name: free_port() for name in _PAGES}
    with Sandbox() as telegram:
        began = time.perf_counter()
        process = rig.start("cli", "up", bot_token=telegram.token, telegram_url=telegram.url, **ports)
        try:
            for port in ports.values():
                until(partial(_is_open, port), timeout=180)
            opened = time.perf_counter() - began
            answered = {}
            for name, path in _PAGES.items():
                build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{ports[name]}{path}", timeout=180).close()
                answered[f"s until the {name.removesuffix('_port')} has answered"] = time.perf_counter() - began
            process.wait_until_it_says("The worker is running")
            until(lambda: telegram.calls("setMyCommands"), timeout=180)
            cpu = cpu_seconds(process.pid)
            time.sleep(1)
            memory = sum(map(_pss_kilobytes, family(process.pid))) / 1024
        finally:
            rig.stop_all()
    return {"MiB of PSS": memory, "s of CPU to start": cpu, "s until its ports are open": opened} | answered


def _is_open(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def _pss_kilobytes(pid: int) -> int:
    with open(f"/proc/{pid}/smaps_rollup") as file:  # noqa: PTH123
        return int(file.read().partition("Pss:")[2].split()[0])
