"""Reads CodeWhale's JSON as events. Whatever is missing or has another shape counts as empty."""

from dataclasses import replace
from typing import Any

from domain.bridge.events import (
    Ask,
    Asked,
    Choice,
    Effect,
    Ended,
    Ending,
    Happening,
    Said,
    Settled,
    Subject,
    ThreadEvent,
    ThreadView,
    well_formed,
)
from domain.bridge.subject import subject_of
from domain.json_values import at, list_at

_ENDINGS = {
    "completed": Ending.COMPLETED,
    "failed": Ending.FAILED,
    "interrupted": Ending.INTERRUPTED,
    "canceled": Ending.INTERRUPTED,
}
_DECISIONS = (
    Choice(Effect.ALLOW, "Allow once"),
    # `remember` is not about the one tool: it turns the whole thread's approvals off.
    Choice(Effect.ALLOW_ALWAYS, "Allow everything in this thread"),
    Choice(Effect.DENY, "Deny"),
)
_MOST_OPTIONS = 20
EXPIRED = "Expired, because nobody answered in time."


def text(value: Any, *path: str) -> str:
    return well_formed(at(value, *path))


def _number(value: Any, key: str) -> int | None:
    found = at(value, key)
    return found if type(found) is int else None


def read_thread(body: Any) -> ThreadView | None:
    cursor = _number(body, "latest_seq")
    if cursor is None:
        return None
    approvals = [_approval(each) for each in list_at(body, "pending_approvals")]
    questions = [ask for each in list_at(body, "pending_user_inputs") for ask in _questions(each)]
    turns = tuple((text(turn, "id"), _ending(turn)) for turn in list_at(body, "turns"))
    return ThreadView(cursor=cursor, turns=turns, pending=(*approvals, *questions))


def name_of(envelope: Any) -> str:
    return text(envelope, "event") or text(envelope, "kind")


def read_event(envelope: Any) -> ThreadEvent | None:
    seq = _number(envelope, "seq")
    if seq is None:
        return None
    what = _happening(name_of(envelope), at(envelope, "payload"), text(envelope, "item_id"))
    return ThreadEvent(seq, text(envelope, "turn_id") or None, what, _number(envelope, "previous_seq"))


def _happening(name: str, payload: Any, item: str) -> Happening | None:
    match name:
        case "item.delta" if text(payload, "kind") == "agent_message":
            return Said(text(payload, "delta"), item)
        case "item.completed" if item and text(payload, "item", "kind") == "agent_message":
            return Said(text(payload, "item", "detail") or text(payload, "item", "summary"), item, whole=True)
        case "approval.required":
            return Asked((_approval(payload),))
        case "approval.decided":
            return Settled(_approval_id(payload), _decision(payload))
        case "approval.timeout":
            return Settled(_approval_id(payload), "Timed out, and so denied.")
        case "user_input.required":
            return Asked(_questions(payload))
        case "user_input.answered" | "user_input.canceled":
            outcome = "Answered." if name.endswith("answered") else "Withdrawn."
            return Settled(text(payload, "id") or text(payload, "input_id"), outcome)
        case "turn.completed":
            return _ending(at(payload, "turn")) or Ended(Ending.COMPLETED)
        case "turn.lifecycle" | "turn.status":
            ended = _ending(payload) or _ending(at(payload, "turn"))
            return ended if ended and ended.ending is not Ending.COMPLETED else None
    return None


def _ending(turn: Any) -> Ended | None:
    ending = _ENDINGS.get(text(turn, "status"))
    return None if ending is None else Ended(ending, text(turn, "error"))


def _approval_id(payload: Any) -> str:
    return text(payload, "approval_id") or text(payload, "id")


def _approval(payload: Any) -> Ask:
    details = dict.fromkeys(filter(None, (text(payload, "description"), text(payload, "intent_summary"))))
    title = text(payload, "tool_name") or "A tool"
    return Ask(request=_approval_id(payload), title=title, detail="\n".join(details), choices=_DECISIONS)


def _decision(payload: Any) -> str:
    if at(payload, "timeout"):
        return "Timed out, and so denied."
    if text(payload, "decision") != "allow":
        return "Denied."
    return "Allowed, with lasting access." if at(payload, "remember") else "Allowed."


def _questions(payload: Any) -> tuple[Ask, ...]:
    """A request of an unknown shape still becomes a question, so that the turn does not hang unexplained."""
    asks = []
    for number, question in enumerate(list_at(payload, "request", "questions") or [at(payload, "request")]):
        options = [each for each in list_at(question, "options") if text(each, "label").strip()][:_MOST_OPTIONS]
        described = (f"{text(o, 'label')}: {text(o, 'description')}" for o in options if text(o, "description"))
        asks.append(
            Ask(
                request=text(payload, "id"),
                question=text(question, "id") or str(number),
                title=text(question, "question") or text(question) or "It needs more from you.",
                detail="\n".join(described),
                choices=tuple(Choice(Effect.ANSWER, text(each, "label"), text(each, "label")) for each in options),
                takes_several=at(question, "multi_select") is True,
                takes_text=at(question, "allow_free_text") is True or not options,
            )
        )
    return tuple(asks)


class ToolCalls:
    """The tool calls of a turn. Only the event that starts one has its input, and its ask comes later."""

    def __init__(self) -> None:
        # False while the stream, having been joined in the middle of a turn, may have missed a call's start.
        self.is_whole = False
        # The calls that have not ended, by item: each one's id and input.
        self._open: dict[str, tuple[str, object]] = {}
        self._questions: set[str] = set()

    def lacks_history_for(self, envelope: Any) -> bool:
        return not self.is_whole and name_of(envelope) in ("approval.required", "item.failed")

    def note(self, envelope: Any, what: Happening | None) -> Happening | None:
        """Gives what the event means in the light of those before it."""
        item, payload = text(envelope, "item_id"), at(envelope, "payload")
        match name_of(envelope), what:
            case "turn.started", _:
                self.is_whole, self._open, self._questions = True, {}, set()
            case "item.started", _ if call := text(payload, "tool", "id"):
                self._open[item] = call, at(payload, "tool", "input")
            case "item.completed" | "item.failed" | "item.interrupted" as name, _ if item in self._open:
                call, _ = self._open.pop(item)
                # A question that expires has no event of its own: the tool that asked it fails.
                if name == "item.failed" and call in self._questions:
                    return Settled(call, EXPIRED)
            case "user_input.required", _:
                self._questions.add(text(payload, "id"))
            case "approval.required", Asked(asks):
                return Asked(tuple(replace(ask, subject=self._subject(ask.request)) for ask in asks))
        return what

    def _subject(self, request: str) -> Subject | None:
        # The model chooses the calls' ids. If two calls share one, neither input is shown, since it could be the wrong
        # one.
        inputs = [given for call, given in self._open.values() if call == request]
        return subject_of(inputs[0]) if len(inputs) == 1 and inputs[0] is not None else None
