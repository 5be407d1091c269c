"""The run itself. The seed fixes what is done and in which order; the processes' timing is the machine's."""

import gc
import logging
import random
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.faults.archive import keep_evidence
from benchmarks.faults.checks import audit, club_audit, evidence, outcome, share
from benchmarks.faults.stage.deployment import Deployment, deploy
from benchmarks.faults.stage.disasters import Disasters
from benchmarks.faults.stage.receivers import MAIL, MAIL_PASSWORD, SENDERS
from benchmarks.faults.traffic.callers import Callers
from benchmarks.faults.traffic.club import Club
from benchmarks.faults.traffic.guests import Guests
from benchmarks.faults.traffic.notes import Notes
from benchmarks.faults.traffic.people import People
from benchmarks.faults.traffic.tools import Tools
from benchmarks.faults.traffic.workload import Workload
from benchmarks.faults.traffic.writers import Writers
from benchmarks.rig import until
from db.core.connection import now, scalar
from db.senders import registry
from domain.changes.types import TYPES

log = logging.getLogger(__name__)

# Fewer would leave no room for every disaster.
FEWEST_NOTIFICATIONS = 500
# The webhook takes one change at a time, and would fall far behind a larger run if it were told of every success.
_MOST_WITH_EVERY_CHANGE = 100_000
_VARIED_IN_A_STEP = 50
_CALLS_IN_A_STEP = 2
_STEPS_FOR_A_GUESTS_TURN = 3
_SHORTEST_STEP = 0.25
# What a disaster publishes to see that sending has resumed, as a rule.
_WITNESSED = 8
_PROGRESS_SECONDS = 15
# Enough to climb the whole ladder of retries, and then to pass every deadline.
_FINAL_SKIPS = (35, 125, 605, 3605, 21605, 21605, 86400, 8 * 86400)
_LAST_SKIP_WITH_SCHEDULES = 21605
# Whether a sender has that many deliveries due. The workers' own query would lock each row that it reads.
_BACKLOG = """
    SELECT true FROM unnest(%(senders)s::text[]) AS each (name), LATERAL (
           SELECT FROM tellwell.deliveries WHERE sender = name COLLATE "C" AND check_at <= (SELECT tellwell.now())
            ORDER BY priority, check_at OFFSET %(backlog)s::integer - 1 LIMIT 1) AS last
"""


@dataclass(frozen=True, slots=True)
class Result:
    figures: dict[str, int]
    violations: dict[str, list[str]]

    @property
    def has_enough_features(self) -> bool:
        return self.figures[share.PERCENT] >= share.LEAST_PERCENT

    @property
    def passed(self) -> bool:
        return self.has_enough_features and not any(self.violations.values())


def fault_run(*, seed: int, notifications: int, sabotaged: bool = False, keep: Path | None = None) -> Result:
    """Logs and evidence are kept in `keep`. Without it, a run that fails keeps them in a temporary folder."""
    rng, notes, began = random.Random(seed), Notes(), time.monotonic()
    types = frozenset(TYPES) - ({"notification.sent"} if notifications > _MOST_WITH_EVERY_CHANGE else set())
    with (
        deploy(rng, webhook_types=types, sabotaged=sabotaged) as at,
        closing(Callers(at.receivers, notes, at.gateway_port)) as callers,
        closing(Tools(notes, at.gateway_port)) as tools,
    ):
        run, result = _Run(at, callers, tools, notes, rng, notifications), None
        try:
            run.carry_out()
            at.stop()
            ended, figures = time.monotonic(), run.figures()
            result = _judge(at, notes, run)
            result.figures.update(figures)
            result.figures["seconds of sending"] = round(ended - began)
            result.figures["seconds of auditing"] = round(time.monotonic() - ended)
            return result
        finally:
            if keep or not (sabotaged or (result and result.passed)):
                _keep(at, notes, keep or Path(tempfile.mkdtemp(prefix="tellwell-fault-run-")))
            gc.unfreeze()


def _keep(at: Deployment, notes: Notes, folder: Path) -> None:
    log.warning("Keeping the logs and the evidence in %s", folder)
    try:
        at.keep_logs(folder)
        keep_evidence(at, notes, folder)
    except OSError:
        log.exception("Not all could be kept")


def _judge(at: Deployment, notes: Notes, run: "_Run") -> Result:
    log.info("Auditing")
    # A crash or a failover forgets which tables are due for this.
    at.conn.execute("ANALYZE")
    whole = outcome.gather(at, notes)
    figures, violations = Counter(outcome.figures(whole)), audit.of_the_whole(whole)
    figures.update(club_audit.figures(at) | share.figures(at.conn))
    violations["a_bot_works_from_its_adding_until_its_removal"] = audit.findings(run.guests.violations)
    violations["a_reply_is_stored_once_and_announced"] = audit.findings(run.writers.violations)
    violations |= club_audit.violations(at, run.club)
    for part in evidence.gather(at, notes, [*run.people.everyone, *run.writers.chats]):
        figures.update(evidence.figures(part))
        for check, found in audit.of_a_share(part).items():
            violations.setdefault(check, []).extend(found)
    return Result(dict(figures), violations)


class _Run:
    def __init__(
        self, at: Deployment, callers: Callers, tools: Tools, notes: Notes, rng: random.Random, notifications: int
    ) -> None:
        self._at, self._callers, self._notes, self._rng, self._goal = at, callers, notes, rng, notifications
        self._tools = tools
        notes.secrets += [*((name, bot.token) for name, bot in at.receivers.bots.items()), (MAIL, MAIL_PASSWORD)]
        self.people = People(at.receivers, notes, rng, min(max(notifications // 5, 50), 10_000))
        self.guests = Guests(at, notes)
        self.club = Club(at, rng)
        self._workload = Workload(at.receivers, self.people, notes, rng)
        self.disasters = Disasters(at, self._workload, self._call, notes, self._publish, self._wait_for_quiet, rng)
        # The varied part is dear, so it grows slowly: it is half of 10,000, and a twentieth of a million.
        varied = min(notifications, 5000 + notifications // 25)
        rounds = 1 + (notifications >= 5000) + min(notifications // 250_000, 4)
        names = self.disasters.names * rounds
        self._steps = max(varied // _VARIED_IN_A_STEP, len(names) + 1)
        self._schedule = dict(zip(rng.sample(range(1, self._steps), len(names)), names, strict=True))
        self._step, self._reported = 0, (time.monotonic(), 0)
        self._posts, self._replies = 3 + min(notifications // 100_000, 9), 1 + min(notifications // 250_000, 3)
        self.writers = Writers(at, notes, self._steps * self._replies)

    def figures(self) -> dict[str, int]:
        return {
            **self.disasters.done,
            "bots added and removed": len(self.guests.all),
            "commit replies lost": self._at.relay.lost,
            "witnesses' messages that waited": len(self._notes.waits),
            "writes refused for want of space": self._at.cluster.writes_refused(),
            "calls of the gateway without an ok": self._callers.not_ok,
            "tools' requests without a 2xx": self._tools.not_accepted,
            "replies written": len(self.writers.written),
            "seconds of faults": round(self.disasters.seconds),
            "seconds of CPU in the harness": round(time.process_time()),
            "seconds of CPU in the service": round(self._at.cpu_seconds()),
        }

    def carry_out(self) -> None:
        at = self._at
        at.wait_until_ready()
        log.info("Linking %s people", f"{len(self.people.everyone):,}")
        self.people.introduce(at.conn)
        self._workload.introduce(at.conn)
        self.club.introduce()
        self.writers.introduce()
        self._callers.introduce(at.conn)
        self._tools.introduce(at.conn)
        self._began = time.monotonic()
        while self._step < self._steps:
            self._take_step()
            self._step += 1
        self.guests.remove_the_last()
        self._callers.take_answers(wait=True)
        self._tools.take_answers(wait=True)
        self.writers.wait_until_heard()
        self._workload.publish_bulk(at.conn, max(self._goal - self._notes.notifications, 0))
        log.info("All is published. Moving the clock past every retry and deadline")
        for seconds in _FINAL_SKIPS:
            self._wait_for_quiet()
            self._workload.press()
            self.club.wind_down(is_over=seconds > _LAST_SKIP_WITH_SCHEDULES)
            at.receivers.telegram.skip(seconds)
        self._wait_for_quiet()
        self._wait_for_webhook()
        self._require_running()

    def _take_step(self) -> None:
        at, began = self._at, time.monotonic()
        at.receivers.misbehave()
        self._workload.press()
        self._workload.maybe_withdraw(at.conn)
        self.people.change_minds(at.conn, 3)
        self.club.take_turn(self._step)
        self.writers.write(self._replies)
        if self._step % _STEPS_FOR_A_GUESTS_TURN == 0:
            self.guests.take_turn()
        if name := self._schedule.pop(self._step, None):
            self.disasters.strike(name)
        else:
            self._publish(None)
        time.sleep(max(began + _SHORTEST_STEP - time.monotonic(), 0))
        self._wait_for_room()
        if self._step % 10 == 9:
            at.webhook.misbehave()
            at.receivers.telegram.skip(self._rng.choice([10, 31, 121]))
            self._let_transactions_end()
        self._require_running()
        # The receivers' logs only grow. Collecting among them would stall the receivers for seconds.
        gc.collect()
        gc.freeze()
        self._report_progress()

    def _report_progress(self) -> None:
        (then, before), at, done = self._reported, time.monotonic(), self._notes.notifications
        if at > then + _PROGRESS_SECONDS:
            self._reported, rate = (at, done), done / (at - self._began)
            lately, minutes = (done - before) / (at - then), (self._goal - done) / rate / 60
            words = "%s of %s published, %.0f a second (%.0f lately), about %.0f min to go"
            log.info(words, f"{done:,}", f"{self._goal:,}", rate, lately, max(minutes, 0))

    def _call(self, times: int) -> None:
        """As many requests in the Bot API's form as in other tools'."""
        self._callers.call(times)
        self._tools.post(times)

    def _publish(self, first_by: str | None) -> None:
        self._callers.take_answers()
        self._tools.take_answers()
        self._callers.call(_CALLS_IN_A_STEP)
        self._tools.post(self._posts)
        waiting = self._callers.waiting + self._tools.waiting
        spoken_for = self._notes.notifications + waiting + _WITNESSED * (len(self._schedule) + 2)
        lot = (self._goal - spoken_for) // (self._steps - self._step)
        self._workload.publish_bulk(self._at.conn, max(lot - _VARIED_IN_A_STEP, 0))
        self._workload.publish_varied(self._at.conn, min(lot, _VARIED_IN_A_STEP), first_by=first_by)

    def _let_transactions_end(self) -> None:
        """One that read the clock before it was moved could heed the next step's bans, and seem to act long before."""
        conn = self._at.conn
        for sender in SENDERS:
            with conn.transaction():
                registry.lock(conn, sender)

    def _require_running(self) -> None:
        for process in self._at.ended_early():
            raise RuntimeError(f"a process ended by itself:\n{process.log.read_text(errors='replace')[-3000:]}")

    def _wait_for_room(self) -> None:
        """The workers always have a backlog, but never one so long that the faults would miss most of it."""
        most = max(self._goal // self._steps, _VARIED_IN_A_STEP)

        def has_room() -> bool:
            return not self._finds(_BACKLOG, most)

        until(has_room, timeout=600, every=0.2)

    def _wait_for_quiet(self) -> None:
        """Until nothing is due or in flight. What a dead worker left needs the clock, so that is not waited for."""
        conn = self._at.conn
        busy = """
            SELECT true FROM tellwell.attempts WHERE lease_until > tellwell.now() + interval '24 s'
             UNION ALL SELECT true FROM tellwell.attempts WHERE lease_until <= tellwell.now()
             UNION ALL SELECT true FROM tellwell.deliveries
                        WHERE finished_at IS NULL AND NOT on_wire AND deadline <= tellwell.now()
             UNION ALL SELECT true FROM tellwell.endpoints
                        WHERE has_waiting AND ready_at < tellwell.now() + interval '3 s'
             UNION ALL SELECT true FROM tellwell.sent_messages WHERE check_at <= tellwell.now()
             UNION ALL SELECT true FROM tellwell.steps WHERE check_at <= tellwell.now()
             UNION ALL SELECT true FROM tellwell.schedules WHERE check_at <= tellwell.now()
             UNION ALL SELECT true FROM tellwell.step_checks
             UNION ALL SELECT true FROM tellwell.rechecks
             LIMIT 1
        """

        began = now(conn)
        # One statement, since a fallback moves work from a sender that has yet to be looked at to one that has been.
        until(lambda: not self._finds(f"({_BACKLOG}) UNION ALL {busy}", 1), timeout=600, every=0.1)
        self.club.note_quiet(began)

    def _finds(self, query: str, backlog: int) -> bool:
        with self._at.conn.transaction():
            # These run often, and a plan made from old statistics would read every delivery each time.
            self._at.conn.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off", prepare=False)
            return bool(scalar(self._at.conn, query, {"senders": list(SENDERS), "backlog": backlog}))

    def _wait_for_webhook(self) -> None:
        done = """
            SELECT posted_through >= last_place AND NOT EXISTS (SELECT FROM tellwell.new_changes)
              FROM tellwell.webhook, tellwell.change_log
        """
        until(lambda: scalar(self._at.conn, done), timeout=1800, every=0.2)
