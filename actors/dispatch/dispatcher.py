"""One sender's task. Each round records what has come back, and starts as many attempts again."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

import psycopg

from actors.dispatch.claim import Claim, claim
from actors.dispatch.live_check import Answered, Question, record_answers
from actors.dispatch.outcomes import record
from actors.dispatch.setup import Setup
from actors.dispatch.wire import Report, Request, send
from actors.loop import Loop, log_error
from actors.upkeep.sweep import sweep
from config import with_fields
from db.backups.witness import Witness
from db.core.connection import Conn
from db.gateway import stored_calls
from db.senders import credentials, registry
from domain.delivery import Result
from domain.senders.holds import SERVER_FAILURES
from domain.states import Reason

log = logging.getLogger("tellwell.worker")
T = TypeVar("T")

_FURTHEST_LOOK = 500
# Requests that leave together come back together, and their slots then stand idle for the whole of a long round.
# Filled a few at a time, they stay in small groups for as long as the worker keeps up.
_NEW_SLOTS_IN_A_ROUND = 8
_LOOP_TURNS_FOR_AN_ANSWER = 6
_UNSENT = Result(Reason.NOT_STARTED, "the database did not confirm the start of the attempt")


class Dispatcher:
    """It has no thread or connection of its own, and costs nothing while its sender has no work."""

    def __init__(self, loop: Loop, setup: Setup, witness: Witness) -> None:
        self.sender, self.name = setup.sender, setup.sender.route.name
        self._loop, self._setup, self._witness = loop, setup, witness
        # Requests whose outcome is not committed yet. Each takes one of the sender's slots.
        self.in_flight = 0
        self._reports: list[Report] = []
        self._answers: list[Answered] = []
        # Live checks, a probe and a long text, which the next round may be waiting for.
        self._awaited: set[asyncio.Task[None]] = set()
        self._is_probing = self._is_rendering = self._last_round_failed = False
        self._look_further = 0
        self._stirred, self._turn = asyncio.Event(), asyncio.Lock()
        self._give_up_at: float | None = None

    def stir(self) -> None:
        self._stirred.set()

    def stop_claiming(self, *, within: float) -> None:
        self._give_up_at = time.monotonic() + within
        self.stir()

    async def finish_round(self) -> None:
        """Waits for a transaction that is under way."""
        async with self._turn:
            pass

    async def run(self, linger: float) -> None:
        """Until nothing is in flight, or due within `linger` seconds."""
        while True:
            await self._collect_reports()
            self._stirred.clear()
            began = time.monotonic()
            again_in = await self._safe_round()
            if self._give_up_at is not None and (not self.in_flight or time.monotonic() > self._give_up_at):
                return
            if self._stirred.is_set() or again_in == 0:
                continue
            if not self.in_flight and not self._awaited and (again_in is None or again_in > linger):
                return
            # The round's own time counts, or every slot would be taken late by as long as a commit takes.
            wait = 1 if again_in is None else min(again_in - (time.monotonic() - began), 1)
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._stirred.wait()

    async def sweep(self) -> bool:
        """True if something can be sent now."""
        rates, fingerprint = self.sender.rates, self.sender.credential.fingerprint
        return await self._in_turn(partial(sweep, name=self.name, rates=rates, fingerprint=fingerprint))

    async def probe(self, *, at_once: bool = False) -> None:
        """If it is time for one, and no other process is at it. It can take as long as a send."""
        if self._is_probing:
            return
        credential, in_database = self.sender.credential, self._loop.in_database
        self._is_probing = True
        try:
            asked_at = await in_database(
                lambda conn: credentials.claim_probe(conn, credential.fingerprint, at_once=at_once)
            )
            if asked_at is None:
                return
            # One that hangs, as a plug-in's may, must not keep the next from being made.
            with suppress(TimeoutError):
                async with asyncio.timeout(self.sender.lease.total_seconds()):
                    fingerprint, result, username = await credential.probe()
                await in_database(
                    lambda conn: credentials.record_probe(
                        conn, fingerprint, result, username, self.name, asked_at=asked_at
                    )
                )
                if result.error:
                    log.warning("A probe failed", extra=with_fields(sender=self.name, error=result.error))
        finally:
            self._is_probing = False

    async def close(self) -> None:
        await self.sender.credential.close()
        if self._setup.checker is not None:
            await self._setup.checker.close()

    async def _in_turn(self, work: Callable[[Conn], T]) -> T:
        """For work that takes the sender's lock. While another process has that, no thread waits for it."""
        async with self._turn:
            pause = 0.002
            while True:
                try:
                    return await self._loop.in_database(work)
                except registry.Unchecked:
                    await self._loop.in_database(self._witness.check)
                except registry.Busy:
                    await asyncio.sleep(pause := min(pause * 1.5, 0.05))

    async def _collect_reports(self) -> None:
        """Lets the loop read the answers that have already come. A round costs much the same for half a batch."""
        seen = None
        while seen != len(self._reports) < self.in_flight:
            seen = len(self._reports)
            for _ in range(_LOOP_TURNS_FOR_AN_ANSWER):
                await asyncio.sleep(0)

    async def _safe_round(self) -> float | None:
        """Returns the seconds until another round can find more to do, if that is known."""
        try:
            again_in = await self._round()
        except Exception as error:
            log_error(error)
            self._last_round_failed = True
            await asyncio.sleep(0.2)
            return 0 if self.in_flight else None
        self._last_round_failed = False
        return again_in

    async def _round(self) -> float | None:
        # Reports are dropped only after their commit, so that is repeated, and never the send.
        # An answer to a live check may be lost: the delivery is then asked about again.
        reports, answers, self._answers = self._reports.copy(), self._answers, []
        # After a failure the outcomes go alone, so that nothing in a claim can keep them from the record.
        may_claim = self._give_up_at is None and not (self._last_round_failed and reports)
        slots = len(reports) + min(self.sender.in_flight - self.in_flight, _NEW_SLOTS_IN_A_ROUND) if may_claim else 0
        if not (slots or reports or answers):
            return None
        started: list[Request] = []
        try:
            claimed, is_failing = await self._in_turn(partial(self._commit, reports, answers, slots, started))
        except psycopg.Error:
            # The commit may have gone through unheard. Saying that nothing left spares those rows a doubt.
            self.in_flight += len(started)
            self._reports += [each.report(_UNSENT) for each in started]
            raise
        del self._reports[: len(reports)]
        self.in_flight += len(claimed.requests) - len(reports)
        for request in claimed.requests:
            self._loop.start(self._send(request))
        for question in claimed.questions:
            self._await(self._loop.start(self._ask(question)))
        if claimed.slow_text and not self._is_rendering:
            self._is_rendering = True
            self._await(self._loop.start(self._render(claimed.slow_text)))
        if is_failing and any(each.result.reason in SERVER_FAILURES for each in reports):
            self._await(self._loop.start(self.probe()))
        # Rows that need no request cost no slot, so a run of them is taken in ever larger batches.
        self._look_further = min(2 * (claimed.set_aside + claimed.passed_over), _FURTHEST_LOOK)
        # Outcomes that went alone have freed their slots.
        return 0 if reports and not slots else claimed.again_in

    def _commit(
        self, reports: Sequence[Report], answers: Sequence[Answered], slots: int, started: list[Request], conn: Conn
    ) -> tuple[Claim, bool]:
        """The round's one transaction, in a database thread. Also says whether the sender has met a failure."""
        # First, so that the gateway's callers do not wait for the record.
        if for_callers := [answer for each in reports if each.result.raw for answer in _answers(each, each.result.raw)]:
            stored_calls.leave_answers(conn, for_callers)
        with conn.transaction():
            sender = registry.lock(conn, self.name, wait=False)
            if answers:
                record_answers(conn, self.name, answers, sender.now)
            if reports:
                sender = record(conn, sender, reports, self.sender.rates)
            claimed = Claim()
            if slots and self._give_up_at is None:
                claimed = claim(conn, self._setup, sender, slots=slots, look_further=self._look_further)
                started += claimed.requests
        return claimed, sender.holds.failures > 0

    def _await(self, task: asyncio.Task[None]) -> None:
        self._awaited.add(task)
        task.add_done_callback(self._awaited.discard)
        task.add_done_callback(lambda _: self.stir())

    async def _send(self, request: Request) -> None:
        report = await send(self.sender.transport, request)
        self._reports.append(report)
        self.stir()

    async def _ask(self, question: Question) -> None:
        assert self._setup.checker is not None
        answer = await self._setup.checker.ask(question)
        self._answers.append(answer)

    async def _render(self, work: Callable[[Conn], None]) -> None:
        try:
            async with self._setup.renderer.slow_lane:
                await self._loop.in_database(work)
        finally:
            self._is_rendering = False


def _answers(report: Report, raw: tuple[int, bytes]) -> list[tuple[int, int, bytes]]:
    """The callers of joined texts get a refusal, but not a confirmation: that shows the others' texts and their id."""
    if items := report.request and report.request.attempt.digest_items:
        return [] if raw[0] == 200 else [(each, *raw) for each in items]
    return [(report.delivery_id, *raw)]
