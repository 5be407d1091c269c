"""The queue of faults that wait for a matching call."""

from collections.abc import Sequence
from dataclasses import dataclass

from sandbox.faults import Fault


@dataclass(slots=True)
class Cue:
    faults: Sequence[Fault]
    method: str | None
    # A chat, or the address of a mail.
    target: int | str | None
    calls_left: int | None
    calls_met: int = 0

    @property
    def next_fault(self) -> Fault:
        return self.faults[self.calls_met % len(self.faults)]


class Script:
    def __init__(self) -> None:
        self.cues: list[Cue] = []

    def add(self, faults: Sequence[Fault], method: str | None, target: int | str | None, times: int | None) -> None:
        if not all(isinstance(fault, Fault) for fault in faults):
            raise TypeError("Expected fault instances, such as faults.ServerError()")
        if times is not None and times < 1:
            raise ValueError("times must be at least 1, or None for no end")
        self.cues.append(Cue(faults, method, target, None if times is None else times * len(faults)))

    def take(self, method: str, target: int | str | None) -> Fault | None:
        for index, cue in enumerate(self.cues):
            if cue.method in (None, method) and cue.target in (None, target):
                fault = cue.next_fault
                cue.calls_met += 1
                if cue.calls_left is not None:
                    cue.calls_left -= 1
                    if not cue.calls_left:
                        del self.cues[index]
                return fault
        return None
