"""The run itself. The seed fixes what is done and in which order; the processes' timing is the machine's."""

import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

import psycopg

from benchmarks.faults import audit
from benchmarks.faults.relay import Relay
from benchmarks.faults.workload import Workload
from benchmarks.rig import Process, Rig, open_rig, until
from db import clock, deliveries
from db.connection import connect, now, scalar
from db.embedded import EmbeddedError, ensure_running
from sandbox import Limits, Sandbox, faults

_WORKERS = 3
_RATE = 100
_STEP = 50
_NOTIFICATIONS_FOR_EACH_ROUND_OF_DISASTERS = 2500
_MISBEHAVIOUR = (
    faults.NoAnswer(accept=True),
    faults.NoAnswer(accept=False),
    faults.Disconnect(accept=True),
    faults.Disconnect(accept=False),
    faults.NotHttp(accept=True),
    faults.ServerError(accept=True),
    faults.ServerError(accept=False),
    faults.HtmlError(502, accept=True),
    faults.HtmlError(403),
    faults.Raw(200, b"\xff", accept=True),
    faults.Flood(2),
    faults.Error(400, 'Bad Request: can\'t parse entities: Unsupported start tag "Moonlight"'),
    faults.Error(400, "Bad Request: something new"),
)
# Enough to climb the whole ladder of retries, and then to pass every deadline.
_FINAL_SKIPS = (35, 125, 605, 3605, 21605, 21605, 86400, 8 * 86400)


@dataclass(frozen=True, slots=True)
class Result:
    figures: dict[str, int]
    violations: dict[str, list[str]]


def fault_run(*, seed: int, notifications: int, sabotaged: bool = False) -> Result:
    with open_rig() as rig, Relay(rig.folder, rig.url) as relay:

        def skip(seconds: float) -> None:
            with connect(rig.url) as conn:
                clock.skip(conn, timedelta(seconds=seconds))

        with Sandbox(limits=Limits(bot_per_second=_RATE), on_skip=skip) as telegram:
            run = _Run(rig, relay, telegram, random.Random(seed), notifications, sabotaged=sabotaged)
            try:
                run.carry_out()
            finally:
                rig.stop_all()
            logs = [path.read_text(errors="replace") for path in rig.folder.rglob("*.log*")]
            with run.conn:
                evidence = audit.gather(run.conn, telegram, run.workload, logs)
        figures = {**run.done, "commit replies lost": relay.lost, **audit.figures(evidence)}
        return Result(figures, audit.violations(evidence))


class _Run:
    def __init__(
        self, rig: Rig, relay: Relay, telegram: Sandbox, rng: random.Random, notifications: int, *, sabotaged: bool
    ) -> None:
        self.conn = connect(rig.url)
        self.workload = Workload(telegram, rng, people=max(notifications // 5, 50))
        self.done: Counter[str] = Counter()
        self._rig, self._relay, self._telegram, self._rng = rig, relay, telegram, rng
        self._notifications, self._sabotaged = notifications, sabotaged
        self._token_file = rig.folder / "token"

    def carry_out(self) -> None:
        clock.install(self.conn)
        self._token_file.write_text(self._telegram.token)
        started = [self._start_worker() for _ in range(_WORKERS)]
        self._start("cli", "bot")
        for worker in started:
            worker.wait_until_it_says("The worker is running")
        self.workload.introduce(self.conn)

        steps = range(-(-self._notifications // _STEP))
        disasters = self._disasters() * -(-self._notifications // _NOTIFICATIONS_FOR_EACH_ROUND_OF_DISASTERS)
        schedule = dict(zip(self._rng.sample(steps, len(disasters)), disasters, strict=True))
        for step in steps:
            self._telegram.will_answer(*self._rng.sample(_MISBEHAVIOUR, 4))
            self.workload.change_minds(self.conn, 3)
            schedule.get(step, self._publish)()
            time.sleep(_STEP / _RATE)
            if step % 10 == 9:
                self._telegram.skip(self._rng.choice([10, 31, 121]))
        for seconds in _FINAL_SKIPS:
            self._wait_for_quiet()
            self._telegram.skip(seconds)
        self._wait_for_quiet()

    def _disasters(self) -> list[Callable[[], None]]:
        """Each publishes the step's notifications itself, so that it strikes while they are going out."""
        return [self._kill, self._freeze, self._crash_database, self._lose_commits, self._swap_token, self._outage]

    def _publish(self) -> None:
        self.workload.publish_some(self.conn, min(_STEP, self._notifications - len(self.workload.notes.published)))

    def _start(self, *arguments: str) -> Process:
        return self._rig.start(
            *arguments,
            database_url=self._relay.url,
            bot_token_file=self._token_file,
            telegram_url=self._telegram.url,
            inbox_url="https://example.com/inbox",
            rate_per_second=_RATE,
            read_timeout=2,
            log_level="debug",
        )

    def _start_worker(self) -> Process:
        return self._start("benchmarks.faults.sabotage") if self._sabotaged else self._start("cli", "worker")

    def _catch_a_worker_in_flight(self, held: faults.Held) -> Process:
        self._telegram.will_answer(held, times=8)
        self._publish()
        until(held.arrived.is_set, timeout=120)
        query = "SELECT worker FROM tellwell.attempts ORDER BY lease_until DESC NULLS LAST LIMIT 1"
        pid = int(scalar(self.conn, query).split(":")[-2])
        workers = [each for each in self._rig.processes if each.poll() is None and "bot" not in each.args]  # type: ignore[operator]
        return next((each for each in workers if each.pid == pid), workers[0])

    def _kill(self) -> None:
        worker = self._catch_a_worker_in_flight(held := faults.Held())
        worker.kill()
        worker.wait()
        held.release()
        self._start_worker().wait_until_it_says("The worker is running")
        self.done["workers killed"] += 1

    def _freeze(self) -> None:
        worker = self._catch_a_worker_in_flight(held := faults.Held())
        worker.send_signal(signal.SIGSTOP)
        try:
            held.release()
            self._telegram.skip(31)
            lapsing = "SELECT true FROM tellwell.attempts WHERE lease_until <= tellwell.now()"
            until(lambda: not scalar(self.conn, lapsing), timeout=120)
            if self._rng.random() < 0.5:
                # Long enough for another worker to have repeated its requests.
                self._telegram.skip(31)
                time.sleep(2)
        finally:
            worker.send_signal(signal.SIGCONT)
        self.done["workers frozen past their lease"] += 1

    def _crash_database(self) -> None:
        self._catch_a_worker_in_flight(held := faults.Held())
        folder = self._rig.folder / "postgres"
        os.kill(int((folder / "server/data/postmaster.pid").read_text().split()[0]), signal.SIGKILL)
        self.conn.close()
        held.release()

        def is_back() -> bool:
            with suppress(EmbeddedError, psycopg.OperationalError):
                ensure_running(folder)
                self.conn = connect(self._rig.url)
            return not self.conn.closed

        until(is_back, timeout=120, every=0.3)
        self.done["database crashes"] += 1

    def _lose_commits(self) -> None:
        self._relay.replies_to_lose += 6
        self._publish()

    def _swap_token(self) -> None:
        token = self._telegram.replace_token()
        self._publish()
        until(lambda: scalar(self.conn, "SELECT reason = 'token_refused' FROM tellwell.bot_hold"), timeout=120)
        self._token_file.write_text(token)
        self.workload.notes.tokens.append(token)
        self.done["tokens replaced"] += 1

    def _outage(self) -> None:
        self._telegram.refuse_connections()
        self._publish()
        time.sleep(1.5)
        self._telegram.accept_connections()
        self.done["outages of Telegram"] += 1

    def _wait_for_quiet(self) -> None:
        """Until nothing is due or in flight. What a dead worker left needs the clock, so that is not waited for."""
        busy = """
            SELECT true FROM tellwell.attempts WHERE lease_until > tellwell.now() + interval '24 s'
             UNION ALL SELECT true FROM tellwell.attempts WHERE lease_until <= tellwell.now()
             UNION ALL SELECT true FROM tellwell.deliveries
                        WHERE finished_at IS NULL AND NOT on_wire AND deadline <= tellwell.now()
             UNION ALL SELECT true FROM tellwell.endpoints
                        WHERE has_waiting AND ready_at < tellwell.now() + interval '3 s'
        """
        until(
            lambda: not scalar(self.conn, busy) and not deliveries.due(self.conn, "default", now(self.conn), 1),
            timeout=600,
        )
