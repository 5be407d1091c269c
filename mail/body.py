"""A message as the body of a mail: the same content in plain text and in HTML."""

import codecs
import mimetypes
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from email import policy
from email.message import EmailMessage
from html import escape
from itertools import pairwise
from unicodedata import bidirectional

from domain.messages.message import Button, Message
from domain.text.formatted import Text, as_plain
from domain.text.html import is_linkable, to_html
from domain.text.spans import Span
from domain.text.words import ENGLISH, Words

DOCUMENT_NAME = "message.txt"

_POLICY = policy.SMTP.clone(max_line_length=76)
_ENCODING = "quoted-printable"
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_PAGE = (
    '<!DOCTYPE html>\n<html><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1"></head>\n'
    '<body><div style="max-width:600px;padding:8px;font:16px/1.5 Helvetica,Arial,sans-serif;overflow-wrap:break-word">'
    "\n{}\n</div></body></html>"
)
_BUTTON = (
    "display:inline-block;margin:0 8px 8px 0;padding:10px 18px;border-radius:8px;"
    "background:#2477c4;color:#ffffff;font-weight:bold;text-decoration:none"
)
_FOOTER = "margin-top:24px;padding-top:12px;border-top:1px solid #dde3e9;font-size:13px"

# Python knows this type only from a system's own list, which a slim container lacks.
mimetypes.add_type("text/calendar", ".ics")
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}


def body_of(
    message: Message, unsubscribe_url: str | None, files: Sequence[tuple[str, bytes]] = (), words: Words = ENGLISH
) -> bytes:
    """The MIME headers, the blank line and all that follows, in 7 bits."""
    buttons = [button for row in message.buttons for button in row if is_linkable(button.url)]
    unsubscribe = Button(words.gettext("Unsubscribe"), unsubscribe_url)
    body = EmailMessage(_POLICY)
    body.set_content(_writable(_plain(message, buttons, unsubscribe)), cte=_ENCODING)
    body.add_alternative(_writable(_html(message, buttons, unsubscribe)), subtype="html", cte=_ENCODING)
    if message.document is not None:
        body.add_attachment(_writable(message.document), filename=DOCUMENT_NAME, cte=_ENCODING)
    for name, content in files:
        maintype, subtype = _type_of(name).split("/")
        # The library, and mail programs too, would decode an encoded word into any text, line breaks included.
        filename, params = name.replace("=?", "=_"), _charset_of(content) if maintype == "text" else {}
        body.add_attachment(content, maintype=maintype, subtype=subtype, filename=filename, params=params)
    return body.as_bytes()


def _type_of(name: str) -> str:
    guessed, packing = mimetypes.guess_type(f"/{name}")
    # A mail inside a mail may not be in base64.
    is_usable = guessed and not packing and not guessed.startswith(("message/", "multipart/"))
    return guessed if guessed and is_usable else "application/octet-stream"


def _charset_of(content: bytes) -> dict[str, str]:
    """A text without one is read as ASCII. One that is not Unicode is left for the reader's program to guess."""
    charset = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    try:
        content.decode(charset)
    except UnicodeDecodeError:
        return {}
    return {"charset": charset}


def _plain(message: Message, buttons: list[Button], unsubscribe: Button) -> str:
    paragraphs = [
        as_plain(message.text).text,
        "\n".join(f"{button.label}: {button.url}" for button in buttons),
        f"-- \n{unsubscribe.label}: {unsubscribe.url}" if unsubscribe.url else "",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _html(message: Message, buttons: list[Button], unsubscribe: Button) -> str:
    blocks = [
        f'<div dir="{direction}" style="white-space:pre-wrap">{to_html(lines)}</div>'
        for direction, lines in by_direction(message.text)
    ]
    if buttons:
        links = " ".join(_link(button.label, button.url or "", _BUTTON) for button in buttons)
        blocks.append(f'<p dir="auto">{links}</p>')
    if unsubscribe.url and is_linkable(unsubscribe.url):
        link = _link(unsubscribe.label, unsubscribe.url, "color:#62707e")
        blocks.append(f'<p dir="auto" style="{_FOOTER}">{link}</p>')
    return _PAGE.format("\n".join(blocks))


def _link(label: str, url: str, style: str) -> str:
    return f'<a href="{escape(url)}" style="{style}">{escape(label)}</a>'


def _writable(text: str) -> str:
    return _UNWRITABLE.sub("\ufffd", text)


def by_direction(text: Text) -> list[tuple[str, Text]]:
    """Runs of whole lines, each with its direction. A line without letters stays with those before it.

    It is worked out here, since not every mail program follows `dir="auto"`.
    """
    spans = text.spans()
    starts, directions = _turns(text.text, [span for span in spans if span.type == "pre"])
    edges = [0, *starts[1:], len(text.text)]
    inside: list[list[Span]] = [[] for _ in directions]
    for span in spans:
        for run in range(bisect_right(edges, span.start) - 1, bisect_left(edges, span.end)):
            start, end = max(span.start, edges[run]) - edges[run], min(span.end, edges[run + 1]) - edges[run]
            inside[run].append(Span(start, end, span.type, span.url, span.language))
    runs = (Text.from_spans(text.text[a:b], own) for (a, b), own in zip(pairwise(edges), inside, strict=True))
    return list(zip(directions, runs, strict=True))


def _turns(text: str, code_blocks: list[Span]) -> tuple[list[int], list[str]]:
    """Where the direction changes, and to what. A line's first letter decides, but code always runs left to right."""
    in_code = bytearray(len(text) + 1)
    for block in code_blocks:
        in_code[block.start : block.end] = b"\1" * (block.end - block.start)
    starts: list[int] = []
    directions: list[str] = []
    start = 0
    for line in text.split("\n"):
        letters = filter(None, map(_DIRECTIONS.get, map(bidirectional, line)))
        direction = "ltr" if in_code[start] else next(letters, None)
        if direction and [direction] != directions[-1:]:
            starts.append(start)
            directions.append(direction)
        start += len(line) + 1
    return starts, directions or ["ltr"]
