"""markdown-it, adjusted so that it drops nothing and takes linear time on any input."""

import re
from typing import Any

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

# A quote counts as one level and a list as two. Deeper markers stay in the text as typed.
MAX_BLOCK_DEPTH = 20
MAX_BRACKET_DEPTH = 6
MAX_DEFINITION_LINES = 10

_CELL_BORDER = re.compile(r"(?<!\\)\|")
_INLINE_MARKUP = re.compile(r"[\n\\`*_~\[<&]")
_REST_OF_URL = re.compile(r"://[^\s<>\[\]`*\\]*[^\s<>\[\]`*\\?!.,:;_~'\")]")


class Document:
    """The block tokens of a source, and its definitions of links, which inline text may use."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._env: dict[str, Any] = {"lookahead": 50_000 + 2 * source.count("\n")}
        self.blocks = _BLOCKS.parse(source, self._env)

    def inline(self, content: str) -> list[Token]:
        if not _INLINE_MARKUP.search(content):
            return [Token("text", "", 0, content=content)]
        return _INLINE.inline.parse(content, _INLINE, self._env, [])


class _Parser(MarkdownIt):
    """Leaves link targets as typed: they are judged later, and shown when they cannot be links."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        return True


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Stops the nesting before markdown-it's own limit, which discards the rest of the block."""
    return state.level >= MAX_BLOCK_DEPTH and rules_block.paragraph(state, start, end, silent)


def _ends_unmarked_quote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Rations the lines that continue a quote without a ">".

    At each one the parser may read to the end, only to find that the quote stopped there.
    Once the ration is spent, such a line ends its quote.
    """
    state.env["lookahead"] -= end - line
    return bool(state.env["lookahead"] < 0)


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps a definition's source, and bounds the search for the end of its title."""
    line_max = state.lineMax
    state.lineMax = min(line_max, start + MAX_DEFINITION_LINES)
    found = rules_block.reference(state, start, end, silent)
    state.lineMax = line_max
    if found and not silent:
        state.tokens[-1].content = "\n".join(_line(state, line) for line in range(start, state.line))
    return found


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One token with the rows as typed. markdown-it would drop surplus cells and invent missing ones."""
    found = rules_block.table(state, start, end, True)
    if silent or not found:
        return found
    line = start + 2
    while line < end and _is_row(state, line, end):
        line += 1
    rows = [_line(state, number) for number in (start, *range(start + 2, line))]
    token = state.push("table", "table", 0)
    token.content = "\n".join(rows)
    token.meta = {"rows": [_cells(row) for row in rows]}
    state.line = line
    return True


def _is_row(state: StateBlock, line: int, end: int) -> bool:
    if state.isEmpty(line) or state.sCount[line] < state.blkIndent or state.is_code_block(line):
        return False
    others = (rules_block.fence, rules_block.blockquote, rules_block.hr, rules_block.heading)
    parent, state.parentType = state.parentType, "table"
    starts_a_block = any(rule(state, line, end, True) for rule in (*others, rules_block.list_block))
    state.parentType = parent
    return not starts_a_block


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()


def _cells(row: str) -> list[str]:
    cells = _CELL_BORDER.split(row.removeprefix("|"))
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _bare_url(state: StateInline, silent: bool) -> bool:
    """Keeps the underscores of a URL from being read as emphasis. Telegram makes the link itself."""
    if state.src[state.pos] != ":" or not state.src.endswith(("http", "https"), 0, state.pos):
        return False
    match = _REST_OF_URL.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.push("text", "", 0).content = match[0]
    state.pos = match.end()
    return True


def _block_parser() -> MarkdownIt:
    options = {"html": False, "inline_definitions": True, "maxNesting": 2 * MAX_BLOCK_DEPTH}
    parser = _Parser("commonmark", options).enable("table").disable(["inline", "text_join", "html_block"])
    rules = parser.block.ruler
    rules.at("table", _table, {"alt": ["paragraph", "reference"]})
    rules.at("reference", _definition)
    rules.after("fence", "too_deep", _too_deep)
    rules.push("ends_unmarked_quote", _ends_unmarked_quote, {"alt": ["blockquote"]})
    return parser


def _inline_parser() -> MarkdownIt:
    options = {"html": False, "store_labels": True, "maxNesting": MAX_BRACKET_DEPTH}
    parser = _Parser("commonmark", options).enable("strikethrough").disable("html_inline")
    parser.inline.ruler.push("bare_url", _bare_url)
    return parser


_BLOCKS = _block_parser()
_INLINE = _inline_parser()
# markdown-it builds its tables of rules on first use, which is not safe in two threads at once.
Document("*a*").inline("*a*")
