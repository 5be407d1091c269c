"""Passwords are kept as salted scrypt hashes, each with the cost at which it was made."""

import hashlib
import hmac
import secrets
import threading
import unicodedata

SHORTEST, LONGEST = 12, 256
_COST = (2**15, 8, 3)
# Each hash takes 32 MiB, so a crowd of tries must queue.
_HASHING = threading.Semaphore(2)


def hashed(password: str) -> str:
    salt = secrets.token_bytes(16)
    return "$".join(["scrypt", *map(str, _COST), salt.hex(), _key(password, salt, *_COST)])


def matches(password: str, stored: str | None) -> bool:
    if stored is None:
        # The same work as for a real account, so that the time taken does not tell which names exist.
        hashed(password)
        return False
    _, n, r, p, salt, key = stored.split("$")
    return hmac.compare_digest(_key(password, bytes.fromhex(salt), int(n), int(r), int(p)), key)


def _key(password: str, salt: bytes, n: int, r: int, p: int) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    with _HASHING:
        return hashlib.scrypt(typed, salt=salt, n=n, r=r, p=p, maxmem=256 * n * r, dklen=32).hex()
