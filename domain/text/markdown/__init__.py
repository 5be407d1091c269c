"""GitHub-style Markdown as text with entities. What Telegram cannot format stays as text.

The parser is our own, because markdown-it-py reads the asterisks and underscores of addresses and paths as markup,
and takes quadratic time on some texts: 40 s for 32 KiB of short quotes. The tests compare the two on everything else.
"""

from functools import lru_cache

from domain.text.characters import is_visible
from domain.text.formatted import Position, Text, Writer, cleaned
from domain.text.markdown.blocks import INDENT, Block, Container, Document
from domain.text.markdown.inline import InlineRenderer
from domain.text.markdown.links import LABEL, label_key
from domain.text.markdown.tables import TableRenderer
from domain.text.spans import LANGUAGE

# As many entities as 100 messages can hold. Text after the last one is sent without formatting.
MAX_ENTITIES = 10_000

_RULE = "———"
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


# A broadcast renders the same source once for each recipient.
@lru_cache(maxsize=8)
def from_markdown(source: str) -> Text:
    """Cleaned text. A source that is nothing but markup, such as "#", comes back as typed."""
    text = _Renderer(source).render()
    return text if is_visible(text.text) else cleaned(Text(source))


class _Renderer:
    def __init__(self, source: str) -> None:
        self._document = Document(source.replace("\x00", "\ufffd"))
        self._writer = Writer(max_entities=MAX_ENTITIES)
        self._inline = InlineRenderer(self._writer, self._document.definitions, source_length=len(source))
        self._tables = TableRenderer(self._writer, self._inline.write)
        # The container of the block that was written last.
        self._container: Container | None = None
        self._quote_start: Position | None = None

    def render(self) -> Text:
        awaited = self._mentioned_labels() if self._document.definitions else set()
        withheld = []
        for block in self._document.blocks:
            if block.kind == "definition" and block.info in awaited:
                awaited.remove(block.info)
                withheld.append(block)
                block = Block("paragraph", [], block.container, block.markers)
            if block.kind == "fence" or block.kind == "indented":
                self._code(block)
            elif block.markers or any(block.lines):
                self._begin(block.container, block.markers)
                if block.lines:
                    self._prose(block)
        self._end_quote()
        for block in withheld:
            if not self._inline.has_absorbed(block.info):
                self._writer.write("\n\n" + block.lines[0])
        return self._writer.finish_cleaned()

    def _mentioned_labels(self) -> set[str]:
        """A definition that no text mentions, such as "[ERROR]: timeout", stays where it is."""
        prose = (block for block in self._document.blocks if block.kind in ("paragraph", "heading", "table"))
        return set(map(label_key, LABEL.findall("\n".join(line for block in prose for line in block.lines))))

    def _prose(self, block: Block) -> None:
        match block.kind:
            case "paragraph":
                text = "\n".join(block.lines)
                if block.markers and text[:4] in _CHECKBOXES:
                    text = _CHECKBOXES[text[:4]] + text[4:]
                self._inline.write(text)
            case "heading":
                start = self._writer.position
                self._inline.write("\n".join(block.lines))
                self._writer.format_from(start, "bold")
            case "table":
                self._tables.write(block.lines)
            case "verbatim" | "definition":
                self._writer.write("\n".join(block.lines))
            case "rule":
                self._writer.write(_RULE)

    def _code(self, block: Block) -> None:
        code, markers = "\n".join(block.lines).strip("\n"), block.markers
        language, _, remark = block.info.partition(" ")
        if language and not (LANGUAGE.fullmatch(language) and is_visible(code)):
            language, remark = "", block.info
        if remark or markers:
            self._begin(block.container, markers if remark else markers.rstrip())
            self._writer.write(remark.strip() + ("\n" if code else ""))
        elif code:
            self._begin(block.container, "", indented=False)
        start = self._writer.position
        self._writer.write(code)
        self._writer.format_from(start, "pre", language=language or None)

    def _begin(self, container: Container, markers: str, *, indented: bool = True) -> None:
        """Writes what stands before a block: line breaks, and the markers of its quotes and lists."""
        previous, self._container = self._container, container
        if previous:
            if previous.outer_quote != container.outer_quote:
                self._end_quote()
            self._writer.write("\n" if container.lists and previous.outer_list == container.outer_list else "\n\n")
        if container.quotes and self._quote_start is None:
            self._quote_start = self._writer.position
        if indented and (container.lists or container.quotes > 1):
            # Telegram has one level of quotes, so the deeper ones keep their markers.
            self._writer.write("> " * (container.quotes - 1) + (markers or INDENT * container.lists))

    def _end_quote(self) -> None:
        if self._quote_start is not None:
            self._writer.format_from(self._quote_start, "blockquote")
            self._quote_start = None
