"""The gateway's rules: what becomes of each method, and what its caller is told."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto

from domain.delivery.explanations import explain_reason
from domain.gateway.call import MOST_IDS, Relay, address_in, number_in
from domain.gateway.methods import SEND_MESSAGE, STORED, Answer
from domain.json_values import parsed
from domain.states import Reason, State
from domain.updates.forwarding import left_out

_TAKES_THE_UPDATES = ("setwebhook", "deletewebhook", "getupdates", "logout", "close")
# With one of these a call is of no use later, or is of no chat.
_CANNOT_WAIT = ("ephemeral_message_parameters", "receiver_user_id", "callback_query_id", "inline_message_id")
# A caller that can be given no stand-in waits for the outcome, so its call must end soon.
NO_STAND_IN_LASTS = timedelta(seconds=20)

# An HTTP status and a body.
Reply = tuple[int, bytes]


class Handling(Enum):
    STORE = auto()
    PASS = auto()
    # The call passes through, and Tellwell removes its own updates from the answer.
    SIFT = auto()
    REFUSE = auto()


def handling(method: str, params: Mapping[str, str], *, is_polled: bool) -> Handling:
    name = method.lower()
    if name in STORED:
        return (
            Handling.PASS
            if any(params.get(each) not in (None, "", "null") for each in _CANNOT_WAIT)
            else Handling.STORE
        )
    if name in _TAKES_THE_UPDATES and is_polled:
        return Handling.REFUSE
    return Handling.SIFT if name == "getupdates" else Handling.PASS


class Refused(Exception):
    """In the Bot API's own form. The description quotes nothing of the request."""

    def __init__(self, status: int, description: str, *, retry_after: int | None = None) -> None:
        super().__init__(description)
        self.reply = error(status, description, retry_after=retry_after)


def error(status: int, description: str, *, retry_after: int | None = None) -> Reply:
    parameters = {} if retry_after is None else {"parameters": {"retry_after": retry_after}}
    return status, json.dumps({"ok": False, "error_code": status, "description": description, **parameters}).encode()


def success(result: object) -> Reply:
    return 200, json.dumps({"ok": True, "result": result}).encode()


OUTCOME_UNKNOWN = error(504, "Gateway Timeout: Telegram did not answer, so the call may or may not have been made")


def recipient_of(call: Relay) -> str:
    """Raises Refused for a call that cannot succeed, which must not get an `ok` just because Telegram is away."""
    if (address := address_in(call.get("chat_id"))) is None:
        raise Refused(400, "Bad Request: chat not found" if call.get("chat_id") else "Bad Request: chat_id is empty")
    if call.method == SEND_MESSAGE and not call.get("text").strip():
        raise Refused(400, "Bad Request: message text is empty")
    if not call.targets and call.method.startswith(("copy", "forward", "edit", "stop", "delete", "pin", "set")):
        raise Refused(400, "Bad Request: message identifier is not specified")
    if len(call.targets) > MOST_IDS:
        raise Refused(400, "Bad Request: too many message identifiers specified")
    if call.traits.answer is Answer.MESSAGES and len(call.items) != call.count:
        raise Refused(400, "Bad Request: an album needs a list of 2 to 10 media")
    topic = number_in(call.get("message_thread_id")) or 0
    return f"chat:{address}:{topic}" if 0 < topic < 10**9 else f"chat:{address}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Outlook:
    """How a stored call stands."""

    state: State
    reason: Reason
    is_held: bool = False
    due_in: timedelta = timedelta(0)
    # Telegram's confirmation, or its latest refusal.
    answer: Reply | None = None


def is_worth_waiting_for(outlook: Outlook, time_left: timedelta | None) -> bool:
    """During an outage, a caller that sends one message after another must not spend the whole wait on each."""
    if outlook.answer and outlook.answer[0] == 200:
        return False
    if time_left is None:
        return outlook.state.is_open
    if outlook.state is State.PENDING and (outlook.is_held or outlook.due_in >= time_left):
        return False
    return outlook.state.is_open and time_left > timedelta(0)


def reply_to(outlook: Outlook | None) -> Reply | None:
    """None where Tellwell carries on, or the outcome is in doubt. The caller must then not send it again."""
    # An edit that gave way to a later one is as good as made.
    if outlook is None or outlook.reason is Reason.SUPERSEDED:
        return None
    # An edit that changes nothing is refused by Telegram, and has ended as sent.
    if outlook.answer and outlook.answer[0] in ((200, 400) if outlook.state is State.SENT else (200,)):
        return outlook.answer
    # A 403 would tell the caller that it has lost the chat.
    if outlook.reason is Reason.SHARES_MESSAGE:
        return error(400, f"Bad Request: {explain_reason(outlook.reason)}")
    if outlook.state is State.SUPPRESSED:
        return error(403, f"Forbidden: {explain_reason(outlook.reason)}")
    if outlook.state not in (State.FAILED, State.EXPIRED):
        return None
    if outlook.answer is not None and outlook.answer[0] in (400, 403, 404, 413):
        return outlook.answer
    if outlook.state is State.EXPIRED:
        return error(502, f"Bad Gateway: {explain_reason(outlook.reason)}")
    return error(400, f"Bad Request: {explain_reason(outlook.reason)}")


def with_needed_types(allowed_updates: str) -> tuple[str, set[str]]:
    """An application's `allowed_updates` with those that Tellwell needs, and which of them it did not ask for."""
    # Telegram ignores what it cannot read, and takes a name in any case.
    if not isinstance(asked := parsed(allowed_updates), list):
        return allowed_updates, set()
    added = left_out(asked)
    return json.dumps(asked + added), set(added)
