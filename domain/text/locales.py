"""Locale names in one spelling, and the order in which they stand in for each other."""

import re
from functools import lru_cache

from babel import Locale, UnknownLocaleError

DEFAULT_LOCALE = "en"

_NAME = re.compile(r"[a-z]{2,3}(_[a-z0-9]{1,8}){0,8}")


def fallbacks(locale: str) -> list[str]:
    """From "PT-br", ["pt_br", "pt"]. Nothing for what is not shaped like a locale."""
    name = locale.lower().replace("-", "_")
    parts = name.split("_") if _NAME.fullmatch(name) else []
    return ["_".join(parts[:length]) for length in range(len(parts), 0, -1)]


@lru_cache(maxsize=512)
def known_locale(name: str) -> Locale | None:
    try:
        return Locale.parse(name)
    except (UnknownLocaleError, ValueError):
        return None


def closest_locale(locale: str) -> Locale:
    return next(filter(None, map(known_locale, fallbacks(locale))), None) or Locale(DEFAULT_LOCALE)
