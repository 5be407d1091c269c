"""Makes live checks, and records their answers. No transaction is open in between."""

import asyncio
import json
import logging
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self

import aiohttp

from actors import request_errors
from actors.dispatch.writer import Ledger
from config import Settings, diagnostic, with_fields
from db.core.connection import Conn
from db.delivery import deliveries
from db.senders import endpoints
from domain.delivery import Result
from domain.delivery import lifecycle as rules
from domain.delivery.lifecycle import Delivery
from domain.delivery.live_check import VERDICT_HOLDS, Verdict, ask_again_at, read_verdict, signed_headers
from domain.senders.pace import Pace
from domain.states import Reason, State

log = logging.getLogger("tellwell.worker")

_LONGEST_ANSWER = 16 * 1024
_MOST_UNANSWERED = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """For one delivery: about itself, or about each item of a digest."""

    delivery_id: int
    # What is said of each, by its delivery's id.
    about: Mapping[int, Mapping[str, object]]
    address: str
    lease: int
    answer_by: datetime


@dataclass(frozen=True, slots=True)
class Answered:
    question: Question
    verdicts: Mapping[int, Verdict]
    problem: str | None


class Checker:
    def __init__(self, url: str, keys: tuple[bytes, ...], *, timeout: float, send_rate: int) -> None:
        self.timeout = timedelta(seconds=timeout)
        self._url, self._keys = url, keys
        # Ahead of sending, so that checks which hang delay others less than sending to them would have.
        # Not far ahead, or a yes would run out before its turn came.
        self.rate = 2 * send_rate
        self._pace = Pace()
        self._unanswered = 0
        self._session: aiohttp.ClientSession | None = None

    @classmethod
    def of(cls, settings: Settings, *, send_rate: int) -> Self | None:
        if settings.check_url is None:
            return None
        return cls(settings.check_url, settings.check_keys(), timeout=settings.check_timeout, send_rate=send_rate)

    def take_turn(self, now: datetime, *, requests: int) -> bool:
        if self._unanswered >= _MOST_UNANSWERED or not self._pace.allowance(self.rate, now):
            return False
        self._pace = self._pace.spend(requests, self.rate, now)
        return True

    async def ask(self, question: Question) -> Answered:
        self._unanswered += len(question.about)
        try:
            answers = await asyncio.gather(*map(self._ask_about, question.about.values()))
        finally:
            self._unanswered -= len(question.about)
        given = {
            asked: answer for asked, answer in zip(question.about, answers, strict=True) if isinstance(answer, Verdict)
        }
        return Answered(question, given, next((answer for answer in answers if isinstance(answer, str)), None))

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def _ask_about(self, about: Mapping[str, object]) -> Verdict | str:
        """The verdict, or what went wrong."""
        if self._session is None:
            timeout = aiohttp.ClientTimeout(total=self.timeout.total_seconds())
            self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=timeout)
        # The receiver compares this with its own clock, so it is the real time and not tellwell.now().
        sent_at = int(time.time())
        stamp = datetime.fromtimestamp(sent_at, UTC).isoformat()
        body = json.dumps({"type": "notification.check", "timestamp": stamp, "data": about}).encode()
        headers = signed_headers(self._keys, f"msg_{uuid.uuid4().hex}", sent_at, body)
        headers["content-type"] = "application/json"
        try:
            async with self._session.post(self._url, data=body, headers=headers, allow_redirects=False) as response:
                if response.status != 200:
                    return f"HTTP {response.status}"
                answer = b""
                while len(answer) <= _LONGEST_ANSWER and (chunk := await response.content.readany()):
                    answer += chunk
        except (aiohttp.ClientError, TimeoutError) as error:
            return request_errors.in_words(error)
        except Exception as error:
            return diagnostic(error)
        return read_verdict(answer) or 'the answer was not {"send": true} or {"send": false}'


def record_answers(conn: Conn, sender: str, answers: Sequence[Answered], now: datetime) -> None:
    """A verdict is only stored here. The next claim acts on it, after the usual checks."""
    held = {
        delivery_id: (verdict, min(now, answered.question.answer_by) + VERDICT_HOLDS)
        for answered in answers
        for delivery_id, verdict in answered.verdicts.items()
    }
    deliveries.store_verdicts(conn, held)
    if unanswered := [answered.question.delivery_id for answered in answers if answered.problem]:
        deliveries.note_unanswered(conn, unanswered, now)
    ledger = Ledger(conn, sender, now)
    asked = deliveries.load(conn, [answered.question.delivery_id for answered in answers])
    for answered in answers:
        delivery = asked.get(answered.question.delivery_id)
        if delivery is None or delivery.reason is not Reason.AWAITING_CHECK:
            continue
        if answered.problem and answered.verdicts and _went_unanswered_before(delivery):
            # One item that the application can never answer for must not hold a digest until it expires.
            for item in deliveries.load(conn, answered.question.about.keys() - answered.verdicts.keys()).values():
                if item.state is State.PENDING:
                    ledger.put(_to_be_asked_again(replace(item, digest_id=None), answered.problem, now))
        elif answered.problem:
            ledger.put(_to_be_asked_again(delivery, answered.problem, now))
            continue
        ledger.put(rules.waiting(delivery, Reason.QUEUED, until=delivery.not_before))
    freed = [endpoints.Booking(each.question.address, each.question.lease, now) for each in answers]
    ledger.save(endpoints.releasing(freed))


def _went_unanswered_before(delivery: Delivery) -> bool:
    return (delivery.last_error or "").startswith(Reason.CHECK_UNANSWERED)


def _to_be_asked_again(delivery: Delivery, problem: str, now: datetime) -> Delivery:
    error = Result(Reason.CHECK_UNANSWERED, problem).error
    if error != delivery.last_error:
        log.warning("A live check got no answer", extra=with_fields(notification=delivery.id, error=error))
    again = ask_again_at(now, due_since=delivery.not_before)
    return replace(rules.waiting(delivery, Reason.CHECK_UNANSWERED, until=again), last_error=error)
