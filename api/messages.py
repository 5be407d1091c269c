"""The routes for what people wrote to a bot."""

from base64 import b64decode
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Response
from fastapi.responses import JSONResponse

from api.inputs import Cursor, Database, Limit, RecipientId
from api.openapi import BYTES, described
from db.core import calls

router = APIRouter(generate_unique_id_function=lambda route: route.name)

FileId = Annotated[int, Path(ge=0, le=2**63 - 1, description="The `id` of one of a message's `files`.", examples=[1])]


@router.get(
    "/recipients/{id:segment}/messages",
    **described("List what a person wrote to the bot", {200: "Newest first."}, "MessagePage"),
)
def list_messages(id: RecipientId, pool: Database, cursor: Cursor = None, limit: Limit = 100) -> Response:
    with pool.connection() as conn:
        return JSONResponse(calls.list_messages(conn, id, cursor=cursor, limit=limit))


@router.get(
    "/messages/files/{id}",
    response_class=Response,
    **described("Download a file that a person sent", {200: "Its bytes."}, BYTES, errors=[404, 409]),
)
def get_message_file(id: FileId, pool: Database) -> Response:
    with pool.connection() as conn:
        file = calls.get_message_file(conn, id)
    # Its sender chose its type and its bytes, so no browser may show or run it.
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file['name'], safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return Response(b64decode(file["content"]), media_type="application/octet-stream", headers=headers)
