"""Verifies the Standard Webhooks signature on a live check."""

import base64
import hmac
import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import cast

from tellwell_client.errors import BadSignature
from tellwell_client.types import Check

_TOLERANCE_SECONDS = 300


def verify_check(
    body: bytes | str, headers: Mapping[str, str], secret: str | Iterable[str], *, now: datetime | None = None
) -> Check:
    """What Tellwell is asking about, or BadSignature.

    `body` is the request's body exactly as it arrived. While one secret replaces another, give both: as a list,
    or with a comma between them, as in TELLWELL_CHECK_SECRET.
    """
    keys = [_key(each) for each in (secret.split(",") if isinstance(secret, str) else secret)]
    folded = {name.lower(): value for name, value in headers.items()}
    id, timestamp, offered = (folded.get(f"webhook-{part}", "") for part in ("id", "timestamp", "signature"))
    if not (id and offered and re.fullmatch("[0-9]{1,12}", timestamp)):
        raise BadSignature("The headers webhook-id, webhook-timestamp and webhook-signature are required.")

    content = _bytes(body) if isinstance(body, str) else body
    signed = _bytes(f"{id}.{timestamp}.") + content
    expected = [b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256")) for key in keys]
    if not any(hmac.compare_digest(each, given) for each in expected for given in _bytes(offered).split()):
        raise BadSignature("The signature does not match.")
    if abs((now or datetime.now(UTC)).timestamp() - int(timestamp)) > _TOLERANCE_SECONDS:
        raise BadSignature("The request's time is more than five minutes from this machine's.")
    return _question(content)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _key(secret: str) -> bytes:
    encoded = secret.strip().removeprefix("whsec_").rstrip("=")
    # An empty secret would let anyone sign.
    if not re.fullmatch("[A-Za-z0-9+/]+", encoded) or len(encoded) % 4 == 1:
        raise ValueError("The secret must be whsec_ followed by Base64, as in TELLWELL_CHECK_SECRET.")
    return base64.b64decode(encoded + "=" * (-len(encoded) % 4))


def _question(content: bytes) -> Check:
    try:
        message = json.loads(content)
    except ValueError:
        message = None
    match message:
        case {"type": "notification.check", "data": dict(data)}:
            return cast(Check, data)
    raise BadSignature("The request is signed, but is not a live check.")
