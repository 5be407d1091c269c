"""Bot tokens: their shape, and how to speak of one without giving it away."""

import hashlib
import re

TOKEN = re.compile(r"[0-9]{1,18}:[A-Za-z0-9_-]+")
TOKEN_SHAPE = "must look like 123456:ABC-def, as @BotFather gives it"


def fingerprint(token: str) -> str:
    """Tells tokens apart without giving one away."""
    return hashlib.sha256(token.encode()).hexdigest()[:12]


def bot_id_of(token: str) -> int:
    return int(token.partition(":")[0])
