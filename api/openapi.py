"""The OpenAPI document. FastAPI finds the routes and their parameters; `described` adds the bodies."""

from collections.abc import Collection, Mapping
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from api.errors import CODES, DATABASE_AWAY
from api.examples import EXAMPLES
from api.rights import RULES
from api.schemas import SCHEMAS
from api.shapes import TEXT, Schema, ref
from domain.keys.key import Scope
from domain.keys.rights import LIMITS, Need

_DESCRIPTION = """\
Delivers an application's notifications over Telegram.

Bodies are JSON in UTF-8, of at most 8 MiB, but for the bytes of a file. Times carry a zone, and are answered in UTC. \
An id in a path is percent-encoded, a slash as `%2F`. \
Lists run from the newest down, unless they say otherwise: pass a page's `next` as `cursor` until it is null. \
Only the log of changes runs from the oldest up, and has no end. \
A key with the scope `admin` has all the others. \
Every error has the shape `Error`, and a refused request stores nothing."""

# For `takes`: the body is a file, and not JSON.
BYTES = "bytes"
# OpenAPI 3.1 gives raw bytes no type. As a `string`, they could not be passed as a Blob.
_FILE = {"application/octet-stream": {"schema": {"format": "binary"}, "example": "%PDF-1.7"}}

# What each status means, and an example's field and message.
_ERRORS = {
    400: ("The body is not JSON.", "body", "body: must be JSON in UTF-8"),
    401: ("The key is missing or wrong.", None, "Send the API key as `Authorization: Bearer <key>`."),
    403: (
        "It is beyond the key's rights.",
        "Authorization",
        "Authorization: this call needs a key with the scope admin",
    ),
    404: ("There is no such thing.", "id", "id: there is no such notification"),
    409: ("It conflicts with what is stored.", "key", "key: is already used by an event with other content"),
    410: ("The cursor is older than retention.", "cursor", "cursor: is too old: changes after it have been pruned"),
    413: ("The body is too large.", "body", "body: a request may take at most 8 MiB"),
    422: ("A field was refused.", "recipients", "recipients: must name at least one recipient"),
    503: ("Not now. Repeat the request.", None, DATABASE_AWAY),
}


def described(
    summary: str,
    answers: Mapping[int, str],
    gives: str | None,
    *,
    takes: str | None = None,
    errors: Collection[int] = (),
    public: bool = False,
) -> dict[str, Any]:
    """A route's arguments. `gives` and `takes` name schemas; `errors` adds to those that any such route has."""
    responses: dict[int, Schema] = {
        status: {"description": meaning} | ({"content": _FILE if gives == BYTES else _content(gives)} if gives else {})
        for status, meaning in answers.items()
    }
    failures = {*errors, 422, *(() if public else (401, 403, 503)), *((400, 413) if takes else ())}
    responses |= {status: _error(status) for status in sorted(failures)}
    extra: Schema = {"security": []} if public else {}
    if takes == BYTES:
        extra["requestBody"] = {"required": True, "content": _FILE}
    elif takes:
        extra["requestBody"] = {"required": bool(SCHEMAS[takes]["required"]), "content": _content(takes)}
    return {"summary": summary, "status_code": next(iter(answers)), "responses": responses, "openapi_extra": extra}


def _content(name: str) -> Schema:
    return {"application/json": {"schema": ref(name)}}


def _error(status: int) -> Schema:
    return {"description": _ERRORS[status][0], "content": _content("Error")}


def _example(name: str, status: str | None) -> object:
    if name != "Error":
        return EXAMPLES[name]
    assert status is not None
    _, field, message = _ERRORS[int(status)]
    return {"error": {"code": CODES[int(status)], "field": field, "message": message}}


def _add_need(operation: Schema, need: Need) -> None:
    operation["security"] = [{"key": [str(scope)]} for scope in [need.scope, *[Scope.SEND] * need.or_own]]
    words = f"Needs the scope `{need.scope}`" + need.or_own * ", or `send` for what the key has published" + "."
    if refused := [f"`{limit}`" for limit in LIMITS if limit not in need.keeps_to]:
        words += f" A key that has any of {', '.join(refused)} is refused."
    operation["description"] = f"{operation.get('description', '')}\n\n{words}".strip()


def _webhook() -> Schema:
    headers = {
        "webhook-id": "The change's `id`. A repeat has the same one.",
        "webhook-timestamp": "When it was signed, in seconds since 1970.",
        "webhook-signature": "One or more signatures by the Standard Webhooks scheme, with spaces between them.",
    }
    body = {"schema": ref("Change"), "example": EXAMPLES["Change"]}
    return {
        "operationId": "receive_change",
        "summary": "Receive a change at `TELLWELL_WEBHOOK_URL`",
        "security": [],
        "parameters": [
            {"name": name, "in": "header", "required": True, "description": words, "schema": TEXT}
            for name, words in headers.items()
        ],
        "requestBody": {"required": True, "content": {"application/json": body}},
        "responses": {"2XX": {"description": "It was taken. After any other answer it is posted again."}},
    }


def document(app: FastAPI) -> Schema:
    spec = get_openapi(title=app.title, version=version("tellwell"), description=_DESCRIPTION, routes=app.routes)
    # Added afterwards, because FastAPI drops every null from what passes through it.
    for operations in spec["paths"].values():
        for operation in operations.values():
            if rule := RULES.get(operation["operationId"]):
                _add_need(operation, rule.need)
            for status, body in [(None, operation.get("requestBody", {})), *operation["responses"].items()]:
                if content := body.get("content", {}).get("application/json"):
                    content["example"] = _example(content["schema"]["$ref"].rpartition("/")[2], status)
    spec["webhooks"] = {"change": {"post": _webhook()}}
    spec["security"] = [{"key": []}]
    spec.setdefault("components", {}).setdefault("schemas", {}).update(SCHEMAS)
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return spec
