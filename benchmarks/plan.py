"""How often and how large a measure runs, and what it gives back."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Samples = dict[str, list[float]]


@dataclass(frozen=True, slots=True)
class Plan:
    rounds: int
    # Shrinks every size, for a quick look.
    scale: float

    def size(self, full: int) -> int:
        return max(int(full * self.scale), 10)

    def interleave(self, contenders: Mapping[str, Callable[[], float]]) -> Samples:
        """Each round runs every contender, beginning with another one, so that drift favours none."""
        samples, names = defaultdict(list), list(contenders)
        for turn in range(self.rounds):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                samples[name].append(contenders[name]())
        return {name: samples[name] for name in names}
