"""The Apprise API's `POST /notify`, and what Apprise posts to a `json://` or `form://` address."""

import base64
from collections.abc import Callable
from typing import Any

from domain.intake.event import Json, Publish, Receipt, RemoteFile, Urgency, event_of, formatted, titled
from domain.intake.request import MIB, Answer, Rejected, Request, Upload, credential, json_answer, text_of
from domain.text.formatted import Text
from domain.text.html_reader import from_html
from domain.text.markdown import from_markdown

_READERS: dict[str, Callable[[str], Text]] = {"markdown": from_markdown, "html": from_html}
_MARKS = {"success": "✅", "warning": "⚠️", "failure": "❌"}


def secret(request: Request) -> str:
    given = request.path.get("key") or request.headers.get("x-apprise-config-id")
    return given or credential(request.headers.get("authorization", ""))


def read(request: Request) -> Publish:
    given = request.fields()
    # A query such as `?:subject=title` gives a caller's field the name that Apprise knows.
    renamed = {new: given[old[1:]] for old, new in request.query.items() if old.startswith(":") and old[1:] in given}
    fields = {**request.query, **given, **renamed}
    title, type, format = (text_of(fields.get(name)) for name in ("title", "type", "format"))
    body = text_of(fields.get("body")) or text_of(fields.get("message"))
    if len(title) + len(body) > MIB:
        raise Rejected(413, "a message's text may take at most 1 MiB")
    files = [_file(each) for name in ("attachments", "attachment", "attach") for each in _listed(fields.get(name))]
    event = event_of(
        titled(title, formatted(body, _READERS.get(format.lower(), Text)), mark=_MARKS.get(type.lower(), "")),
        urgency=Urgency.HIGH if type.lower() == "failure" else Urgency.USUAL,
        uploads=[*request.uploads, *(each for each in files if isinstance(each, Upload))],
        remote=[each for each in files if isinstance(each, RemoteFile)],
    )
    return Publish(event)


def accepted(echo: Json, receipt: Receipt) -> Answer:
    return json_answer(200, {"error": None, "details": []})


def refused(status: int, problem: str) -> Answer:
    """Never the 204 that Apprise's own server gives an unknown key, since `json://` takes that for a success."""
    return json_answer(status, {"error": problem, "details": []})


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _file(given: Any) -> Upload | RemoteFile:
    if not isinstance(given, dict):
        return RemoteFile(text_of(given))
    name = text_of(given.get("filename"))
    if "base64" not in given:
        return RemoteFile(text_of(given.get("url")), name)
    try:
        return Upload(name, base64.b64decode(text_of(given["base64"])))
    except ValueError:
        raise Rejected(400, "an attachment is not valid base64") from None
