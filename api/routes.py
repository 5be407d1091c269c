"""The routes. Each is one call into `db/`."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from api.inputs import Body, Cursor, Database, Limit, NotificationId
from db import calls, erasure, notifications, retrying
from domain.states import State

router = APIRouter()


@router.get("/health")
async def health() -> Response:
    """Says that this process is running, and nothing more."""
    return JSONResponse({"status": "ok"})


@router.put("/recipients/{id:segment}")
def put_recipient(id: str, body: Body, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.put_recipient(conn, id, body))


@router.get("/recipients/{id:segment}")
def get_recipient(id: str, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_recipient(conn, id))


@router.delete("/recipients/{id:segment}", status_code=204)
def delete_recipient(id: str, pool: Database) -> None:
    with pool.connection() as conn:
        erasure.erase(conn, id, actor="application")


@router.post("/recipients/{id:segment}/link", status_code=201)
def make_link(id: str, body: Body, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.make_link(conn, id, body), 201)


@router.get("/recipients/{id:segment}/inbox")
def get_inbox(id: str, pool: Database, cursor: Cursor = None, limit: Limit = 100) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_inbox(conn, id, cursor=cursor, limit=limit))


@router.post("/events", status_code=201)
def publish(body: Body, pool: Database) -> Response:
    with pool.connection() as conn:
        published = calls.publish(conn, body)
    return JSONResponse(published, 201 if published["created"] else 200)


@router.post("/events/{key:segment}/withdraw")
def withdraw(key: str, body: Body, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.withdraw(conn, key, body))


@router.put("/actions/{id:segment}")
def put_action(id: str, body: Body, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.put_action(conn, id, body))


@router.get("/notifications")
def list_notifications(
    pool: Database, state: Annotated[State | None, Query()] = None, cursor: Cursor = None, limit: Limit = 100
) -> Response:
    with pool.connection() as conn:
        return JSONResponse(notifications.page(conn, [state] if state else list(State), cursor=cursor, limit=limit))


@router.get("/notifications/failed")
def list_failed(pool: Database, cursor: Cursor = None, limit: Limit = 100) -> Response:
    with pool.connection() as conn:
        return JSONResponse(notifications.page(conn, notifications.UNDELIVERED, cursor=cursor, limit=limit))


@router.get("/notifications/{id}")
def get_notification(id: NotificationId, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_notification(conn, id))


@router.get("/notifications/{id}/attempts")
def list_attempts(id: NotificationId, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse({"items": notifications.attempts(conn, id), "next": None})


@router.post("/notifications/{id}/retry", status_code=202)
def retry(id: NotificationId, body: Body, pool: Database) -> Response:
    with pool.connection() as conn:
        retrying.retry(conn, id, actor=retrying.who_asks(conn, body))
        return JSONResponse(calls.get_notification(conn, id), 202)


@router.post("/feeds")
def post_feed(body: Body, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.post_feed(conn, body))


@router.get("/feeds")
def get_feed(subject: str, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_feed(conn, subject))
