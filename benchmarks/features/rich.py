"""Files, choices and the control of a broadcast, at the sizes at which they could go wrong."""

import random
import time
from collections.abc import Callable
from functools import partial
from statistics import median, quantiles

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, until
from db.content import files
from db.core import calls
from db.core.connection import Conn, connect, scalar
from sandbox import Sandbox

_CHOICES = [{"id": "accept", "label": "Accept", "closes": True}, {"id": "decline", "label": "Decline"}]


def attachment(rig: Rig, plan: Plan) -> Samples:
    """A 5 MB document through four workers, for two sizes of audience."""
    samples: Samples = {}
    content = random.Random(1).randbytes(5_000_000)
    for count in (plan.size(1000), plan.size(10_000)):
        rig.reset()
        with connect(rig.url) as conn, Sandbox(limits=None) as telegram:
            load.link_people(conn, count)
            attached = [{"type": "document", "file": files.put(conn, "ticket.pdf", content)["id"]}]
            settings = {"bot_token": telegram.token, "rate_per_second": load.PACING_LIFTED}
            with load.workers(rig, telegram.url, count=4, **settings) as workers:
                calls.publish(conn, load.event(range(1, count + 1)) | {"attachments": attached})
                until(partial(_has, telegram, count), timeout=600)
                load.wait_until_recorded(conn, 0, count)
                memory = max(each.peak_megabytes() for each in workers)
            if telegram.files(count)[0].content != content:
                raise AssertionError("the file did not arrive as it was")
            stored = scalar(conn, "SELECT sum(octet_length(content)) FROM tellwell.files") / 1e6
        figures = {"uploads": len(telegram.uploads), "MB stored": stored, "MB, the largest worker": memory}
        samples |= {f"{name}, {count:,} people": [value] for name, value in figures.items()}
    return samples


def presses(rig: Rig, plan: Plan) -> Samples:
    """From a press until its answer, while a broadcast takes the bot's whole pace. Fifty are offered each seat."""
    audience, offered = plan.size(100_000), range(1, 51)
    rig.reset()
    with connect(rig.url) as conn, Sandbox() as telegram:
        load.link_people(conn, audience)
        rig.start("cli", "bot", bot_token=telegram.token, telegram_url=telegram.url).wait_until_it_says("Polling")
        with load.workers(rig, telegram.url, bot_token=telegram.token):
            calls.publish(conn, load.event(range(len(offered) + 1, audience + 1), "discovery"))
            seconds = {
                label: [each for _ in range(plan.rounds) for each in _race(conn, telegram, offered, apart)]
                for label, apart in (("ten a second", 0.1), ("fifty at once", 0))
            }
    return {
        f"ms, {name}, {label}": [figure * 1000]
        for label, all_of in seconds.items()
        for name, figure in (
            ("median", median(all_of)),
            ("99th percentile", quantiles(all_of, n=100, method="inclusive")[98]),
        )
    }


def _race(conn: Conn, telegram: Sandbox, chats: range, apart: float) -> list[float]:
    event, earlier = load.event(chats), len(telegram.presses)
    calls.publish(conn, event | {"action": {"id": event["key"], "choices": _CHOICES}})
    until(lambda: calls.get_event(conn, event["key"])["done"], timeout=60)
    data = {chat: telegram.messages(chat)[-1] for chat in chats}
    for chat, message in data.items():
        telegram.press_data(chat, message.buttons[0][0]["callback_data"], message_id=message.message_id)
        time.sleep(apart)
    until(lambda: all(each.answer for each in telegram.presses), timeout=60)
    until(lambda: not any(telegram.messages(chat)[-1].buttons for chat in chats), timeout=60, every=0.2)
    if len(calls.get_action(conn, event["key"])["answers"]) != 1:
        raise AssertionError("not exactly one has won")
    return [each.seconds or 0 for each in telegram.presses[earlier:]]


def control(rig: Rig, plan: Plan) -> Samples:
    """Each call with 100,000 queued and a worker at work, and how long the sending takes to follow it."""
    count, samples = plan.size(100_000), Samples()

    def note(label: str, work: Callable[[], object]) -> None:
        began = time.perf_counter()
        work()
        samples.setdefault(f"ms, {label}", []).append((time.perf_counter() - began) * 1000)

    def note_last_send(label: str, since: float) -> None:
        time.sleep(3)
        last = telegram.calls("sendMessage")[-1].at
        samples.setdefault(f"ms, the last message after {label}", []).append(max(last - since, 0) * 1000)

    for _ in range(plan.rounds):
        rig.reset()
        with connect(rig.url) as conn, Sandbox() as telegram, load.workers(rig, telegram.url, bot_token=telegram.token):
            load.link_people(conn, count + 1)
            key = calls.publish(conn, load.event(range(1, count + 1)))["key"]
            until(partial(_has, telegram, 30), timeout=60)
            note("progress", partial(calls.get_event, conn, key))
            note("pause", partial(calls.pause_event, conn, key))
            note_last_send("a pause", time.time())
            sent = telegram.message_count
            note("resume", partial(calls.resume_event, conn, key))
            note("the first message after resuming", partial(until, partial(_has, telegram, sent + 1), timeout=60))
            note("withdraw", partial(calls.withdraw, conn, key, {}))
            note_last_send("a withdrawal", time.time())
            calls.publish(conn, load.event(range(count + 1, count + 2), "reminder"))
            note("a reminder meanwhile", partial(until, partial(telegram.messages, count + 1), timeout=60))
            note("until all are on record as withdrawn", partial(_until_done, conn, key))
    return samples


def _has(telegram: Sandbox, count: int) -> bool:
    return telegram.message_count >= count


def _until_done(conn: Conn, key: str) -> None:
    until(lambda: calls.get_event(conn, key)["done"], timeout=600, every=3)
