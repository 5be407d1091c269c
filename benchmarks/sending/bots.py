"""What a thousand bots cost, and how fast button presses are answered."""

import time
from pathlib import Path

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Process, Rig, cpu_seconds, idle_share, until
from benchmarks.stub import TOKEN, Stub
from config import Settings, encryption
from config.bots import NewBot
from db.core import calls
from db.core.connection import Conn, connect, scalar
from db.senders import stored_bots
from domain.text.words import LANGUAGES

_SECRET_KEY = "the-key-of-a-benchmark-that-guards-nothing"
_CHOICES = [{"id": "yes", "label": "Yes"}, {"id": "no", "label": "No"}]
_IDLE_SECONDS = 7
_CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"


def thousand(rig: Rig, plan: Plan) -> Samples:
    """A worker and the bot process, with one bot and then with many. Each bot is polled and sends a message."""
    samples = Samples()
    rig.reset()
    with connect(rig.url) as conn, Stub() as stub:
        settings = {"telegram_url": stub.url, "secret_key": _SECRET_KEY}
        processes = [rig.start("cli", role, **settings) for role in ("worker", "bot")]
        try:
            for bots in (range(1, 2), range(2, plan.size(1000) + 1)):
                with conn.transaction():
                    _add(conn, bots)
                busiest = _send_through_each(conn, stub, bots)
                label = f"{bots[-1]:,} bots" if bots[-1] > 1 else "one bot"
                samples[f"connections at most, {label}"] = [busiest]
                samples[f"threads, {label}"] = [sum(len(_tasks(each)) for each in processes)]
                samples[f"% of a core when idle, with PostgreSQL, {label}"] = [
                    idle_share(
                        [rig.postmaster, *(each.pid for each in processes)], _IDLE_SECONDS if bots[-1] > 1 else 2
                    )
                    for _ in range(plan.rounds)
                ]
        finally:
            rig.stop_all()
        stub.require_one_each(bots[-1])
    return samples


def _add(conn: Conn, bots: range) -> None:
    settings = Settings.model_validate({"secret_key": _SECRET_KEY, "secret_key_file": None})
    for number in bots:
        token = f"{7_100_000_000 + number}:benchmark-token"
        bot, encrypted = NewBot.model_validate({"token": token}), encryption.encrypt(settings, token)
        stored_bots.put(conn, f"b{number}", bot, encrypted=encrypted, username=f"b{number}_bot", actor="benchmark")


def _send_through_each(conn: Conn, stub: Stub, bots: range) -> int:
    """Returns the most connections that were seen meanwhile."""
    seen = []

    def is_done() -> bool:
        seen.append(scalar(conn, _CONNECTIONS))
        return min(len(stub.arrivals), len(stub.polling), stub.command_lists // len(LANGUAGES)) >= bots[-1]

    event = {"kind": "message", "data": {"text": "Hello"}}
    with conn.transaction():
        for number in bots:
            calls.publish(conn, event | {"key": str(number), "bot": f"b{number}", "recipients": [f"chat:{number}"]})
    until(is_done, timeout=300, every=0.1)
    load.wait_until_recorded(conn, 0, bots[-1])
    # The sweep has sent most of them before their nudges are worked off.
    until(lambda: not scalar(conn, "SELECT true FROM tellwell.dramatiq_queue LIMIT 1"), timeout=120, every=0.1)
    time.sleep(2)
    return int(max(seen))


def _tasks(process: Process) -> list[Path]:
    return list(Path(f"/proc/{process.pid}/task").iterdir())


def press_rate(rig: Rig, plan: Plan) -> Samples:
    """From the poll that brings the presses to their last answer. The edits that follow are a worker's usual sends."""
    samples, count = Samples(), plan.size(200)
    for ending, each in rig.beside_the_release().items():
        with connect(each.url) as conn, Stub() as stub:
            load.link_people(conn, count)
            rounds = [_offer(conn, count) for _ in range(plan.rounds)]
            with load.workers(each, stub.url, rate_per_second=load.PACING_LIFTED, chat_rate_per_second=1000):
                until(lambda: len(stub.arrivals) >= count * plan.rounds, timeout=120)
                load.wait_until_recorded(conn, 0, count * plan.rounds)
            stub.longest_poll = 0.1
            bot = each.start("cli", "bot", bot_token=TOKEN, telegram_url=stub.url)
            try:
                until(lambda: stub.polling, timeout=180)
                for presses in rounds:
                    rate, seconds = _press(stub, presses, [bot.pid, rig.postmaster])
                    samples.setdefault(f"presses a second{ending}", []).append(rate)
                    samples.setdefault(f"ms of CPU for each, with PostgreSQL{ending}", []).append(seconds * 1000)
            finally:
                rig.stop_all()
            if scalar(conn, "SELECT count(*) FROM tellwell.answers") != count * plan.rounds:
                raise AssertionError("not every press is on record as an answer")
    return samples


def _offer(conn: Conn, count: int) -> list[object]:
    """Returns a press by each person."""
    event = load.event(range(1, count + 1))
    published = calls.publish(conn, event | {"action": {"id": event["key"], "choices": _CHOICES}})["notifications"]
    return [
        {
            "update_id": each["id"],
            "callback_query": {
                "id": str(each["id"]),
                "from": {"id": chat},
                "message": {"message_id": 1, "chat": {"id": chat, "type": "private"}},
                "data": f"c:0:{each['id']}",
            },
        }
        for each in published
        for chat in [int(each["recipient"].removeprefix("p"))]
    ]


def _press(stub: Stub, presses: list[object], pids: list[int]) -> tuple[float, float]:
    """Presses a second, and the CPU's seconds for each."""
    earlier, cpu = len(stub.answers), sum(map(cpu_seconds, pids))
    stub.updates = list(presses)
    until(lambda: len(stub.updates) < len(presses), timeout=60, every=0.001)
    began = time.perf_counter()
    until(lambda: len(stub.answers) >= earlier + len(presses), timeout=300)
    return len(presses) / (stub.answers[-1] - began), (sum(map(cpu_seconds, pids)) - cpu) / len(presses)
