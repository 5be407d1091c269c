"""Messages a second: beside the peers, on a database with a past, and paid."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from benchmarks import load
from benchmarks.rig import Rig, until
from benchmarks.stub import TOKEN, Stub
from db import calls
from db.connection import connect, scalar

Samples = dict[str, list[float]]
# Of 1, 2, 4, 8, 16 and 32 on two cores, this was the best, with 2 and 8 close to it.
PEER_CONNECTIONS = 4


@dataclass(frozen=True, slots=True)
class Plan:
    rounds: int
    # Shrinks every size, for a quick look.
    scale: float

    def size(self, full: int) -> int:
        return max(int(full * self.scale), 10)

    def interleave(self, contenders: Mapping[str, Callable[[], float]]) -> Samples:
        """Each round runs every contender, beginning with another one, so that drift favours none."""
        samples, names = defaultdict(list), list(contenders)
        for turn in range(self.rounds):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                samples[name].append(contenders[name]())
        return {name: samples[name] for name in names}


def beside_peers(rig: Rig, plan: Plan) -> Samples:
    samples: Samples = {}
    for label, reply_after, count in (("instant", 0.0, plan.size(10_000)), ("100 ms", 0.1, plan.size(3_000))):
        samples |= plan.interleave(_contenders(rig, label, reply_after, count, plan.size(2_000)))
    return samples


def _contenders(
    rig: Rig, label: str, reply_after: float, count: int, slow_count: int
) -> dict[str, Callable[[], float]]:
    return {
        f"{label} replies, bare aiogram": lambda: peer_rate(rig, "bare", count, reply_after),
        f"{label} replies, Tellwell": lambda: _from_empty(rig, count, reply_after)[0],
        f"{label} replies, Tellwell (an event each)": lambda: _from_empty(rig, slow_count, reply_after, singly=True)[0],
        f"{label} replies, Procrastinate": lambda: peer_rate(rig, "queued", slow_count, reply_after),
    }


def peer_rate(rig: Rig, peer: str, count: int, reply_after: float, connections: int = PEER_CONNECTIONS) -> float:
    with Stub(reply_after=reply_after) as stub:
        settings = {"bot_token": TOKEN, "telegram_url": stub.url, "concurrency": load.IN_FLIGHT}
        process = rig.start(f"benchmarks.peers.{peer}", str(count), str(connections), **settings)
        until(lambda: len(stub.arrivals) >= count or process.poll() is not None, timeout=600, every=0.01)
        process.wait_until_it_says("done")
        done = time.perf_counter()
        process.wait()
        stub.require_one_each(count)
    if peer == "queued":
        with connect(rig.url) as conn:
            if scalar(conn, "SELECT count(*) FROM peer_attempts WHERE outcome = 'sent'") != count:
                raise AssertionError("the peer did not record every message")
    return count / (done - stub.arrivals[0][1])


def _from_empty(rig: Rig, count: int, reply_after: float = 0, *, singly: bool = False) -> tuple[float, float]:
    rig.reset()
    return load.broadcast_rate(rig, count, reply_after=reply_after, singly=singly)


def with_a_past(rig: Rig, plan: Plan) -> Samples:
    count = plan.size(10_000)
    finished, held = rig.sibling("finished"), rig.sibling("held")
    _fill_finished(finished, plan.size(1_000_000))
    _fill_held(held, plan.size(100_000))
    return plan.interleave(
        {
            "an empty database": lambda: _from_empty(rig, count)[0],
            "a million finished deliveries": lambda: load.broadcast_rate(finished, count)[0],
            "100,000 waiting on held chats": lambda: load.broadcast_rate(held, count)[0],
        }
    )


def _fill_finished(rig: Rig, count: int) -> None:
    people = max(count // 10, 1)
    with connect(rig.url) as conn:
        load.link_people(conn, people)
        with conn.transaction():
            # The rows are right by construction, and checking a million foreign keys takes minutes.
            conn.execute("SET LOCAL session_replication_role = replica")
            for statement in _HISTORY:
                conn.execute(statement, {"people": people})
        conn.execute("VACUUM ANALYZE")


_HISTORY = (
    """
    INSERT INTO tellwell.events (key, content_hash, kind, channel, data, silent, occurred_at, due_at, deadline,
                                 published_at)
    SELECT n, '', 'message', 'telegram', '{"text": "Old"}', false, at, at, at, at
      FROM generate_series(1, 10) AS n, LATERAL (SELECT now() - (11 - n) * interval '1 day') AS t (at)
    """,
    """
    INSERT INTO tellwell.inbox (event_id, recipient_id, version_at)
    SELECT e.id, 'p' || n, e.occurred_at FROM tellwell.events AS e, generate_series(1, %(people)s) AS n
    """,
    """
    INSERT INTO tellwell.deliveries (id, inbox_id, event_id, recipient_id, kind, priority, created_at, due_at,
                                     deadline, not_before, finished_at, state, reason, attempts, parts_sent)
    SELECT id, id, event_id, recipient_id, 'message', 4, at, at, at, at, at, 'sent', 'confirmed', 1, 1
      FROM tellwell.inbox, LATERAL (SELECT version_at) AS t (at)
    """,
    """
    INSERT INTO tellwell.attempts (delivery_id, number, channel, provider, outcome, started_at, completed_at,
                                   address, access_epoch, part, parts_total)
    SELECT id, 1, 'telegram', 'telegram-bot-api', 'sent', version_at, version_at, '1', 0, 0, 1 FROM tellwell.inbox
    """,
    """
    INSERT INTO tellwell.sent_messages (delivery_id, part, sender, address, message_id, has_button)
    SELECT id, 0, 'default', substr(recipient_id, 2), event_id, false FROM tellwell.inbox
    """,
)


def _fill_held(rig: Rig, count: int) -> None:
    """They are more urgent than what is measured, and a real worker has put them aside."""
    chats = range(1_000_001, 1_000_001 + max(count // 10, 1))
    with connect(rig.url) as conn, Stub() as stub:
        conn.execute(
            """
            INSERT INTO tellwell.endpoints (address, held_until, ready_at)
            SELECT n, now() + '1 day', now() + '1 day' FROM generate_series(%s::integer, %s::integer) AS n
            """,
            [chats[0], chats[-1]],
        )
        for _ in range(10):
            addresses = [f"chat:{chat}" for chat in chats]
            calls.publish(conn, load.event(chats, "commitment_update") | {"recipients": addresses})
        with load.workers(rig, stub.url):
            queued = "SELECT true FROM tellwell.deliveries WHERE check_at IS NOT NULL LIMIT 1"
            until(lambda: not scalar(conn, queued), timeout=600, every=0.5)
        conn.execute("VACUUM ANALYZE")


def memory(rig: Rig, plan: Plan) -> Samples:
    return {f"MB, {full:,} queued": [_from_empty(rig, plan.size(full))[1]] for full in (10_000, 100_000)}


def paid(rig: Rig, plan: Plan) -> Samples:
    (kinds := rig.folder / "kinds").mkdir()
    (kinds / "kinds.toml").write_text("[invitation]\npaid_broadcast = true\n")

    def rate() -> float:
        rig.reset(kinds)
        return load.broadcast_rate(
            rig, plan.size(10_000), reply_after=0.1, kinds_dir=kinds, concurrency=256, rate_per_second=30
        )[0]

    return plan.interleave({"a second, 100 ms replies, 256 in flight": rate})
