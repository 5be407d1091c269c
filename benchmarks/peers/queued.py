"""Procrastinate with aiogram: a job for each message, and its attempt recorded before and after."""

import asyncio
import os
import sys
from typing import Any

import procrastinate
from psycopg.conninfo import make_conninfo
from psycopg_pool import AsyncConnectionPool

from benchmarks.peers.sending import IN_FLIGHT, NEW_ATTEMPTS, make_bot, send

_URL = make_conninfo(os.environ["TELLWELL_DATABASE_URL"], options="-c search_path=public")


async def main(count: int, connections: int) -> None:
    sizes: dict[str, Any] = {"min_size": connections, "max_size": connections}
    app = procrastinate.App(
        connector=procrastinate.PsycopgConnector(conninfo=_URL, kwargs={"autocommit": True}, **sizes)
    )
    attempts = AsyncConnectionPool(_URL, kwargs={"autocommit": True}, min_size=connections, open=False)
    async with app.open_async(), attempts, make_bot() as bot:

        @app.task(name="deliver")
        async def deliver(chat_id: int) -> None:
            async with attempts.connection() as conn:
                await conn.execute("INSERT INTO peer_attempts VALUES (%s, 'started', now())", [chat_id])
            message_id = await send(bot, chat_id)
            async with attempts.connection() as conn:
                await conn.execute(
                    "UPDATE peer_attempts SET outcome = 'sent', message_id = %s WHERE chat_id = %s",
                    [message_id, chat_id],
                )

        async with attempts.connection() as conn:
            await conn.execute(NEW_ATTEMPTS, prepare=False)
            await app.schema_manager.apply_schema_async()
            jobs: list[dict[str, Any]] = [{"chat_id": chat_id} for chat_id in range(1, count + 1)]
            await deliver.batch_defer_async(*jobs)
            await conn.execute("ANALYZE procrastinate_jobs")
        await app.run_worker_async(concurrency=IN_FLIGHT, wait=False, listen_notify=False)
        print("done", flush=True)


asyncio.run(main(int(sys.argv[1]), int(sys.argv[2])))
