"""What commands print. Users' text is printed as it is, less what a terminal would obey."""

import io
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from cli import exits
from domain.states import State

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tolerate_any_text() -> None:
    """A name that the terminal's encoding lacks must not fail a command whose work is done."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def write(text: str) -> None:
    """As it is, so only for text that has no control characters."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        # Or Python would try to write the rest as it exits, and fail again.
        with suppress(OSError):
            sys.stdout.close()
        raise exits.Stop(f"The output could not be written, and is not complete: {error.strerror}.") from None


def say(text: str = "") -> None:
    write(_CONTROLS.sub("\ufffd", text))


def warn(text: str) -> None:
    print(_CONTROLS.sub("\ufffd", text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    write(json.dumps(value, indent=2, default=str))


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


def step_lines(steps: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for step in steps:
        name = f"Follow-up {step['number']}" if step["number"] else "First step"
        name += f", for {step['send_at_local']} local time" if step["send_at_local"] else ""
        name += f", due at {step['due_at'][:19]}Z" if step["due_at"] and not step["send_at_local"] else ""
        name += f", {step['notified']:,} notified" if step["notified"] else ""
        yield f"{name}: {step['explanation']}"


def outlook_lines(published: Mapping[str, Any]) -> Iterator[str]:
    """What the answer to publishing says beyond its notifications."""
    key = published["key"]
    if "expected" in published and published["not_sending"]:
        yield f"Event {key} will not be sent: {published['not_sending'].replace('_', ' ')}."
    elif "expected" in published:
        people = counted(published["expected"], "recipient")
        yield f"Event {key} has up to {people} now. `tellwell event show` says how far it is."
    if "shortfall" in published:
        yield f"Event {key} will not reach everyone. {published['shortfall']['explanation']}"


def exit_code(status: Mapping[str, Any]) -> int:
    if status["may_have_arrived"]:
        return exits.UNCERTAIN
    return 0 if status["state"] in (State.SENT, State.PENDING, State.SENDING) else exits.NOT_SENT
