"""Whether the cost of sending grows with history or with trouble: each at one size, and at ten times it."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from functools import partial

from benchmarks import load
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, until
from benchmarks.sending.throughput import from_empty
from benchmarks.stub import Stub
from db import pruning
from db.changes import change_log
from db.core import calls
from db.core.connection import Conn, connect, scalar
from db.senders import credentials

_Fill = Callable[[Rig, Conn, int], None]
# Beyond the people who are measured.
_FIRST_OTHER_CHAT = 50_000_001
_OTHER_BOT = "7000000002:another-token-that-Telegram-refuses"


def with_a_past(rig: Rig, plan: Plan) -> Samples:
    return _beside_empty(rig, plan, {"finished deliveries": (_finished, 1_000_000)})


def with_trouble(rig: Rig, plan: Plan) -> Samples:
    return _beside_empty(
        rig,
        plan,
        {
            "waiting for one chat": (_deep_queue, 10_000),
            "in paused broadcasts": (_paused, 10_000),
            "waiting for a held sender": (_held_sender, 10_000),
            "changes in the log": (_logged, 100_000),
        },
    )


def _beside_empty(rig: Rig, plan: Plan, cases: dict[str, tuple[_Fill, int]]) -> Samples:
    count = plan.size(10_000)
    contenders: dict[str, Callable[[], float]] = {"a second, an empty database": lambda: from_empty(rig, count)[0]}
    for name, (fill, size) in cases.items():
        for rows in (plan.size(size), plan.size(10 * size)):
            filled = rig.sibling(f"{fill.__name__}_{rows}")
            with connect(filled.url) as conn:
                fill(filled, conn, rows)
                conn.execute("VACUUM ANALYZE")
            settings = {"bots__other__token": _OTHER_BOT} if fill is _held_sender else {}
            contenders[f"a second, {rows:,} {name}"] = partial(_rate, filled, count, settings)
    return plan.interleave(contenders)


def _rate(rig: Rig, count: int, settings: dict[str, str]) -> float:
    return load.broadcast_rate(rig, count, reply_after=0, singly=False, **settings)[0]


def _finished(rig: Rig, conn: Conn, count: int, *, days_ago: int = 11) -> None:
    people = min(count, 100_000)
    load.link_people(conn, people)
    with conn.transaction():
        # The rows are right by construction, and checking millions of foreign keys takes minutes.
        conn.execute("SET LOCAL session_replication_role = replica")
        for statement in _HISTORY:
            conn.execute(statement, {"people": people, "events": count // people, "days_ago": days_ago})


_HISTORY = (
    """
    INSERT INTO tellwell.events (key, content_hash, kind, channel, data, silent, occurred_at, due_at, deadline,
                                 published_at)
    SELECT n, '', 'message', 'telegram', '{"text": "Old"}', false, at, at, at, at
      FROM generate_series(1, %(events)s) AS n,
           LATERAL (SELECT now() - %(days_ago)s * interval '1 day' + n * interval '1 hour') AS t (at)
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


def _to_others(conn: Conn, chats: int, **fields: object) -> str:
    """They are more urgent than what is measured."""
    addresses = [f"chat:{_FIRST_OTHER_CHAT + each}" for each in range(chats)]
    event = load.event(range(1, 2), "commitment_update") | {"recipients": addresses} | fields
    return str(calls.publish(conn, event)["key"])


def _let_a_worker_set_aside(rig: Rig, conn: Conn) -> None:
    with Stub() as stub, load.workers(rig, stub.url, rate_per_second=load.PACING_LIFTED):
        due = "SELECT true FROM tellwell.deliveries WHERE check_at <= now() LIMIT 1"
        wanted = "SELECT true FROM tellwell.texts_wanted LIMIT 1"
        until(lambda: not scalar(conn, due) and not scalar(conn, wanted), timeout=900, every=0.5)


def _deep_queue(rig: Rig, conn: Conn, count: int) -> None:
    query = (
        "INSERT INTO tellwell.endpoints (address, held_until, ready_at) VALUES (%s, now() + '1 day', now() + '1 day')"
    )
    conn.execute(query, [str(_FIRST_OTHER_CHAT)])
    # Topics, so that one event fills the queue: all of them share their chat's turn.
    topics = [f"chat:{_FIRST_OTHER_CHAT}:{each}" for each in range(2, count + 2)]
    _to_others(conn, 0, recipients=topics)
    _let_a_worker_set_aside(rig, conn)


def _paused(rig: Rig, conn: Conn, count: int) -> None:
    for _ in range(10):
        calls.call(conn, "SELECT tellwell.pause_event(%s)", _to_others(conn, count // 10))
    _let_a_worker_set_aside(rig, conn)


def _held_sender(rig: Rig, conn: Conn, count: int) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.senders (name, channel, held_since, held_until)
        VALUES ('other', 'telegram', now(), now() + '1 day')
        """
    )
    credentials.adopt(conn, _OTHER_BOT, "other")
    _to_others(conn, count, bot="other")


def _logged(rig: Rig, conn: Conn, count: int) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.new_changes (at, type, data)
        SELECT now(), 'notification.sent', jsonb_build_object('id', n, 'recipient', 'p' || n %% 100000)
          FROM generate_series(1, %s) AS n
        """,
        [count],
    )
    while change_log.place(conn):
        pass


def open_transaction(rig: Rig, plan: Plan) -> Samples:
    """It has published, so PostgreSQL must keep every row that has changed since."""
    samples: Samples = {}
    for pace, seconds in ((30, plan.size(600)), (load.PACING_LIFTED, plan.size(60))):
        rig.reset()
        with ExitStack() as stack:
            conn, left_open = stack.enter_context(connect(rig.url)), stack.enter_context(connect(rig.url))
            stub, people = stack.enter_context(Stub()), 30 * seconds if pace == 30 else plan.size(100_000)
            load.link_people(conn, people)
            stack.enter_context(load.workers(rig, stub.url, rate_per_second=pace))
            stack.enter_context(left_open.transaction())
            _to_others(left_open, 1)
            calls.publish(conn, load.event(range(1, people + 1)))
            until(partial(_have_arrived, stub, people), timeout=3600, every=0.5)
        times, tenth = [at for _, at in stub.arrivals[:people]], people // 10
        label = f"for {seconds} s at 30 a second" if pace == 30 else f"over {people:,} with pacing lifted"
        samples[f"a second in the first tenth, {label}"] = [(tenth - 1) / (times[tenth - 1] - times[0])]
        samples[f"a second in the last tenth, {label}"] = [(tenth - 1) / (times[-1] - times[-tenth])]
    return samples


def _have_arrived(stub: Stub, count: int) -> bool:
    return len(stub.arrivals) >= count


def stored(rig: Rig, plan: Plan) -> Samples:
    count, samples = plan.size(20_000), {}
    for label, singly in (("an event each", True), ("a broadcast", False)):
        rig.reset()
        with connect(rig.url) as conn:
            load.link_people(conn, count)
            conn.execute("INSERT INTO tellwell.endpoints (address) SELECT address FROM tellwell.addresses")
            before = _bytes(conn)
            load.broadcast_rate(rig, count, singly=singly)
            _let_a_worker_set_aside(rig, conn)
            while change_log.place(conn):
                pass
            samples[f"bytes for a notification, {label}"] = [(_bytes(conn) - before) / count]
            while pruning.prune(conn, timedelta(0)):
                pass
            samples[f"bytes left after pruning, {label}"] = [(_bytes(conn) - before) / count]
    return samples


def _bytes(conn: Conn) -> int:
    conn.execute("VACUUM FULL")
    query = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relnamespace = 'tellwell'::regnamespace"
    return int(scalar(conn, f"{query} AND relkind = 'r'"))


def pruning_at_full_pace(rig: Rig, plan: Plan) -> Samples:
    count, old = plan.size(20_000), plan.size(300_000)
    rig.reset()
    with connect(rig.url) as conn, Stub() as stub:
        _finished(rig, conn, old, days_ago=100)
        _logged(rig, conn, old)
        conn.execute("UPDATE tellwell.changes SET place = place - 100 * 86400000000::bigint")
        conn.execute("VACUUM ANALYZE")
        calls.publish(conn, load.event(range(1, count + 1)))
        left = "SELECT count(*) FROM tellwell.deliveries WHERE finished_at < now() - interval '30 days'"
        with load.workers(rig, stub.url, rate_per_second=load.PACING_LIFTED):
            until(lambda: stub.arrivals, timeout=60)
            began, before = time.perf_counter(), scalar(conn, left)
            until(lambda: len(stub.arrivals) >= count, timeout=600)
            took, after = time.perf_counter() - began, scalar(conn, left)
    return {"sent a second": [count / took], "pruned a second meanwhile": [(before - after) / took]}
