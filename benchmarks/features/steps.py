"""Audiences, follow-ups and schedules: each at one size, and at ten times it."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import LiteralString

from actors.upkeep.steps import advance
from benchmarks import load
from benchmarks.features.intake import beside_the_insert
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, idle_share, until
from benchmarks.stub import Stub
from db.core import calls, clock
from db.core.connection import Conn, connect, scalar
from db.steps import audiences, schedules

_IDLE_SECONDS = 10
_Fill = Callable[[Conn, int], None]


def expanding(rig: Rig, plan: Plan) -> Samples:
    return {
        f"{label}, {plan.size(size):,} members": values
        for size in (100_000, 1_000_000)
        for label, values in beside_the_insert(
            rig, plan, {"expanding": _expansion}, fills="deliveries", size=size
        ).items()
    }


def _expansion(conn: Conn, count: int) -> Callable[[], None]:
    _fill_audience(conn, count)
    calls.publish(conn, _to_everyone())
    return partial(_advance_all, conn)


def first_message(rig: Rig, plan: Plan) -> Samples:
    samples: Samples = {}
    for size in (10, plan.size(1_000_000)):
        rig.reset()
        with connect(rig.url) as conn, Stub() as stub:
            _fill_audience(conn, size)
            conn.execute("CHECKPOINT")
            with load.workers(rig, stub.url):
                for _ in range(plan.rounds):
                    before, began = len(stub.arrivals), time.perf_counter()
                    key = calls.publish(conn, _to_everyone())["key"]
                    published = time.perf_counter()
                    until(partial(_has_more, stub, before), timeout=60, every=0.005)
                    samples.setdefault(f"ms to publish to {size:,}", []).append((published - began) * 1000)
                    first = stub.arrivals[before][1]
                    samples.setdefault(f"ms to its first message, of {size:,}", []).append((first - began) * 1000)
                    calls.withdraw(conn, key, {})
                    unsent = "SELECT true FROM tellwell.deliveries WHERE finished_at IS NULL LIMIT 1"
                    until(partial(_is_empty, conn, unsent), timeout=600, every=0.5)
                    # A chat takes one message a second.
                    time.sleep(1.1)
    return samples


def _has_more(stub: Stub, than: int) -> bool:
    return len(stub.arrivals) > than


def _is_empty(conn: Conn, query: LiteralString) -> bool:
    return not scalar(conn, query)


def waiting(rig: Rig, plan: Plan) -> Samples:
    return _idle_and_due(rig, plan, "waiting steps", _fill_steps, 10_000)


def scheduled(rig: Rig, plan: Plan) -> Samples:
    return _idle_and_due(rig, plan, "schedules", _fill_schedules, 1_000)


def _idle_and_due(rig: Rig, plan: Plan, name: str, fill: _Fill, size: int) -> Samples:
    """What a worker uses while none is due, and how long it takes when all fall due at once."""
    samples: Samples = {}
    for count in (0, plan.size(size), plan.size(10 * size)):
        rig.reset()
        with connect(rig.url) as conn, Stub() as stub:
            clock.install(conn)
            fill(conn, count)
            conn.execute("VACUUM ANALYZE")
            with load.workers(rig, stub.url) as [worker]:
                time.sleep(3)
                share = idle_share([worker.pid, rig.postmaster], _IDLE_SECONDS)
            samples[f"% of a core, idle with {count:,} {name}"] = [share]
            if count:
                clock.advance(conn, timedelta(days=1))
                began = time.perf_counter()
                _advance_all(conn)
                samples[f"s until {count:,} {name} have their notifications"] = [time.perf_counter() - began]
                if (
                    made := scalar(conn, "SELECT count(*) FROM tellwell.deliveries WHERE finished_at IS NULL")
                ) != count:
                    raise AssertionError(f"{made} of {count} were made")
    return samples


def _fill_steps(conn: Conn, count: int) -> None:
    events = [load.event(range(n, n + 1)) | {"then": [{"after": "20h", "channel": "telegram"}]} for n in range(count)]
    for start in range(0, count, calls.MOST_EVENTS):
        calls.publish_many(conn, events[start : start + calls.MOST_EVENTS])
    conn.execute(
        """
        UPDATE tellwell.deliveries
           SET state = 'sent', reason = 'confirmed', parts_sent = 1, check_at = NULL, finished_at = tellwell.now();
        DELETE FROM tellwell.texts_wanted
        """,
        prepare=False,
    )


def _fill_schedules(conn: Conn, count: int) -> None:
    hour = (scalar(conn, "SELECT tellwell.now()").hour + 12) % 24
    with conn.transaction():
        for n in range(count):
            event = {name: value for name, value in load.event(range(n, n + 1)).items() if name != "key"}
            schedules.put(conn, f"daily-{n}", {"cron": f"{n % 60} {hour} * * *", "timezone": "UTC", "event": event})


def _fill_audience(conn: Conn, count: int) -> None:
    audiences.put(conn, "everyone", {})
    query = "SELECT tellwell.add_members('everyone', ARRAY(SELECT 'chat:' || n FROM generate_series(1, %s) AS n))"
    conn.execute(query, [count])
    conn.execute("VACUUM ANALYZE tellwell.members")


def _to_everyone() -> calls.Json:
    return load.event(range(1, 2)) | {"recipients": [], "audiences": ["everyone"]}


def _advance_all(conn: Conn) -> None:
    while advance(conn)[0]:
        pass
