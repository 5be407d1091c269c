"""How long publishing and importing take, as multiples of a plain insert of as many rows."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import LiteralString

from benchmarks import load
from benchmarks.interfaces.plain import TABLES
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig
from cli.files.recipient_file import read_recipients
from cli.runtime import collect_seldom
from db.core import calls
from db.core.bulk import bulk_transaction
from db.core.connection import Conn, connect, scalar
from db.recipients.imports import store

_PLAIN = "s, the plain insert"
# Prepares on an empty database, and returns the work that is timed.
Work = Callable[[Conn, int], Callable[[], object]]


def publishing(rig: Rig, plan: Plan) -> Samples:
    works = {"one event for all": _broadcast, "an event for each, by publish_many": _batches}
    return beside_the_insert(rig, plan, works, fills="deliveries")


def importing(rig: Rig, plan: Plan) -> Samples:
    works: dict[str, Work] = {"new people": _import, "the same file again": partial(_import, again=True)}
    return beside_the_insert(rig, plan, works, fills="addresses")


def beside_the_insert(
    rig: Rig, plan: Plan, works: Mapping[str, Work], *, fills: LiteralString, size: int = 100_000
) -> Samples:
    count = plan.size(size)

    def seconds(work: Work, table: LiteralString) -> float:
        rig.reset()
        with connect(rig.url) as conn:
            timed = work(conn, count)
            conn.execute("CHECKPOINT")
            began = time.perf_counter()
            timed()
            took = time.perf_counter() - began
            if (stored := scalar(conn, f"SELECT count(*) FROM tellwell.{table}")) != count:
                raise AssertionError(f"{stored} of {count} were stored")
        return took

    samples = plan.interleave(
        {_PLAIN: partial(seconds, _plain_insert, "plain")}
        | {f"s, {name}": partial(seconds, work, fills) for name, work in works.items()}
    )
    return samples | {
        f"times the insert, {name}": [
            own / plain for own, plain in zip(samples[f"s, {name}"], samples[_PLAIN], strict=True)
        ]
        for name in works
    }


def _plain_insert(conn: Conn, count: int) -> Callable[[], object]:
    conn.execute(TABLES, prepare=False)
    query = """
        INSERT INTO tellwell.plain (event_id, recipient, at) SELECT 1, 'p' || n, now() FROM generate_series(1, %s) AS n
    """
    return partial(conn.execute, query, [count])


def _broadcast(conn: Conn, count: int) -> Callable[[], None]:
    load.link_people(conn, count)
    body = json.dumps(load.event(range(1, count + 1)))
    return partial(_send, conn, "SELECT tellwell.publish(%s::jsonb)::text", [body])


def _batches(conn: Conn, count: int) -> Callable[[], None]:
    load.link_people(conn, count)
    events = [load.event(range(chat, chat + 1)) for chat in range(1, count + 1)]
    bodies = [json.dumps(events[start : start + calls.MOST_EVENTS]) for start in range(0, count, calls.MOST_EVENTS)]
    return partial(_send, conn, "SELECT tellwell.publish_many(%s::jsonb)::text", bodies)


def _send(conn: Conn, query: LiteralString, bodies: Sequence[str]) -> None:
    """Text goes in and text comes out, since writing and reading JSON is the application's own time."""
    with conn.transaction():
        for body in bodies:
            scalar(conn, query, [body])


def _import(conn: Conn, count: int, *, again: bool = False) -> Callable[[], None]:
    zones, locales = ("Europe/Lisbon", "Asia/Tokyo", "America/New_York"), ("en", "de", "pt-BR", "es")
    rows = (f"p{n},{10**9 + n},{zones[n % 3]},{locales[n % 4]},mon-fri 09:00-21:00" for n in range(1, count + 1))
    text = "\n".join(["id,chat_id,timezone,locale,hours", *rows])

    # As the command does.
    collect_seldom()

    def run() -> None:
        with bulk_transaction(conn):
            store(conn, read_recipients(text), actor="benchmark", override=False)

    if again:
        run()
    return run
