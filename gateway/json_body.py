"""Reads a JSON body as Telegram's server does, which takes what shell scripts write."""

import json
import re
from collections.abc import Iterator

# Such as the \. of MarkdownV2, for which JSON has no escape.
_ESCAPE = re.compile(r'(\\["\\/bfnrtu])|\\(.)', re.DOTALL)
_BEFORE_THE_FIRST, _BEFORE_ANOTHER = re.compile(r'\s*\{\s*(?=")'), re.compile(r'\s*,\s*(?=")')
_BEFORE_A_VALUE = re.compile(r"\s*:\s*")
# Numbers stay as they are written, whatever their size.
_decode = json.JSONDecoder(strict=False, parse_int=str).raw_decode


def fields(body: str) -> Iterator[tuple[str, str]]:
    """Those before the first mistake. A value that is no string is given as it is written, so 1.10 stays 1.10."""
    body, end, opening = _ESCAPE.sub(lambda found: found[1] or found[2], body), 0, _BEFORE_THE_FIRST
    try:
        while before := opening.match(body, end):
            name, end = _decode(body, before.end())
            if not (colon := _BEFORE_A_VALUE.match(body, end)):
                return
            value, end = _decode(body, colon.end())
            yield name, value if body[colon.end()] == '"' else _strict(body[colon.end() : end])
            opening = _BEFORE_ANOTHER
    except (ValueError, RecursionError):
        return


def _strict(written: str) -> str:
    """A raw line break in a nested string would keep us from reading the value, though Telegram could."""
    return json.dumps(json.loads(written, strict=False), ensure_ascii=False) if "\n" in written else written
