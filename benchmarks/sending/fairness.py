"""Whether one large job delays the others, and whether ten times a job costs ten times as much."""

import time
from collections.abc import Callable
from functools import partial
from itertools import count, pairwise
from timeit import timeit

from actors.render.catalog import load_catalog
from actors.upkeep.inbox_texts import render_wanted
from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, until
from benchmarks.stub import Stub
from db.core import calls
from db.core.connection import Conn, connect, scalar, to_json
from db.recipients import erasure

_ANY_OPEN = "SELECT true FROM tellwell.deliveries WHERE state IN ('pending', 'sending') LIMIT 1"


def _message(key: str, chats: range, **fields: object) -> calls.Json:
    return {"key": key, "kind": "message", "recipients": [f"chat:{c}" for c in chats], "data": {"text": key}} | fields


def _publish_all(conn: Conn, events: list[calls.Json]) -> None:
    for start in range(0, len(events), 10_000):
        scalar(conn, "SELECT tellwell.publish_many(%s::jsonb) IS NULL", [to_json(events[start : start + 10_000])])


def turns(rig: Rig, plan: Plan) -> Samples:
    """A message to one chat, at 30 a second: with nothing else to send, and behind a message to 6,000."""
    rig.reset()
    with connect(rig.url) as conn, Stub() as stub, load.workers(rig, stub.url, rate_per_second=30):

        def delay(chat: int) -> float:
            began = time.perf_counter()
            calls.publish(conn, _message(f"to {chat}", range(chat, chat + 1)))
            arrived = until(lambda: dict(stub.arrivals).get(chat, 0), timeout=600, every=0.1)
            return 1000 * (arrived - began)

        alone = [delay(1 + each) for each in range(plan.rounds)]
        calls.publish(conn, _message("to all", range(1000, 1000 + plan.size(6_000))))
        behind = [delay(500 + each) for each in range(plan.rounds)]
    return {"ms, alone": alone, "ms, behind a broadcast": behind}


def erasing(rig: Rig, plan: Plan) -> Samples:
    """The longest gap in another's broadcast at 30 a second. It is run once, since filling the inbox takes long."""
    rig.reset()
    with connect(rig.url) as conn, Stub() as stub:
        later = {"send_at": "2099-01-01T00:00:00Z"}
        _publish_all(conn, [_message(str(each), range(1, 2), **later) for each in range(plan.size(100_000))])
        with load.workers(rig, stub.url, rate_per_second=30):
            calls.publish(conn, _message("to all", range(1000, 7000)))
            until(lambda: len(stub.arrivals) > 60, timeout=60)
            before, began = len(stub.arrivals), time.perf_counter()
            erasure.erase(conn, "chat:1", actor="benchmark")
            took, after = time.perf_counter() - began, len(stub.arrivals)
            until(lambda: len(stub.arrivals) > after + 2, timeout=60)
    gaps = [1000 * (later - earlier) for (_, earlier), (_, later) in pairwise(stub.arrivals)]
    return {
        "ms, the longest gap before it": [max(gaps[: before - 1])],
        "ms, the longest gap during it": [max(gaps[before - 1 : after + 1])],
        "s for the erasure": [took],
    }


def tenfold(rig: Rig, plan: Plan) -> Samples:
    """Seconds for a job, and for ten times as much of it."""
    (kinds := rig.folder / "personal").mkdir(exist_ok=True)
    (kinds / "message.j2").write_text("Hello {{ recipient }}")
    catalog, numbers = load_catalog(kinds), count(1)

    def texts(size: int) -> None:
        calls.publish(conn, _message(f"to all {next(numbers)}", range(1, size + 1)))
        render_wanted(conn, catalog)

    def series(size: int) -> None:
        chat = range(first := next(numbers), first + 1)
        _publish_all(conn, [_message(f"{first}.{each}", chat, series="s", replace=True) for each in range(size)])
        until(lambda: not scalar(conn, _ANY_OPEN), timeout=600)
        calls.view_inbox(conn, f"chat:{first}", limit=1)

    def compared(job: Callable[[int], None], size: int, name: str) -> Samples:
        sizes = (plan.size(size), plan.size(10 * size))
        return plan.interleave({f"s, {each:,} {name}": partial(timeit, partial(job, each), number=1) for each in sizes})

    with connect(rig.url) as conn, Stub() as stub:
        rig.reset()
        samples = compared(texts, 2_000, "inbox texts that name their reader")
        rig.reset()
        with load.workers(rig, stub.url):
            return samples | compared(series, 500, "versions of a series, published, sent and listed")
