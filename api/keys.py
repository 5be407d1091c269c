"""The routes that add, list and revoke keys."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import JSONResponse

from api.inputs import Body, Caller, Database
from api.openapi import described
from api.rights import RULES
from db.core.connection import read_as
from db.keys import stored_keys
from domain.keys.key import Key
from domain.keys.rights import reach_of, refusal

router = APIRouter(generate_unique_id_function=lambda route: route.name)

KeyName = Annotated[str, Path(description="The `name` with which it was added.", examples=["nas"])]


@router.post(
    "/keys", **described("Add a key", {201: "Its secret is shown only here."}, "AddedKey", takes="NewKey", errors=[409])
)
def add_key(body: Body, pool: Database, caller: Caller, request: Request) -> Response:
    """It gets the limits of the key that adds it, unless it has narrower ones."""
    with pool.connection() as conn:
        added = stored_keys.add(conn, body, request.app.state.settings, actor=caller.actor)
    return JSONResponse(added, 201, {"Cache-Control": "no-store"})


@router.get("/keys", **described("List the keys", {200: "Those that the caller could revoke."}, "Keys"))
def list_keys(pool: Database, caller: Caller, request: Request) -> Response:
    request.app.state.keyring.write_uses()
    with pool.connection() as conn:
        keys = stored_keys.listed(conn)
    need = RULES["revoke_key"].need
    return JSONResponse({"items": [each for each in keys if not refusal(caller, need, reach_of(read_as(Key, each)))]})


@router.delete(
    "/keys/{name:segment}", **described("Revoke a key", {204: "Every process now refuses it."}, None, errors=[404])
)
def revoke_key(name: KeyName, pool: Database, caller: Caller) -> None:
    with pool.connection() as conn:
        stored_keys.revoke(conn, name, actor=caller.actor)
    stored_keys.wait_for_keyrings()
