"""The steps of a scripted turn."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Say:
    """Text of the answer, in pieces of `size` characters that are `pause` seconds apart."""

    text: str
    size: int = 1_000_000
    pause: float = 0

    def pieces(self) -> list[str]:
        return [self.text[start : start + self.size] for start in range(0, len(self.text), self.size)]


@dataclass(frozen=True, slots=True)
class Think:
    """Reasoning, which is no part of the answer."""

    text: str


@dataclass(frozen=True, slots=True)
class Wait:
    seconds: float


@dataclass(frozen=True, slots=True)
class Approve:
    """Waits for a decision, and goes on with one branch."""

    tool: str
    description: str = ""
    allowed: Sequence["Step"] = ()
    denied: Sequence["Step"] = ()
    # What the tool is given, such as {"command": "make"}. It is announced before the request, which does not repeat it.
    input: Mapping[str, object] | None = None


@dataclass(frozen=True, slots=True)
class Question:
    """Each question with its options. Waits until they are answered."""

    questions: Mapping[str, Sequence[str]]
    # The questions that take several options, and those that take no free text.
    several: Collection[str] = ()
    options_only: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class Fail:
    error: str
    # Over ACP, the error's `data`.
    cause: object = None


class Gate:
    """Every turn that reaches it waits until `open()`."""

    def __init__(self) -> None:
        self.opened: Future[None] = Future()
        # A running future cannot be cancelled, so interrupting one turn does not spoil it for others.
        self.opened.set_running_or_notify_cancel()

    def open(self) -> None:
        with suppress(InvalidStateError):
            self.opened.set_result(None)


Step = Say | Think | Wait | Approve | Question | Fail | Gate
Script = Callable[[str], Iterable[Step]]
