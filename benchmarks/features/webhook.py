"""How fast changes are posted, and how long an answer waits when a broadcast's changes came first."""

import asyncio
import time
from contextlib import closing
from functools import partial

from aiohttp import web

from benchmarks import load
from benchmarks.faults.stage.webhook import SECRET
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, until
from db.changes import change_log
from db.core import calls
from db.core.connection import Conn, connect
from sandbox import Sandbox
from sandbox.listener import HOST, Listener


class _Receiver:
    def __init__(self) -> None:
        self.reply_after = 0.0
        # When each change arrived: the answers, and the rest.
        self.answers: list[float] = []
        self.others: list[float] = []
        app = web.Application()
        app.router.add_post("/", self._handle)
        self._listener = Listener(app, 0)
        self.url = f"http://{HOST}:{self._listener.port}/"

    def close(self) -> None:
        self._listener.stop()

    async def _handle(self, request: web.Request) -> web.Response:
        is_answer = (await request.json())["type"] == "action.answered"
        (self.answers if is_answer else self.others).append(time.perf_counter())
        await asyncio.sleep(self.reply_after)
        return web.Response(status=204)


def behind_a_backlog(rig: Rig, plan: Plan) -> Samples:
    """The rate to a receiver that answers at once. Then from a press to its post, with one that takes 20 ms."""
    rig.reset()
    samples, logged = Samples(), plan.size(5000)
    with connect(rig.url) as conn, Sandbox(limits=None) as telegram, closing(_Receiver()) as receiver:
        load.link_people(conn, 1)
        rig.start("cli", "bot", bot_token=telegram.token, telegram_url=telegram.url).wait_until_it_says("Polling")
        with load.workers(rig, telegram.url, bot_token=telegram.token, webhook_url=receiver.url, webhook_secret=SECRET):
            _log_endings(conn, logged)
            until(lambda: len(receiver.others) >= logged, timeout=600)
            samples["ms a post"] = [1000 * (receiver.others[-1] - receiver.others[0]) / (logged - 1)]
            receiver.reply_after = 0.02
            for waiting in map(plan.size, (1800, 18_000, 1_000_000)):
                for _ in range(plan.rounds):
                    event = load.event(range(1, 2))
                    calls.publish(
                        conn, event | {"action": {"id": event["key"], "choices": [{"id": "y", "label": "Y"}]}}
                    )
                    until(partial(_is_done, conn, event["key"]), timeout=60)
                    logged += 1
                    logged += _log_endings(conn, waiting - (logged - len(receiver.others)))
                    samples.setdefault(f"ms, an answer behind {waiting:,}", []).append(_press(telegram, receiver))
    return samples


def _is_done(conn: Conn, key: str) -> bool:
    return bool(calls.get_event(conn, key)["done"])


def _log_endings(conn: Conn, count: int) -> int:
    """As a broadcast to `count` people leaves them."""
    query = """
        INSERT INTO tellwell.new_changes (at, type, data)
        SELECT tellwell.now(), 'notification.sent', jsonb_build_object(
                   'id', n, 'recipient', 'p' || n, 'kind', 'discovery', 'channel', 'telegram', 'sender', 'default',
                   'event_key', 'broadcast', 'reason', 'confirmed')
          FROM generate_series(1, %s) AS n
    """
    added = conn.execute(query, [count]).rowcount
    change_log.place_all(conn)
    return added


def _press(telegram: Sandbox, receiver: _Receiver) -> float:
    message, earlier, began = telegram.messages(1)[-1], len(receiver.answers), time.perf_counter()
    telegram.press_data(1, message.buttons[0][0]["callback_data"], message_id=message.message_id)
    until(lambda: len(receiver.answers) > earlier, timeout=600)
    return 1000 * (receiver.answers[-1] - began)
