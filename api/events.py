"""The routes for an event's preview, its files, its progress and its answers."""

from collections.abc import AsyncIterator
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse

from api.inputs import ActionId, Body, Database, EventKey, limited_body
from api.openapi import BYTES, described
from api.writes import write
from db.content import files, previews
from db.core import calls
from domain.content.attachments import MAX_FILE_BYTES

router = APIRouter(generate_unique_id_function=lambda route: route.name)

FileName = Annotated[str, Query(description="What the recipient sees it called.", examples=["ticket.pdf"])]


async def _upload(request: Request, name: FileName) -> AsyncIterator[IO[bytes]]:
    """Spools the upload to disk, so that slow uploads use up neither memory nor database connections."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise calls.Refusal("body", "must be the file's bytes and not a form. With curl, use --data-binary @FILE")
    too_large = calls.Refusal("content", "a file may take at most 50 MB", 413)
    with SpooledTemporaryFile(1024 * 1024) as spool:
        async for chunk in limited_body(request, MAX_FILE_BYTES, too_large):
            spool.write(chunk)
        yield spool


@router.post("/files", **described("Store a file", {201: "Its `id` is an attachment's `file`."}, "File", takes=BYTES))
def put_file(name: FileName, upload: Annotated[IO[bytes], Depends(_upload)], pool: Database) -> Response:
    """The same name and bytes give the same id, and are stored once."""
    with pool.connection() as conn:
        upload.seek(0)
        return JSONResponse(files.put(conn, name, upload.read()), 201)


@router.post(
    "/events/preview",
    **described("Preview an event", {200: "Its messages."}, "Preview", takes="EventToPreview", errors=[409]),
)
def preview(body: Body, pool: Database, request: Request) -> Response:
    """It is checked as if it were published, and nothing is stored. Data that its template cannot use gets 422."""
    if (previewer := request.app.state.previewer) is None:
        raise calls.Refusal("kind", "the API could not load the templates. Its log says why", 503)
    return JSONResponse(write(pool, lambda conn: previews.preview(conn, previewer, body)))


@router.get(
    "/events/{key:segment}", **described("Read an event's progress", {200: "Its progress."}, "Progress", errors=[404])
)
def get_event(key: EventKey, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_event(conn, key))


@router.post(
    "/events/{key:segment}/pause",
    **described("Pause an event", {200: "No more of it is sent. Deadlines keep running."}, "Pause", errors=[404]),
)
def pause_event(key: EventKey, pool: Database) -> Response:
    return JSONResponse(write(pool, lambda conn: calls.pause_event(conn, key)))


@router.post(
    "/events/{key:segment}/resume", **described("Resume an event", {200: "Sending goes on."}, "Pause", errors=[404])
)
def resume_event(key: EventKey, pool: Database) -> Response:
    return JSONResponse(write(pool, lambda conn: calls.resume_event(conn, key)))


@router.get(
    "/actions/{id:segment}",
    **described("Read an action and its answers", {200: "The oldest answer first."}, "Answers", errors=[404]),
)
def get_action(id: ActionId, pool: Database) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.get_action(conn, id))
