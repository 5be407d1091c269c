"""Rich messages: from the blocks, HTML or Markdown that a bot sends to the blocks that a chat holds."""

from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call
from sandbox.methods.posting import new_message, post_one
from sandbox.records import File, Json, Message
from sandbox.state.chat import Chat
from sandbox.state.files import file_json
from sandbox.text.rich_markup import blocks_of_html, blocks_of_markdown

MAX_CHARACTERS = 32768
MAX_BLOCKS = 500
MAX_DEPTH = 16
MAX_FILES = 50
MAX_COLUMNS = 20
# The type of file in each block that holds one.
FILE_BLOCKS = {kind: kind for kind in ("photo", "video", "animation", "audio", "document")} | {"voice_note": "voice"}
WORDS = (str, list, dict)
# The fields that each block must have.
BLOCKS: dict[str, dict[str, type | tuple[type, ...]]] = {
    **{kind: {"text": WORDS} for kind in ("paragraph", "pre", "footer", "pullquote", "expandable_blockquote")},
    **{kind: {"blocks": list} for kind in ("blockquote", "collage", "slideshow")},
    **{kind: {kind: dict} for kind in FILE_BLOCKS},
    "heading": {"text": WORDS, "size": int},
    "thinking": {"text": WORDS},
    "details": {"summary": WORDS, "blocks": list},
    "list": {"items": list},
    "table": {"cells": list},
    "buttons": {"buttons": list},
    "map": {"location": dict},
    "mathematical_expression": {"expression": str},
    "anchor": {"name": str},
    "divider": {},
}
# Where an object keeps its own words, and where its further lines.
INLINE_FIELDS = ("summary", "text", "expression", "alternative_text", "button")
LINE_FIELDS = ("blocks", "items", "buttons")


def send_rich_message(call: Call) -> Json:
    rich, chat = RichMessage(call), call.chat()
    return post_one(call, chat, rich.put_in(chat, new_message(call, chat)))


class RichMessage:
    """The call's `rich_message`, read and checked."""

    def __init__(self, call: Call, *, is_draft: bool = False) -> None:
        self._call, self._is_draft = call, is_draft
        self._files: list[File] = []
        self._count = 0
        call.required("rich_message")
        given = _object(call.params["rich_message"])
        try:
            self._json: Json = {"blocks": self._blocks(_given_blocks(given), depth=1)}
            self._text = _plain_lines(self._json["blocks"])
        except RecursionError:
            raise _over_limit("levels") from None
        if given.get("is_rtl"):
            self._json["is_rtl"] = True
        if not self._json["blocks"]:
            raise BadRequest("rich message must be non-empty")
        if len(self._text) > MAX_CHARACTERS:
            raise _over_limit("characters")

    def put_in(self, chat: Chat, message: Message) -> Message:
        """Its words also go into `text`, a line for each block, for a test to read."""
        chat.check_right_to_send("rich_message")
        if not all(chat.allows(file.type) for file in self._files):
            raise BadRequest("not enough rights to send the rich message to the chat")
        for file in self._files:
            self._call.bot.files.keep(file)
        return replace(message, text=self._text, entities=[], content={"rich_message": self._json})

    def _blocks(self, given: object, depth: int) -> list[Json]:
        if depth > MAX_DEPTH:
            raise _over_limit("levels")
        return [self._block(_object(each), depth) for each in self._counted(given)]

    def _block(self, given: Json, depth: int) -> Json:
        kind, block = str(given.get("type")), dict(given)
        if kind not in BLOCKS or (kind == "thinking" and not self._is_draft):
            raise _unreadable(f'type "{kind}" is unsupported')
        for name, expected in BLOCKS[kind].items():
            if not isinstance(given.get(name), expected):
                raise _unreadable(f'a block of type "{kind}" needs the field "{name}"')
        if "blocks" in BLOCKS[kind]:
            block["blocks"] = self._blocks(given["blocks"], depth + 1)
        elif kind == "list":
            items = enumerate(self._counted(given["items"]), 1)
            block["items"] = [self._item(_object(item), number, depth) for number, item in items]
        elif kind == "table":
            block["cells"] = [_row(row) for row in self._counted(given["cells"])]
        elif kind == "buttons":
            block["buttons"] = [_object(button) for button in given["buttons"]]
        elif kind == "map":
            block = {"zoom": 15, "width": 640, "height": 360} | block
        elif kind in FILE_BLOCKS:
            block[kind] = self._file(FILE_BLOCKS[kind], given[kind])
        return block

    def _item(self, given: Json, number: int, depth: int) -> Json:
        label = f"{given.get('value', number)}." if given.keys() & {"value", "type"} else "•"
        return given | {"label": label, "blocks": self._blocks(given.get("blocks"), depth + 1)}

    def _file(self, kind: str, given: Json) -> object:
        media = replace(self._call.input_media(given, kind), detects_type=False)
        if self._is_draft and isinstance(media.source, File):
            raise BadRequest("a draft can't upload files")
        if len(self._files) == MAX_FILES:
            raise _over_limit("files")
        if (file := self._call.file(media)).type != kind:
            raise BadRequest("MEDIA_INVALID")
        self._files.append(file)
        return file_json(file)[kind]

    def _counted(self, given: object) -> list[object]:
        """A list's items and a table's rows count as blocks."""
        items = _array(given)
        self._count += len(items)
        if self._count > MAX_BLOCKS:
            raise _over_limit("blocks")
        return items


def _given_blocks(given: Json) -> object:
    forms = [name for name in ("blocks", "html", "markdown") if given.get(name)]
    if len(forms) > 1:
        raise _unreadable("exactly one of blocks, html and markdown must be given")
    if forms in ([], ["blocks"]):
        return given.get("blocks") or []
    media = {str(each.get("id")): each.get("media") for each in map(_object, _array(given.get("media", [])))}
    return (blocks_of_html if forms == ["html"] else blocks_of_markdown)(str(given[forms[0]]), media)


def _row(given: object) -> list[Json]:
    if len(cells := _array(given)) > MAX_COLUMNS:
        raise _over_limit("columns")
    return [{"align": "left", "valign": "top"} | _object(cell) for cell in cells]


def _plain_lines(parts: list[object]) -> str:
    return "\n".join(filter(None, map(_plain, parts)))


def _plain(part: object) -> str:
    if isinstance(part, list):
        return "".join(map(_plain, part))
    if not isinstance(part, dict):
        return part if isinstance(part, str) else ""
    lines: list[object] = [[part[name] for name in INLINE_FIELDS if name in part]]
    if part.get("type") == "table":
        lines += [" | ".join(map(_plain, _array(row))) for row in _array(part.get("cells"))]
    for name in LINE_FIELDS:
        lines += _array(part.get(name, []))
    return _plain_lines([*lines, part.get("caption"), part.get("credit")])


def _object(given: object) -> Json:
    if not isinstance(given, dict):
        raise _unreadable("expected an Object")
    return given


def _array(given: object) -> list[object]:
    if not isinstance(given, list):
        raise _unreadable("expected an Array")
    return given


def _unreadable(reason: str) -> BadRequest:
    return BadRequest(f"can't parse rich message: {reason}")


def _over_limit(what: str) -> BadRequest:
    return BadRequest(f"rich message has too many {what}")
