"""The routes for audiences and their members."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.responses import JSONResponse

from api.inputs import Body, Cursor, Database, Limit
from api.openapi import described
from api.writes import write
from db.steps import audiences

router = APIRouter(generate_unique_id_function=lambda route: route.name)

Name = Annotated[str, Path(description="What an event's `audiences` call it.", examples=["readers"])]


@router.put(
    "/audiences/{name:segment}",
    **described("Create or change an audience", {200: "The audience."}, "Audience", takes="AudienceChange"),
)
def put_audience(name: Name, body: Body, pool: Database) -> Response:
    """Fields that are left out stay as they are."""
    return JSONResponse(write(pool, lambda conn: audiences.put(conn, name, body)))


@router.get(
    "/audiences/{name:segment}", **described("Read an audience", {200: "The audience."}, "Audience", errors=[404])
)
def get_audience(name: Name, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(audiences.get(conn, name))


@router.get("/audiences", **described("List audiences", {200: "In the order of their names."}, "AudiencePage"))
def list_audiences(pool: Database, cursor: Cursor = None, limit: Limit = 100) -> Response:
    with pool.connection() as conn:
        return JSONResponse(audiences.page(conn, cursor=cursor, limit=limit))


@router.post(
    "/audiences/{name:segment}/members",
    **described("Add, remove or set members", {200: "What changed."}, "ChangedMembers", takes="Members", errors=[404]),
)
def change_members(name: Name, body: Body, pool: Database) -> Response:
    """Someone who has left by themselves stays out."""
    return JSONResponse(write(pool, lambda conn: audiences.change_members(conn, name, body)))


@router.get(
    "/audiences/{name:segment}/members",
    **described("List an audience's members", {200: "In the order of their ids."}, "MemberPage", errors=[404]),
)
def list_members(name: Name, pool: Database, cursor: Cursor = None, limit: Limit = 100) -> Response:
    with pool.connection() as conn:
        return JSONResponse(audiences.members(conn, name, cursor=cursor, limit=limit))


@router.delete(
    "/audiences/{name:segment}",
    **described("Delete an audience", {204: "It has no members any more."}, None, errors=[404, 409]),
)
def delete_audience(name: Name, pool: Database) -> None:
    """It is refused while a schedule publishes to it."""
    write(pool, lambda conn: audiences.delete(conn, name))
