"""Readiness and metrics, read from the database, so that any API process speaks for all workers."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Annotated, Literal

import psycopg
from fastapi import APIRouter, Query, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from api.inputs import Database
from db.core import outages, schema
from db.core.connection import Conn
from db.monitoring import call_counts, health, tallies
from domain.health import Problem, Snapshot, problems
from domain.states import Reason

# These routes are for operators, so the OpenAPI document, which is for applications, leaves them out.
router = APIRouter(include_in_schema=False)

_HOLDS = (
    Reason.SENDING_PAUSED,
    Reason.TOKEN_REFUSED,
    Reason.ACCOUNT_REFUSED,
    Reason.TELEGRAM_UNREACHABLE,
    Reason.SENDER_UNREACHABLE,
    Reason.BOT_HELD,
    Reason.SENDER_FAILING,
)


@router.get("/ready")
def ready(
    pool: Database, purpose: Annotated[Literal["delivering", "publishing"], Query(alias="for")] = "delivering"
) -> Response:
    """200 if an event published now would go out, or with `for=publishing`, would be stored. Otherwise 503."""
    try:
        with pool.connection() as conn:
            outages.require_writable(conn)
            schema.require_current(conn)
            found = problems(health.snapshot(conn)) if purpose == "delivering" else []
    except psycopg.OperationalError as error:
        found = [outages.problem_of(error)]
    except schema.SchemaError as error:
        found = [error.problem]
    is_ready = not any(each.stops_delivery for each in found)
    return JSONResponse({"ready": is_ready, "problems": jsonable_encoder(found)}, 200 if is_ready else 503)


@router.get("/metrics")
def metrics(pool: Database, request: Request) -> Response:
    """For Prometheus."""
    request.app.state.calls.flush()
    with pool.connection() as conn:
        return Response(generate_latest(_Collector(conn)), media_type=CONTENT_TYPE_LATEST)


class _Collector:
    def __init__(self, conn: Conn) -> None:
        self._conn = conn

    def collect(self) -> Iterator[Metric]:
        yield from _totals(tallies.read(self._conn))
        waiting = GaugeMetricFamily("tellwell_open_deliveries", "Not yet ended", labels=["state", "reason"])
        for labels, count in health.open_deliveries(self._conn).items():
            waiting.add_metric(labels, count)
        yield waiting
        yield from _calls(call_counts.read(self._conn))

        yield from _health(health.snapshot(self._conn, count_waiting=False))


def _health(seen: Snapshot) -> Iterator[Metric]:
    found = GaugeMetricFamily(
        "tellwell_problem", "1 for each problem that /ready lists", labels=["name", "sender", "severity"]
    )
    for labels in dict.fromkeys((each.name, each.sender or "", severity_of(each)) for each in problems(seen)):
        found.add_metric(labels, 1)
    yield found
    due_for = seen.due_for.total_seconds()
    yield GaugeMetricFamily("tellwell_oldest_due_seconds", "How long the oldest due delivery has been due", due_for)
    yield GaugeMetricFamily("tellwell_workers", "Workers that are alive", seen.workers)
    all_poll = not any(each.poller and each.poller.is_silent for each in seen.senders)
    yield GaugeMetricFamily("tellwell_poller_up", "1 if every bot has polled lately", all_poll)
    holds = {each.name: Reason.SENDING_PAUSED if seen.paused_at else each.held_for for each in seen.senders}
    any_held = GaugeMetricFamily("tellwell_hold", "1 for each reason why a sender sends nothing", labels=["reason"])
    each_held = GaugeMetricFamily("tellwell_sender_hold", "The same for each sender", labels=["sender", "reason"])
    for reason in _HOLDS:
        any_held.add_metric([reason], reason in holds.values())
        for sender, held_for in holds.items():
            each_held.add_metric([sender, reason], held_for is reason)
    yield from (any_held, each_held)
    if seen.webhook is not None:
        behind = (seen.now - (seen.webhook.unposted_since or seen.now)).total_seconds()
        yield GaugeMetricFamily("tellwell_webhook_behind_seconds", "The age of the oldest unposted change", behind)
        yield GaugeMetricFamily("tellwell_webhook_failing", "1 while the receiver fails", seen.webhook.is_failing)


def severity_of(problem: Problem) -> str:
    """In Prometheus's usual words. The alert rules in deploy/ choose by it, and so need no list of problems."""
    if problem.stops_delivery:
        return "critical"
    return "info" if problem.is_minor and not problem.type.alarm else "warning"


def _calls(counted: call_counts.Counted) -> Iterator[Metric]:
    for name, counts, more, words in (
        ("calls", counted.calls, [], "Calls, refused ones too"),
        ("refused_calls", counted.refused, ["reason"], "Calls refused for their key"),
    ):
        family = CounterMetricFamily(f"tellwell_{name}", words, labels=["via", "key", "method", *more])
        for labels, count in counts.items():
            family.add_metric(labels, count)
        yield family


def _totals(counts: Counter[tallies.Key]) -> Iterator[Metric]:
    for name, label, words in (
        (tallies.ATTEMPTS, "outcome", "Attempts that have ended"),
        (tallies.DELIVERIES, "state", "Notifications, digests and return messages that have ended"),
    ):
        family = CounterMetricFamily(f"tellwell_{name}", words, labels=[label, "reason"])
        for (tally, *labels), count in counts.items():
            if tally == name:
                family.add_metric(labels, count)
        yield family
    within = accumulate(counts[tallies.DELAYS, str(bound), ""] for bound in tallies.DELAY_BOUNDS)
    yield HistogramMetricFamily(
        "tellwell_delivery_delay_seconds",
        "From falling due, or from publishing if that is later, to Telegram's confirmation",
        buckets=list(zip(map(floatToGoString, tallies.DELAY_BOUNDS), within, strict=True)),
        sum_value=counts[tallies.DELAY_MS, "", ""] / 1000,
    )
