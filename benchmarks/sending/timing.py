"""How soon and how evenly things happen, with Telegram's usual limits in force."""

import random
import time
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from statistics import median, quantiles

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, until
from benchmarks.stub import Stub
from db.core import calls
from db.core.connection import Conn, connect
from sandbox import Sandbox
from sandbox.records import Request

_PACES = {"news": 30, "alerts": 30, "shop": 20, "staff": 10}


def paced(rig: Rig, plan: Plan) -> Samples:
    busiest: list[float] = []

    def rate(workers: int) -> float:
        count = plan.size(450)
        rig.reset()
        with connect(rig.url) as conn, Sandbox() as telegram:
            load.link_people(conn, count)
            with load.workers(rig, telegram.url, count=workers, bot_token=telegram.token):
                calls.publish(conn, load.event(range(1, count + 1)))
                until(lambda: telegram.message_count >= count, timeout=120)
                # A 429 would show here as a second attempt.
                load.wait_until_recorded(conn, 0, count)
            times = sorted(request.at for request in telegram.calls("sendMessage"))
        busiest.append(max(bisect_left(times, at + 1) - index for index, at in enumerate(times)))
        return _steady_rate(telegram.calls("sendMessage"))

    rates = plan.interleave({f"a second, {workers} workers": partial(rate, workers) for workers in (1, 4)})
    return rates | {"most in any one second": [max(busiest)]}


def four_bots(rig: Rig, plan: Plan) -> Samples:
    counts = {name: plan.size(15 * pace) for name, pace in _PACES.items()}

    def share() -> float:
        rig.reset()
        with connect(rig.url) as conn, Sandbox() as telegram:
            bots, settings = {}, dict[str, object](bot_token=telegram.token)
            for number, (name, pace) in enumerate(_PACES.items()):
                bots[name] = telegram.add_bot(f"700000001{number}:token-that-Telegram-refuses", f"{name}_bot")
                settings |= {f"bots__{name}__token": bots[name].token, f"bots__{name}__rate_per_second": pace}
            with load.workers(rig, telegram.url, count=1, **settings):
                with conn.transaction():
                    for name, count in counts.items():
                        chats = [f"chat:{chat}" for chat in range(1, count + 1)]
                        calls.publish(conn, load.event(range(1, 2)) | {"recipients": chats, "bot": name})
                until(lambda: all(bots[name].message_count >= counts[name] for name in bots), timeout=120, every=0.2)
                # A 429 would show here as a second attempt.
                load.wait_until_recorded(conn, 0, sum(counts.values()))
            return sum(_steady_rate(bot.calls("sendMessage")) for bot in bots.values()) / sum(_PACES.values())

    return plan.interleave({"of the sum of four paces": share})


def _steady_rate(requests: Sequence[Request]) -> float:
    """Without the first few, which go out together and would flatter it."""
    times = sorted(request.at for request in requests)
    return (len(times) - 6) / (times[-1] - times[5])


def _milliseconds_to_the_wire(conn: Conn, stub: Stub, chats: range) -> list[float]:
    """From just before each reminder's commit until its request has arrived."""
    rng, delays = random.Random(1), []
    for chat in chats:
        time.sleep(rng.uniform(0.04, 0.1))
        with conn.transaction():
            calls.publish(conn, load.event(range(chat, chat + 1), "reminder"))
            committing = time.perf_counter()
        arrival = partial(_arrival, stub, chat)
        delays.append((until(arrival, timeout=60, every=0.01) - committing) * 1000)
    return delays


def _arrival(stub: Stub, chat: int) -> float:
    return next((at for each, at in stub.arrivals[-100:] if each == chat), 0)


def idle(rig: Rig, plan: Plan) -> Samples:
    count = plan.size(300)
    rig.reset()
    with connect(rig.url) as conn, Stub() as stub, load.workers(rig, stub.url):
        load.link_people(conn, count)
        delays = _milliseconds_to_the_wire(conn, stub, range(1, count + 1))
        load.wait_until_recorded(conn, 0, count)
        stub.require_one_each(count)
    return _spread(delays)


def _spread(delays: list[float]) -> Samples:
    return {"ms, median": [median(delays)], "ms, 99th percentile": [quantiles(delays, n=100, method="inclusive")[98]]}


def overtaking(rig: Rig, plan: Plan) -> Samples:
    audience, reminders = plan.size(100_000), plan.size(300)
    rig.reset()
    with connect(rig.url) as conn, Stub(reply_after=0.1) as stub, load.workers(rig, stub.url):
        load.link_people(conn, audience + reminders)
        calls.publish(conn, load.event(range(1, audience + 1), "discovery"))
        until(lambda: stub.arrivals, timeout=60)
        delays = _milliseconds_to_the_wire(conn, stub, range(audience + 1, audience + reminders + 1))
    return _spread(delays) | {"ms, worst": [max(delays)]}
