"""The routes. Each is one call into `db/`."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from api.inputs import (
    ActionId,
    Body,
    Caller,
    Cursor,
    Database,
    EventKey,
    Limit,
    NotificationId,
    RecipientId,
    Subject,
    json_body,
)
from api.openapi import described
from api.writes import write
from db.core import calls
from db.delivery import manual_retry, notifications
from db.recipients import erasure
from domain.states import State

router = APIRouter(generate_unique_id_function=lambda route: route.name)
# A larger event is stored alone, since it could keep the others in a batch waiting.
_SMALL_EVENT_BYTES = 2048


@router.get("/health", **described("Check that the API runs", {200: "It runs."}, "Health", public=True))
async def health() -> Response:
    """Says that this process is running, and nothing more."""
    return JSONResponse({"status": "ok"})


@router.put(
    "/recipients/{id:segment}",
    **described(
        "Create or change a recipient", {200: "The recipient as they now are."}, "Recipient", takes="RecipientChange"
    ),
)
def put_recipient(id: RecipientId, body: Body, pool: Database, caller: Caller) -> Response:
    """Fields that are left out stay as they are."""
    return JSONResponse(write(pool, lambda conn: calls.put_recipient_as(conn, id, body, actor=caller.actor)))


@router.get(
    "/recipients/{id:segment}", **described("Read a recipient", {200: "The recipient."}, "Recipient", errors=[404])
)
def get_recipient(id: RecipientId, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_recipient(conn, id))


@router.get(
    "/recipients/{id:segment}/export",
    **described("Export a recipient", {200: "Everything that is stored about them."}, "Export", errors=[404]),
)
def export_recipient(id: RecipientId, pool: Database, caller: Caller) -> Response:
    """It covers their private chat, and is recorded in the audit trail."""
    with pool.connection() as conn:
        return Response(erasure.export(conn, id, actor=caller.actor), media_type="application/json")


@router.delete(
    "/recipients/{id:segment}",
    **described("Erase a recipient", {204: "All that was theirs is gone."}, None, errors=[404]),
)
def delete_recipient(id: RecipientId, pool: Database, caller: Caller) -> None:
    with pool.connection() as conn:
        erasure.erase(conn, id, actor=caller.actor)


@router.post(
    "/recipients/{id:segment}/link",
    **described("Make a link that connects a chat", {201: "The link."}, "Link", takes="LinkRequest"),
)
def make_link(id: RecipientId, body: Body, pool: Database) -> Response:
    return JSONResponse(write(pool, lambda conn: calls.make_link(conn, id, body)), 201)


@router.get(
    "/recipients/{id:segment}/inbox",
    **described(
        "List a recipient's inbox", {200: "Records, each with its action's status."}, "InboxPage", errors=[404]
    ),
)
def get_inbox(id: RecipientId, pool: Database, cursor: Cursor = None, limit: Limit = 100) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_inbox(conn, id, cursor=cursor, limit=limit))


@router.post(
    "/events",
    **described(
        "Publish an event",
        {201: "Stored.", 200: "A repeat, with the same ids."},
        "Published",
        takes="Event",
        errors=[409],
    ),
)
async def publish(request: Request) -> Response:
    body, pool, published = await json_body(request), request.state.pool, None
    if 0 < int(request.headers.get("content-length", 0)) <= _SMALL_EVENT_BYTES:
        published = await request.app.state.small_events.add(f"[{json.dumps(pool.key_name)},{calls.body_json(body)}]")
    if not published:
        published = await run_in_threadpool(lambda: write(pool, lambda conn: calls.publish(conn, body)))
    return JSONResponse(published, 201 if published["created"] else 200)


@router.post(
    "/events/batch",
    **described(
        "Publish many events",
        {201: "All are stored, and at least one is new.", 200: "None is new."},
        "PublishedBatch",
        takes="Batch",
        errors=[409],
    ),
)
def publish_many(body: Body, pool: Database) -> Response:
    """All or none. A refusal names the event by its position from 0, as in `events[3].data.text`."""
    published = write(pool, lambda conn: calls.publish_batch(conn, body))
    return JSONResponse(published, 201 if any(event["created"] for event in published["events"]) else 200)


@router.post(
    "/events/{key:segment}/withdraw",
    **described(
        "Withdraw an event", {200: "What is unsent stays unsent."}, "Withdrawn", takes="Withdrawal", errors=[404]
    ),
)
def withdraw(key: EventKey, body: Body, pool: Database) -> Response:
    return JSONResponse(write(pool, lambda conn: calls.withdraw(conn, key, body)))


@router.put(
    "/actions/{id:segment}",
    **described("Close or reopen an action", {200: "The action."}, "Action", takes="ActionChange", errors=[404]),
)
def put_action(id: ActionId, body: Body, pool: Database) -> Response:
    return JSONResponse(write(pool, lambda conn: calls.put_action(conn, id, body)))


@router.get("/notifications", **described("List notifications", {200: "The newest first."}, "NotificationPage"))
def list_notifications(
    pool: Database,
    recipient: Annotated[str | None, Query(description="Only this recipient's.")] = None,
    event_key: Annotated[str | None, Query(description="Only those of the event with this key.")] = None,
    kind: Annotated[str | None, Query(description="Only those of this kind.")] = None,
    state: Annotated[State | None, Query()] = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    filters = {"recipient": recipient, "event_key": event_key, "kind": kind, "state": state and state.value}
    with pool.connection() as conn:
        return JSONResponse(calls.list_notifications(conn, **filters, cursor=cursor, limit=limit))


@router.get(
    "/notifications/failed",
    **described("List failed and uncertain notifications", {200: "The newest first."}, "NotificationPage"),
)
def list_failed(pool: Database, cursor: Cursor = None, limit: Limit = 100) -> Response:
    with pool.connection() as conn:
        return JSONResponse(notifications.page(conn, notifications.UNDELIVERED, cursor=cursor, limit=limit))


@router.get(
    "/notifications/{id}",
    **described("Read a notification's status", {200: "Its status."}, "Notification", errors=[404]),
)
def get_notification(id: NotificationId, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_notification(conn, id))


@router.get(
    "/notifications/{id}/attempts",
    **described("List a notification's attempts", {200: "All, in order."}, "AttemptPage", errors=[404]),
)
def list_attempts(id: NotificationId, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse({"items": notifications.attempts(conn, id), "next": None})


@router.post(
    "/notifications/{id}/retry",
    **described(
        "Retry a notification", {202: "Queued again."}, "Notification", takes="RetryRequest", errors=[404, 409]
    ),
)
def retry(id: NotificationId, body: Body, pool: Database, caller: Caller) -> Response:
    with pool.connection() as conn:
        manual_retry.retry(conn, id, actor=manual_retry.who_asks(conn, body, caller=caller.actor))
        return JSONResponse(calls.get_notification(conn, id), 202)


@router.post(
    "/feeds",
    **described("Post a feed's present items", {200: "The record, and what was queued."}, "PostedFeed", takes="Feed"),
)
def post_feed(body: Body, pool: Database) -> Response:
    return JSONResponse(write(pool, lambda conn: calls.post_feed(conn, body)))


@router.get(
    "/feeds", **described("Read a subject's record", {200: "The record; empty for a new subject."}, "FeedRecord")
)
def get_feed(subject: Subject, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_feed(conn, subject))
