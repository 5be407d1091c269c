"""Messages a second: beside the peers, and at the paid pace."""

import time
from statistics import median

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, until
from benchmarks.stub import TOKEN, Stub
from db.core.connection import connect, scalar

PEER_CONNECTIONS = 4
BARE, USUAL, BROADCAST = "bare aiogram", "Tellwell, an event each", "Tellwell, a broadcast"
QUEUE = "PgQueuer"


def beside_peers(rig: Rig, plan: Plan) -> Samples:
    count, few = plan.size(10_000), plan.size(2_000)
    instant = plan.interleave(
        {
            BARE: lambda: peer_rate(rig, "bare", count, 0),
            USUAL: lambda: from_empty(rig, count, singly=True)[0],
            BROADCAST: lambda: from_empty(rig, count)[0],
            QUEUE: lambda: peer_rate(rig, "pgqueued", plan.size(5_000), 0),
        }
    )
    slow = plan.interleave(
        {
            BARE: lambda: peer_rate(rig, "bare", plan.size(4_000), 0.1),
            USUAL: lambda: from_empty(rig, plan.size(4_000), 0.1, singly=True)[0],
            QUEUE: lambda: peer_rate(rig, "pgqueued", few, 0.1),
        }
    )
    return {
        **{f"instant replies, {name}": rates for name, rates in instant.items()},
        **{f"100 ms replies, {name}": rates for name, rates in slow.items()},
        **{f"times {name}, an event each": ratio(instant[USUAL], instant[name]) for name in (BARE, QUEUE)},
        f"times {BARE}, an event each, 100 ms replies": ratio(slow[USUAL], slow[BARE]),
        f"times {BARE}, a broadcast": ratio(instant[BROADCAST], instant[BARE]),
    }


def ratio(own: list[float], other: list[float]) -> list[float]:
    return [median(own) / median(other)]


def peer_rate(
    rig: Rig,
    peer: str,
    count: int,
    reply_after: float,
    connections: int = PEER_CONNECTIONS,
    *,
    in_flight: int = load.IN_FLIGHT,
) -> float:
    with Stub(reply_after=reply_after) as stub:
        settings = {"bot_token": TOKEN, "telegram_url": stub.url, "concurrency": in_flight}
        process = rig.start(f"benchmarks.peers.{peer}", str(count), str(connections), **settings)
        until(lambda: len(stub.arrivals) >= count or process.poll() is not None, timeout=600, every=0.01)
        process.wait_until_it_says("done")
        done = time.perf_counter()
        process.wait()
        stub.require_one_each(count)
    if peer != "bare":
        with connect(rig.url) as conn:
            if scalar(conn, "SELECT count(*) FROM public.peer_attempts WHERE outcome = 'sent'") != count:
                raise AssertionError("the peer did not record every message")
    return count / (done - stub.arrivals[0][1])


def from_empty(rig: Rig, count: int, reply_after: float = 0, *, singly: bool = False) -> tuple[float, float]:
    rig.reset()
    return load.broadcast_rate(rig, count, reply_after=reply_after, singly=singly)


def memory(rig: Rig, plan: Plan) -> Samples:
    return {f"MB, {full:,} queued": [from_empty(rig, plan.size(full))[1]] for full in (10_000, 100_000)}


def paid(rig: Rig, plan: Plan) -> Samples:
    (kinds := rig.folder / "kinds").mkdir()
    (kinds / "kinds.toml").write_text("[invitation]\npaid_broadcast = true\n")

    count = plan.size(15_000)

    def rate() -> float:
        rig.reset(kinds)
        return load.broadcast_rate(
            rig, count, reply_after=0.1, singly=True, kinds_dir=kinds, concurrency=256, rate_per_second=30
        )[0]

    return plan.interleave(
        {
            "a second, an event each": rate,
            f"a second, {BARE}": lambda: peer_rate(rig, "bare", count, 0.1, in_flight=256),
        }
    )
