"""GitHub-style Markdown as text with entities. What Telegram cannot format stays as text."""

from dataclasses import dataclass
from functools import lru_cache

from markdown_it.token import Token

from domain.text.characters import is_visible
from domain.text.formatted import Position, Text, Writer, cleaned
from domain.text.markdown_inline import InlineRenderer
from domain.text.markdown_parser import Document
from domain.text.markdown_tables import table_as_list
from domain.text.spans import LANGUAGE

_INDENT = "   "
_RULE = "———"
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


# A broadcast renders the same source once for each recipient.
@lru_cache(maxsize=8)
def from_markdown(source: str) -> Text:
    """Cleaned text. A source that is nothing but markup, such as "#", comes back as typed."""
    text = cleaned(_BlockRenderer(Document(source)).render())
    return text if is_visible(text.text) else cleaned(Text(source))


@dataclass(slots=True)
class _List:
    typed: str = ""
    number: int = 0

    def marker(self, typed: str, delimiter: str) -> str:
        """The author's own number, except that a repeated one ("1.", "1.") counts upwards."""
        if not typed:
            return "• "
        self.number = self.number + 1 if typed == self.typed else int(typed)
        self.typed = typed
        return f"{self.number}{delimiter} "


class _BlockRenderer:
    def __init__(self, document: Document) -> None:
        self._tokens = document.blocks
        self._inline = InlineRenderer(document)
        self._writer = Writer()
        self._lists: list[_List] = []
        self._quote_depth = 0
        self._quote_start: Position | None = None
        self._defined: set[str] = set()
        # What goes before the next block: line breaks, and the markers of list items just opened.
        self._gap = ""
        self._markers = ""

    def render(self) -> Text:
        # Inline text comes first, because it decides which definitions need showing.
        contents = [self._content(index, token) for index, token in enumerate(self._tokens)]
        for index, (token, content) in enumerate(zip(self._tokens, contents, strict=True)):
            if content is None:
                self._structure(token)
            elif index and self._tokens[index - 1].type == "heading_open":
                self._block(content, "bold")
            else:
                self._block(content)
        return self._writer.finish()

    def _content(self, index: int, token: Token) -> Text | None:
        if token.type == "table":
            headings, *rows = ([self._inline.render(cell) for cell in row] for row in token.meta["rows"])
            return table_as_list(headings, rows, source_length=len(token.content))
        if token.type != "inline":
            return None
        if token.content[:4] in _CHECKBOXES and self._tokens[index - 2].type == "list_item_open":
            return self._inline.render(_CHECKBOXES[token.content[:4]] + token.content[4:])
        return self._inline.render(token.content)

    def _structure(self, token: Token) -> None:
        match token.type:
            case "fence" | "code_block":
                self._code(token)
            case "hr":
                self._block(Text(_RULE))
            case "definition":
                self._definition(token)
            case "bullet_list_open" | "ordered_list_open":
                self._lists.append(_List())
            case "bullet_list_close" | "ordered_list_close":
                self._lists.pop()
                if not self._lists:
                    self._gap = "\n\n"
            case "list_item_open":
                self._markers = self._markers or _INDENT * (len(self._lists) - 1)
                self._markers += self._lists[-1].marker(token.info, token.markup)
            case "list_item_close" if self._markers:
                self._block(Text(""))
            case "blockquote_open":
                self._quote_depth += 1
            case "blockquote_close":
                self._quote_depth -= 1
                if not self._quote_depth and self._quote_start is not None:
                    self._writer.format_from(self._quote_start, "blockquote")
                    self._quote_start = None

    def _code(self, token: Token) -> None:
        code, info = token.content.strip("\n"), token.info.strip()
        language, _, remark = info.partition(" ")
        if not LANGUAGE.fullmatch(language) or not is_visible(code):
            language, remark = "", info
        if remark:
            self._block(Text(remark.strip()))
            self._gap = "\n"
        self._block(Text(code), "pre", language=language or None)

    def _definition(self, token: Token) -> None:
        label = token.meta["id"]
        if label in self._defined or not self._inline.has_absorbed(label):
            self._block(Text(token.content))
        self._defined.add(label)

    def _block(self, text: Text, style: str | None = None, *, language: str | None = None) -> None:
        if not text.text and not self._markers:
            return
        writer = self._writer
        writer.write(self._gap)
        if self._quote_depth and self._quote_start is None:
            self._quote_start = writer.position
        if style == "pre":
            writer.write(self._markers and self._markers.rstrip() + "\n")
        else:
            # Telegram has one level of quotes, so the deeper ones keep their markers.
            writer.write("> " * (self._quote_depth - 1) + (self._markers or _INDENT * len(self._lists)))
        start = writer.position
        writer.write(text)
        if style:
            writer.format_from(start, style, language=language)
        self._gap = "\n" if self._lists else "\n\n"
        self._markers = ""
