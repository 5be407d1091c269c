"""Encrypts the tokens of stored bots with Fernet, under TELLWELL_SECRET_KEY."""

import base64
import hashlib

from cryptography.fernet import Fernet, InvalidToken

from config.errors import PREFIX, SettingsError
from config.settings import SHORTEST_SECRET_KEY, Settings


def encrypt(settings: Settings, token: str) -> str:
    return _cipher(settings).encrypt(token.encode()).decode()


def decrypt(settings: Settings, encrypted: str) -> str:
    try:
        return _cipher(settings).decrypt(encrypted).decode()
    except InvalidToken:
        raise SettingsError(
            f"The secret key in {settings.key_source('secret_key')} is not the one that encrypted the stored bots' "
            f"tokens. Give every process the same {PREFIX}SECRET_KEY. If that key is lost, add those bots again."
        ) from None


def _cipher(settings: Settings) -> Fernet:
    if len(key := settings.read_key("secret_key").strip()) < SHORTEST_SECRET_KEY:
        raise SettingsError(
            f"{settings.key_source('secret_key')} must hold {SHORTEST_SECRET_KEY} or more random characters"
        )
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key).digest()))
