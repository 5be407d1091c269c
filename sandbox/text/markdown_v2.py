"""Telegram's MarkdownV2. It works on UTF-8 bytes, because the errors give byte offsets."""

import re
from dataclasses import dataclass, field

from sandbox.errors import BadMarkup
from sandbox.records import Json
from sandbox.text.entities import in_order, link_or_nothing, utf16_length

PLAIN_RUN = re.compile(rb".[^\\_*\[\]()~`>#+\-=|{}.!\n]*", re.DOTALL)
CODE_RUN = re.compile(rb".[^\\`]*", re.DOTALL)
RESERVED = b"_*[]()~`>#+-=|{}.!\n"
ESCAPE = re.compile(rb"\\([\x01-\x7e])")
TARGET = re.compile(rb"\(((?:\\[\x01-\x7e]|[^)])*+)\)")
LANGUAGE = re.compile(rb"[^ \t\r\n\0\v`]++(?=[^`])")
LINE_BREAK = re.compile(rb"\r\n|\n\r|\n|\r")
EMOJI_LINK = re.compile(r"tg:(?://)?emoji/?\?(?:.*&)?id=([1-9][0-9]{0,18})(?:&.*)?", re.IGNORECASE)
TIME_LINK = re.compile(r"tg:(?://)?time/?\?(?:.*&)?unix=([1-9][0-9]{0,9})(?:&.*)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Mark:
    type: str
    name_in_errors: str
    opener: bytes
    closer: bytes | None


SPOILER = Mark("spoiler", "Spoiler", b"||", b"||")
ITALIC = Mark("italic", "Italic", b"_", b"_")
PRE = Mark("pre", "Pre", b"```", b"```")
LINK = Mark("text_link", "TextUrl", b"[", b"]")
EMOJI = Mark("custom_emoji", "CustomEmoji", b"![", b"]")
QUOTE = Mark("blockquote", "BlockQuote", b">", None)
# A longer opener comes before its own prefix.
INLINE_MARKS = (
    Mark("bold", "Bold", b"*", b"*"),
    Mark("underline", "Underline", b"__", b"__"),
    ITALIC,
    Mark("strikethrough", "Strikethrough", b"~", b"~"),
    SPOILER,
    PRE,
    Mark("code", "Code", b"`", b"`"),
    LINK,
    EMOJI,
)


@dataclass(slots=True)
class Opened:
    mark: Mark
    source_at: int
    output_at: int
    offset: int
    fields: Json = field(default_factory=dict)

    def never_closed(self) -> BadMarkup:
        name = "PreCode" if "language" in self.fields else self.mark.name_in_errors
        return BadMarkup(f"Can't find end of {name} entity at byte offset {self.source_at}")


def parse_markdown_v2(source: str) -> tuple[str, list[Json]]:
    return _Parser(source.encode()).parse()


class _Parser:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.at = 0
        self.output = bytearray()
        self.offset = 0
        self.stack: list[Opened] = []
        self.entities: list[Json] = []
        self.in_quote = False
        self.at_line_start = True

    def parse(self) -> tuple[str, list[Json]]:
        while self.at < len(self.source):
            self._step()
        if self.in_quote:
            self._close_quote(b"")
        if self.stack:
            raise self.stack[-1].never_closed()
        return self.output.decode(), in_order(self.entities)

    def _step(self) -> None:
        byte = self.source[self.at]
        in_code = bool(self.stack) and self.stack[-1].mark.type in ("code", "pre")
        if escape := self._take(ESCAPE):
            self._write(escape[1], ends_line=escape[1] == b"\n")
        elif byte not in (b"`" if in_code else RESERVED) and (run := self._take(CODE_RUN if in_code else PLAIN_RUN)):
            self._write(run[0])
        elif self._sees(b"\n"):
            if self.in_quote and not self._sees(b"\n>"):
                self._close_quote(b"\n")
            else:
                self._write(b"\n", ends_line=True)
            self.at += 1
        elif closer := self._closer_here():
            self.at += len(closer)
            self._close(self.stack.pop())
        elif self._sees(b">") and self.at_line_start:
            if not self.in_quote:
                self.stack.append(Opened(QUOTE, self.at, len(self.output), self.offset))
            self.in_quote = True
            self.at += 1
        else:
            self._open()

    def _sees(self, prefix: bytes) -> bool:
        return self.source.startswith(prefix, self.at)

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if match := pattern.match(self.source, self.at):
            self.at = match.end()
        return match

    def _write(self, text: bytes, *, ends_line: bool = False) -> None:
        self.output += text
        self.offset += utf16_length(text.decode())
        if text.strip(b"\r"):
            self.at_line_start = ends_line

    def _closer_here(self) -> bytes | None:
        mark = self.stack[-1].mark if self.stack else QUOTE
        if mark.closer is None or (mark is ITALIC and self._sees(b"__")):
            return None
        return mark.closer if self._sees(mark.closer) else None

    def _open(self) -> None:
        mark = next((mark for mark in INLINE_MARKS if self._sees(mark.opener)), None)
        if mark is None:
            character = chr(self.source[self.at])
            raise BadMarkup(f"Character '{character}' is reserved and must be escaped with the preceding '\\'")
        opened = Opened(mark, self.at, len(self.output), self.offset)
        self.stack.append(opened)
        self.at += len(mark.opener)
        if mark is PRE:
            if language := self._take(LANGUAGE):
                opened.fields["language"] = language[0].decode()
            self._take(LINE_BREAK)

    def _close(self, opened: Opened) -> None:
        if opened.mark is EMOJI:
            if not self._sees(b"("):
                raise BadMarkup("The entity must contain a tg://emoji or tg://time URL")
            opened.fields = _emoji_or_time(self._target())
        elif opened.mark is LINK:
            url = self._target() if self._sees(b"(") else self.output[opened.output_at :].decode()
            if (link := link_or_nothing(url)) is None:
                return
            opened.fields = link
        self._record(opened)

    def _target(self) -> str:
        target = self._take(TARGET)
        if target is None:
            raise BadMarkup(f"Can't find end of a URL at byte offset {self.at + 1}")
        return ESCAPE.sub(rb"\1", target[1]).decode()

    def _close_quote(self, line_break: bytes) -> None:
        # Bars at the very end of a quote look like an opened spoiler, but mean "expandable".
        top = self.stack[-1]
        endings = (b"||", b"||\r") if line_break else (b"||",)
        expandable = top.mark is SPOILER and self.source[top.source_at : self.at] in endings
        if expandable:
            self.stack.pop()
        quote = self.stack.pop()
        if quote.mark is not QUOTE:
            raise quote.never_closed()
        if expandable:
            quote.fields["type"] = "expandable_blockquote"
        self._write(line_break, ends_line=True)
        self._record(quote)
        self.in_quote = False

    def _record(self, opened: Opened) -> None:
        if length := self.offset - opened.offset:
            self.entities.append({"type": opened.mark.type, "offset": opened.offset, "length": length, **opened.fields})


def _emoji_or_time(url: str) -> Json:
    if emoji := EMOJI_LINK.fullmatch(url):
        return {"custom_emoji_id": emoji[1]}
    if time := TIME_LINK.fullmatch(url):
        style = re.search(r"[?&]format=([^&]+)", url)
        fields = {"type": "date_time", "unix_time": int(time[1])}
        if style is None:
            return fields
        if re.fullmatch(r"[rR]|[wWdDtT]+", style[1]):
            return {**fields, "date_time_format": style[1]}
    raise BadMarkup("Invalid tg://emoji or tg://time URL specified")
