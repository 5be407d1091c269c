"""The event that a tool's message becomes, whatever its format."""

import base64
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import unquote

from domain.content.events import Link
from domain.intake.request import Rejected, Upload
from domain.keys.key import Key, Scope
from domain.text.characters import is_visible
from domain.text.formatted import Text, as_plain, bold, cleaned, join
from domain.text.splitting import lead
from domain.text.tags import to_tags
from domain.text.urls import usable_url

Json = dict[str, Any]

DEFAULT_KIND = "message"
# A longer text arrives as a file, and its markup is not read.
LONGEST_TEXT = 64_000
# These are the limits of an event, as db/functions has them.
_MOST_DATA_BYTES, _MOST_LINKS, _MOST_FILES, _LONGEST_URL, _LONGEST_LABEL, _LONGEST_NAME = 262_144, 10, 10, 2000, 64, 200
_LEAD_UNITS = 500
_PICTURE_START = re.compile(rb"\xff\xd8\xff|\x89PNG\r\n|RIFF....WEBP", re.DOTALL)
_PICTURE_NAME = re.compile(r"\.(?:jpe?g|png|webp)$", re.IGNORECASE)
_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")


class Urgency(Enum):
    """Each with its fields of an event. Priority 0 is left to critical alerts."""

    LOW = (("priority", 6), ("silent", True))
    USUAL = ()
    HIGH = (("priority", 2),)
    HIGHEST = (("priority", 1),)


class RemoteFile(NamedTuple):
    url: str
    name: str = ""
    is_picture: bool = False


@dataclass(frozen=True, slots=True)
class Publish:
    # The body of a `POST /events`, without the fields that `addressed` adds.
    event: Json
    # What the answer repeats of the request.
    echo: Json = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Withdraw:
    """Names what to withdraw by the tool's own name of a series, or else by the id that an answer gave."""

    series: str
    id: str
    recall: bool
    echo: Json


class Receipt(NamedTuple):
    id: str
    at: datetime
    # The first that was stored, or 0.
    notification: int = 0


def formatted(source: str, read: Callable[[str], Text]) -> Text:
    return read(source) if len(source) <= LONGEST_TEXT else Text(source)


def titled(title: str, body: Text, *, mark: str = "") -> Text:
    """`mark` is an emoji or several, which go before the title, or else before the body."""
    pieces = [each for each in (bold(" ".join(title.split())), body) if is_visible(each.text)]
    if mark and pieces:
        # A block of code or a quote takes whole lines.
        is_block = any(each.offset == 0 and each.type in ("pre", "blockquote") for each in pieces[0].entities)
        pieces[0] = mark + ("\n" if is_block else " ") + pieces[0]
    return join(pieces, "\n")


def event_of(
    text: Text,
    *,
    urgency: Urgency = Urgency.USUAL,
    click: str = "",
    links: Sequence[Link] = (),
    uploads: Sequence[Upload] = (),
    remote: Sequence[RemoteFile] = (),
) -> Json:
    """Links that an event cannot hold are written into the text, and a text that it cannot hold becomes a file."""
    uploads = [Upload(_file_name(name), content) for name, content in uploads if content]
    remote = [each._replace(name=each.name.strip() or _name_in(each.url)) for each in remote if each.url.strip()]
    # Telegram cannot fetch from a private network, where the reader's phone often can. So each gets a link too.
    links = [*links, *(Link(each.name, each.url) for each in remote)]
    buttons, lines = _buttons(links)
    if len(click := click.strip()) > _LONGEST_URL:
        click, lines = "", [*lines, click]
    if not is_visible(text.text):
        text = Text(", ".join([each.name for each in uploads] or [each["label"] for each in buttons]))
    text = cleaned(join([text, *lines], "\n"))
    if not is_visible(text.text):
        raise Rejected(400, "the message has no text")
    data = _data(text) if len(text.text) <= LONGEST_TEXT else None
    if data is None or len(json.dumps(data, ensure_ascii=False).encode()) > _MOST_DATA_BYTES:
        uploads.append(Upload("message.txt", as_plain(text).text.encode()))
        data = _data(lead(Text(text.text[: 2 * _LEAD_UNITS]), _LEAD_UNITS))
    if len(uploads) > _MOST_FILES:
        raise Rejected(413, f"a message may have at most {_MOST_FILES} files")
    pictures = [{"type": "photo", "url": each.url} for each in remote if _is_fetchable_picture(each)]
    attachments = [*map(_attachment, uploads), *pictures][:_MOST_FILES]
    more = {"action": click and {"url": click}, "links": buttons, "attachments": attachments}
    return {"data": data, **dict(urgency.value)} | {name: value for name, value in more.items() if value}


def check_key(key: Key) -> None:
    if not key.has(Scope.SEND):
        raise Rejected(403, "this key needs the scope send")
    if not key.recipients:
        raise Rejected(403, "this key names no recipients. Add one that does, with `tellwell keys add NAME --to WHO`")


def addressed(event: Mapping[str, Any], key: Key, id: str) -> Json:
    """The whole body of a `POST /events`. None of the formats can say that a request is a repeat, so `id` is random."""
    whole = {**event, "key": event_key(key, id), "kind": key.kind or DEFAULT_KIND, "recipients": key.recipients}
    if key.bot is not None:
        whole["bot"] = key.bot
    if "series" in event:
        whole["series"] = series_name(key, event["series"])
    return whole


def event_key(key: Key, id: str) -> str:
    return f"{key.prefix or ''}tool:{id}"


def series_name(key: Key, name: str) -> str:
    """Each key has its own, so that no tool replaces another's message."""
    return event_key(key, sha256(f"{key.name} {name}".encode()).hexdigest()[:32])


def _data(text: Text) -> Json:
    """`text` is all of it for a template that knows nothing else, and `title` with `body` for one that has a title."""
    plain = as_plain(text).text
    title = next(filter(is_visible, text.text.split("\n")), "…").strip()
    data = {"text": plain, "format": "plain", "title": title}
    if body := plain.removeprefix(title).strip():
        data["body"] = body
    return data | {"format": "markup", "markup": str(to_tags(cleaned(text)))} if text.entities else data


def _buttons(links: Sequence[Link]) -> tuple[list[Json], list[str]]:
    buttons: list[Json] = []
    lines = []
    for label, url in dict.fromkeys((" ".join(each.label.split()), each.url.strip()) for each in links):
        label = label if is_visible(label) else url
        if len(buttons) == _MOST_LINKS or len(url) > _LONGEST_URL:
            lines.append(url if label == url else f"{label}: {url}")
        elif is_visible(url):
            short = label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
            buttons.append({"label": short, "url": url})
    return buttons, lines


def _attachment(upload: Upload) -> Json:
    type = "photo" if _PICTURE_START.match(upload.content) else "document"
    return {"type": type, "name": upload.name, "content": base64.b64encode(upload.content).decode()}


def _is_fetchable_picture(file: RemoteFile) -> bool:
    is_picture = file.is_picture or _PICTURE_NAME.search(file.name) is not None
    return is_picture and len(file.url) <= _LONGEST_URL and file.url.isprintable() and usable_url(file.url)


def _name_in(url: str) -> str:
    return _file_name(unquote(url.partition("#")[0].partition("?")[0].rstrip("/")))


def _file_name(given: str) -> str:
    name = _NOT_IN_A_NAME.sub("", given.replace("\\", "/").rpartition("/")[2])[-_LONGEST_NAME:].strip()
    return name if is_visible(name.replace(".", "")) else "attachment"
