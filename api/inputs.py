"""What routes take from a request."""

import json
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request

from db.calls import Refusal
from db.connection import Pool

MAX_REQUEST_BYTES = 8 * 1024 * 1024


def _too_large() -> Refusal:
    return Refusal("body", "a request may take at most 8 MiB", 413)


async def _json_body(request: Request) -> Any:
    """Only read here. SQL checks it, so that its refusals are the same over HTTP."""
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        raise _too_large()
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise _too_large()
    try:
        return json.loads(body) if body.strip() else {}
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})"
    except UnicodeDecodeError:
        problem = "must be JSON in UTF-8"
    except ValueError:
        problem = "holds a number with too many digits"
    except RecursionError:
        problem = "is nested too deeply; data may be nested at most 16 deep"
    raise Refusal("body", problem, 400)


async def _pool(request: Request) -> Pool:
    pool: Pool = request.app.state.pool
    return pool


Body = Annotated[Any, Depends(_json_body)]
Database = Annotated[Pool, Depends(_pool)]
NotificationId = Annotated[int, Path(ge=0, le=2**63 - 1)]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
