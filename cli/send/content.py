"""What `tellwell send` sends: the text of its argument or a pipe, and the files and URLs that it attaches."""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from cli import exits
from cli.send.remote import Calls
from db.core.calls import Json
from domain.content.attachments import MAX_FILE_BYTES, MediaType, type_by_name
from domain.text.terminal import printed

MAX_INPUT_BYTES = 50_000_000


def read_text(argument: str | None, *, is_optional: bool = False) -> str:
    if argument is None and is_optional and sys.stdin.isatty():
        return ""
    # Python hands over the bytes of an argument that are not UTF-8 as surrogates, which cannot be stored.
    data = _standard_input() if argument is None or argument == "-" else os.fsencode(argument)
    text = data.decode("utf-8-sig", "replace")
    if "\n" not in text:
        # With no newline at all, carriage returns end lines, as in old Mac files. A progress bar is followed by a
        # newline.
        text = text.replace("\r", "\n")
    return printed(text)


def _standard_input() -> bytes:
    if sys.stdin.isatty():
        raise exits.Stop("Give the text as an argument, or pipe it in.", exits.WRONG_USAGE)
    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise exits.Stop("Standard input may be at most 50 MB.", exits.WRONG_USAGE)
    return data


def as_code_block(text: str) -> str:
    """Markdown that gives this text unchanged, in a fixed-width font."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


@dataclass(frozen=True, slots=True)
class Attached:
    type: MediaType
    name: str | None
    url: str | None = None
    content: bytes = field(default=b"", repr=False)

    def stored(self, tellwell: Calls) -> Json:
        source = {"url": self.url} if self.url else {"file": tellwell.put_file(self.name, self.content)["id"]}
        return {"type": self.type.value, "name": self.name, **source}


def read_attachment(place: str, *, as_document: bool) -> Attached:
    if place.lower().startswith(("http://", "https://")):
        try:
            name = PurePosixPath(unquote(urlsplit(place).path)).name
        except ValueError:
            raise exits.Stop("--attach has a URL whose host is not valid.", exits.WRONG_USAGE) from None
        return Attached(_type(name, as_document=as_document), name or None, url=place)
    try:
        with Path(place).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise exits.Stop(f"{place}: {error.strerror}.", exits.WRONG_USAGE) from None
    if not content or len(content) > MAX_FILE_BYTES:
        problem = "a file may take at most 50 MB" if content else "the file is empty"
        raise exits.Stop(f"{place}: {problem}.", exits.WRONG_USAGE)
    # A name on disk need not be UTF-8.
    name = Path(place).name.encode(errors="surrogateescape").decode(errors="replace")
    return Attached(_type(name, as_document=as_document), name, content=content)


def _type(name: str, *, as_document: bool) -> MediaType:
    return MediaType.DOCUMENT if as_document else type_by_name(name)
