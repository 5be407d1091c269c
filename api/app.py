"""Puts the API together."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from functools import cache

from fastapi import Depends, FastAPI
from fastapi.responses import JSONResponse

from api import audiences, bots, changes, errors, events, inbox, keys, messages, openapi, operations, pages, schedules
from api.gate import Gate, check_query
from api.rights import authorize
from api.routes import router
from config import Settings
from db.core.batches import Batches, in_one_statement
from db.core.connection import Pool
from db.keys.keyring import Keyring
from db.monitoring.call_counts import CallCounter
from domain.content.previewer import Previewer


def create_app(
    pool: Pool,
    settings_keys: Callable[[], Sequence[str]],
    languages: Collection[str] | None = None,
    *,
    settings: Settings | None = None,
    previewer: Previewer | None = None,
    is_stopping: Callable[[], bool] = lambda: False,
) -> FastAPI:
    """Callers that are waiting for a change get their answer as soon as `is_stopping` says so."""
    # The interactive docs are left out: a browser could not send the key for them.
    app = FastAPI(
        title="Tellwell",
        openapi_url=None,
        redirect_slashes=False,
        dependencies=[Depends(authorize), Depends(check_query)],
        lifespan=_lifespan,
    )
    app.state.pool = pool
    app.state.small_events = Batches(
        lambda: app.state.pool.connection(), in_one_statement("tellwell.publish_gathered(%s)")
    )
    app.state.keyring = Keyring(lambda: app.state.pool.connection())
    app.state.calls = CallCounter("api", lambda: app.state.pool.connection())
    app.state.settings = settings
    app.state.previewer = previewer
    app.state.languages = languages
    app.state.is_stopping = is_stopping
    app.state.end_of_log = changes.EndOfLog()
    app.include_router(router)
    app.include_router(events.router)
    app.include_router(schedules.router)
    app.include_router(audiences.router)
    app.include_router(inbox.router)
    app.include_router(messages.router)
    app.include_router(changes.router)
    app.include_router(pages.router)
    app.include_router(operations.router)
    app.include_router(bots.router)
    app.include_router(keys.router)
    # FastAPI's own route for the document would skip the check of the query.
    app.add_api_route("/openapi.json", lambda: JSONResponse(app.openapi()), name="openapi", include_in_schema=False)
    app.add_middleware(Gate, keys=settings_keys)
    errors.install(app)
    app.openapi = cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.keyring.write_uses()
    app.state.calls.close()
