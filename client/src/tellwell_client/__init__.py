"""Publishes notifications to Tellwell, over HTTP or inside the application's own transaction."""

from tellwell_client._client import AsyncTellwell, Tellwell
from tellwell_client._live_check import verify_check
from tellwell_client.errors import (
    BadSignature,
    Conflict,
    CursorTooOld,
    Forbidden,
    Invalid,
    NotFound,
    NotReady,
    Refused,
    TellwellError,
    Unauthorized,
    Unavailable,
    UnexpectedAnswer,
)

__version__ = "0.3.0"

__all__ = [
    "AsyncTellwell",
    "BadSignature",
    "Conflict",
    "CursorTooOld",
    "Forbidden",
    "Invalid",
    "NotFound",
    "NotReady",
    "Refused",
    "Tellwell",
    "TellwellError",
    "Unauthorized",
    "Unavailable",
    "UnexpectedAnswer",
    "verify_check",
]
