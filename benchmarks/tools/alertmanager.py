"""A real Prometheus Alertmanager: during an outage, with the gateway and without it, and in a storm."""

import json
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, until
from db.core.connection import connect
from db.keys import stored_keys
from sandbox import Sandbox

CHAT = 1001
PROGRAM = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
# Without `safeHtml`, which a template needs for formatting in its values, Alertmanager would escape the `<`.
_MESSAGE = "<b>{{ .CommonLabels.alertname }}</b>{{ .CommonLabels.detail | safeHtml }}"
_GROUP = -100500
_NEVER = "2999-01-01T00:00:00Z"
_OUTAGE_SECONDS = 60
_WATCHED_SECONDS = 420


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Alertmanager:
    def __init__(self) -> None:
        self.address, self._http = f"127.0.0.1:{free_port()}", build_opener(ProxyHandler({}))

    def is_ready(self) -> bool:
        with suppress(OSError), self._http.open(f"http://{self.address}/-/ready"):
            return True
        return False

    def hear(self, *alerts: Mapping[str, object]) -> None:
        """As from Prometheus."""
        body, headers = json.dumps(alerts).encode(), {"Content-Type": "application/json"}
        self._http.open(Request(f"http://{self.address}/api/v2/alerts", body, headers)).close()

    def posts(self) -> tuple[int, int]:
        """How many requests it has made to a webhook, and how many of those failed."""
        with self._http.open(f"http://{self.address}/metrics") as response:
            metrics = response.read().decode()
        pattern = r'^alertmanager_notification_requests{}_total{{integration="webhook".*}} (\d+)'
        made, failed = (sum(map(int, re.findall(pattern.format(each), metrics, re.M))) for each in ("", "_failed"))
        return made, failed


@contextmanager
def running(receiver: Mapping[str, object], **route: object) -> Iterator[Alertmanager]:
    """On loopback, and in no cluster."""
    if PROGRAM is None:
        raise RuntimeError("This needs Alertmanager: apt-get install prometheus-alertmanager")
    config = {"route": {"receiver": "phone", **route}, "receivers": [{"name": "phone", **receiver}]}
    manager = Alertmanager()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yml").write_text(json.dumps(config))
        options = {
            "config.file": "config.yml",
            "storage.path": ".",
            "web.listen-address": manager.address,
            "cluster.listen-address": "",
        }
        command = [PROGRAM, *(f"--{name}={value}" for name, value in options.items())]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, env={}) as process:
            try:
                until(manager.is_ready, timeout=60)
                yield manager
            finally:
                process.terminate()


def webhook(port: int, secret: str) -> dict[str, object]:
    """A receiver for the gateway on that port."""
    http_config = {"authorization": {"credentials": secret}}
    return {"webhook_configs": [{"url": f"http://127.0.0.1:{port}/alerts", "http_config": http_config}]}


def host_down(number: int, since: datetime, end: datetime | None = None) -> dict[str, object]:
    return {
        "labels": {"alertname": "HostDown", "severity": "warning", "instance": f"web{number}"},
        "annotations": {"summary": "It does not answer"},
        "generatorURL": "https://example.org/graph",
        "startsAt": since.isoformat(),
        "endsAt": end.isoformat() if end else _NEVER,
    }


@contextmanager
def alertmanager(api_url: str, token: str) -> Iterator[Callable[[int], None]]:
    """Gives a function that raises the alert of a number. The one numbered 7 is about a disk."""
    telegram = {"api_url": api_url, "bot_token": token, "chat_id": CHAT, "parse_mode": "HTML", "message": _MESSAGE}
    receiver = {"telegram_configs": [telegram | {"send_resolved": False}]}
    with running(receiver, group_by=["alertname"], group_wait="0s") as manager:

        def alert(number: int) -> None:
            labels = {"alertname": f"Alert {number}"} | ({"detail": " (< 10% left)"} if number == 7 else {})
            manager.hear({"labels": labels, "endsAt": _NEVER})

        yield alert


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


def storm(rig: Rig, plan: Plan) -> Samples:
    """Each alert is a group of its own. It began longer ago than `group_wait`, so Alertmanager posts it at once."""
    count, samples = plan.size(300), Samples()
    for _ in range(plan.rounds):
        rig.reset()
        port, tool = free_port(), {"name": "prometheus", "scopes": ["send"], "recipients": [f"chat:{_GROUP}"]}
        with connect(rig.url) as conn, Sandbox() as telegram:
            secret = stored_keys.add(conn, tool, None, actor="bench")["secret"]
            settings = {"bot_token": telegram.token, "telegram_url": telegram.url, "gateway_port": port}
            rig.start("cli", "gateway", **settings).wait_until_it_says("The gateway is listening")
            rig.start("cli", "worker", **settings).wait_until_it_says("The worker is running")
            with running(webhook(port, secret), group_by=["instance"]) as manager:
                began, since = time.time(), datetime.now(UTC) - timedelta(minutes=1)
                manager.hear(*(host_down(number, since) for number in range(count)))
                until(lambda: shown_firing(telegram, _GROUP) >= count, timeout=300)
                _, failed = manager.posts()
            rig.stop_all()
            messages = telegram.messages(_GROUP)
            figures = {
                "alerts shown": shown_firing(telegram, _GROUP),
                "messages": len(messages),
                "posts that failed": failed,
                "s until the first": messages[0].at - began,
                "s until the last": messages[-1].at - began,
            }
        for label, figure in figures.items():
            samples.setdefault(label, []).append(figure)
    return samples


def shown_firing(telegram: Sandbox, chat_id: int) -> int:
    """By each message's first line, which has a count if it is about several alerts."""
    found = (re.match(r"🔴 Firing: (\d+)?", each.text) for each in telegram.messages(chat_id))
    return sum(int(each[1] or 1) for each in found if each)
