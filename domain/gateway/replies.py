"""The gateway's rules: what becomes of each method, and what its caller is told."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any

from domain.delivery.explanations import explain_reason
from domain.gateway.call import SEND_ALBUM, SEND_DOCUMENT, SEND_MESSAGE, Relay
from domain.json_values import parsed
from domain.senders.routes import is_chat_name, is_group, is_well_formed_name
from domain.states import Reason, State
from domain.updates.forwarding import left_out

STORED_METHODS = {name.lower(): name for name in (SEND_MESSAGE, "sendPhoto", SEND_DOCUMENT, SEND_ALBUM)}
_TAKES_THE_UPDATES = ("setwebhook", "deletewebhook", "getupdates", "logout", "close")
_WRITES = re.compile(r"(send(?!chataction|messagedraft)|edit(message)|copymessage|forwardmessage|stoppoll|stopmessage)")

# An HTTP status and a body.
Reply = tuple[int, bytes]


class Handling(Enum):
    STORE = auto()
    PACE = auto()
    PASS = auto()
    # The call passes through, and Tellwell removes its own updates from the answer.
    SIFT = auto()
    REFUSE = auto()


def handling(method: str, *, is_polled: bool) -> Handling:
    name = method.lower()
    if name in STORED_METHODS:
        return Handling.STORE
    if name in _TAKES_THE_UPDATES and is_polled:
        return Handling.REFUSE
    if name == "getupdates":
        return Handling.SIFT
    return Handling.PACE if _WRITES.match(name) else Handling.PASS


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


def address_in(params: Mapping[str, str]) -> str | None:
    chat = params.get("chat_id", "").strip()
    if re.fullmatch(r"-?0*[1-9][0-9]{0,15}", chat):
        return str(int(chat))
    return chat.lower() if is_well_formed_name(chat) else None


def recipient_of(method: str, params: Mapping[str, str]) -> str:
    """Raises Refused for a call that cannot succeed, which must not get an `ok` just because Telegram is away."""
    if (address := address_in(params)) is None:
        raise Refused(400, "Bad Request: chat not found" if params.get("chat_id") else "Bad Request: chat_id is empty")
    if method == SEND_MESSAGE and not params.get("text", "").strip():
        raise Refused(400, "Bad Request: message text is empty")
    topic = params.get("message_thread_id", "").strip()
    return f"chat:{address}:{topic}" if re.fullmatch(r"[1-9][0-9]{0,8}", topic) else f"chat:{address}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Outlook:
    """How a stored call stands."""

    state: State
    reason: Reason
    is_held: bool = False
    due_in: timedelta = timedelta(0)
    # Telegram's confirmation, or its latest refusal.
    answer: Reply | None = None


def is_worth_waiting_for(outlook: Outlook, time_left: timedelta) -> bool:
    """During an outage, a caller that sends one message after another must not spend the whole wait on each."""
    if outlook.state is State.PENDING and (outlook.is_held or outlook.due_in >= time_left):
        return False
    return outlook.state.is_open and time_left > timedelta(0)


def reply_to(outlook: Outlook | None) -> Reply | None:
    """None where Tellwell carries on, or the outcome is in doubt. The caller must then not send it again."""
    if outlook is None:
        return None
    if outlook.answer is not None and outlook.answer[0] == 200:
        return outlook.answer
    if outlook.state is State.SUPPRESSED:
        return error(403, f"Forbidden: {explain_reason(outlook.reason)}")
    if outlook.state not in (State.FAILED, State.EXPIRED):
        return None
    if outlook.answer is not None and outlook.answer[0] in (400, 403, 404, 413):
        return outlook.answer
    return error(400, f"Bad Request: {explain_reason(outlook.reason)}")


def sent_later(relay: Relay, address: str, now: datetime) -> Reply:
    """The id 0 is how Telegram marks a message that it will send later. Libraries need the date and the chat too."""
    kind = "channel" if is_chat_name(address) else "supergroup" if is_group(address) else "private"
    chat = {"id": 0, "username": address[1:]} if is_chat_name(address) else {"id": int(address)}
    message: dict[str, Any] = {"message_id": 0, "date": int(now.timestamp()), "chat": chat | {"type": kind}}
    if relay.method == SEND_ALBUM:
        return success([message] * max(len(relay.items), 1))
    return success(message | {name: relay.get(name) for name in ("text", "caption") if relay.get(name)})


def with_needed_types(allowed_updates: str) -> tuple[str, set[str]]:
    """An application's `allowed_updates` with those that Tellwell needs, and which of them it did not ask for."""
    asked = parsed(allowed_updates)
    # Telegram ignores what it cannot read.
    if not isinstance(asked, list):
        return allowed_updates, set()
    added = left_out(asked)
    return json.dumps(asked + added), set(added)
