"""Keeps a worker's slots full: record what has come back, claim as much again, repeat."""

import logging
import threading
import time
from collections import deque

import psycopg

from actors.claiming import Claim, claim
from actors.live_check import Answered, Question, record_answers
from actors.recording import Report, record
from actors.setup import Setup
from actors.wire import Wire
from bot.transport import Transport
from config import diagnostic, with_fields
from db import dispatch
from db.connection import Pool
from domain.delivery import Result
from domain.states import Reason

log = logging.getLogger("tellwell.worker")

# A wait longer than this is left to the sweep. It covers a group's pace.
_LINGER_SECONDS = 3.5
_FURTHEST_LOOK = 500
_SLOW_REPLY_MS = 80


class Dispatcher:
    def __init__(self, pool: Pool, setup: Setup, transport: Transport, wire: Wire, *, slots: int) -> None:
        self._pool, self._setup, self._transport, self._wire = pool, setup, transport, wire
        self._slots = slots
        # A slot is taken from the claim until the outcome is committed.
        self._taken = 0
        self._reports: deque[Report] = deque()
        self._unanswered = 0
        self._answers: deque[Answered] = deque()
        self._look_further = 0
        self._troubled = False
        self._decided_at = 0.0
        self._draining = threading.Lock()
        self._nudged = False
        self._stirred = threading.Event()
        self._give_up_at: float | None = None

    def drain(self, *, linger: float = _LINGER_SECONDS) -> None:
        """Works until nothing is in flight or due within `linger` seconds. A second caller only wakes the first."""
        self._nudged = True
        self._stirred.set()
        while self._nudged and self._draining.acquire(blocking=False):
            try:
                self._work(linger)
            finally:
                self._draining.release()

    def stop(self, *, within: float) -> None:
        """Claim no more, and wait for what is in flight to be recorded."""
        self._give_up_at = time.monotonic() + within
        self._stirred.set()
        log.info("Stopping", extra=with_fields(in_flight=self._taken))
        with self._draining:
            if self._taken:
                log.error("Stopping with outcomes unrecorded", extra=with_fields(count=self._taken))

    def _work(self, linger: float) -> None:
        while True:
            self._stirred.clear()
            self._nudged = False
            again_in = self._turn()
            if self._give_up_at is not None and (not self._taken or time.monotonic() > self._give_up_at):
                return
            if not self._taken and not self._unanswered and (again_in is None or again_in > linger):
                return
            if again_in != 0:
                # The turn's own time counts, or every slot would be taken late by as long as a commit takes.
                left = 1 if again_in is None else max(again_in - (time.monotonic() - self._decided_at), 0)
                self._stirred.wait(min(left, 1))

    def _turn(self) -> float | None:
        """Returns the seconds until another turn can find more to do, if that is known."""
        try:
            self._record_answers()
            again_in = self._record_and_claim()
            self._troubled = False
            return again_in
        except psycopg.Error as error:
            log.warning("The database failed; trying again", extra=with_fields(error=diagnostic(error)))
        except Exception:
            log.exception("A turn failed; trying again")
        self._troubled = True
        time.sleep(0.2)
        return 0 if self._taken else None

    def _record_and_claim(self) -> float | None:
        """One commit serves both. Reports are dropped only after it, so it is repeated, and never the send."""
        reports = [self._reports[index] for index in range(self._portion())]
        free = self._slots - self._taken + len(reports)
        # After a failure the outcomes go alone, so that nothing in a claim can keep them from the record.
        claiming = free > 0 and self._give_up_at is None and not (self._troubled and reports)
        if not claiming and not reports:
            return None
        claimed = Claim(again_in=0)
        try:
            with self._pool.connection() as conn, conn.transaction():
                shared = dispatch.lock(conn)
                self._decided_at = shared.began
                if reports:
                    shared = record(conn, shared, reports, self._setup.rates)
                if claiming:
                    token, further = self._transport.fingerprint, self._look_further
                    claimed = claim(conn, self._setup, shared, fingerprint=token, slots=free, look_further=further)
                    self._taken += len(claimed.requests)
        except psycopg.Error:
            # The commit may have gone through unheard. Saying that nothing left spares those rows a doubt.
            unsent = Result(Reason.NOT_STARTED, "the database did not confirm the start of the attempt")
            self._reports.extend(Report(r.attempt.delivery_id, r.attempt.lease, unsent) for r in claimed.requests)
            raise
        if claimed.requests:
            self._wire.send(claimed.requests, self._report)
        for _ in reports:
            self._reports.popleft()
        self._taken -= len(reports)
        self._unanswered += len(claimed.questions)
        for question in claimed.questions:
            self._wire.run(self._ask(question))
        # Rows that need no request cost no slot, so a run of them is taken in ever larger batches.
        self._look_further = min(2 * claimed.set_aside, _FURTHEST_LOOK)
        return 0 if self._reports else claimed.again_in

    def _portion(self) -> int:
        """Slow replies come back in a wave. Taken whole, it would leave the wire idle for the length of a turn."""
        waiting = len(self._reports)
        is_slow = waiting > 0 and (self._reports[0].elapsed_ms or 0) >= _SLOW_REPLY_MS
        return min(waiting, max(self._slots // 4, 16)) if is_slow else waiting

    def _record_answers(self) -> None:
        # Unlike an outcome, an answer may be lost: the delivery is then asked about again.
        answers = [self._answers.popleft() for _ in range(len(self._answers))]
        if answers:
            self._unanswered -= len(answers)
            with self._pool.connection() as conn, conn.transaction():
                record_answers(conn, answers, dispatch.lock(conn).now)

    async def _ask(self, question: Question) -> None:
        assert self._setup.checker is not None
        self._answers.append(await self._setup.checker.ask(question))
        self._stirred.set()

    def _report(self, report: Report) -> None:
        self._reports.append(report)
        self._stirred.set()
