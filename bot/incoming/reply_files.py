"""Fetches the files of people's messages, since the API and the console have no bot's token."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import Executor

from bot.incoming.poller import in_database
from bot.outgoing.downloads import NotFetched, download
from bot.outgoing.transport import Transport
from db.core.connection import Pool
from db.replies import received
from domain.replies.message import MAX_FILE_BYTES, FileState

# Each is held in memory whole.
_AT_ONCE = 4
_STATES = {NotFetched.TOO_BIG: FileState.TOO_BIG, NotFetched.UNAVAILABLE: FileState.UNAVAILABLE}


async def fetch_due(pool: Pool, bots: Mapping[str, Transport], thread: Executor | None = None) -> bool:
    """A few of those that are due, for bots whose leases the caller holds. False if there were none."""

    async def fetch(file: received.DueFile) -> None:
        got = await download(bots[file.bot], file.telegram_file_id, limit=MAX_FILE_BYTES)
        state, content = (_STATES[got], None) if isinstance(got, NotFetched) else (FileState.STORED, got)
        await in_database(pool, lambda conn: received.record_fetch(conn, file, state, content), thread=thread)

    due = await in_database(pool, lambda conn: received.due_files(conn, list(bots), _AT_ONCE), thread=thread)
    await asyncio.gather(*map(fetch, due))
    return bool(due)
