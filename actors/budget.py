"""How many requests one claim may start."""

import time
from collections import Counter
from datetime import timedelta

from db.dispatch import Shared
from domain.pace import Pace, Rates


class Budget:
    """Free and paid messages each have a pace of their own, and share the worker's slots."""

    def __init__(self, shared: Shared, rates: Rates, *, slots: int, any_paid: bool) -> None:
        self._now, self._began, self._slots = shared.now, shared.began, slots
        lanes = (False, True) if any_paid else (False,)
        self._rates = {paid: rates.per_second(paid=paid) for paid in lanes}
        self._paces = {paid: shared.pace(paid=paid) for paid in lanes}
        self._allowed = {paid: pace.allowance(self._rates[paid], self._now) for paid, pace in self._paces.items()}
        self._spent: Counter[bool] = Counter()
        self.most = min(slots, sum(self._allowed.values()))

    def allows(self, *, paid: bool) -> bool:
        return self._spent.total() < self._slots and self._spent[paid] < self._allowed[paid]

    def spend(self, *, paid: bool) -> None:
        self._spent[paid] += 1

    def paces(self) -> dict[bool, Pace]:
        taken = timedelta(seconds=time.monotonic() - self._began)
        return {
            paid: pace.spend(spent, self._rates[paid], self._now, leaving_in=taken)
            if (spent := self._spent[paid])
            else pace
            for paid, pace in self._paces.items()
        }

    def free_in(self) -> float:
        """Seconds from the claim's beginning until the pace allows another."""
        if any(self._spent[paid] < allowed for paid, allowed in self._allowed.items()):
            return 0
        free_at = min(pace.free_at(self._rates[paid], self._now) for paid, pace in self.paces().items())
        return (free_at - self._now).total_seconds()
