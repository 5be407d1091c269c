"""Open batches at one size and at ten times it, and a backlog that the gateway joins."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, idle_share, until
from benchmarks.stub import Stub
from benchmarks.tools.alertmanager import free_port
from db.core import calls, clock
from db.core.connection import Conn, connect, scalar
from sandbox import Sandbox

_IDLE_SECONDS = 10
_GROUP = -1001234
_TEXTS = [f"{n:03} disk /dev/sda1 on web-{n}.example.org is 91% full, and grew by 4% in an hour" for n in range(300)]
# As if each person had just had a message.
_OPEN_WINDOWS = """
    INSERT INTO tellwell.batch_windows (recipient_id, kind, sender, batch_key, closes_at)
    SELECT id, 'invitation', 'default', '', tellwell.now() + '2 hours' FROM tellwell.recipients
"""


def open_batches(rig: Rig, plan: Plan) -> Samples:
    """Each batch has two items. The pace is lifted."""
    kinds = rig.folder / "batched"
    kinds.mkdir(exist_ok=True)
    (kinds / "kinds.toml").write_text('[invitation]\nbatch = "2h"\n')
    samples: Samples = {}
    for count in (0, plan.size(10_000), plan.size(100_000)):
        rig.reset(kinds)
        with connect(rig.url) as conn, Stub() as stub:
            clock.install(conn)
            load.link_people(conn, count)
            conn.execute(_OPEN_WINDOWS)
            for _ in range(2 if count else 0):
                calls.publish(conn, load.event(range(1, count + 1)))
            conn.execute("VACUUM ANALYZE")
            with load.workers(rig, stub.url, kinds_dir=kinds, rate_per_second=load.PACING_LIFTED) as [worker]:
                gathering = _seconds_to_settle(conn)
                conn.execute("VACUUM ANALYZE")
                time.sleep(3)
                share = idle_share([worker.pid, rig.postmaster], _IDLE_SECONDS)
                samples[f"% of a core, idle with {count:,} open batches"] = [share]
                if count:
                    samples[f"items gathered a second, into {count:,} batches"] = [2 * count / gathering]
                    clock.advance(conn, timedelta(hours=2))
                    samples[f"batches sent a second, of {count:,}"] = [count / _seconds_to_settle(conn)]
                    stub.require_one_each(count)
    return samples


def _seconds_to_settle(conn: Conn) -> float:
    query = """
        SELECT (SELECT min(check_at) FROM tellwell.deliveries WHERE sender = 'default' AND priority = 5)
               <= tellwell.now() OR EXISTS (SELECT FROM tellwell.attempts WHERE lease_until IS NOT NULL)
    """
    began = time.perf_counter()
    until(lambda: not scalar(conn, query), timeout=1800, every=0.25)
    return time.perf_counter() - began


def backlog(rig: Rig, plan: Plan) -> Samples:
    """300 texts to one group, at default settings and under Telegram's limits."""
    return plan.interleave(
        {
            "s for 300 texts, from a caller that waits for each answer": partial(_backlog, rig, callers=1),
            "s for 300 texts, from 50 callers at once": partial(_backlog, rig, callers=50),
        }
    )


def _backlog(rig: Rig, *, callers: int) -> float:
    rig.reset()
    port, http = free_port(), build_opener(ProxyHandler({}))
    with Sandbox() as telegram, load.workers(rig, telegram.url, bot_token=telegram.token):
        gateway = rig.start("cli", "gateway", bot_token=telegram.token, telegram_url=telegram.url, gateway_port=port)
        gateway.wait_until_it_says("The gateway is listening")

        def send(text: str) -> int:
            form = urlencode({"chat_id": _GROUP, "text": text}).encode()
            with http.open(f"http://127.0.0.1:{port}/bot{telegram.token}/sendMessage", form) as answer:
                return int(answer.headers["Tellwell-Notification"])

        def arrived() -> list[str]:
            return [text for message in telegram.messages(_GROUP) for text in message.text.split("\n\n")]

        began = time.perf_counter()
        with ThreadPoolExecutor(callers) as threads:
            ids = list(threads.map(send, _TEXTS))
        until(lambda: len(arrived()) >= len(_TEXTS), timeout=300, every=0.1)
        took = time.perf_counter() - began
        in_order = _TEXTS if callers == 1 else [text for _, text in sorted(zip(ids, _TEXTS, strict=True))]
        if arrived() != in_order:
            raise AssertionError("the texts did not arrive whole and in order")
        return took
