"""Signed, expiring tickets, such as the one in the link to an inbox page."""

import base64
import hmac
from datetime import datetime


def sign(secret: bytes, purpose: str, subject: int, *, until: datetime) -> str:
    claim = f"{subject}.{int(until.timestamp())}"
    return f"{claim}.{_signature(secret, purpose, claim)}"


def verify(secret: bytes, purpose: str, ticket: str, *, now: datetime) -> int | None:
    """The ticket's subject, unless it is forged or has expired."""
    claim, _, signature = ticket.rpartition(".")
    if not ticket.isascii() or not hmac.compare_digest(signature, _signature(secret, purpose, claim)):
        return None
    subject, until = map(int, claim.split("."))
    return subject if now.timestamp() < until else None


def claimed_subject(ticket: str) -> int | None:
    """What a ticket says that it is for, before anything is known of its signature."""
    claim = ticket.partition(".")[0]
    return int(claim) if claim.isascii() and claim.isdigit() and len(claim) <= 18 else None


def _signature(secret: bytes, purpose: str, claim: str) -> str:
    digest = hmac.digest(secret, f"{purpose}:{claim}".encode(), "sha256")
    return base64.urlsafe_b64encode(digest[:18]).decode()
