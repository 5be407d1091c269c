"""Telegram's older Markdown, in which nothing nests. It works on UTF-8 bytes, because the error gives a byte offset."""

import re

from sandbox.errors import BadMarkup
from sandbox.records import Json
from sandbox.text.entities import link_or_nothing, utf16_length
from sandbox.text.markdown_v2 import LANGUAGE, LINE_BREAK

PLAIN = re.compile(rb"(?:\\[_*`\[]|[^_*`\[])*+")
ESCAPE = re.compile(rb"\\([_*`\[])")
# The closing bracket may be missing.
TARGET = re.compile(rb"\(([^)]*)\)?")
TYPES = {b"_": "italic", b"*": "bold", b"`": "code", b"```": "pre"}


def parse_markdown(text: str) -> tuple[str, list[Json]]:
    source, at, offset = text.encode(), 0, 0
    output = bytearray()
    entities: list[Json] = []
    while at < len(source):
        fields = None
        if (plain := PLAIN.match(source, at)) and plain[0]:
            piece, at = ESCAPE.sub(rb"\1", plain[0]).decode(), plain.end()
        else:
            piece, fields, at = _entity(source, at, output)
        length = utf16_length(piece)
        if fields and length:
            entities.append({**fields, "offset": offset, "length": length})
        output += piece.encode()
        offset += length
    return output.decode(), entities


def _entity(source: bytes, begin: int, output: bytearray) -> tuple[str, Json | None, int]:
    """Its text, its fields, and where the source goes on."""
    opener = b"```" if source.startswith(b"```", begin) else source[begin : begin + 1]
    at, fields = begin + len(opener), {}
    if opener == b"```":
        if language := LANGUAGE.match(source, at):
            at, fields = language.end(), {"language": language[0].decode()}
        if line_break := LINE_BREAK.match(source, at):
            at = line_break.end()
    end = source.find(b"]" if opener == b"[" else opener, at)
    if end < 0:
        raise BadMarkup(f"Can't find end of the entity starting at byte offset {begin}")
    text, at = source[at:end].decode(), end + len(opener)
    if opener in TYPES:
        return text, {"type": TYPES[opener], **fields}, at
    if text and (target := TARGET.match(source, at)):
        return text, link_or_nothing(target[1].decode()), target.end()
    # The text is the URL, but Telegram reads it from the source, over whose start it has written its output by then.
    overwritten = text.encode()[begin + 1 - len(output) :]
    url = overwritten + source[begin + 1 + len(overwritten) : end]
    return text, link_or_nothing(url.decode(errors="replace")), at
