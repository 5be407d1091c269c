"""The cookie by which the form knows a browser that has signed in before. It signs nobody in."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping
from datetime import timedelta

REMEMBERED_FOR = timedelta(days=365)


def cookie_name(name: str) -> str:
    """One for each account, since colleagues may share a browser."""
    return f"tellwell_device_{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def new_mark(password_hash: str) -> str:
    device = secrets.token_hex(16)
    return f"{device}.{_signature(device, password_hash)}"


def recognised(cookies: Mapping[str, str], name: str, password_hash: str | None) -> str | None:
    device, _, signature = cookies.get(cookie_name(name), "").partition(".")
    if password_hash and hmac.compare_digest(signature.encode(), _signature(device, password_hash).encode()):
        return device
    return None


def _signature(device: str, password_hash: str) -> str:
    # The stored hash is a secret of this one account, by its random salt. A new password so forgets every device.
    return hmac.new(password_hash.encode(), f"device {device}".encode(), "sha256").hexdigest()
