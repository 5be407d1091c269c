"""The routes for schedules."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.responses import JSONResponse

from api.inputs import Body, Cursor, Database, Limit
from api.openapi import described
from api.writes import write
from db.steps import schedules

router = APIRouter(generate_unique_id_function=lambda route: route.name)

Name = Annotated[str, Path(description="The keys of its events begin with it.", examples=["weekly-agenda"])]


@router.put(
    "/schedules/{name:segment}",
    **described("Create or replace a schedule", {200: "The schedule."}, "Schedule", takes="NewSchedule"),
)
def put_schedule(name: Name, body: Body, pool: Database) -> Response:
    """Putting the same schedule again changes nothing."""
    return JSONResponse(write(pool, lambda conn: schedules.put(conn, name, body)))


@router.get(
    "/schedules/{name:segment}", **described("Read a schedule", {200: "The schedule."}, "Schedule", errors=[404])
)
def get_schedule(name: Name, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(schedules.get(conn, name))


@router.get("/schedules", **described("List schedules", {200: "In the order of their names."}, "SchedulePage"))
def list_schedules(pool: Database, cursor: Cursor = None, limit: Limit = 100) -> Response:
    with pool.connection() as conn:
        return JSONResponse(schedules.page(conn, cursor=cursor, limit=limit))


@router.delete(
    "/schedules/{name:segment}", **described("Delete a schedule", {204: "It publishes no more."}, None, errors=[404])
)
def delete_schedule(name: Name, pool: Database) -> None:
    write(pool, lambda conn: schedules.delete(conn, name))
