"""Slack's markup, which it calls mrkdwn, as text with entities. A mark without its partner stays as it is."""

import re
from collections.abc import Sequence

from domain.text.emoji_names import EMOJI_NAME, emoji_named
from domain.text.formatted import Position, Text, Writer
from domain.text.markdown import MAX_ENTITIES

_STYLES = {"*": "bold", "_": "italic", "~": "strikethrough"}
# A bare URL is a token so that nothing in it counts as a mark.
_ALWAYS = rf"<(?P<bracket>[^<>\n]+)>|(?P<url>https?://[^\s<>`]*[^\s<>`*_~])|(?P<emoji>{EMOJI_NAME.pattern})"
_WITHOUT_STYLES = re.compile(_ALWAYS)
_WITH_STYLES = re.compile(
    rf"```(?P<pre>(?s:.+?))```|`(?P<code>[^`\n]+)`|{_ALWAYS}|(?P<quote>^(?:>|&gt;) ?)|(?P<mark>[*_~]+)|(?P<end>\n)",
    re.MULTILINE,
)
_LINK_IN_CODE = re.compile(r"<(https?://[^\s<>|]+)>")
_SCHEME = re.compile(r"(?:[a-z][a-z0-9+.-]*://|mailto:|tel:)\S+", re.IGNORECASE)
_MENTION = re.compile(r"[@#][\w.-]+|!(?:here|channel|everyone|subteam\^\w+)")


def from_mrkdwn(source: str, *, has_styles: bool = True) -> Text:
    """Without styles it still has links, mentions and emoji, as in Slack."""
    tokens = list((_WITH_STYLES if has_styles else _WITHOUT_STYLES).finditer(source))
    paired, writer, done = _paired(source, tokens), Writer(max_entities=MAX_ENTITIES), 0
    opened: dict[str, Position] = {}
    for token in tokens:
        writer.write(unescaped(source[done : token.start()]))
        done, start = token.end(), writer.position
        match token.lastgroup:
            case "pre" | "code" as type:
                writer.write(unescaped(_LINK_IN_CODE.sub(r"\1", token[type].strip("\n"))))
                writer.format_from(start, type)
            case "bracket":
                _write_bracket(writer, token["bracket"])
            case "emoji":
                writer.write(emoji_named(token[0].split(":")[1]) or token[0])
            case "quote":
                opened["blockquote"] = start
            case "mark":
                for index, mark in enumerate(token[0], token.start()):
                    if index not in paired:
                        writer.write(mark)
                    elif (style := _STYLES[mark]) in opened:
                        writer.format_from(opened.pop(style), style)
                    else:
                        opened[style] = writer.position
            case "end":
                if "blockquote" in opened:
                    writer.format_from(opened.pop("blockquote"), "blockquote")
                writer.write("\n")
            case _:
                writer.write(unescaped(token[0]))
    writer.write(unescaped(source[done:]))
    if "blockquote" in opened:
        writer.format_from(opened["blockquote"], "blockquote")
    return writer.finish_cleaned()


def unescaped(text: str) -> str:
    """Slack knows only these three references."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _paired(source: str, tokens: Sequence[re.Match[str]]) -> set[int]:
    """The places of the marks that format: those at the edges of words, with a partner on the same line."""
    paired: set[int] = set()
    waiting: dict[str, int] = {}
    for token in tokens:
        if token.lastgroup == "end":
            waiting.clear()
        # A repeated mark, as in __init__ or a row of asterisks, is text.
        if token.lastgroup != "mark" or len(set(token[0])) < len(token[0]):
            continue
        before, after = source[token.start() - 1 : token.start()] or " ", source[token.end() : token.end() + 1] or " "
        for index, mark in enumerate(token[0], token.start()):
            if mark in waiting and not before.isspace() and not after.isalnum():
                paired |= {waiting.pop(mark), index}
            elif not before.isalnum() and not after.isspace():
                waiting[mark] = index
    return paired


def _write_bracket(writer: Writer, inside: str) -> None:
    target, _, label = (unescaped(each) for each in inside.partition("|"))
    if _SCHEME.fullmatch(target):
        start = writer.position
        writer.write(label or target)
        if label:
            writer.link_from(start, target)
    elif _MENTION.fullmatch(target):
        writer.write(target[0].replace("!", "@") + (label.lstrip("@#") or target[1:]))
    else:
        writer.write(label if target.startswith("!date^") and label else f"<{unescaped(inside)}>")
