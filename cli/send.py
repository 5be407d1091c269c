"""`tellwell send`: publishes a message and reports what became of it."""

import time
import uuid
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

from actors.catalog import load_catalog
from cli import exits, output
from cli.runtime import Installation, session
from cli.stand_in import StandIn
from db import calls, catalog, credentials, facts, workers
from db.calls import Json
from db.connection import Conn, now
from domain import composing
from domain.decision import JoinDigest, Send, Stop, Wait, decide
from domain.explanations import explain_reason
from domain.states import Reason, State
from domain.text.templates import TemplateError

# Enough for one attempt that times out. After that, what is still waiting is reported as it stands.
_PATIENCE_SECONDS = 25
_ABOUT_TO_GO = (
    Reason.QUEUED,
    Reason.MANUAL_RETRY,
    Reason.CHAT_BUSY,
    Reason.IN_FLIGHT,
    Reason.BETWEEN_PARTS,
    Reason.AWAITING_CHECK,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    to: Sequence[str]
    text: str
    key: str | None
    markdown: bool
    silent: bool
    dry_run: bool
    wait: bool
    as_json: bool


def send(options: Options) -> int:
    event = {
        "key": options.key or f"send-{uuid.uuid4()}",
        "kind": "message",
        "recipients": list(options.to),
        "data": {"text": options.text, "format": "markdown" if options.markdown else "plain"},
        "silent": options.silent,
    }
    with session() as (installation, conn):
        if options.dry_run:
            return _dry_run(installation, conn, event, as_json=options.as_json)
        require_a_way_to_deliver(installation, conn)
        ids = [each["id"] for each in calls.publish(conn, event)["notifications"]]
        return report(follow(installation, conn, ids, to_the_end=options.wait), as_json=options.as_json)


def require_a_way_to_deliver(installation: Installation, conn: Conn) -> None:
    """With no worker this process will have to deliver, so a missing token is named before anything is stored."""
    if not workers.alive(conn):
        credentials.require_same_bot(conn, installation.settings.current_token())


def follow(installation: Installation, conn: Conn, ids: Sequence[int], *, to_the_end: bool) -> list[Json]:
    """Waits for an outcome of each. Whenever no worker is running, this process delivers them itself."""
    digests = {calls.get_notification(conn, each)["digest_id"] for each in ids} - {None}
    with closing(StandIn(installation, frozenset({*ids, *digests}))) as stand_in:
        give_up_at = time.monotonic() + _PATIENCE_SECONDS
        for each in ids:
            while _worth_waiting(calls.get_notification(conn, each), to_the_end, give_up_at):
                if not workers.alive(conn):
                    stand_in.deliver()
                time.sleep(0.05)
    statuses = [calls.get_notification(conn, each) for each in ids]
    if not workers.alive(conn) and any(State(status["state"]).is_open for status in statuses):
        output.warn_of_no_worker()
    return statuses


def report(statuses: Sequence[Json], *, as_json: bool) -> int:
    if as_json:
        output.say_json({"notifications": statuses})
    else:
        output.say("\n\n".join("\n".join(output.status_lines(status)) for status in statuses))
    return max(map(output.exit_code, statuses), default=0)


def _worth_waiting(status: Json, to_the_end: bool, give_up_at: float) -> bool:
    if not State(status["state"]).is_open:
        return False
    # Some failures, such as refused formatting, are tried again at once.
    again_at_once = status["reason"] == Reason.RETRY_SCHEDULED and status["next_attempt_at"] == status["due_at"]
    return to_the_end or ((status["reason"] in _ABOUT_TO_GO or again_at_once) and time.monotonic() < give_up_at)


def _dry_run(installation: Installation, conn: Conn, event: Json, *, as_json: bool) -> int:
    with conn.transaction(force_rollback=True):
        ids = [each["id"] for each in calls.publish(conn, event | {"key": str(uuid.uuid4())})["notifications"]]
        previews = _previews(installation, conn, ids)
    if as_json:
        output.say_json({"previews": previews})
    else:
        for preview in previews:
            output.say(f"To {preview['recipient']}: {preview['explanation']}")
            if "error" in preview:
                output.say(preview["error"])
            for part in preview["parts"]:
                output.say(f"\n{part['text']}\n")
    return exits.NOT_SENT if any(preview["decision"] == "stop" for preview in previews) else 0


def _previews(installation: Installation, conn: Conn, ids: Sequence[int]) -> list[dict[str, Any]]:
    templates, kinds, at = (
        load_catalog(installation.settings.kinds_dir).templates,
        catalog.read_kinds(conn),
        now(conn),
    )
    previews = []
    for candidate in facts.read(conn, ids):
        known, delivery = candidate.facts(kinds), candidate.delivery
        assert delivery.event_id is not None
        event = facts.read_event(conn, delivery.event_id)
        preview = {"recipient": delivery.recipient_id, **_verdict(decide(known, at), silent=event.silent)}
        try:
            text = composing.render_event(templates, event, known.person, delivery.recipient_id)
            plan = composing.plan(text, None, plain=False, max_parts=installation.settings.max_parts)
        except TemplateError as error:
            previews.append(preview | _verdict(Stop(Reason.CANNOT_RENDER)) | {"error": str(error), "parts": []})
            continue
        parts = [asdict(plan.message(part).text) for part in range(plan.total)]
        previews.append(preview | {"parts": parts, "as_document": plan.document is not None})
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
