"""The inside of a Markdown paragraph, heading or cell: emphasis, code, links and images."""

from markdown_it.token import Token

from domain.text.formatted import Position, Text, Writer
from domain.text.markdown_parser import Document

_STYLES = {"strong_close": "bold", "em_close": "italic", "s_close": "strikethrough"}


class InlineRenderer:
    def __init__(self, document: Document) -> None:
        self._document = document
        # One long definition used many times would otherwise multiply the size of the text.
        self._allowance = 20_000 + 2 * len(document.source)
        self._used: set[str] = set()
        self._unexpanded: set[str] = set()

    def render(self, content: str) -> Text:
        writer = Writer()
        self._write(writer, self._document.inline(content))
        return writer.finish()

    def has_absorbed(self, label: str) -> bool:
        """True when the definition with this label was used, and written out at every use."""
        return label in self._used and label not in self._unexpanded

    def _write(self, writer: Writer, tokens: list[Token]) -> None:
        opened: list[tuple[Token, Position]] = []
        for token in tokens:
            if token.nesting > 0:
                opened.append((token, writer.position))
            elif token.type == "link_close":
                opening, start = opened.pop()
                self._link(writer, start, opening, str(opening.attrs["href"]))
            elif token.nesting < 0:
                writer.format_from(opened.pop()[1], _STYLES[token.type])
            elif token.type == "image":
                start = writer.position
                self._write(writer, token.children or [])
                self._link(writer, start, token, str(token.attrs["src"]))
            elif token.type == "code_inline":
                start = writer.position
                writer.write(token.content)
                writer.format_from(start, "code")
            elif token.type in ("softbreak", "hardbreak"):
                writer.write("\n")
            else:
                writer.write(token.content)

    def _link(self, writer: Writer, start: Position, token: Token, url: str) -> None:
        title = str(token.attrs.get("title", ""))
        if label := token.meta.get("label"):
            self._used.add(label)
            self._allowance -= len(url) + len(title)
            if self._allowance < 0:
                self._unexpanded.add(label)
                writer.write(f" [{label.lower()}]")
                return
        writer.link_from(start, url.replace(" ", "%20") if url.startswith(("http://", "https://")) else url)
        if title:
            writer.write(f" ({title})")
