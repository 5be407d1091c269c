"""Gotify's `POST /message`, as JSON or as a form."""

import re
from http import HTTPStatus

from domain.intake.event import Json, Publish, Receipt, RemoteFile, Urgency, event_of, formatted, titled
from domain.intake.request import Answer, Request, credential, json_answer, text_of
from domain.json_values import at
from domain.text.formatted import Text
from domain.text.markdown import from_markdown

_USUAL_PRIORITY = 5


def secret(request: Request) -> str:
    given = request.query.get("token") or request.headers.get("x-gotify-key")
    return given or credential(request.headers.get("authorization", ""))


def read(request: Request) -> Publish:
    fields = {**request.query, **request.fields()}
    title, message, given = (text_of(fields.get(name)) for name in ("title", "message", "priority"))
    priority = int(given) if re.fullmatch("-?[0-9]{1,9}", given) else _USUAL_PRIORITY
    extras = fields.get("extras")
    is_markdown = at(extras, "client::display", "contentType") == "text/markdown"
    event = event_of(
        titled(title, formatted(message, from_markdown if is_markdown else Text)),
        urgency=_urgency(priority),
        click=text_of(at(extras, "client::notification", "click", "url")),
        uploads=request.uploads,
        remote=[RemoteFile(text_of(at(extras, "client::notification", "bigImageUrl")), is_picture=True)],
    )
    echo: Json = {"message": message, "title": title, "priority": priority}
    return Publish(event, echo | {"extras": extras} if isinstance(extras, dict) else echo)


def accepted(echo: Json, receipt: Receipt) -> Answer:
    return json_answer(200, {"id": receipt.notification, "appid": 1, "date": receipt.at.isoformat()} | echo)


def refused(status: int, problem: str) -> Answer:
    return json_answer(status, {"error": HTTPStatus(status).phrase, "errorCode": status, "errorDescription": problem})


def _urgency(priority: int) -> Urgency:
    """Gotify's app makes no sound below 4, and pops up from 8."""
    if priority < 8:
        return Urgency.LOW if priority < 4 else Urgency.USUAL
    return Urgency.HIGH if priority < 10 else Urgency.HIGHEST
