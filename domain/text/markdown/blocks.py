"""The blocks of a Markdown source, by CommonMark's rules and GitHub's for tables. Each line is read once."""

import re
from dataclasses import dataclass
from typing import Literal

from domain.text.markdown.links import DEFINITION, Target, label_key, target_of
from domain.text.markdown.tables import underlines

# A quote counts as one level and a list as two. Deeper markers stay in the text as typed.
MAX_DEPTH = 20
# The most blocks that are parsed in one text. The rest stays as typed.
MAX_BLOCKS = 50_000
INDENT = "   "

Kind = Literal["paragraph", "heading", "rule", "fence", "indented", "verbatim", "table", "definition"]

_HTML_BLOCKS = (
    "article|aside|blockquote|body|center|dd|details|div|dl|dt|figure|footer|form|h[1-6]|head|header|hr|html|iframe"
    "|li|link|main|nav|ol|p|section|summary|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
_START = re.compile(
    rf"""[ ]{{0,3}}+ (?:
        (?P<quote> >[ ]? )
      | (?P<rule> (?:-[ ]*+){{3,}}+$ | (?:\*[ ]*+){{3,}}+$ | (?:_[ ]*+){{3,}}+$ )
      | (?P<item> (?P<number> [0-9]{{1,9}}+ (?=[.)]) )? (?P<sign> (?(number) . | [-+*] ) )
                  (?: [ ]*+$ | [ ]{{1,4}}+(?![ ]) | [ ] ) )
      | (?P<heading> \#{{1,6}}+ (?: [ \t]++ | $ ) )
      | (?P<fence> `{{3,}}+ (?!.*`) | ~{{3,}}+ )
      | (?P<html> < (?i: !-- | (?P<element> pre|script|style|textarea ) (?=[\s>]|$)
                       | /?(?:{_HTML_BLOCKS}) (?=[\s>]|/>|$) ) )
    )""",
    re.VERBOSE,
)
_QUOTE = re.compile(r" {0,3}> ?")
_UNDERLINE = re.compile(r" {0,3}(?:=++|-++) *$")
_MARKERS_AND_SPACE = re.compile(r"^(?=.*\t)(?:[ \t>]|(?:[-+*]|[0-9]{1,9}[.)])(?=[ \t]))++", re.MULTILINE)


@dataclass(slots=True)
class Container:
    """A quote, an item of a list, or the whole document."""

    # How many quotes and lists enclose its content, and the serial number of the outermost of each. Zero means none.
    quotes: int = 0
    lists: int = 0
    outer_quote: int = 0
    outer_list: int = 0
    # For an item: what its further lines start with, and what its marker is made of.
    padding: str = ""
    sign: str = ""
    number: int = 0


@dataclass(slots=True)
class Block:
    kind: Kind
    lines: list[str]
    container: Container
    # The bullets and numbers of the items that start here.
    markers: str
    # What follows a fence's opening, or the key of a definition.
    info: str = ""


class Document:
    def __init__(self, source: str) -> None:
        self.blocks: list[Block] = []
        self.definitions: dict[str, Target] = {}
        self._containers = [Container()]
        self._opened = 0
        # The item that ended last, if the next one may carry on with its list.
        self._sibling: Container | None = None
        self._markers = ""
        # The block that may take more lines, and for a fence or HTML, what ends it.
        self._leaf: Block | None = None
        self._ending = ""
        self._fence_indent = 0
        source = source.replace("\r\n", "\n").replace("\r", "\n")
        if "\t" in source:
            source = _MARKERS_AND_SPACE.sub(lambda match: match[0].expandtabs(4), source)
        lines = iter(source.split("\n"))
        for line in lines:
            self._read(line)
            if len(self.blocks) >= MAX_BLOCKS:
                break
        self._keep(1)
        self._add("verbatim", list(lines))

    def _read(self, line: str) -> None:
        at, depth = self._continued(line) if len(self._containers) > 1 else (0, 1)
        leaf = self._leaf
        is_direct = depth == len(self._containers)
        if leaf and is_direct and self._takes(leaf, line[at:]):
            return
        while start := _START.match(line, at):
            kind, around = start.lastgroup, self._containers[depth - 1]
            if kind != "item" and kind != "quote":
                self._keep(depth)
                self._start_leaf(line, at, start)
                return
            if around.quotes + 2 * around.lists >= MAX_DEPTH:
                break
            if kind == "item" and leaf and is_direct and leaf.kind == "paragraph" and not _may_interrupt(start):
                break
            if leaf or not is_direct:
                self._keep(depth)
            self._start_container(around, start)
            at, depth, leaf, is_direct = start.end(), depth + 1, None, True
            if at == len(line):
                return
        if not (text := line[at:].strip(" \t")):
            if leaf or not is_direct:
                self._keep(depth)
        elif leaf and (leaf.kind == "paragraph" or (leaf.kind == "table" and is_direct)):
            leaf.lines.append(text)
        else:
            if leaf or not is_direct:
                self._keep(depth)
            is_code = line.startswith("    ", at)
            self._leaf = self._add("indented", [line[at + 4 :]]) if is_code else self._add("paragraph", [text])

    def _continued(self, line: str) -> tuple[int, int]:
        """Where the line's content starts, and how many of the open containers it stays in."""
        containers = self._containers
        at, depth, end = 0, 1, len(line.rstrip(" "))
        while depth < len(containers):
            container = containers[depth]
            if not container.padding:
                if not (quote := _QUOTE.match(line, at)):
                    break
                at = quote.end()
            elif at < end:
                if not line.startswith(container.padding, at):
                    break
                at += len(container.padding)
            elif container.quotes == containers[-1].quotes:
                # A blank line ends only an item that is still empty.
                return len(line), len(containers) - bool(self._markers)
            depth += 1
        return at, depth

    def _takes(self, leaf: Block, rest: str) -> bool:
        """Gives the line to the open block, if that has a claim before any new one."""
        if leaf.kind == "paragraph":
            return ("-" in rest or "=" in rest) and self._underlined(leaf, rest)
        if leaf.kind == "fence":
            text = rest.lstrip(" ")
            indent = len(rest) - len(text)
            if indent < 4 and text.startswith(self._ending) and not text.rstrip(" \t").strip(self._ending[0]):
                self._leaf = None
            else:
                leaf.lines.append(rest[min(indent, self._fence_indent) :])
            return True
        if leaf.kind == "indented" and (rest.startswith("    ") or not rest.strip(" ")):
            leaf.lines.append(rest[4:])
            return True
        if leaf.kind == "verbatim" and (self._ending or rest.strip(" ")):
            leaf.lines.append(rest)
            if self._ending and self._ending in rest.lower():
                self._leaf = None
            return True
        return False

    def _underlined(self, paragraph: Block, rest: str) -> bool:
        if underlines(rest, paragraph.lines[-1]):
            headings = paragraph.lines.pop()
            self._end_leaf()
            self._leaf = self._add("table", [headings])
            return True
        if not _UNDERLINE.match(rest):
            return False
        self._end_leaf()
        if self.blocks[-1].kind == "definition":
            return False
        self.blocks[-1].kind = "heading"
        return True

    def _start_container(self, around: Container, start: re.Match[str]) -> None:
        self._opened += 1
        sibling, self._sibling = self._sibling, None
        if start.lastgroup == "quote":
            outer_quote = around.outer_quote or self._opened
            self._containers.append(Container(around.quotes + 1, around.lists, outer_quote, around.outer_list))
            return
        typed, sign = start.group("number", "sign")
        if sibling and sibling.sign == sign:
            item = sibling
            item.number += 1
        else:
            outer_list = around.outer_list or self._opened
            item = Container(around.quotes, around.lists + 1, around.outer_quote, outer_list, "", sign, int(typed or 0))
        width = start.end() if start.end() < start.endpos else start.end("sign") + 1
        item.padding = " " * (width - start.pos)
        self._containers.append(item)
        self._markers = (self._markers or INDENT * around.lists) + (f"{item.number}{sign} " if typed else "• ")

    def _start_leaf(self, line: str, at: int, start: re.Match[str]) -> None:
        match start.lastgroup:
            case "rule":
                self._add("rule", [start["rule"]])
            case "heading":
                self._add("heading", [_without_closing_hashes(line[start.end() :].rstrip(" \t"))])
            case "fence":
                self._leaf = self._add("fence", [], line[start.end() :].strip())
                self._ending, self._fence_indent = start["fence"], start.start("fence") - at
            case "html":
                self._leaf = self._add("verbatim", [])
                element = start["element"]
                self._ending = f"</{element.lower()}>" if element else "-->" if start["html"] == "<!--" else ""
                self._takes(self._leaf, line[at:])

    def _add(self, kind: Kind, lines: list[str], info: str = "") -> Block:
        block = Block(kind, lines, self._containers[-1], self._markers, info)
        self.blocks.append(block)
        self._markers, self._sibling = "", None
        return block

    def _keep(self, depth: int) -> None:
        """Ends the open block, and all containers but the first `depth`."""
        if self._leaf:
            self._end_leaf()
        containers = self._containers
        while len(containers) > depth:
            if self._markers and containers[-1].padding:
                self._add("paragraph", [])
            self._sibling = containers.pop()

    def _end_leaf(self) -> None:
        leaf, self._leaf = self._leaf, None
        if leaf and leaf.kind == "paragraph" and leaf.lines and leaf.lines[0][0] == "[":
            self._take_definitions(leaf)

    def _take_definitions(self, paragraph: Block) -> None:
        text, at = "\n".join(paragraph.lines), 0
        self._markers = self.blocks.pop().markers
        while (found := DEFINITION.match(text, at)) and (key := label_key(found["label"])):
            self.definitions.setdefault(key, target_of(found))
            self._add("definition", [found[0].rstrip()], key)
            at = found.end()
        if at < len(text):
            self._add("paragraph", [text[at:]])


def _may_interrupt(item: re.Match[str]) -> bool:
    """Whether the item may interrupt a paragraph. A sentence that wraps before "1999." must start no list."""
    return item.end() < item.endpos and int(item["number"] or 1) == 1


def _without_closing_hashes(heading: str) -> str:
    text = heading.rstrip("#")
    return text.rstrip(" \t") if text[-1:] in " \t" else heading
