"""One shape for every error: {"error": {"code", "field", "message"}}."""

import logging
from http import HTTPStatus

import psycopg
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from config import diagnostic, with_fields
from db.core.calls import Refusal
from db.delivery.manual_retry import CannotRetry

log = logging.getLogger("tellwell.api")

DATABASE_AWAY = "The database is not available. The request is safe to repeat."
CODES = {
    400: "invalid",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    410: "gone",
    413: "too_large",
    422: "invalid",
    503: "unavailable",
}


def error_response(
    status: int, message: str, *, field: str | None = None, headers: dict[str, str] | None = None, **more: str
) -> JSONResponse:
    error = {"code": CODES.get(status, "internal"), "field": field, "message": message, **more}
    return JSONResponse({"error": error}, status, {"Retry-After": "1"} if status == 503 else headers)


def install(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    def refused(_: Request, refusal: Refusal) -> JSONResponse:
        if isinstance(refusal, CannotRetry):
            return error_response(409, str(refusal), field=refusal.field, reason=refusal.reason)
        return error_response(refusal.status, str(refusal), field=refusal.field)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field = str(first["loc"][1])
        return error_response(422, f"{field}: {first['msg'].replace('Input should', 'must')}", field=field)

    @app.exception_handler(HTTPException)
    def unrouted(_: Request, error: HTTPException) -> JSONResponse:
        message = HTTPStatus(error.status_code).phrase
        return error_response(error.status_code, message, headers=dict(error.headers or {}))

    @app.exception_handler(ClientDisconnect)
    def hung_up(_: Request, error: ClientDisconnect) -> JSONResponse:
        return error_response(400, "body: ended early", field="body")

    # psycopg counts these two as operational errors, which would blame the database.
    @app.exception_handler(psycopg.errors.ProgramLimitExceeded)
    def too_much(_: Request, error: psycopg.Error) -> JSONResponse:
        return error_response(422, "body: holds values that together are too long to store", field="body")

    @app.exception_handler(psycopg.errors.DeadlockDetected)
    def deadlocked(_: Request, error: psycopg.Error) -> JSONResponse:
        message = "Another transaction was changing the same things. Nothing was stored; repeat the request."
        return error_response(503, message)

    @app.exception_handler(psycopg.OperationalError)
    def unavailable(_: Request, error: psycopg.OperationalError) -> JSONResponse:
        log.warning("The database failed", extra=with_fields(error=diagnostic(error)))
        return error_response(503, DATABASE_AWAY)

    @app.exception_handler(Exception)
    def crashed(_: Request, error: Exception) -> JSONResponse:
        return error_response(500, f"Tellwell met an error of its own: {diagnostic(error)}")
