"""Any JSON, as the `data` of the key's kind, whose template words it."""

import json

from domain.intake.event import DEFAULT_KIND, LONGEST_TEXT, Json, Publish, Receipt, event_of, titled
from domain.intake.request import Answer, Request, json_answer
from domain.text.characters import is_visible
from domain.text.formatted import Text, styled

# Where GitHub, Gitea and Forgejo, GitLab and Bitbucket say what has happened.
_EVENT_HEADERS = ("x-github-event", "x-gitlab-event", "x-event-key")


def read(request: Request, kind: str | None) -> Publish:
    value = request.payload()
    name = next(filter(None, map(request.headers.get, _EVENT_HEADERS)), "")
    data = value if isinstance(value, dict) else {"value": value}
    if kind not in (None, DEFAULT_KIND) or _suits_a_message(data):
        return Publish({"data": {"webhook_event": name} | data if name else data})
    # With no template for it, the reader sees what one would have to work with.
    written = json.dumps(value, ensure_ascii=False)
    if len(written) <= LONGEST_TEXT:
        written = json.dumps(value, ensure_ascii=False, indent=2)
    shown = styled("pre", Text(written), language="json")
    return Publish(event_of(titled(name, shown)))


def accepted(echo: Json, receipt: Receipt) -> Answer:
    return json_answer(200, {"ok": True})


def refused(status: int, problem: str) -> Answer:
    return json_answer(status, {"ok": False, "error": problem})


def _suits_a_message(data: Json) -> bool:
    has_text = isinstance(data.get("text"), str) and is_visible(data["text"])
    return has_text and data.get("format") in (None, "plain", "markdown")
