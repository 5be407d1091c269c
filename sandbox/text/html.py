"""Telegram's HTML. It works on UTF-8 bytes, because the errors give byte offsets."""

import re
from dataclasses import dataclass

from sandbox.errors import BadMarkup
from sandbox.records import Json
from sandbox.text.entities import in_order, link_or_nothing, utf16_length

TYPES = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("s", "strike", "del"), "strikethrough"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("tg-spoiler", "span"), "spoiler"),
    "a": "text_link",
    "tg-emoji": "custom_emoji",
    "tg-time": "date_time",
    "pre": "pre",
    "code": "code",
    "blockquote": "blockquote",
}
# The attribute that a tag reads, and how its value must begin.
ARGUMENTS = {
    "a": (b"href", b""),
    "code": (b"class", b"language-"),
    "span": (b"class", b"tg-"),
    "tg-emoji": (b"emoji-id", b""),
    "tg-time": (b"format", b""),
}
NAMED = {b"lt": b"<", b"gt": b">", b"amp": b"&", b"quot": b'"'}
REFERENCE = re.compile(rb"&(?:#x([0-9a-fA-F]*+)|#([0-9]*+)|([a-zA-Z]*+));?")
TEXT = re.compile(rb"[^<]*")
SPACE = re.compile(rb"[ \t\r\n\v]*")
TAG_NAME = re.compile(rb"[^ \t\r\n\v\0>]*")
ATTRIBUTE_NAME = re.compile(rb"""[^ \t\r\n\v\0=>/"']*""")
NAME_TOKEN = re.compile(rb"[a-zA-Z0-9.-]*")
QUOTED = {b'"': re.compile(rb'[^"\0]*'), b"'": re.compile(rb"[^'\0]*")}
END = (b"", b"\0")


@dataclass(slots=True)
class Tag:
    name: str
    offset: int
    first_piece: int
    argument: str = ""
    unix_time: int = 0


def parse_html(source: str) -> tuple[str, list[Json]]:
    return _Parser(source.encode()).parse()


class _Parser:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.at = 0
        self.pieces: list[str] = []
        self.offset = 0
        self.has_surrogates = False
        self.stack: list[Tag] = []
        self.entities: list[Json] = []

    def parse(self) -> tuple[str, list[Json]]:
        while self.at < len(self.source):
            if self.source.startswith(b"</", self.at):
                self._end_tag(self.at)
            elif self._next() == b"<":
                self._start_tag(self.at)
            else:
                self._write(_decoded(self._take(TEXT)))
        if self.stack:
            raise BadMarkup(f'Can\'t find end tag corresponding to start tag "{self.stack[-1].name}"')
        if self.has_surrogates:
            raise BadMarkup(
                "Text contains invalid Unicode characters after decoding HTML entities, "
                "check for unmatched surrogate code units"
            )
        for entity in self.entities:
            if entity["type"] == "code":
                entity.pop("language", None)
        return "".join(self.pieces), in_order(self.entities)

    def _next(self) -> bytes:
        return self.source[self.at : self.at + 1]

    def _take(self, pattern: re.Pattern[bytes]) -> bytes:
        match = pattern.match(self.source, self.at)
        taken = match[0] if match else b""
        self.at += len(taken)
        return taken

    def _write(self, text: bytes) -> None:
        piece = text.decode(errors="replace")
        self.has_surrogates |= piece.encode() != text
        self.pieces.append(piece)
        self.offset += utf16_length(piece)

    def _start_tag(self, begin: int) -> None:
        self.at += 1
        tag = Tag(self._take(TAG_NAME).lower().decode(), self.offset, len(self.pieces))
        if self._next() in END:
            raise BadMarkup(f"Unclosed start tag at byte offset {begin}")
        if tag.name not in TYPES:
            raise BadMarkup(f'Unsupported start tag "{tag.name}" at byte offset {begin}')
        self._take(SPACE)
        while self._next() != b">":
            _note(tag, *self._attribute(tag.name, begin))
            self._take(SPACE)
        self.at += 1
        if tag.name == "span" and tag.argument != "spoiler":
            raise BadMarkup(f'Tag "span" must have class "tg-spoiler" at byte offset {begin}')
        self.stack.append(tag)

    def _attribute(self, tag: str, begin: int) -> tuple[bytes, bytes | None]:
        if not (name := self._take(ATTRIBUTE_NAME)):
            raise BadMarkup(f'Empty attribute name in the tag "{tag}" at byte offset {begin}')
        self._take(SPACE)
        if has_value := self._next() == b"=":
            self.at += 1
            self._take(SPACE)
        if self._next() in END:
            raise BadMarkup(f'Unclosed start tag "{tag}" at byte offset {begin}')
        if not has_value:
            return name, None
        value = self._value()
        if self._next() in END:
            raise BadMarkup(f"Unclosed start tag at byte offset {begin}")
        return name, value

    def _value(self) -> bytes:
        begin, quote = self.at, self._next()
        if quote in QUOTED:
            self.at += 1
            value = _decoded(self._take(QUOTED[quote]))
            self.at += self._next() == quote
            return value
        value = self._take(NAME_TOKEN).lower()
        if self._next() not in b" \t\r\n\v\0>":
            raise BadMarkup(f"Unexpected end of name token at byte offset {begin}")
        return value

    def _end_tag(self, begin: int) -> None:
        if not self.stack:
            raise BadMarkup(f"Unexpected end tag at byte offset {begin}")
        self.at += 2
        name, tag = self._take(TAG_NAME).lower().decode(), self.stack.pop()
        self._take(SPACE)
        if self._next() != b">":
            raise BadMarkup(f"Unclosed end tag at byte offset {begin}")
        self.at += 1
        if name and name != tag.name:
            raise BadMarkup(f'Unmatched end tag at byte offset {begin}, expected "</{tag.name}>", found "</{name}>"')
        if self.offset > tag.offset and (fields := self._fields(tag)):
            self._record({"offset": tag.offset, "length": self.offset - tag.offset, **fields})

    def _fields(self, tag: Tag) -> Json | None:
        match tag.name:
            case "a":
                return link_or_nothing(tag.argument or "".join(self.pieces[tag.first_piece :]))
            case "tg-emoji":
                if not re.fullmatch("-?[1-9][0-9]{0,18}", tag.argument) or abs(int(tag.argument)) >= 2**63:
                    raise BadMarkup("Invalid custom emoji identifier specified")
                return {"type": "custom_emoji", "custom_emoji_id": tag.argument}
            case "tg-time":
                if not re.fullmatch("[rR]|[wWdDtT]*", tag.argument):
                    raise BadMarkup("Invalid date format used")
                style = {"date_time_format": tag.argument} if tag.argument else {}
                return {"type": "date_time", "unix_time": tag.unix_time, **style} if tag.unix_time > 0 else None
            case "code" if tag.argument:
                return {"type": "code", "language": tag.argument}
            case "blockquote" if tag.argument:
                return {"type": "expandable_blockquote"}
        return {"type": TYPES[tag.name]}

    def _record(self, entity: Json) -> None:
        """A `pre` and a `code` with a language, around the same text, are one block in that language."""
        last = self.entities[-1] if self.entities else None
        if last and (last["offset"], last["length"]) == (entity["offset"], entity["length"]):
            shapes = {(each["type"], "language" in each) for each in (last, entity)}
            if shapes == {("pre", False), ("code", True)}:
                last |= {**entity, "type": "pre"}
                return
        self.entities.append(entity)


def _note(tag: Tag, attribute: bytes, value: bytes | None) -> None:
    wanted, prefix = ARGUMENTS.get(tag.name, (None, b""))
    if (tag.name, attribute) == ("blockquote", b"expandable"):
        tag.argument = "expandable"
    elif value is None:
        return
    elif attribute == wanted and value.startswith(prefix):
        tag.argument = value.removeprefix(prefix).decode(errors="replace")
    elif (tag.name, attribute) == ("tg-time", b"unix"):
        digits = re.match(rb"[0-9]{1,10}", value)
        tag.unix_time = int(digits[0]) if digits and int(digits[0]) < 2**31 else 0


def _decoded(text: bytes) -> bytes:
    return REFERENCE.sub(_character, text)


def _character(reference: re.Match[bytes]) -> bytes:
    """What is not understood stays as it was written."""
    if reference[3] is not None:
        return NAMED.get(reference[3], reference[0])
    if len(reference[0].rstrip(b";")) >= 10:
        return reference[0]
    code = int(reference[1], 16) if reference[1] else int(reference[2] or 0)
    return chr(code).encode(errors="surrogatepass") if 0 < code < 0x10FFFF else reference[0]
