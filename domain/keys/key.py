"""A key, and the two shapes of its secret."""

import hashlib
import re
from dataclasses import dataclass
from enum import StrEnum

# As long as the second half of a real token, since some bot libraries check that.
SECRET_START, RANDOM_CHARACTERS = "tw", 33
_SECRET = re.compile(f"{SECRET_START}[A-Za-z0-9]{{{RANDOM_CHARACTERS}}}")
_BOT_TOKEN = re.compile(f"([0-9]{{1,18}}):({_SECRET.pattern})")


class Scope(StrEnum):
    SEND = "send"
    READ = "read"
    MANAGE = "manage"
    RELAY = "relay"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Key:
    """A limit that is None does not limit."""

    name: str
    scopes: frozenset[Scope]
    bot: str | None = None
    kind: str | None = None
    recipients: tuple[str, ...] | None = None
    prefix: str | None = None

    def has(self, scope: Scope) -> bool:
        return scope in self.scopes or Scope.ADMIN in self.scopes

    @property
    def actor(self) -> str:
        """Its name in the audit trail and in a recipient's history."""
        return "application" if self is SETTINGS_KEY else f"key:{self.name}"


@dataclass(frozen=True, slots=True)
class Revoked:
    name: str


SETTINGS_KEY = Key("settings", frozenset({Scope.ADMIN}))
# What stands for a key's name where a caller has none that is stored: a bot's real token, or a secret that is no key's.
TOKEN_NAME, UNKNOWN_NAME = "token", "unknown"
RESERVED_NAMES = (SETTINGS_KEY.name, TOKEN_NAME, UNKNOWN_NAME)


def is_secret(text: str) -> bool:
    return _SECRET.fullmatch(text) is not None


def hashed(secret: str) -> str:
    """A secret is random and long, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


def bot_token(bot_id: int, secret: str) -> str:
    return f"{bot_id}:{secret}"


def read_bot_token(token: str) -> tuple[int, str] | None:
    """The bot's id and the secret, or None if this is not a key in the shape of a token."""
    found = _BOT_TOKEN.fullmatch(token)
    return (int(found[1]), found[2]) if found else None
