"""Asking the application, just before an attempt, whether this person should still get this event."""

import base64
import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from domain.json_values import parsed

VERDICT_HOLDS = timedelta(seconds=5)
_SHORTEST_WAIT = timedelta(seconds=2)
_LONGEST_WAIT = timedelta(seconds=60)
_LONGEST_REASON = 200


@dataclass(frozen=True, slots=True)
class Verdict:
    send: bool
    reason: str | None = None


def signed_headers(keys: Iterable[bytes], message_id: str, sent_at: int, body: bytes) -> dict[str, str]:
    """By the Standard Webhooks scheme. Each key signs, so a receiver needs only one of them during a rotation."""
    digests = (hmac.digest(key, f"{message_id}.{sent_at}.".encode() + body, "sha256") for key in keys)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests),
    }


def read_verdict(body: bytes) -> Verdict | None:
    """Only a plain true or false is an answer: a login page must never count as a yes or a no."""
    answer = parsed(body)
    if not isinstance(answer, dict) or not isinstance(answer.get("send"), bool):
        return None
    reason = str(answer.get("reason") or "")[:_LONGEST_REASON]
    return Verdict(answer["send"], "".join(c if c.isprintable() else " " for c in reason).strip() or None)


def ask_again_at(now: datetime, *, due_since: datetime) -> datetime:
    """The longer an application has been silent, the less often it is asked."""
    return now + min(max((now - due_since) / 4, _SHORTEST_WAIT), _LONGEST_WAIT)
