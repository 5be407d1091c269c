"""ntfy's publishing: the body as the message with parameters beside it, or all in one JSON object."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from typing import Any

from domain.content.events import Link
from domain.intake.event import (
    LONGEST_TEXT,
    Json,
    Publish,
    Receipt,
    RemoteFile,
    Urgency,
    Withdraw,
    event_of,
    formatted,
    titled,
)
from domain.intake.request import (
    MIB,
    Answer,
    Rejected,
    Request,
    Upload,
    credential,
    from_base64,
    json_answer,
    json_object,
    read_json,
    storable,
    text_of,
)
from domain.text.characters import is_visible
from domain.text.durations import duration
from domain.text.emoji_names import emoji_named
from domain.text.formatted import Text, code, join
from domain.text.markdown import from_markdown

# By the field of the JSON form. Each is a header or a query parameter, with or without "x-" before it.
_PARAMETERS = {
    "message": ("message", "m"),
    "title": ("title", "t"),
    "priority": ("priority", "prio", "p"),
    "tags": ("tags", "tag", "ta"),
    "click": ("click",),
    "actions": ("actions", "action"),
    "attach": ("attach", "a"),
    "filename": ("filename", "file", "f"),
    "markdown": ("markdown", "md"),
    "delay": ("delay", "at", "in"),
    "sequence_id": ("sequence-id", "sid"),
}
_SPELLINGS = {field: (f"x-{names[0]}", *names) for field, names in _PARAMETERS.items()}
_LEVELS = {"1": 1, "min": 1, "2": 2, "low": 2, "4": 4, "high": 4, "5": 5, "max": 5, "urgent": 5}
_URGENCIES = {1: Urgency.LOW, 2: Urgency.LOW, 4: Urgency.HIGH, 5: Urgency.HIGHEST}
# Browsers and proxies send HTTP's own header of that name (RFC 9218).
_HTTP_PRIORITY = re.compile(r"u=\d|i$")
_ACTION_PART = re.compile(r"""\s*+(?:([\w.-]++)\s*+=\s*+)?(?:"([^"]*+)"\s*+|'([^']*+)'\s*+|([^,;]*+))([,;]|$)""")
_ACTION_KEYS = ("action", "label", "url", "method", "body", "clear", "value", "intent", "headers", "extras")
_DELAY_PART = re.compile(r"[0-9]++ *+[a-z]++")
_MOST_TAGS = 50
_KEPT_SECONDS = 12 * 3600
_ERROR_CODES = {400: 40000, 401: 40101, 403: 40301, 413: 41301}


def secret(request: Request) -> str:
    return credential(request.headers.get("authorization") or from_base64(request.query.get("auth", "")))


def read(request: Request) -> Publish | Withdraw:
    topic, sequence = request.path.get("topic"), request.path.get("sequence")
    if request.method == "DELETE" or "clear" in request.path:
        recall = request.method == "DELETE"
        echo = {"event": "message_delete" if recall else "message_clear", "topic": topic, "sequence_id": sequence}
        return Withdraw(f"{topic}/{sequence}", sequence or "", recall, echo)
    fields, uploads = dict(_parameters(request)), []
    if topic is None:
        if len(request.body) > MIB:
            raise Rejected(413, "a message in JSON may take at most 1 MiB")
        fields |= {name: value for name, value in json_object(request.body).items() if value not in (None, "", [])}
        topic = text_of(fields.get("topic"))
    elif (message := _message_in(request.body, fields)) is None:
        uploads = [Upload(fields.get("filename", ""), request.body)]
    elif message.strip():
        fields["message"] = message
    return _publish(fields, topic, sequence or text_of(fields.get("sequence_id")), uploads, request.content_type)


def accepted(echo: Json, receipt: Receipt) -> Answer:
    time = int(receipt.at.timestamp())
    return json_answer(200, {"id": receipt.id, "time": time, "expires": time + _KEPT_SECONDS} | echo)


def refused(status: int, problem: str) -> Answer:
    return json_answer(status, {"code": _ERROR_CODES.get(status, status * 100), "http": status, "error": problem})


def _publish(fields: Mapping[str, Any], topic: str, sequence: str, uploads: list[Upload], type: str) -> Publish:
    title, message, click, attach, filename = (
        text_of(fields.get(name)) for name in ("title", "message", "click", "attach", "filename")
    )
    if not (is_visible(message + title) or uploads or attach.strip()):
        message = "triggered"
    is_markdown = type == "text/markdown" or text_of(fields.get("markdown")).lower() in ("1", "yes", "true")
    given = fields.get("tags")
    tags = [*map(text_of, given)] if isinstance(given, list) else text_of(given).split(",")
    tags = [each.strip() for each in tags[:_MOST_TAGS] if each.strip()]
    links, to_copy = _offers(fields.get("actions"))
    lines = [formatted(message, from_markdown if is_markdown else Text), *to_copy]
    if words := [each for each in tags if not emoji_named(each)]:
        lines.append(Text("🏷 " + ", ".join(words)))
    body = join([each for each in lines if each.text], "\n")
    level = _LEVELS.get(text_of(fields.get("priority")).strip().lower(), 0)
    event = event_of(
        titled(title, body, mark="".join(map(emoji_named, tags))),
        urgency=_URGENCIES.get(level, Urgency.USUAL),
        click=click,
        links=links,
        uploads=uploads,
        remote=[RemoteFile(attach, filename)],
    )
    event["data"]["topic"] = topic = topic[:64]
    event |= _timing(text_of(fields.get("delay")).strip().lower())
    if sequence:
        event |= {"series": f"{topic}/{sequence}", "replace": True}
    said = {"title": title, "priority": level, "tags": tags, "click": click, "sequence_id": sequence}
    echo = {"event": "message", "topic": topic, "message": message[:LONGEST_TEXT]}
    return Publish(event, echo | {name: value for name, value in said.items() if value})


def _parameters(request: Request) -> Iterator[tuple[str, str]]:
    for field, names in _SPELLINGS.items():
        given = [_decoded(request.headers[name]) for name in names if name in request.headers]
        if field == "priority":
            given = [each for each in given if not _HTTP_PRIORITY.match(each)]
        given += [request.query[name] for name in names if name in request.query]
        if value := next(filter(None, given), None):
            yield field, value.replace("\\n", "\n") if field == "message" else value


def _decoded(header: str) -> str:
    """Clients that can send only ASCII encode a header as in a mail (RFC 2047)."""
    if "=?" in header and header.isascii():
        with suppress(HeaderParseError, LookupError, ValueError):
            return storable(str(make_header(decode_header(header))))
    return header


def _message_in(body: bytes, fields: Mapping[str, str]) -> str | None:
    """None if the body is a file."""
    if (body and "filename" in fields and "attach" not in fields) or len(body) > MIB or b"\0" in body:
        return None
    with suppress(UnicodeError):
        return body.decode()
    return None


def _offers(given: Any) -> tuple[list[Link], list[Text]]:
    """A button can only open an address, so an action that would post to one, or call an Android app, is left out."""
    actions = _actions(given) if isinstance(given, str) else given
    links, to_copy = [], []
    for action in actions if isinstance(actions, list) else ():
        if not isinstance(action, dict):
            continue
        sort, label, url, method = (text_of(action.get(name)) for name in ("action", "label", "url", "method"))
        if sort.lower() == "view" or (sort.lower() == "http" and method.upper() == "GET"):
            links.append(Link(label, url))
        elif sort.lower() == "copy":
            to_copy.append(f"{label}: " + code(text_of(action.get("value")) or url))
    return links, to_copy


def _actions(written: str) -> Any:
    """JSON, or such as: view, Open it, https://example.org, clear=true; copy, Code, 1234"""
    if written.lstrip().startswith("["):
        with suppress(Rejected):
            return read_json(written)
    actions: list[dict[str, str]] = [{}]
    for part in _ACTION_PART.finditer(written):
        name, value, action = (part[1] or "").lower(), (part[2] or part[3] or part[4] or "").strip(), actions[-1]
        if name and name.partition(".")[0] not in _ACTION_KEYS:
            name, value = "", f"{part[1]}={value}"
        action.setdefault(name or next((each for each in _ACTION_KEYS[:3] if each not in action), ""), value)
        if part[5] == ";":
            actions.append({})
    return actions


def _timing(delay: str) -> Json:
    if not delay:
        return {}
    if re.fullmatch("[0-9]{10}", delay):
        return {"send_at": datetime.fromtimestamp(int(delay), UTC).isoformat()}
    if len(delay) < 100 and not _DELAY_PART.sub("", delay).strip():
        with suppress(ValueError):
            return {"delay": f"{sum(duration(each).total_seconds() for each in _DELAY_PART.findall(delay)):.0f}s"}
    raise Rejected(400, "the delay must be a duration of up to 366 days, such as 30m or 1h30m, or a Unix time")
