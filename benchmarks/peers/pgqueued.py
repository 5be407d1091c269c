"""PgQueuer with aiogram: a job for each message, and its attempt recorded before and after.

As its guide to tuning advises: asyncpg and uvloop, a connection of its own for the manager and a pool for the rest,
its autovacuum settings, durable tables, and the largest batch that the concurrency allows.
"""

import os
import sys

import asyncpg  # type: ignore[import-untyped]
import uvloop
from pgqueuer import AsyncpgDriver, Job, Queries, QueueManager
from pgqueuer.types import QueueExecutionMode

from benchmarks.peers.sending import IN_FLIGHT, NEW_ATTEMPTS, make_bot, send

_URL = os.environ["TELLWELL_DATABASE_URL"]
_APART = {"search_path": "public"}


async def main(count: int, connections: int) -> None:
    own = await asyncpg.connect(_URL, server_settings=_APART)
    await own.execute(NEW_ATTEMPTS)
    queries = Queries(AsyncpgDriver(own))
    await queries.install()
    await queries.optimize_autovacuum()
    await queries.enqueue(["deliver"] * count, [b"%d" % chat for chat in range(1, count + 1)], [0] * count)
    await own.execute("ANALYZE pgqueuer")
    manager = QueueManager(queries)
    async with (
        asyncpg.create_pool(
            _URL, min_size=connections, max_size=connections, reset=_keep, server_settings=_APART
        ) as pool,
        make_bot() as bot,
    ):

        @manager.entrypoint("deliver")
        async def deliver(job: Job) -> None:
            chat_id = int(job.payload or 0)
            await pool.execute("INSERT INTO peer_attempts VALUES ($1, 'started', now())", chat_id)
            message_id = await send(bot, chat_id)
            query = "UPDATE peer_attempts SET outcome = 'sent', message_id = $1 WHERE chat_id = $2"
            await pool.execute(query, message_id, chat_id)

        await manager.run(batch_size=IN_FLIGHT // 2, max_concurrent_tasks=IN_FLIGHT, mode=QueueExecutionMode.drain)
        print("done", flush=True)


async def _keep(_: object) -> None:
    """Spares it the statement with which asyncpg resets a connection after each use."""


uvloop.run(main(int(sys.argv[1]), int(sys.argv[2])))
