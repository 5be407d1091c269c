"""A rich message's HTML or Markdown, as the blocks that a bot could have sent in its place.

Telegram's parser for these is not published. This one knows the common tags, and keeps only the text of any other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import groupby

from markdown_it import MarkdownIt

from sandbox.records import Json

STYLES = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("s", "strike", "del"), "strikethrough"),
    "code": "code",
    "mark": "marked",
    "sub": "subscript",
    "sup": "superscript",
    "tg-spoiler": "spoiler",
}
TEXT_BLOCKS = {"pre": "pre", "footer": "footer", "aside": "pullquote", "tg-thinking": "thinking"}
HEADINGS = {f"h{size}": size for size in range(1, 7)}
FILE_TAGS = {"img": "photo", "video": "video", "audio": "audio"}
BLOCK_TAGS = {*TEXT_BLOCKS, *HEADINGS, *FILE_TAGS, "p", "hr", "ul", "ol", "table", "blockquote", "details"}
EMPTY_TAGS = ("br", "hr", "img", "input")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@dataclass(slots=True)
class Tag:
    name: str
    attributes: dict[str, str | None] = field(default_factory=dict)
    children: list["Tag | str"] = field(default_factory=list)

    def find(self, *names: str) -> Iterator["Tag"]:
        """The outermost tags of these names inside this one."""
        for child in self.children:
            if isinstance(child, Tag):
                yield from [child] if child.name in names else child.find(*names)


def blocks_of_markdown(text: str, media: Json) -> list[Json]:
    return blocks_of_html(MARKDOWN.render(text), media)


def blocks_of_html(text: str, media: Json) -> list[Json]:
    """`media` gives the InputMedia behind each id, for links such as tg://photo?id=."""
    tree = _Tree()
    tree.feed(text)
    tree.close()
    return _blocks(tree.open[0].children, media)


class _Tree(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Tag("")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.open[-1].children.append(child := Tag(tag, dict(attrs)))
        if tag not in EMPTY_TAGS:
            self.open.append(child)

    def handle_endtag(self, tag: str) -> None:
        if self.open[-1].name == tag:
            self.open.pop()

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)


def _blocks(nodes: list[Tag | str], media: Json) -> list[Json]:
    blocks: list[Json] = []
    for are_blocks, group in groupby(nodes, lambda node: isinstance(node, Tag) and node.name in BLOCK_TAGS):
        if are_blocks:
            blocks += [block for tag in group if isinstance(tag, Tag) for block in _block(tag, media)]
        elif text := _trimmed(list(group)):
            blocks.append({"type": "paragraph", "text": text})
    return blocks


def _block(tag: Tag, media: Json) -> list[Json]:
    match tag.name:
        case "p":
            return _blocks(tag.children, media)
        case "hr":
            return [{"type": "divider"}]
        case "blockquote":
            return [{"type": "blockquote", "blocks": _blocks(tag.children, media)}]
        case "details":
            summary = next(tag.find("summary"), Tag("summary"))
            rest = [child for child in tag.children if child is not summary]
            return [{"type": "details", "summary": _trimmed(summary.children), "blocks": _blocks(rest, media)}]
        case "ul" | "ol":
            numbering = {"type": "1"} if tag.name == "ol" else {}
            items = [{"blocks": _blocks(item.children, media), **numbering} for item in tag.find("li")]
            return [{"type": "list", "items": items}]
        case "table":
            return [{"type": "table", "cells": [list(map(_cell, row.find("th", "td"))) for row in tag.find("tr")]}]
        case name if name in FILE_TAGS:
            return [_file_block(tag, media)]
        case name if name in HEADINGS:
            return [{"type": "heading", "size": HEADINGS[name], "text": _trimmed(tag.children)}]
        case "pre":
            code = next(tag.find("code"), tag)
            return [{"type": "pre", "text": _trimmed(code.children, "\n")}]
    return [{"type": TEXT_BLOCKS[tag.name], "text": _trimmed(tag.children)}]


def _cell(tag: Tag) -> Json:
    return {"text": _trimmed(tag.children)} | ({"is_header": True} if tag.name == "th" else {})


def _file_block(tag: Tag, media: Json) -> Json:
    source = tag.attributes.get("src") or ""
    if not source.startswith("tg://"):
        return {"type": FILE_TAGS[tag.name], FILE_TAGS[tag.name]: {"media": source}}
    kind, _, media_id = source.removeprefix("tg://").partition("?id=")
    return {"type": kind, kind: media.get(media_id, {})}


def _trimmed(nodes: list[Tag | str], spaces: str = " \n") -> object:
    nodes = list(nodes)
    if nodes and isinstance(nodes[0], str):
        nodes[0] = nodes[0].lstrip(spaces)
    if nodes and isinstance(nodes[-1], str):
        nodes[-1] = nodes[-1].rstrip(spaces)
    return _words(nodes)


def _words(nodes: list[Tag | str]) -> object:
    parts = [part for part in map(_inline, nodes) if part]
    return parts[0] if len(parts) == 1 else parts or ""


def _inline(node: Tag | str) -> object:
    if isinstance(node, str):
        return node
    if node.name == "br":
        return "\n"
    if node.name == "a" and (url := node.attributes.get("href")):
        return {"type": "url", "text": _words(node.children), "url": url}
    return {"type": STYLES[node.name], "text": _words(node.children)} if node.name in STYLES else _words(node.children)
