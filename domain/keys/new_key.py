"""What a new key may be called, and how it may be limited."""

import re

from domain.keys.key import RESERVED_NAMES, Key

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/-]{0,99}")
# Ids that Tellwell gives a meaning, and that no prefix may cover.
_OWN_IDS = ("chat:", "feed:", "gateway:")


def fault_in(key: Key) -> tuple[str, str] | None:
    """The field and its problem."""
    if not _NAME.fullmatch(key.name):
        return "name", "must have 1 to 100 letters, digits or any of _ . : / -, and begin with a letter or a digit"
    if key.name in RESERVED_NAMES:
        return "name", f"must not be one of {', '.join(RESERVED_NAMES)}"
    if (prefix := key.prefix) is None:
        return None
    if len(prefix) > 100:
        return "prefix", "may have at most 100 characters"
    if own := next((each for each in _OWN_IDS if each.startswith(prefix) or prefix.startswith(each)), None):
        return "prefix", f"must not cover the ids that begin with {own}"
    if not all(each.startswith(prefix) for each in key.recipients or ()):
        return "recipients", "must all begin with the key's prefix"
    return None
