"""Where a Markdown link leads: the target in brackets after its text, or a definition's."""

import re
from html import unescape
from html.entities import html5
from typing import NamedTuple

from domain.text.markdown.addresses import PUNCTUATION, is_windows_path

ESCAPE = rf"\\{PUNCTUATION}|&(?:[A-Za-z][A-Za-z0-9]{{1,31}}|\#[0-9]{{1,7}}|\#[xX][0-9A-Fa-f]{{1,6}});"

_ESCAPE = re.compile(ESCAPE)
_PLAIN = r"[^\x00-\x20()\\]++|\\[^\x00-\x20]?"
# Parentheses nest at most three deep, which also keeps a long row of "[a](" from taking quadratic time.
_BARE = rf"(?:{_PLAIN}|\((?:{_PLAIN}|\((?:{_PLAIN}|\((?:{_PLAIN})*+\))*+\))*+\))++"
_URL = rf"(?:<(?P<angled>(?:[^<>\n\\]|\\.)*+)>|(?!<)(?P<bare>{_BARE}))"
_TITLE = r"""(?P<title>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\((?:[^()\\]|\\.)*+\))"""
_LABEL = r"(?<!\\)\[(?P<label>(?:[^\[\]\\]|\\.){0,999}+)\]"

LABEL = re.compile(_LABEL, re.DOTALL)
INLINE_TARGET = re.compile(rf"\(\s*+(?:{_URL}(?:\s++{_TITLE})?)?\s*+\)", re.DOTALL | re.ASCII)
DEFINITION = re.compile(rf"{_LABEL}:\s*+{_URL}(?:\s++{_TITLE})?(?:\n|\Z)", re.DOTALL | re.ASCII)


class Target(NamedTuple):
    url: str
    title: str = ""


def target_of(match: re.Match[str]) -> Target:
    url = match["angled"] or match["bare"] or ""
    return Target(url if is_windows_path(url) else unescaped(url), unescaped((match["title"] or "")[1:-1]))


def label_key(label: str) -> str:
    return " ".join(label.split()).casefold()


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: meaning(match[0]), text) if "\\" in text or "&" in text else text


def meaning(escape: str) -> str:
    """What a backslash with its character, or a reference such as "&amp;", stands for."""
    if escape[0] == "\\":
        return escape[1]
    return unescape(escape) if escape[1] == "#" else html5.get(escape[1:], escape)
