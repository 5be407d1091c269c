"""Finds out which alarms should be ringing."""

from collections import Counter, deque
from collections.abc import Callable
from datetime import datetime

import psycopg

from alarms.bell import TITLES
from db import health, outages, schema, tallies
from db.connection import Conn
from domain.health import DATABASE_UNREACHABLE, SURGE_WINDOW, TOKEN_REFUSED, Problem, problems, surge
from domain.senders import DEFAULT_BOT
from domain.states import CONFIRMS, REFUSES_SENDER, Outcome, Reason, State

_OF_THE_SERVICE = {DATABASE_UNREACHABLE.name, "failure_surge", "webhook_failing", "webhook_behind"}
_WITHOUT_AN_ATTEMPT = (Reason.NO_SENDER, Reason.UNKNOWN_KIND, Reason.CANNOT_RENDER, Reason.INTERNAL_ERROR)


class Watch:
    def __init__(self, connect: Callable[[], Conn]) -> None:
        self._connect = connect
        self._senders = {DEFAULT_BOT}
        self._samples: deque[tuple[datetime, int, int]] = deque()

    def look(self) -> dict[str, Problem | None]:
        """For each alarm, its problem or None. One that cannot be judged now is left out."""
        try:
            with self._connect() as conn, conn.transaction():
                conn.execute("SET LOCAL statement_timeout = '10s'")
                outages.require_writable(conn)
                schema.require_current(conn)
                seen, counts = health.snapshot(conn), tallies.read(conn)
        except psycopg.OperationalError as error:
            return {DATABASE_UNREACHABLE.name: outages.problem_of(error)}
        found = {
            _key(each.name, each.sender): each for each in (*problems(seen), self._surge(seen.now, counts)) if each
        }
        # Those of a sender that has since been removed are included, so that they end.
        self._senders |= {each.name for each in seen.senders}
        judged = {_key(name, sender) for name in TITLES for sender in self._senders if name not in _OF_THE_SERVICE}
        # A refused token hides whether the queue and the poller would be well, and must not end their alarms.
        refused = [each.sender for each in found.values() if each.name == TOKEN_REFUSED.name]
        unknown = ("poller_dead", "poller_conflict", "updates_unhandled", "queue_stalled")
        hidden = {_key(name, sender) for sender in refused for name in unknown}
        # A failing webhook hides how far behind it is, and without a worker nothing says whether there is one.
        if "webhook_failing" in found:
            hidden.add("webhook_behind")
        if not seen.workers:
            hidden |= {"webhook_failing", "webhook_behind"}
        # Nor does a restart end a surge, though it forgets the failures.
        if seen.now - self._samples[0][0] < SURGE_WINDOW:
            hidden.add("failure_surge")
        return {key: found.get(key) for key in sorted(judged | _OF_THE_SERVICE) if key in found or key not in hidden}

    def _surge(self, now: datetime, counts: Counter[tallies.Key]) -> Problem | None:
        attempts = {key[1:]: count for key, count in counts.items() if key[0] == tallies.ATTEMPTS}
        confirmed = sum(attempts.pop((Outcome.SENT, reason), 0) for reason in CONFIRMS)
        # These have alarms of their own.
        for reason in REFUSES_SENDER:
            attempts.pop((Outcome.FAILED, reason), 0)
        failures = sum(attempts.values())
        failures += sum(counts[tallies.DELIVERIES, State.FAILED, reason] for reason in _WITHOUT_AN_ATTEMPT)
        self._samples.append((now, failures, confirmed))
        while len(self._samples) > 1 and self._samples[1][0] <= now - SURGE_WINDOW:
            self._samples.popleft()
        _, failures_before, confirmed_before = self._samples[0]
        return surge(failures=failures - failures_before, confirmed=confirmed - confirmed_before)


def _key(alarm: str, sender: str | None) -> str:
    return alarm if sender in (None, DEFAULT_BOT) else f"{alarm}:{sender}"
