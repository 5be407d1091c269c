"""A real Prometheus Alertmanager that alerts a chat during an outage, with the gateway and without it."""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks import load
from benchmarks.rig import Rig, until
from benchmarks.throughput import Plan, Samples
from sandbox import Sandbox

CHAT = 1001
PROGRAM = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
# Without `safeHtml`, which a template needs for formatting in its values, Alertmanager would escape the `<`.
_MESSAGE = "<b>{{ .CommonLabels.alertname }}</b>{{ .CommonLabels.detail | safeHtml }}"
_OUTAGE_SECONDS = 60
_WATCHED_SECONDS = 420


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def alertmanager(api_url: str, token: str) -> Iterator[Callable[[int], None]]:
    """Gives a function that raises the alert of a number. The one numbered 7 is about a disk."""
    if PROGRAM is None:
        raise RuntimeError("This needs Alertmanager: apt-get install prometheus-alertmanager")
    telegram = {"api_url": api_url, "bot_token": token, "chat_id": CHAT, "parse_mode": "HTML", "message": _MESSAGE}
    config = {
        "route": {"receiver": "phone", "group_by": ["alertname"], "group_wait": "0s"},
        "receivers": [{"name": "phone", "telegram_configs": [telegram | {"send_resolved": False}]}],
    }
    address, http = f"127.0.0.1:{free_port()}", build_opener(ProxyHandler({}))

    def is_ready() -> bool:
        with suppress(OSError), http.open(f"http://{address}/-/ready"):
            return True
        return False

    def alert(number: int) -> None:
        labels = {"alertname": f"Alert {number}"} | ({"detail": " (< 10% left)"} if number == 7 else {})
        body = json.dumps([{"labels": labels, "endsAt": "2999-01-01T00:00:00Z"}]).encode()
        http.open(Request(f"http://{address}/api/v2/alerts", body, {"Content-Type": "application/json"})).close()

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yml").write_text(json.dumps(config))
        options = {
            "config.file": "config.yml",
            "storage.path": ".",
            "web.listen-address": address,
            "cluster.listen-address": "",
        }
        command = [PROGRAM, *(f"--{name}={value}" for name, value in options.items())]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, env={}) as process:
            try:
                until(is_ready, timeout=60)
                yield alert
            finally:
                process.terminate()


def expected(count: int) -> list[str]:
    return [f"Alert {number}" + " (< 10% left)" * (number == 7) for number in range(count)]


def during_an_outage(rig: Rig, plan: Plan) -> Samples:
    """Both at once and in real time, each with a sandbox of its own that keeps Telegram's limits."""
    count, port = plan.size(200), free_port()
    rig.reset()
    with Sandbox() as direct, Sandbox() as behind:
        settings = {"bot_token": behind.token, "telegram_url": behind.url, "gateway_port": port}
        rig.start("cli", "gateway", **settings).wait_until_it_says("The gateway is listening")
        with (
            load.workers(rig, behind.url, bot_token=behind.token),
            alertmanager(direct.url, direct.token) as alone,
            alertmanager(f"http://127.0.0.1:{port}", behind.token) as with_gateway,
        ):
            began = time.time()
            for each in (direct, behind):
                each.refuse_connections()
            for number in range(count):
                alone(number)
                with_gateway(number)
                time.sleep(max(began + (number + 1) * _OUTAGE_SECONDS / count - time.time(), 0))
            for each in (direct, behind):
                each.accept_connections()
            time.sleep(max(began + _WATCHED_SECONDS - time.time(), 0))
        runs = {"without": direct, "with": behind}
        return {
            f"{label}, {name} the gateway": [figure]
            for name, telegram in runs.items()
            for label, figure in _figures(telegram, count, began).items()
        }


def _figures(telegram: Sandbox, count: int, began: float) -> dict[str, float]:
    messages = telegram.messages(CHAT)
    numbers = [int(each.text.split()[1]) for each in messages]
    return {
        "arrived": len(set(numbers)),
        "arrived twice": len(numbers) - len(set(numbers)),
        "arrived after a later one": sum(each < max(numbers[:place], default=0) for place, each in enumerate(numbers)),
        "with a bare <": expected(count)[7] in (each.text for each in messages),
        "429s from Telegram": sum(each.status == 429 for each in telegram.requests),
        "s until the first": min((each.at for each in messages), default=began) - began,
        "s until the last": max((each.at for each in messages), default=began) - began,
    }
