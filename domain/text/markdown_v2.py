"""Writes text with entities in Telegram's MarkdownV2."""

from domain.text.formatted import Text
from domain.text.spans import CODE, Span, arranged, boundaries


def _escaping(characters: str) -> dict[int, str]:
    return {ord(character): "\\" + character for character in characters}


_IN_TEXT = _escaping("\\_*[]()~`>#+-=|{}.!")
_IN_QUOTE = _IN_TEXT | {ord("\n"): "\n>"}
_IN_CODE = _escaping("\\`\r")
_IN_URL = _escaping("\\)")

_MARKERS = {
    "bold": ("*", "*"),
    "italic": ("_", "_"),
    "underline": ("__", "__"),
    "strikethrough": ("~", "~"),
    "spoiler": ("||", "||"),
    "code": ("`", "`"),
    "blockquote": (">", ""),
}


def to_markdown_v2(text: Text) -> str:
    """Markup that Telegram's parser reads back as this text and this formatting."""
    pieces = []
    done, previous_marker = 0, ""
    escapes = [_IN_TEXT]
    for index, span, opens in boundaries(arranged(text.text, text.spans())):
        marker = _markers(span)[0 if opens else 1]
        if index > done:
            pieces.append(text.text[done:index].translate(escapes[-1]))
        elif previous_marker.endswith("_") and marker.startswith("_"):
            # Two underscores always read as underline; an empty bold keeps these apart.
            pieces.append("**")
        pieces.append(marker)
        done, previous_marker = index, marker
        if not opens:
            escapes.pop()
        elif span.type == "blockquote":
            escapes.append(_IN_QUOTE)
        else:
            escapes.append(_IN_CODE if span.type in CODE else escapes[-1])
    return "".join(pieces) + text.text[done:].translate(_IN_TEXT)


def _markers(span: Span) -> tuple[str, str]:
    if span.type == "text_link":
        return "[", f"]({(span.url or '').translate(_IN_URL)})"
    if span.type == "pre":
        return f"```{span.language or ''}\n", "```"
    return _MARKERS[span.type]
