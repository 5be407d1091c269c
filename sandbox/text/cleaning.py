"""From the text that a bot sends to the text that a person sees."""

import re
from bisect import bisect_left

from sandbox.errors import BadRequest
from sandbox.records import Json
from sandbox.text.entities import checked_entities, end_of, repaired, utf16_length
from sandbox.text.html import parse_html
from sandbox.text.markdown import parse_markdown
from sandbox.text.markdown_v2 import parse_markdown_v2

MAX_RAW_BYTES = 32768
MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_ENTITIES = 100
# Telegram's measure is unpublished: link-heavy messages are refused from about this size.
MAX_LINK_BYTES = 9500

CONTROLS = re.compile(r"[\x00-\x09\x0b\x0c\x0e-\x1f]")
REMOVED = re.compile("[\r\u2028-\u202e\u030a\u0333\u033f]")
STACKED_DIRECTION_MARK = re.compile("[\u200e\u200f](?=[\u200e\u200f])")
INVISIBLE = re.compile("[ \n\u00a0\u1680\u180e\u2000-\u200f\u202f\u205f\u2800\u3000\ufeff\ufffc]*")
PARSERS = {"html": parse_html, "markdown": parse_markdown, "markdownv2": parse_markdown_v2}


def parsed(text: str, parse_mode: str, entities: object) -> tuple[str, list[Json]]:
    if len(text.encode()) > MAX_RAW_BYTES:
        raise BadRequest("text is too long")
    if text and parse_mode.lower() not in ("", "none"):
        if parse_mode.lower() not in PARSERS:
            raise BadRequest("unsupported parse_mode")
        return PARSERS[parse_mode.lower()](text)
    return text, checked_entities(text, entities) if entities else []


def cleaned(text: str, entities: list[Json]) -> tuple[str, list[Json]]:
    """Clean and trim the text, moving its entities along. Text with nothing to see becomes empty."""
    text, entities = _without_removed(CONTROLS.sub(" ", text), entities)
    text = STACKED_DIRECTION_MARK.sub("\u200c", text).rstrip(" \n")
    if INVISIBLE.fullmatch(text):
        return "", []
    size = utf16_length(text)
    entities = [{**e, "length": min(end_of(e), size) - e["offset"]} for e in entities]
    entities = repaired([e for e in entities if e["length"] > 0])
    # Trimming stops at the first entity, which keeps the indent of a leading code block.
    lead = min(len(text) - len(text.lstrip(" \n")), entities[0]["offset"] if entities else size)
    entities = [{**e, "offset": e["offset"] - lead} for e in entities[:MAX_ENTITIES]]
    if sum(len(e["url"].encode()) for e in entities if "url" in e) > MAX_LINK_BYTES:
        raise BadRequest("ENTITIES_TOO_LONG")
    return text[lead:], entities


def _without_removed(text: str, entities: list[Json]) -> tuple[str, list[Json]]:
    pieces = REMOVED.split(text)
    if len(pieces) == 1:
        return text, entities
    gaps = [-1]
    for piece in pieces[:-1]:
        gaps.append(gaps[-1] + utf16_length(piece) + 1)

    def moved(offset: int) -> int:
        return offset - bisect_left(gaps, offset) + 1

    return "".join(pieces), [
        {**e, "offset": moved(e["offset"]), "length": moved(end_of(e)) - moved(e["offset"])} for e in entities
    ]
