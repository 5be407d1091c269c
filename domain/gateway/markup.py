"""A caller's text in one of Telegram's parse modes."""

import html
import re
from collections.abc import Mapping
from typing import Any

from domain.text.formatted import Text

_TAGS = "a|b|strong|i|em|u|ins|s|strike|del|span|tg-spoiler|tg-emoji|tg-time|code|pre|blockquote"
# Strict, so that "a<b and load>5" keeps its words.
_ATTRIBUTE = r"""\s++(?:expandable|[\w-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))"""
_TAG = re.compile(rf"<(?P<end>/)?(?P<name>{_TAGS})(?P<attributes>(?:{_ATTRIBUTE})*+)\s*+>", re.IGNORECASE)
_HREF = re.compile(r"""href\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.IGNORECASE)
_BREAK = re.compile(r"<br\s?/?>", re.IGNORECASE)
# Telegram decodes only these HTML entities. A browser would also decode one in "?a=1&copy=2".
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_ESCAPES = {"markdownv2": re.compile(r"\\([_*\[\]()~`>#+\-=|{}.!\\])"), "markdown": re.compile(r"\\([_*`\[])")}
_MARKS = {"markdownv2": re.compile(r"[_*\[\]()~`>#+\-=|{}.!\\]"), "markdown": re.compile(r"[_*`\[]")}


def unformatted(text: str, parse_mode: str) -> str:
    """Markdown's marks stay, since in a text that cannot be parsed nobody knows which of them were meant as such."""
    mode = parse_mode.strip().lower()
    if mode in _ESCAPES:
        return _ESCAPES[mode].sub(r"\1", text)
    if mode != "html":
        return text
    targets: list[str] = []

    def without_tag(tag: re.Match[str]) -> str:
        if tag["name"].lower() != "a":
            return ""
        if tag["end"]:
            return f" ({target})" if targets and (target := targets.pop()) else ""
        href = _HREF.search(tag["attributes"] or "")
        targets.append(next(filter(None, href.groups()), "") if href else "")
        return ""

    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub(without_tag, _BREAK.sub("\n", text)))


def has_markup(text: str, parse_mode: str) -> bool:
    """False if the text reads the same without its parse mode."""
    mode = parse_mode.strip().lower()
    if mode in _MARKS:
        return _MARKS[mode].search(text) is not None
    return "<" in text or "&" in text if mode == "html" else mode not in ("", "null", "none")


def plain_field(fields: Mapping[str, Any], name: str) -> str:
    """The text or caption of a call or of an album's item, without its formatting."""
    return unformatted(str(fields.get(name) or ""), str(fields.get("parse_mode") or ""))


def appended(fields: Mapping[str, Any], name: str, line: str, room: int) -> str:
    """The text of that name with a line of plain words after it, if that fits."""
    text, mode = str(fields.get(name) or ""), str(fields.get("parse_mode") or "").strip().lower()
    if mode in _MARKS:
        line = _MARKS[mode].sub(r"\\\g<0>", line)
    elif mode == "html":
        line = html.escape(line, quote=False)
    longer = f"{text}\n\n{line}" if text else line
    return longer if Text(unformatted(longer, mode)).units <= room else text
