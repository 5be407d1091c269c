"""The control interface's actions: JSON objects turned into calls of the Python interface."""

import base64
import inspect
from collections.abc import Callable
from types import UnionType
from typing import Any, get_args, get_origin

from sandbox import faults
from sandbox.handle import BotHandle
from sandbox.records import Json

# replace_token is left out: its answer is a token.
BOT_ACTIONS = (
    "add_channel",
    "add_chat",
    "block",
    "break_url",
    "clear_faults",
    "close_topic",
    "forbid",
    "forget_file",
    "grant_write_access",
    "kick",
    "make_admin",
    "mend_url",
    "press",
    "press_data",
    "push_update",
    "replay",
    "restore_token",
    "revoke_token",
    "send_files",
    "set_bot_status",
    "set_language",
    "set_privacy",
    "set_username",
    "type",
    "type_anonymously",
    "unblock",
    "upgrade",
    "will_answer",
)
FAULTS: dict[str, Callable[..., faults.Fault]] = {
    kind.__name__: kind
    for kind in (
        faults.Error,
        faults.Flood,
        faults.ServerError,
        faults.Frozen,
        faults.PaidBroadcastRefused,
        faults.PeerFlood,
        faults.Raw,
        faults.HtmlError,
        faults.NoAnswer,
        faults.Disconnect,
        faults.NotHttp,
        faults.Succeed,
    )
}


def act(bot: BotHandle, action: str, arguments: Json) -> object:
    if action == "send_files" and isinstance(files := arguments.get("files"), dict):
        arguments["files"] = {name: base64.b64decode(content, validate=True) for name, content in files.items()}
    if action != "will_answer":
        return call_checked(getattr(bot, action), arguments)
    given = arguments.pop("faults", None)
    if not isinstance(given, list) or not given:
        raise ValueError('"faults" must be a list such as [{"type": "ServerError"}]')
    return call_checked(bot.will_answer, arguments, *map(_fault, given))


def call_checked(function: Callable[..., Any], arguments: Json, *leading: object) -> Any:
    """Call with JSON arguments, which the function's own signature validates."""
    signature = inspect.signature(function)
    signature.bind(*leading, **arguments)
    for name, value in arguments.items():
        if not _fits(value, signature.parameters[name].annotation):
            raise ValueError(f'"{name}" has the wrong type')
    return function(*leading, **arguments)


def _fault(given: object) -> faults.Fault:
    if not isinstance(given, dict) or str(given.get("type")) not in FAULTS:
        raise ValueError(f'A fault is an object whose "type" is one of {", ".join(FAULTS)}')
    fault: faults.Fault = call_checked(FAULTS[given.pop("type")], given)
    if not 200 <= given.get("status", 200) <= 599:
        raise ValueError('"status" must be from 200 to 599')
    return fault


def _fits(value: object, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(_fits(value, option) for option in arguments)
    if origin is dict:
        return isinstance(value, dict)
    if origin is not None:
        return isinstance(value, list) and all(_fits(item, arguments[0]) for item in value)
    return type(value) is annotation or (annotation is float and type(value) is int)
