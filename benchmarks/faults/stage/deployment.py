"""Tellwell as the run deploys it: three workers, the bots' poller and the gateway, with all that surrounds them."""

import os
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path

from benchmarks.faults.stage import webhook
from benchmarks.faults.stage.cluster import open_cluster
from benchmarks.faults.stage.receivers import SECOND_BOT, open_receivers
from benchmarks.faults.stage.relay import Relay
from benchmarks.rig import Process, Rig, cpu_seconds
from db.core import clock
from db.core.connection import connect
from sandbox.listener import bound_socket

_WORKERS = 3
_KINDS = Path(__file__).parent / "kinds"
_BOT_RATE, _MAIL_RATE = 1000, 100
_READY = {"worker": "The worker is running", "gateway": "The gateway is listening"}


class Deployment:
    def __init__(self, stack: ExitStack, rng: random.Random, *, webhook_types: frozenset[str], sabotaged: bool) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tellwell-")))
        self.cluster = stack.enter_context(open_cluster(self.folder))
        self.relay = stack.enter_context(Relay(self.folder, self.cluster.url))
        self.receivers = stack.enter_context(open_receivers(rng, rate=_BOT_RATE, on_skip=self._skip))
        self.webhook, self.webhook_types = stack.enter_context(closing(webhook.Webhook())), webhook_types
        self.conn = connect(self.cluster.url)
        stack.callback(lambda: self.conn.close())
        self._rig = Rig(self.folder, self.cluster.url)
        stack.callback(self.stop)
        with bound_socket(0) as free:
            self.gateway_port: int = free.getsockname()[1]
        self.token_file = self.folder / "token"
        self.workers: list[Process] = []
        self._module = "benchmarks.faults.stage.sabotage" if sabotaged else "cli"

    def start(self) -> None:
        self._rig.reset(_KINDS)
        clock.install(self.conn)
        self.token_file.write_text(self.receivers.telegram.token)
        self.workers = [self._start_worker(place) for place in range(_WORKERS)]
        self._start("bot")
        self.gateway = self._start("gateway")

    def wait_until_ready(self) -> None:
        for worker in self.workers:
            worker.wait_until_it_says(_READY["worker"])
        self.gateway.wait_until_it_says(_READY["gateway"])

    def replace(self, process: Process) -> None:
        if process is self.gateway:
            self.gateway = self._start("gateway")
        else:
            place = self.workers.index(process)
            self.workers[place] = self._start_worker(place)

    def reconnect(self) -> None:
        self.conn.close()
        self.conn = connect(self.cluster.url)

    def ended_early(self) -> list[Process]:
        """Those that ended although nobody killed them."""
        return [each for each in self._rig.processes if each.poll() is not None and each.returncode >= 0]

    def keep_logs(self, folder: Path) -> None:
        for log in self.folder.glob("*.log"):
            shutil.copy(log, folder)

    def cpu_seconds(self) -> float:
        """What the run's processes and its database have used, without the harness itself."""
        return cpu_seconds(os.getpid()) - time.process_time()

    def stop(self) -> None:
        self._rig.stop_all()

    def _skip(self, seconds: float) -> None:
        clock.skip(self.conn, timedelta(seconds=seconds))

    def _start_worker(self, place: int) -> Process:
        # The relay is Python, and would set the pace if all went through it.
        return self._start("worker", database_url=self.cluster.url if place else self.relay.url)

    def _start(self, command: str, **settings: object) -> Process:
        return self._rig.start(
            self._module,
            command,
            bot_token_file=self.token_file,
            telegram_url=self.receivers.telegram.url,
            smtp_url=self.receivers.mail.url,
            email_from="club@example.org",
            email_rate_per_second=_MAIL_RATE,
            email_answer_timeout=2,
            email_connections=8,
            inbox_url="https://example.com/inbox",
            rate_per_second=_BOT_RATE,
            webhook_url=self.webhook.url,
            webhook_secret=webhook.SECRET,
            webhook_types=",".join(sorted(self.webhook_types)),
            gateway_port=self.gateway_port,
            read_timeout=2,
            kinds_dir=_KINDS,
            replies="keep",
            log_level="debug",
            **{f"bots__{SECOND_BOT}__token": self.receivers.bots[SECOND_BOT].token},
            **settings,
        )


@contextmanager
def deploy(rng: random.Random, *, webhook_types: frozenset[str], sabotaged: bool) -> Iterator[Deployment]:
    with ExitStack() as stack:
        deployment = Deployment(stack, rng, webhook_types=webhook_types, sabotaged=sabotaged)
        deployment.start()
        yield deployment
