"""The Dramatiq broker. All that depends on dramatiq-postgres is here and in its migration."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import dramatiq
import psycopg
from dramatiq_postgres import PostgresBroker

from db.core.connection import Conn, connect, connection_options
from db.core.pgbouncer import is_pooled
from db.core.pool import RenewingPool
from domain.senders.routes import DEFAULT_BOT

# tellwell.enqueue() and its callers write these names into their messages.
QUEUE = "tellwell"
ACTOR = "deliver"
STEPS_ACTOR = "advance"


@contextmanager
def open_broker(url: str, *, pgbouncer: bool) -> Iterator[dramatiq.Broker]:
    # In transaction mode, a LISTEN stays on a server connection that the pooler then lends to others, who get its
    # notifications. A client cannot tell the modes apart, so behind any pooler the broker polls.
    with connect(url, pgbouncer=True) as conn:
        listens = not (pgbouncer or is_pooled(conn))
    # The library reads rows as tuples and listens on a connection that it keeps, so it has its own pool.
    options = {"autocommit": True, **connection_options(pgbouncer=pgbouncer)}
    # Behind a pooler, a session's setting would reach the connections of others.
    configure = _commit_without_waiting if listens else None
    with RenewingPool(url, size=4, ping=False, kwargs=options, configure=configure) as pool:
        broker: dramatiq.Broker = PostgresBroker(
            pool=pool,
            schema="tellwell",
            prefix="dramatiq_",
            results=False,
            # Retries, time limits and delays are the deliveries table's business, not Dramatiq's.
            middleware=[],
            listen=listens,
            # A wake-up can be missed, and behind a pooler there is none.
            poll_interval=0.25 if listens else 0.1,
            heartbeat_interval=5,
            heartbeat_ttl=20,
            maintenance_interval=10,
            purge_maxage="1 hour",
        )
        broker.declare_queue(QUEUE)
        broker.delay_queues.clear()
        try:
            yield broker
        finally:
            broker.close()


def _commit_without_waiting(conn: psycopg.Connection[Any]) -> None:
    """A nudge may be lost or doubled, so taking one need not wait for the disk before the send can begin."""
    conn.execute("SET synchronous_commit = off")


def nudge(conn: Conn, sender: str = DEFAULT_BOT) -> None:
    """Wake a worker when the caller's transaction commits."""
    conn.execute("SELECT tellwell.nudge(%s)", [sender])


def drop_nudges(broker: dramatiq.Broker, sender: str) -> None:
    """For a worker that is about to look for work anyway, so that a burst of events leaves no pile of them."""
    # On the broker's own pool, so that a broker that is stuck takes no connection from the deliveries.
    with cast(PostgresBroker, broker).pool.connection() as conn:
        conn.execute(
            """
            DELETE FROM tellwell.dramatiq_queue WHERE message_id IN (
                SELECT message_id FROM tellwell.dramatiq_queue
                 WHERE state = 'queued' AND message -> 'args' ->> 0 = %s AND message ->> 'actor_name' = %s
                   FOR UPDATE SKIP LOCKED)
            """,
            [sender, ACTOR],
        )
