"""What `tellwell send --dry-run` shows: the messages as they would be, and the decision."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from actors.render.catalog import load_catalog
from config import Settings
from db.core import catalog
from db.core.connection import Conn, now
from db.delivery import facts
from domain.content.previewer import Previewer, Subject
from domain.delivery.decision import JoinDigest, Send, Stop, Wait, decide
from domain.delivery.explanations import explain_reason
from domain.states import Reason
from domain.text.templates import TemplateError


def previewer_of(settings: Settings) -> Previewer:
    return Previewer(load_catalog(settings.kinds_dir, settings.languages).templates, settings.max_parts)


def previews_of(settings: Settings, conn: Conn, ids: Sequence[int]) -> list[dict[str, Any]]:
    previewer, kinds = previewer_of(settings), catalog.read_kinds(conn)
    previews, at = [], now(conn)
    for candidate in facts.read(conn, ids):
        known, delivery = candidate.facts(kinds), candidate.delivery
        assert delivery.event_id is not None
        event = facts.read_event(conn, delivery.event_id)
        preview = {"recipient": delivery.recipient_id, **_verdict(decide(known, at), silent=event.silent)}
        subject = Subject(
            event=event, kind=kinds[event.kind], channel=delivery.channel, recipient=delivery.recipient_id
        )
        try:
            messages = previewer.messages(subject, known.person)
        except TemplateError as error:
            failure = {"error": str(error), "parts": [], "attachments": []}
            previews.append(preview | _verdict(Stop(Reason.CANNOT_RENDER)) | failure)
            continue
        preview["parts"] = [asdict(each.text) for each in messages if each.text.text]
        preview["attachments"] = [
            {"type": each.type, "name": each.name, "url": each.url}
            for message in messages
            for each in message.attachments
        ]
        previews.append(preview | {"as_document": messages[-1].document is not None})
    return previews


def _verdict(decision: Send | Wait | JoinDigest | Stop, *, silent: bool = False) -> dict[str, object]:
    match decision:
        case Send():
            how = " without sound" if silent or decision.silent else ""
            return {"decision": "send", "reason": None, "explanation": f"would be sent{how}."}
        case Stop(reason):
            outcome, words = "stop", "would not be sent."
        case Wait(reason):
            outcome, words = "wait", "would wait."
        case JoinDigest():
            outcome, words, reason = "digest", "would wait.", Reason.AWAITING_DIGEST
    return {"decision": outcome, "reason": reason, "explanation": f"{words} {explain_reason(reason)}"}
