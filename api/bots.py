"""The routes that add, change, list and remove bots, and that take the updates of one which the application runs."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from api.inputs import Body, Caller, Database
from api.openapi import described
from api.writes import write
from db.core.calls import storable
from db.senders import stored_bots
from db.updates import forwarding
from domain.senders.routes import DEFAULT_BOT

router = APIRouter(generate_unique_id_function=lambda route: route.name)

BotName = Annotated[str, Path(description="The name by which events choose the bot.", examples=["club"])]
Bot = Annotated[str | None, Query(description="The bot that got it. The key's own, or `default`, if left out.")]


@router.put(
    "/bots/{name:segment}",
    **described("Add or change a bot", {200: "Processes use it within seconds."}, "Bot", takes="NewBot", errors=[409]),
)
async def put_bot(name: BotName, body: Body, pool: Database, caller: Caller, request: Request) -> Response:
    """Telegram must accept the token, which is stored encrypted. An option that is left out stays as it was."""
    # Imported here, since an API that adds no bot has no other use for aiohttp.
    from bot import registration

    store = await registration.prepare(request.app.state.settings, name, body, actor=caller.actor)
    return JSONResponse(await run_in_threadpool(write, pool, store))


@router.get("/bots", **described("List the bots", {200: "All of them, without their tokens."}, "Bots"))
def list_bots(pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse({"items": stored_bots.listed(conn)})


@router.delete(
    "/bots/{name:segment}",
    **described("Remove a bot", {204: "What waited to be sent through it fails."}, None, errors=[404, 409]),
)
def remove_bot(name: BotName, pool: Database, caller: Caller) -> None:
    with pool.connection() as conn:
        stored_bots.remove(conn, storable(name, "name"), actor=caller.actor)


@router.post(
    "/updates",
    **described("Forward a Telegram update", {200: "It is stored."}, "Forwarded", takes="Update", errors=[409]),
)
def forward_update(body: Body, pool: Database, caller: Caller, bot: Bot = None) -> Response:
    """For a bot with `TELLWELL_UPDATES=forwarded`; any other gets 409. A repeat gets the same answer."""
    name = (caller.bot or DEFAULT_BOT) if bot is None else bot
    return JSONResponse(write(pool, lambda conn: forwarding.forward_update(conn, name, body)))
