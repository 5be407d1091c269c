"""A Telegram update, in whichever form a bot's library hands it over. Neither library is imported."""

import json
import re
from collections.abc import Mapping
from typing import Any

from tellwell_client.errors import Invalid

_BACKSLASH_OR_NUL = re.compile(r"(\\\\)|\\u0000")
_FORMS = "must be an Update of aiogram or python-telegram-bot, or Telegram's JSON as a dict, a string or bytes"


def update_json(update: object) -> str:
    try:
        text = json.dumps(_fields(update), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise Invalid("update", _FORMS) from None
    # NULs and lone surrogates become "?": PostgreSQL cannot store them, and would refuse the whole update.
    return _BACKSLASH_OR_NUL.sub(lambda found: found[1] or "?", text.encode(errors="replace").decode())


def _fields(update: Any) -> object:
    if isinstance(update, str | bytes):
        return json.loads(update)
    if isinstance(update, Mapping):
        return dict(update)
    if hasattr(update, "model_dump"):
        # Unset fields are left out, since aiogram fills some of them with values that JSON cannot hold.
        return update.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
    if hasattr(update, "to_json"):
        return json.loads(update.to_json())
    raise TypeError
