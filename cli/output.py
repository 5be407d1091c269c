"""What commands print. Users' text is printed as it is, less what a terminal would obey."""

import io
import json
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from cli import exits
from domain.states import State

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tolerate_any_text() -> None:
    """A name that the terminal's encoding lacks must not fail a command whose work is done."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(text: str = "") -> None:
    print(_CONTROLS.sub("\ufffd", text), flush=True)


def warn(text: str) -> None:
    print(_CONTROLS.sub("\ufffd", text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str), flush=True)


def report(value: object, lines: Iterable[str], *, as_json: bool) -> None:
    if as_json:
        say_json(value)
    else:
        say("\n".join(lines))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def warn_of_no_worker() -> None:
    warn("No worker is running, so nothing more happens until one is: `tellwell up`.")


def status_lines(status: Mapping[str, Any]) -> list[str]:
    lines = [
        f"Notification {status['id']} to {status['recipient']}: {status['state']}",
        status["explanation"],
    ]
    if status["last_error"]:
        lines.append(f"Last error: {status['last_error']}")
    if status["next_attempt_at"]:
        lines.append(f"Next attempt: {status['next_attempt_at']}")
    return lines


def exit_code(status: Mapping[str, Any]) -> int:
    if status["may_have_arrived"]:
        return exits.UNCERTAIN
    return 0 if status["state"] in (State.SENT, State.PENDING, State.SENDING) else exits.NOT_SENT
