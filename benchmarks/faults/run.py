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
from itertools import cycle

import psycopg

from benchmarks.faults import audit, evidence
from benchmarks.faults.receivers import FIRST_BOT, MAIL, SECOND_BOT, SENDERS, Receivers, open_receivers
from benchmarks.faults.relay import Relay
from benchmarks.faults.workload import Workload
from benchmarks.rig import Process, Rig, open_rig, until
from db import clock, deliveries
from db.connection import connect, now, scalar
from db.embedded import EmbeddedError, ensure_running
from sandbox import faults

# Fewer would leave no room for every disaster.
FEWEST_NOTIFICATIONS = 500
_WORKERS = 3
_RATE = 100
_STEP = 50
_NOTIFICATIONS_FOR_EACH_ROUND_OF_DISASTERS = 2500
# Longer than a notification with a fallback waits for a held sender.
_LONG_HOLD = 301
# Until the hold after a refusal is over, or probed.
_REFUSAL_HOLD = 61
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

        rng = random.Random(seed)
        with open_receivers(rng, rate=_RATE, on_skip=skip) as receivers:
            run = _Run(rig, relay, receivers, rng, notifications, sabotaged=sabotaged)
            try:
                run.carry_out()
            finally:
                rig.stop_all()
            logs = {str(path): path.read_text(errors="replace") for path in rig.folder.rglob("*.log*")}
            with run.conn:
                found = evidence.gather(run.conn, receivers, run.workload, logs)
        figures = {**run.done, "commit replies lost": relay.lost, **evidence.figures(found)}
        return Result(figures, audit.violations(found))


class _Run:
    def __init__(
        self, rig: Rig, relay: Relay, receivers: Receivers, rng: random.Random, notifications: int, *, sabotaged: bool
    ) -> None:
        self.conn = connect(rig.url)
        self.workload = Workload(receivers, rng, people=max(notifications // 5, 50))
        self.done: Counter[str] = Counter()
        self._rig, self._relay, self._receivers, self._rng = rig, relay, receivers, rng
        self._telegram, self._mail = receivers.telegram, receivers.mail
        self._victims = cycle(rng.sample(SENDERS, len(SENDERS)))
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

        full_steps = (self._notifications - len(self.workload.notes.published)) // _STEP
        disasters = self._disasters() * -(-self._notifications // _NOTIFICATIONS_FOR_EACH_ROUND_OF_DISASTERS)
        schedule = dict(zip(self._rng.sample(range(full_steps), len(disasters)), disasters, strict=True))
        for step in range(full_steps + 1):
            self._receivers.misbehave()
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
        return [
            *(self._kill, self._freeze, self._crash_database, self._lose_commits),
            *(self._swap_token, self._refuse_token, self._outage, self._refuse_login, self._mail_outage),
        ]

    def _publish(self, first_by: str | None = None) -> None:
        left = self._notifications - len(self.workload.notes.published)
        self.workload.publish_some(self.conn, min(_STEP, left), first_by=first_by)

    def _start(self, *arguments: str) -> Process:
        return self._rig.start(
            *arguments,
            database_url=self._relay.url,
            bot_token_file=self._token_file,
            telegram_url=self._telegram.url,
            smtp_url=self._mail.url,
            email_from="club@example.org",
            email_rate_per_second=_RATE,
            inbox_url="https://example.com/inbox",
            rate_per_second=_RATE,
            read_timeout=2,
            log_level="debug",
            **{f"bots__{SECOND_BOT}__token": self._receivers.bots[SECOND_BOT].token},
        )

    def _start_worker(self) -> Process:
        return self._start("benchmarks.faults.sabotage") if self._sabotaged else self._start("cli", "worker")

    def _catch_a_worker_in_flight(self) -> tuple[Process, faults.Held]:
        """With a request of each sender in turn."""
        sender = next(self._victims)
        held = self._receivers.hold_answers(sender)
        self._publish(sender)
        self._wait(held.arrived.is_set)
        query = """
            SELECT worker FROM tellwell.attempts JOIN tellwell.deliveries ON id = delivery_id
             WHERE sender = %s ORDER BY lease_until DESC NULLS LAST LIMIT 1
        """
        pid = int(scalar(self.conn, query, [sender]).split(":")[-2])
        workers = [each for each in self._rig.processes if each.poll() is None and "bot" not in each.args]  # type: ignore[operator]
        return next((each for each in workers if each.pid == pid), workers[0]), held

    def _kill(self) -> None:
        worker, held = self._catch_a_worker_in_flight()
        worker.kill()
        worker.wait()
        held.release()
        self._start_worker().wait_until_it_says("The worker is running")
        self.done["workers killed"] += 1

    def _freeze(self) -> None:
        worker, held = self._catch_a_worker_in_flight()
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
        _, held = self._catch_a_worker_in_flight()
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
        self._publish(FIRST_BOT)
        self._wait_for_hold(FIRST_BOT, "token_refused")
        self._token_file.write_text(token)
        self.workload.notes.secrets.append((FIRST_BOT, token))
        self.done["tokens replaced"] += 1

    def _refuse_token(self) -> None:
        bot = self._receivers.bots[SECOND_BOT]
        bot.revoke_token()
        self._publish(SECOND_BOT)
        self._wait_for_hold(SECOND_BOT, "token_refused")
        self._outlast_patience(SECOND_BOT)
        bot.restore_token()
        self._telegram.skip(_REFUSAL_HOLD)
        self.done["tokens refused for a while"] += 1

    def _outage(self) -> None:
        self._telegram.refuse_connections()
        self._publish()
        time.sleep(1.5)
        self._telegram.accept_connections()
        self.done["outages of Telegram"] += 1

    def _refuse_login(self) -> None:
        # Twice, since a probe can use one up and hold nothing.
        self._mail.will_answer(faults.Error(535, "5.7.8 Bad credentials"), at="auth", times=2)
        self._publish(MAIL)
        until(lambda: self._hold_on(MAIL) == "account_refused", timeout=120)
        self._telegram.skip(_REFUSAL_HOLD)
        self.done["logins refused by the mail server"] += 1

    def _mail_outage(self) -> None:
        self._mail.refuse_connections()
        self._publish(MAIL)
        self._wait_for_hold(MAIL, "sender_unreachable")
        self._outlast_patience(MAIL)
        self._mail.accept_connections()
        self.done["outages of the mail server"] += 1

    def _hold_on(self, sender: str) -> object:
        query = "SELECT reason FROM tellwell.senders AS s, tellwell.hold_of(s, tellwell.now()) WHERE name = %s"
        return scalar(self.conn, query, [sender])

    def _wait(self, condition: Callable[[], object], *, timeout: float = 120) -> None:
        def is_so() -> object:
            # A refused login can be met or recorded after its turn, and its hold would be sat out in real time.
            if self._hold_on(MAIL) == "account_refused":
                self._telegram.skip(_REFUSAL_HOLD)
            return condition()

        until(is_so, timeout=timeout, every=0.05)

    def _wait_for_hold(self, sender: str, reason: str) -> None:
        self._wait(lambda: self._hold_on(sender) == reason)

    def _outlast_patience(self, sender: str) -> None:
        """Keeps a hold up until what has another channel has had the time to take it."""
        self._telegram.skip(_LONG_HOLD)
        waiting = """
            SELECT true FROM tellwell.deliveries
             WHERE sender = %s AND fallback IS NOT NULL AND finished_at IS NULL AND NOT outwaits_hold
               AND check_at <= tellwell.now() AND digest_id IS NULL
        """
        until(lambda: not scalar(self.conn, waiting, [sender]), timeout=120)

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

        def is_quiet() -> bool:
            # One snapshot, since a fallback moves work from a sender that has yet to be looked at to one that has been.
            with self.conn.transaction():
                self.conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                is_due = any(deliveries.due(self.conn, sender, now(self.conn), 1) for sender in SENDERS)
                return not is_due and not scalar(self.conn, busy)

        self._wait(is_quiet, timeout=600)
