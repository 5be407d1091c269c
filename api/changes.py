"""The log of changes, with long polling. A caller that waits holds neither a thread nor a database connection."""

import asyncio
import math
import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from api.inputs import Database, Limit
from api.openapi import described
from db.changes import change_log
from db.core.calls import Json
from db.keys.keyed_pool import KeyedPool

router = APIRouter(generate_unique_id_function=lambda route: route.name)

_LOOK_SECONDS = 0.1

After = Annotated[
    str | None,
    Query(description="The `next` of the page before, a change's `id`, or `now`. Without it, the oldest that is kept."),
]
Wait = Annotated[float, Query(ge=0, le=60, description="How many seconds to wait for a change, if there is none yet.")]


class EndOfLog:
    """All callers that wait share one look at the database. LISTEN would not pass through PgBouncer."""

    def __init__(self) -> None:
        self._cursor: str | None = None
        self._look_at = 0.0

    async def cursor(self, pool: KeyedPool) -> str | None:
        if time.monotonic() >= self._look_at:
            self._look_at = math.inf
            try:
                self._cursor = (await run_in_threadpool(_read, KeyedPool(pool.whole), "now", 1))["next"]
            finally:
                self._look_at = time.monotonic() + _LOOK_SECONDS
        return self._cursor


@router.get("/changes", **described("Read the log of changes", {200: "The oldest first."}, "ChangePage", errors=[410]))
async def get_changes(
    request: Request, pool: Database, cursor: After = None, wait: Wait = 0, limit: Limit = 100
) -> Response:
    """Following `next` gives every change once, in order."""
    state, until = request.app.state, time.monotonic() + wait
    page = await run_in_threadpool(_read, pool, cursor, limit)
    seen = page["next"]
    while not page["items"] and time.monotonic() < until and not state.is_stopping():
        await asyncio.sleep(_LOOK_SECONDS)
        if (end := await state.end_of_log.cursor(pool)) not in (None, seen):
            seen, page = end, await run_in_threadpool(_read, pool, page["next"], limit)
    return JSONResponse(page)


def _read(pool: KeyedPool, cursor: str | None, limit: int) -> Json:
    with pool.whole.connection() as conn:
        change_log.place_all(conn)
        with pool.limiting(conn):
            return change_log.page(conn, cursor, limit)
